package physical

import (
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/exchange"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/spool"
)

const sendType = "MAILBOX_SEND"

// The bytes that one sender may have on their way to a process.
const (
	leastWindow = 64 << 10
	mostWindow  = 1 << 20
)

// Staged is the operators of a query that is cut into stages. A server has
// those of the servers' stages. The broker has all, for their statistics.
type Staged struct {
	Stages []*Stage // In the order in which they run.

	// Plan says what this process needs. On the broker it describes the result too, and its statistics span the stages.
	Plan *Plan

	share  *plan.Share
	window int64
	post   exchange.Post
	of     map[*plan.Stage]*Stage
}

// Stage is the operators of one stage.
type Stage struct {
	*plan.Stage

	// Operators has the stage's own statistics, parents first, and Inputs how many children each has within the stage.
	Operators []*opstats.Node
	Inputs    []int

	plan       *Plan
	send       *exchange.Send // Nil for the last stage.
	readers    []*opstats.Node
	lastReader *Stage
}

// BuildStages plans the execution of a share, for a query that may hold that much memory.
// On the broker it fills in the share's estimates and the size of its pages.
func BuildStages(share *plan.Share, opts exec.Options, memory int64) (*Staged, error) {
	s := &Staged{share: share, of: map[*plan.Stage]*Stage{}}
	for _, logical := range share.Stages {
		stage := &Stage{Stage: logical}
		s.Stages, s.of[logical] = append(s.Stages, stage), stage
		if logical.Root != nil {
			if err := s.build(stage, opts); err != nil {
				return nil, err
			}
		}
	}
	if share.OnServer() {
		s.Plan = &Plan{Floor: exec.FloorBytes, Want: int64(max(opts.Threads, 1)) * exec.WantPerThread, StateBytes: share.ServerBytes}
	} else {
		s.Plan = new(*s.Stages[len(s.Stages)-1].plan)
		s.connect()
	}
	s.window = max(min(memory/32/int64(share.Servers), share.SentBytes/8, mostWindow), leastWindow)
	pages := int64(1) // Pinned for each sender: the one that is arriving.
	if !share.OnServer() {
		share.PageBytes = min(int64(1)<<(bits.Len64(uint64(s.window))-1), spool.MaxPage)
		if slices.ContainsFunc(share.Stages, func(stage *plan.Stage) bool { return len(stage.Order) > 0 }) {
			pages += 2 // The one that is being merged, and its keys and views.
		}
	}
	s.Plan.Buffers = (s.window + pages*share.PageBytes) * int64(share.Servers)
	return s, nil
}

func (s *Staged) build(stage *Stage, opts exec.Options) error {
	q := *s.share.Query
	q.Root, q.Output = stage.Root, stage.Output
	b := newBuilder(&q, opts)
	b.staged = s
	var o operands
	o.addAll(asExprs(stage.Output))
	keys := o.addKeys(stage.Keys)
	root, err := b.input(stage.Root, &o)
	if err != nil {
		return err
	}
	if stage.ID == 0 {
		root = pick(root, stage.Output)
	} else {
		in := root.stats
		root.stats = &opstats.Node{Type: sendType, Name: "Send", Detail: stage.Describe(), Children: []*opstats.Node{in}}
		root.stats.Set(opstats.Stage, int64(stage.ID))
		b.noteEstimate(root.stats, stage.Root)
		stage.send = &exchange.Send{
			Post: &s.post, Stage: stage.ID, Route: stage.Route, Types: expr.TypesOf(stage.Output), Keys: keys,
			Ordered: len(stage.Order) > 0 || stage.Route == plan.Stay && !stage.OnServers, Stats: root.stats,
		}
	}
	stage.plan = b.finish(root)
	root.stats.Walk(func(n *opstats.Node) {
		stage.Operators, stage.Inputs = append(stage.Operators, n), append(stage.Inputs, len(n.Children))
		n.Set(opstats.PlanNode, int64(len(stage.Operators)))
	})
	return nil
}

func (b *builder) receive(n *plan.Receive) flow {
	s, stats := b.staged, newStats("MAILBOX_RECEIVE", n)
	from := s.of[n.From]
	from.readers, from.lastReader = append(from.readers, stats), s.Stages[len(s.Stages)-1]
	receive := &exchange.Receive{Post: &s.post, Stage: from.ID, Kept: from.Kept, Stats: stats}
	var sent []*expr.Column
	for _, field := range n.Fields {
		sent = append(sent, from.Output[field])
	}
	for _, key := range from.Order {
		column := places([]*expr.Column{key.Expr.(*expr.Column)}, from.Output)[0]
		receive.Order = append(receive.Order, runs.Key{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	all := flow{node: receive, columns: from.Output, stats: stats}
	b.noteWidth(all)
	return flow{node: pick(all, sent).node, columns: n.Output, sorted: slices.Clone(from.Order), stats: stats}
}

// connect hangs each stage's statistics under its first reader's, and adds up the estimates.
func (s *Staged) connect() {
	for _, stage := range s.Stages[:len(s.Stages)-1] {
		if len(stage.readers) > 0 {
			stage.readers[0].Children = stage.Operators[:1:1]
		}
		kept := map[bool]*int64{false: &s.Plan.StateBytes, true: &s.share.ServerBytes}
		*kept[stage.OnServers] += stage.plan.StateBytes
		if s.share.SentBytes += stage.plan.ResultBytes; !s.stalls(stage) {
			*kept[stage.ToServers()] += stage.plan.ResultBytes
		}
	}
}

// stalls reports whether a stage can wait for its reader: the servers have nothing to do after it.
func (s *Staged) stalls(stage *Stage) bool {
	later := s.Stages[slices.Index(s.Stages, stage)+1:]
	return stage.Route == plan.Gather && !stage.Kept && !slices.ContainsFunc(later, func(other *Stage) bool { return other.OnServers })
}
