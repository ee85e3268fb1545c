package rpc

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/rpc/wire"
)

// operatorTypes has Pinot's names for operators, by their numbers.
var operatorTypes = []string{
	"AGGREGATE", "FILTER", "HASH_JOIN", "INTERSECT", "LEAF", "LITERAL", "MAILBOX_RECEIVE", "MAILBOX_SEND", "MINUS",
	"PIPELINE_BREAKER", "SORT_OR_LIMIT", "TRANSFORM", "UNION", "WINDOW", "LOOKUP_JOIN", "UNNEST", "REPEAT",
}

func typeID(n *opstats.Node) uint32 { return uint32(slices.Index(operatorTypes, n.Type)) }

// Report is what a server says of one of its stages. A heartbeat between stages is of stage zero.
type Report struct {
	Server, Stage int
	Final         bool  // The stage has ended there...
	Err           error // ...and if so, why it failed.

	tree *wire.StageStatsNode
}

func reportOf(server int, chain *wire.OpChainComplete) Report {
	return Report{Server: server, Stage: int(chain.StageId), Final: true, Err: errorOf(chain.Failure), tree: chain.Stats.GetCurrentStage()}
}

// Counters are one operator's statistics on one server.
type Counters [opstats.NumKeys]int64

// treeOf describes a stage, which may be nil.
func treeOf(stage *physical.Stage) *wire.MultiStageStatsTree {
	if stage == nil {
		return new(wire.MultiStageStatsTree)
	}
	place := uint32(0)
	var encode func(n *opstats.Node) *wire.StageStatsNode
	encode = func(n *opstats.Node) *wire.StageStatsNode {
		node := &wire.StageStatsNode{OperatorTypeId: typeID(n), PlanNodeIds: []uint32{place}}
		place++
		for key := range opstats.NumKeys {
			if value := n.Get(key); value != 0 && key.Merging() != opstats.Unmerged {
				node.StatMap = binary.AppendVarint(binary.AppendUvarint(node.StatMap, uint64(key)), value)
			}
		}
		for _, child := range n.Children {
			node.Children = append(node.Children, encode(child))
		}
		return node
	}
	return &wire.MultiStageStatsTree{CurrentStageId: uint32(stage.ID), CurrentStage: encode(stage.Operators[0])}
}

var (
	errShape      = errors.New("the tree has another shape than its stage")
	errBuffer     = errors.New("an operator's counters cannot be decoded")
	errUnknownKey = errors.New("a counter is unknown")
)

// Counters returns the counters of each of the stage's Operators. If some of their keys are
// unknown, it returns the rest and an error. If the tree cannot be used, only an error.
func (r Report) Counters(stage *physical.Stage) (all []Counters, skipped error) {
	for pending := []*wire.StageStatsNode{r.tree}; len(pending) > 0; {
		node, place := pending[len(pending)-1], len(all)
		if node == nil || place == len(stage.Operators) || node.OperatorTypeId != typeID(stage.Operators[place]) ||
			len(node.Children) != stage.Inputs[place] || !slices.Equal(node.PlanNodeIds, []uint32{uint32(place)}) {
			return nil, errShape
		}
		pending = pending[:len(pending)-1]
		for _, child := range slices.Backward(node.Children) {
			pending = append(pending, child)
		}
		var counters Counters
		for rest := node.StatMap; len(rest) > 0; {
			key, keyBytes := binary.Uvarint(rest)
			value, valueBytes := binary.Varint(rest[max(keyBytes, 0):])
			if keyBytes <= 0 || valueBytes <= 0 {
				return nil, errBuffer
			}
			if rest = rest[keyBytes+valueBytes:]; key < uint64(len(counters)) {
				counters[key] = value
			} else {
				skipped = errUnknownKey
			}
		}
		all = append(all, counters)
	}
	return all, skipped
}
