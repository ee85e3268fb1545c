package scanfilter

import (
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Dynamic is a condition on one column that an operator publishes, and may
// tighten, while scans below it run. It is advice: the operator must give the
// same answer if rows that fail it still arrive.
type Dynamic struct {
	atomic.Pointer[Condition] // Nil lets every row pass.
}

// Condition is the values that are still wanted. It is immutable.
type Condition struct {
	Min, Max  *types.Value // Inclusive; nil is no bound.
	KeepNulls bool
	Members   *Bloom // If set, no other values are wanted, and neither are NULLs.
	None      bool   // No row is wanted.
}

// Excludes reports whether no row within b is wanted.
func (c *Condition) Excludes(b types.Bounds) bool {
	if c.None {
		return true
	}
	if c.KeepNulls && !b.NoNulls {
		return false
	}
	return b.AllNulls || c.Min != nil && excludesComparison(b, expr.Ge, *c.Min) || c.Max != nil && excludesComparison(b, expr.Le, *c.Max)
}

// Selector is one worker's evaluator of a Dynamic.
type Selector struct {
	dynamic   *Dynamic
	column    *expr.Column
	mem       *memory.Account
	current   *Condition
	bounds    *expr.Predicate // Nil if the condition has none.
	boundsMem *memory.Account
	batch     vector.Batch
	sel       memory.Buffer[uint32]

	// A condition that keeps nearly every row is not worth testing, and rests.
	seen, kept, rest int
}

// NewSelector returns a selector of d on values of type t.
func (d *Dynamic) NewSelector(t types.Type, mem *memory.Account) *Selector {
	return &Selector{dynamic: d, column: &expr.Column{Of: t}, mem: mem, batch: vector.Batch{Cols: make([]*vector.Vector, 1)}}
}

// Active reports whether Select is worth calling for the next batch.
func (s *Selector) Active() bool {
	const trialRows, restBatches = 4 * vector.MaxRows, 64
	if s.seen >= trialRows {
		if s.kept > s.seen/4*3 {
			s.rest = restBatches
		}
		s.seen, s.kept = 0, 0
	}
	if s.rest > 0 {
		s.rest--
		return false
	}
	if c := s.dynamic.Load(); c != s.current {
		s.current = c
		s.compile()
	}
	return s.current != nil
}

func (s *Selector) compile() {
	s.boundsMem.Close()
	s.bounds, s.boundsMem = nil, nil
	c := s.current
	if c == nil || c.Members != nil {
		return
	}
	var tests []expr.Expr
	if c.Min != nil {
		tests = append(tests, &expr.Compare{Op: expr.Ge, Left: s.column, Right: &expr.Const{Value: *c.Min}})
	}
	if c.Max != nil {
		tests = append(tests, &expr.Compare{Op: expr.Le, Left: s.column, Right: &expr.Const{Value: *c.Max}})
	}
	switch {
	case c.None:
		tests = []expr.Expr{expr.Bool(false)}
	case c.KeepNulls:
		tests = []expr.Expr{expr.NewOr(expr.NewAnd(tests...), &expr.IsNull{Arg: s.column})}
	case len(tests) == 0:
		tests = []expr.Expr{&expr.IsNull{Arg: s.column, Negated: true}}
	}
	s.boundsMem = s.mem.Child()
	s.bounds = expr.NewPredicate(tests, []*expr.Column{s.column}, s.boundsMem)
}

// Select returns the rows of v that may be wanted, lent until the next call. Active must have been true.
func (s *Selector) Select(v *vector.Vector) (sel []uint32, err error) {
	if members := s.current.Members; members != nil {
		sel = members.Select(s.sel.Resize(s.mem, v.Len()), v.Flat())
	} else {
		s.batch.Cols[0], s.batch.Rows = v, v.Len()
		sel, err = s.bounds.Select(&s.batch)
	}
	s.seen, s.kept = s.seen+v.Len(), s.kept+len(sel)
	return sel, err
}
