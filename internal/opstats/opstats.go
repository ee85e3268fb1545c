// Package opstats holds what each operator of a query did, as a tree of counters.
//
// Counters may be read while the query runs. Every method accepts a nil node
// and does nothing, because statistics must never fail a query.
package opstats

import "sync/atomic"

// Key names a counter.
type Key uint8

// The counters. A flag is set when its counter is above zero.
const (
	EmittedRows  Key = iota
	SelfNanos        // Time in this operator alone, summed over its workers.
	Memory           // Bytes held now.
	PeakMemory       // The most bytes held at once.
	SpillCount       // Pages written to disk.
	SpilledRows      // Rows in those pages.
	SpilledBytes     // Bytes in those pages.
	SpillSkipped     // Flag: the operator would have spilled, but the gate is off.
	ScannedRows      // Rows that a scan read before its filters.
	PrunedBlocks     // Row groups that a scan skipped by their statistics.
	NumGroups
	NumGroupsLimitReached // Flag.
	MaxRowsInJoin
	MaxRowsInJoinReached // Flag.
	MaxRowsInWindow
	MaxRowsInWindowReached // Flag.
	ProducerWaitNanos      // Time that a result's writers waited for its reader.
	ConsumerWaitNanos      // Time that the reader waited for rows.
	numKeys
)

// Node is one operator's statistics.
type Node struct {
	Type     string // Pinot's name for the kind of operator, such as AGGREGATE.
	Name     string // Spillway's name, as EXPLAIN shows it.
	Detail   string // Its keys, conditions or source.
	Children []*Node

	counters [numKeys]atomic.Int64
}

// Add adds delta to a counter and returns the sum.
func (n *Node) Add(key Key, delta int64) int64 {
	if n == nil {
		return 0
	}
	return n.counters[key].Add(delta)
}

// Raise makes a counter at least value.
func (n *Node) Raise(key Key, value int64) {
	for n != nil {
		if old := n.counters[key].Load(); old >= value || n.counters[key].CompareAndSwap(old, value) {
			return
		}
	}
}

// Get returns a counter.
func (n *Node) Get(key Key) int64 {
	if n == nil {
		return 0
	}
	return n.counters[key].Load()
}

// Total returns the sum of a counter over n and everything below it.
func (n *Node) Total(key Key) int64 {
	if n == nil {
		return 0
	}
	total := n.Get(key)
	for _, child := range n.Children {
		total += child.Total(key)
	}
	return total
}
