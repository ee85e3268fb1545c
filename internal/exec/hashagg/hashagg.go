// Package hashagg is GROUP BY, with one algorithm in memory and on disk.
//
// Each worker folds rows into a table of bounded size. A full table is emptied
// into its overflow, and a worker whose tables do not reduce its input sends
// rows there unfolded. The overflow of hashed input is partitions, each of which
// is later replayed through a table, and split again if it does not fit. That of
// ordered input is sorted runs, which are merged and replayed in order. Either
// is unpinned pages, so to spill is only for the governor to write them out.
//
// No state grows with its group. DISTINCT is a second level of grouping, and
// the values of a median or a list are rows, sorted by group, or picked by rank,
// when it is finished.
package hashagg

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Mode is an aggregation's place among those that share one GROUP BY. Between
// them go the keys, then the fields of every state.
type Mode uint8

// The modes. All but Single need calls that are Mergeable.
const (
	Single       Mode = iota // Rows to results.
	Partial                  // Rows to states.
	Intermediate             // States to states.
	Final                    // States to results.
)

func (m Mode) readsStates() bool  { return m == Intermediate || m == Final }
func (m Mode) writesStates() bool { return m == Partial || m == Intermediate }

// NoFilter is the Filter of a call that has none.
const NoFilter = -1

// Call is an aggregate function over columns of the input.
type Call struct {
	Fn         *aggregate.Bound
	Args       []int
	Filter     int
	DistinctOn []int      // If not nil, rows of a group that agree on these count once.
	Order      []runs.Key // In which a Gatherer gets its rows.
	Pos        int

	// Unnests says that the one argument is an array, whose elements are the call's rows.
	// Such a call is DISTINCT or gathers, and names the array wherever it means an element.
	Unnests bool
}

// Mergeable reports whether the call's whole state is a few fields of its group.
func (c Call) Mergeable() bool { return c.Fn.Folder != nil && c.DistinctOn == nil }

// Shift adjusts the call to an input that has n more columns in front.
func (c *Call) Shift(n int) {
	for _, columns := range [][]int{c.Args, c.DistinctOn} {
		for i := range columns {
			columns[i] += n
		}
	}
	for k := range c.Order {
		c.Order[k].Column += n
	}
	if c.Filter != NoFilter {
		c.Filter += n
	}
}

// Aggregate is the operator. It outputs its keys, then a result for each call.
// No key, and no column of DistinctOn or Order, may be of a type that ComparesByKey.
type Aggregate struct {
	Input exec.Node
	Types []types.Type // Of the input.
	Keys  []int
	Calls []Call
	Mode  Mode
	Stats *opstats.Node

	// Ordered says that the input comes sorted by these keys, named by their places in Keys.
	// The output then keeps that order. Every call must be Mergeable.
	Ordered []runs.Key

	// Seeds are the keys of groups that exist even if no row has them.
	Seeds [][]types.Value

	// StopAfter, if above zero, says that there are no calls and any that many groups will do.
	StopAfter int64
}

// StateTypes returns what a Partial or Intermediate aggregation outputs.
func (a *Aggregate) StateTypes() []types.Type {
	return newGrouping(exec.Pick(a.Types, a.Keys), a.Calls).outputTypes(true)
}

// run is one execution of an Aggregate.
type run struct {
	*Aggregate
	*program
	query    *exec.Query
	mem      *memory.Account
	finished atomic.Int64 // Groups.

	mu     sync.Mutex
	levels map[*grouping]*level
	// smallLevels have one partition, for the workers that finish with few groups.
	smallLevels map[*grouping]*level
}

// Run implements exec.Node.
func (a *Aggregate) Run(q *exec.Query, out *exec.Pipe) error {
	elementwise, arrays := withElementColumns(a)
	p, err := compile(elementwise)
	if err != nil {
		return err
	}
	r := &run{Aggregate: a, program: p, query: q, mem: q.Account(a.Stats), levels: map[*grouping]*level{}, smallLevels: map[*grouping]*level{}}
	defer r.mem.Close()
	if len(a.Ordered) > 0 {
		return q.Feed(a.Input, exec.Step{Stats: a.Stats, Order: exec.Serial, Elastic: true, Open: r.openOrdered}, out)
	}
	var early *exec.Pipe
	if a.Mode == Partial && len(a.Keys) > 0 && a.StopAfter == 0 && r.trigger() == math.MaxInt {
		early = out
	}
	if err := q.Feed(a.Input, r.sink(p.inputs, arrays...), early); err != nil {
		return err
	}
	for _, d := range p.distincts {
		if err := q.Feed(finished{r, d.input.grouping}, r.sink(d.outputs), nil); err != nil {
			return err
		}
	}
	if len(a.Seeds) > 0 {
		seeds := exec.Source{Produce: r.produceSeeds}
		if err := q.Feed(seeds, r.sink([]feed{{p.main, stateLane, exec.FirstColumns(len(a.Keys)), NoFilter}}), nil); err != nil {
			return err
		}
	}
	return finished{r, p.main}.Run(q, out)
}

// finished is the groups of one grouping, once it has had all its input.
type finished struct {
	run      *run
	grouping *grouping
}

func (f finished) Run(q *exec.Query, out *exec.Pipe) error {
	l, small := f.run.levels[f.grouping], f.run.smallLevels[f.grouping]
	switch {
	case l == nil && small == nil:
		return nil
	case l == nil:
		l = small
	case small != nil:
		if err := f.run.joinLevels(small, l); err != nil {
			return err
		}
	}
	return q.Drive(f.run.source(f.grouping, l), out)
}

// produceSeeds pushes the seeds as groups with empty states.
func (r *run) produceSeeds(t *exec.Task, out exec.Consumer) error {
	b := vector.NewBatch(r.main.layout.Types, t.Mem)
	for _, keys := range r.Seeds {
		b.Reset(1)
		for c, col := range b.Cols {
			if clear(col.Data()); c < len(keys) {
				col.SetValue(0, keys[c])
			}
		}
		if err := out.Push(b); err != nil {
			return err
		}
	}
	return nil
}

// limitOf returns the numGroupsLimit that holds for g, or zero. Only results are
// ever dropped, never states, so every group that is returned is complete.
func (r *run) limitOf(g *grouping) int64 {
	if g != r.main || r.Mode.writesStates() {
		return 0
	}
	return r.query.NumGroupsLimit
}

// trigger returns the number of groups at which the query wants a table spilled.
func (r *run) trigger() int {
	trigger := math.MaxInt
	if n := r.query.SpillMaxGroups; n > 0 {
		trigger = n
	}
	if n := r.query.NumGroupsLimit; n > 0 {
		trigger = int(min(int64(trigger), n))
	}
	return trigger
}

func (r *run) posOf(g *grouping, call int) int {
	if g != r.main {
		return fault.NoPos
	}
	return r.Calls[call].Pos
}
