// Package join is every join but ASOF, as one hash join.
//
// The build side goes into partitioned rows. If they fit beside the rest of the
// pipeline, they are indexed and the probe side streams past. If not, the join
// ends the pipeline: the probe side is partitioned alike, and pairs of partitions
// are joined one at a time. A pair that is too large is split again, or where
// hashing cannot split it, its build rows are taken in chunks. A join without
// keys is the same with one chain of all rows.
package join

import (
	"slices"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/types"
)

// Side is an input, whose first columns are the join's keys.
type Side struct {
	Input   exec.Node
	Columns []*expr.Column
}

// Key is one equality between the sides. Its type is not one that ComparesByKey.
type Key struct {
	NullsEqual bool

	// Filter, if set, learns the build side's values, for scans of about FilteredRows rows.
	Filter       *scanfilter.Dynamic
	FilteredRows int64
}

// Join is the operator. Probe is the plan's left side, and Build its right.
type Join struct {
	Kind         plan.JoinKind
	Probe, Build Side
	Keys         []Key
	Residual     []expr.Expr
	Output       []*expr.Column // Of either side, or Mark.
	Stats        *opstats.Node
	Pos          int

	// For a Mark join, as in plan.Join. KeyIsTest says that the test is the one key's equality, and Test is nil.
	Mark      *expr.Column
	Test      expr.Expr
	KeyIsTest bool
}

func (j *Join) is(kinds ...plan.JoinKind) bool { return slices.Contains(kinds, j.Kind) }

// emitsPairs reports whether a match is a row of the output.
func (j *Join) emitsPairs() bool { return j.Kind <= plan.Single }

// keepsLoneProbes and keepsLoneBuilds report whether a row without a match shows in the output.
func (j *Join) keepsLoneProbes() bool {
	return j.is(plan.Left, plan.Full, plan.Single, plan.Anti, plan.Mark)
}
func (j *Join) keepsLoneBuilds() bool { return j.is(plan.Right, plan.Full, plan.RightAnti) }

// marksProbes and marksBuilds report whether a row's matching must be remembered.
func (j *Join) marksProbes() bool { return j.keepsLoneProbes() || j.Kind == plan.Semi }
func (j *Join) marksBuilds() bool { return j.keepsLoneBuilds() || j.Kind == plan.RightSemi }

// run is one execution of a Join.
type run struct {
	*Join
	query *exec.Query
	mem   *memory.Account

	keyLayout   *rows.Layout
	buildLayout *rows.Layout // Its state is the next row in the chain, then perhaps a mark.
	probeLayout *rows.Layout // Its state, if any, is a mark.

	built   built
	emitted atomic.Int64
}

// Run implements exec.Node.
func (j *Join) Run(q *exec.Query, out *exec.Pipe) error {
	r := &run{Join: j, query: q, mem: q.Account(j.Stats)}
	defer r.mem.Close()
	r.layOut()
	if err := r.build(); err != nil {
		return err
	}
	count, size := r.built.parts.Total()
	if count == 0 && !j.keepsLoneProbes() {
		return nil
	}
	if holding := q.Hold(out, size+r.indexBytes(count)+r.vectorBytes()); holding != nil {
		defer holding.Release()
		return r.stream(holding, out)
	}
	if small := r.built.parts; small.Len() == 1 && count > smallBuild && len(j.Keys) > 0 {
		r.built.parts = nil
		if err := r.spreadRest(small); err != nil {
			return err
		}
	}
	return r.partition(out)
}

func (r *run) layOut() {
	n, build, probe := len(r.Keys), expr.TypesOf(r.Build.Columns), expr.TypesOf(r.Probe.Columns)
	buildState, probeState := []types.Type{types.Long}, []types.Type(nil)
	if r.marksBuilds() {
		buildState = append(buildState, types.Boolean)
	}
	if r.marksProbes() {
		probeState = append(probeState, types.Boolean)
	}
	r.keyLayout = rows.NewLayout(build[:n], nil, nil)
	r.buildLayout = rows.NewLayout(build[:n], build[n:], buildState)
	r.probeLayout = rows.NewLayout(probe[:n], probe[n:], probeState)
}

// vectorBytes returns about what the probers' buffers take, which counts in a pipeline of many joins.
func (r *run) vectorBytes() int64 {
	const bookkeeping = 64 // Hashes, chains and pairs.
	width := bookkeeping + r.keyLayout.Width + r.buildLayout.Width + 4*len(r.Probe.Columns)
	return int64(width * r.query.BatchRows * r.query.MaxWorkers())
}

// admit adds n to a count of rows that maxRowsInJoin bounds, and returns how many of them may stay.
func (r *run) admit(count *atomic.Int64, n int) (int, error) {
	limit := r.query.MaxRowsInJoin
	if limit == 0 {
		return n, nil
	}
	total := count.Add(int64(n))
	if total <= limit {
		return n, nil
	}
	r.Stats.Raise(opstats.MaxRowsInJoinReached, 1)
	if !r.query.BreakOnJoinOverflow {
		return 0, fault.New(fault.ResourceLimit, "the join has more than %d rows, which is the maxRowsInJoin; raise that, or set joinOverflowMode = 'BREAK' to keep only that many", limit)
	}
	return int(max(limit-total+int64(n), 0)), nil
}
