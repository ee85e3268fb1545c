package main

import "github.com/spillway-db/spillway/internal/frontend/console"

func mountConsole(n *node) (stop func(), err error) {
	console.Mount(n.api, console.Options{
		Broker: n.engine.Broker, Governor: n.engine.Governor, Scratch: n.engine.Store, Version: version(), Examples: n.examples,
	})
	return nil, nil
}
