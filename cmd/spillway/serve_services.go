package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// roles is a set of the parts that a process plays.
type roles uint8

const (
	roleController roles = 1 << iota
	roleBroker
	roleServer

	everyRole = roleController | roleBroker | roleServer // As serve has.
)

// A service is work that a node does beside answering its clients.
type service struct {
	name  string
	roles roles // It runs on a node that has any of these.

	// start is called once the engine runs, and before any client is served, so it may add routes to n.api.
	// Its error stops the node from starting. stop may be nil; it returns once the work has ended.
	start func(n *node) (stop func(), err error)
}

// services start in this order, and stop in the reverse, after the last client has gone.
var services = []service{
	{"the cluster's routes", roleBroker | roleController, mountClusterRoutes},
	{"the leader's duties", roleController, startLeading},
	{"local copies", roleServer, startHolding},
	{"streams", everyRole, startStreams},
	{"console", roleBroker, mountConsole},
}

// startServices returns what stops them.
func (n *node) startServices() (stopAll func(), _ error) {
	var stops []func()
	stopAll = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
	for _, s := range services {
		if s.roles&n.roles == 0 {
			continue
		}
		stop, err := s.start(n)
		if err != nil {
			stopAll()
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		if stop != nil {
			stops = append(stops, stop)
		}
	}
	return stopAll, nil
}

// background runs work until stop, which ends its context and waits for it.
func background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
