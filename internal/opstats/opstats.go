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

	// Of a query that is cut into stages. Keys travel as their numbers, so new ones go at the end.
	Stage       // The ID of the stage that a MAILBOX_SEND ends.
	PlanNode    // One more than the operator's place in its stage, parents first.
	Parallelism // The processes that run the stage.
	FanOut
	FanIn
	InMemoryMessages // Pages that stayed within their process.
	RawMessages      // Pages that crossed the network...
	SerializedBytes  // ...and their bytes, as sent...
	DeserializedBytes
	DownstreamWaitNanos // Time that senders spent handing pages over.
	UpstreamWaitNanos   // Time that readers waited for pages.
	Streamed            // Flag: the stage's statistics came over the query's streams.
	Responded           // Processes whose final statistics were merged...
	MergeFailed         // ...and those whose could not be.
	ServersQueried
	ServersResponded
	SegmentsQueried
	SegmentsPruned       // By the broker.
	TableRows            // All that a scan's stored table has.
	SerializationNanos   // Time spent packing rows into pages...
	DeserializationNanos // ...and putting together those that came over the network.
	NumKeys
)

// Node is one operator's statistics.
type Node struct {
	Type     string // Pinot's name for the kind of operator, such as AGGREGATE.
	Name     string // Spillway's name, as EXPLAIN shows it.
	Detail   string // Its keys, conditions or source.
	Children []*Node

	EstimatedRows int64  // What the planner expected...
	Confidence    string // ...and how surely: exact, estimated or low. It is empty if there is no estimate.

	counters [NumKeys]atomic.Int64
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

// Set gives a counter a value.
func (n *Node) Set(key Key, value int64) { n.Add(key, value-n.Get(key)) }

// Walk calls visit for n and everything below it, parents first.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}
