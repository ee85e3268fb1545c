package expr

import (
	"math"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Predicate finds the rows where all of some conditions are true, for one
// worker. Each condition sees only the rows that those before it left. Those
// that drop the most rows for their cost move to the front, but one that can
// fail never overtakes another.
type Predicate struct {
	*workspace
	tests   []*test
	rows    rowBuffer
	batches int
}

// reorderEvery is how many batches pass between looks at the order of the tests.
const reorderEvery = 32

// test is one condition: a range of an integer column, or else any expression.
type test struct {
	span    span
	general *branch
	cost    int
	canFail bool
	in, out int // Rows, lately.
}

// span holds the integers from lo up to hi or, if it is inverted, all others.
type span struct {
	column   int
	lo, hi   int64
	inverted bool
}

// NewPredicate compiles BOOLEAN conditions for batches whose columns are input, in that order.
func NewPredicate(conditions []Expr, input []*Column, mem *memory.Account) *Predicate {
	w := &workspace{mem: mem}
	return w.newPredicate(conditions, placesOf(input), w.newRows())
}

func (w *workspace) newPredicate(conditions []Expr, at places, rows rowBuffer) *Predicate {
	p := &Predicate{workspace: w, rows: rows}
	for _, e := range conditions {
		p.add(e, at)
	}
	p.reorder()
	return p
}

func (p *Predicate) add(e Expr, at places) {
	if and, ok := e.(*And); ok {
		for _, arg := range and.Args {
			p.add(arg, at)
		}
		return
	}
	s, ok := spanOf(e, at)
	if !ok {
		p.tests = append(p.tests, &test{general: p.newBranch(e, at), cost: costOfLoop + cost(e), canFail: CanFail(e)})
		return
	}
	for _, t := range p.tests {
		lo, hi := max(t.span.lo, s.lo), min(t.span.hi, s.hi)
		if t.general == nil && t.span.column == s.column && !t.span.inverted && !s.inverted && lo <= hi {
			t.span.lo, t.span.hi = lo, hi
			return
		}
	}
	p.tests = append(p.tests, &test{span: s, cost: costOfLoop})
}

// spanOf recognises a comparison of a column that is held as integers with a constant.
// The span is never empty, and inverted only about a single value.
func spanOf(e Expr, at places) (span, bool) {
	compare, ok := e.(*Compare)
	if !ok {
		return span{}, false
	}
	op, l, r := compare.Op, compare.Left, compare.Right
	if isConst(l) {
		op, l, r = op.Mirror(), r, l
	}
	column, isColumn := l.(*Column)
	if !isColumn || !isConst(r) || isNullConst(r) {
		return span{}, false
	}
	s := span{column: at.of(column), lo: math.MinInt64, hi: math.MaxInt64}
	if storage := column.Of.Storage(); storage == types.StoreInt32 {
		s.lo, s.hi = math.MinInt32, math.MaxInt32
	} else if storage != types.StoreInt64 {
		return s, false
	}
	switch bound := r.(*Const).Value.Int64(); {
	case op == Eq || op == Ne:
		s.lo, s.hi, s.inverted = bound, bound, op == Ne
	case op == Le, op == Lt && bound > s.lo:
		s.hi = bound - int64(bit(op == Lt))
	case op == Ge, op == Gt && bound < s.hi:
		s.lo = bound + int64(bit(op == Gt))
	default:
		return s, false
	}
	return s, true
}

// rank is a test's cost for each row that it drops.
func (t *test) rank() float64 { return float64(t.cost) * float64(t.in+2) / float64(t.in-t.out+1) }

func (p *Predicate) reorder() {
	for i, t := range p.tests {
		for ; i > 0 && !t.canFail && t.rank() < p.tests[i-1].rank(); i-- {
			p.tests[i], p.tests[i-1] = p.tests[i-1], t
		}
	}
	for _, t := range p.tests {
		t.in, t.out = t.in/2, t.out/2
	}
}

// Select returns, ascending, the rows of b where every condition is true. They
// are lent until the next Select. Running out of memory panics, as vectors do.
func (p *Predicate) Select(b *vector.Batch) ([]uint32, error) {
	sel, err := p.narrow(b, nil)
	if sel == nil && err == nil {
		sel = everyRow(p.rows.take(b.Rows))
	}
	return sel, err
}

// narrow returns those of the rows sel where every condition is true. It leaves sel as it is.
func (p *Predicate) narrow(b *vector.Batch, sel []uint32) (_ []uint32, err error) {
	if p.batches++; p.batches%reorderEvery == 0 {
		p.reorder()
	}
	dst := p.rows.take(b.Rows)
	for _, t := range p.tests {
		rows := count(sel, b)
		if rows == 0 {
			return dst[:0], nil
		}
		if t.general == nil {
			sel = t.span.narrow(dst, sel, b.Cols[t.span.column])
		} else if sel, err = t.narrow(dst, sel, b); err != nil {
			return nil, err
		}
		kept := count(sel, b)
		if t.in, t.out = t.in+rows, t.out+kept; kept == b.Rows {
			sel = nil
		}
	}
	return sel, nil
}

func (t *test) narrow(dst, sel []uint32, b *vector.Batch) ([]uint32, error) {
	v, err := t.general.eval(b, sel)
	if err != nil {
		return nil, err
	}
	switch codes, entries := v.Codes(); {
	case v.Form() == vector.Constant:
		return either(v.Data()[0] != 0, sel, dst[:0]), nil
	case entries != nil:
		// Where the result is a bare column, its codes may be sel itself; each is read before it is overwritten.
		return keepTrueByCode(dst, sel, entries.Data(), codes), nil
	}
	return keepTrue(dst, sel, v.Data()), nil
}

func (s *span) narrow(dst, sel []uint32, v *vector.Vector) []uint32 {
	lo, hi := s.lo, s.hi
	if s.inverted {
		lo, hi = hi+1, lo-1 // The kernels' ranges wrap around.
	}
	if v.Form() == vector.Constant {
		return either(!v.IsNull(0) && s.holds(types.Value{Raw: v.Raw(0)}.Int64()), sel, dst[:0])
	}
	if v.Width() == 4 {
		sel = selectInVector(dst, sel, v, uint32(lo), uint32(hi))
	} else {
		sel = selectInVector(dst, sel, v, uint64(lo), uint64(hi))
	}
	if v.MayHaveNulls() && s.holds(0) {
		return dropNulls(sel, v)
	}
	return sel
}

func (s *span) holds(x int64) bool { return (s.lo <= x && x <= s.hi) != s.inverted }
