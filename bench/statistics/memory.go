package main

import (
	"fmt"
	"log"
	"os"
	"runtime/debug"

	"github.com/spillway-db/spillway/stats"
)

// resident returns the process's RSS once its garbage is gone.
func resident() int64 {
	debug.FreeOSMemory()
	var mapped, pages int64
	text, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(text), &mapped, &pages)
	}
	if err != nil {
		log.Fatal("this benchmark needs Linux: ", err)
	}
	return pages * int64(os.Getpagesize())
}

// probed is a store that now and then stops the work on it to see how much memory is held.
type probed struct {
	stats.Store
	every, records int
	peak           int64
}

func (p *probed) count(records int) {
	if p.records += records; p.records >= p.every {
		p.records, p.peak = 0, max(p.peak, resident())
	}
}

func (p *probed) Put(table string, segments []stats.Segment) error {
	defer p.count(len(segments))
	return p.Store.Put(table, segments)
}

func (p *probed) Segments(table string, visit func(stats.Segment)) error {
	return p.Store.Segments(table, func(s stats.Segment) { visit(s); p.count(1) })
}

func (p *probed) Column(table, key string, visit func([]byte)) error {
	return p.Store.Column(table, key, func(value []byte) { visit(value); p.count(1) })
}
