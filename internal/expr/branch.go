package expr

import (
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/vector"
)

// branch evaluates an expression on some rows of a batch. Throughout this
// package, a nil selection means every row.
type branch struct {
	program *Program
	columns []int            // Where the expression's columns are in the whole batch.
	picked  []*vector.Vector // Their selected rows.
	input   vector.Batch
}

func (w *workspace) newBranch(e Expr, at places) *branch {
	columns := Columns(e)
	b := &branch{program: w.newProgram([]Expr{e}, placesOf(columns))}
	b.input.Cols = make([]*vector.Vector, len(columns))
	for _, column := range columns {
		b.columns, b.picked = append(b.columns, at.of(column)), append(b.picked, w.newVector(column.Of))
	}
	return b
}

// eval returns a row for each of sel, which must stay as it is while the result is in use.
func (b *branch) eval(whole *vector.Batch, sel []uint32) (*vector.Vector, error) {
	b.input.Rows = count(sel, whole)
	for i, at := range b.columns {
		if b.input.Cols[i] = whole.Cols[at]; b.input.Rows < whole.Rows {
			b.picked[i].Select(whole.Cols[at], sel)
			b.input.Cols[i] = b.picked[i]
		}
	}
	out, err := b.program.Eval(&b.input)
	if err != nil {
		return nil, err
	}
	return out.Cols[0], nil
}

// count returns the number of rows that sel selects from b.
func count(sel []uint32, b *vector.Batch) int {
	if sel == nil {
		return b.Rows
	}
	return len(sel)
}

type caseStep struct {
	conditions []*Predicate
	results    []*branch // The last is ELSE.
	rest       rowBuffer
	out        *vector.Vector

	// What a simple CASE compares, if it must be computed. The conditions read it as the last column of extended.
	subject  *node
	extended vector.Batch
}

func (c *compiler) newCase(e *Case, out *vector.Vector) step {
	s := &caseStep{rest: c.p.newRows(), out: out}
	// One condition's rows are done with before the next is tested, so all share a buffer.
	matched, at := c.p.newRows(), c.at
	subject, column := subjectOf(e), (*Column)(nil)
	if subject != nil {
		s.subject = c.compile(subject)
		c.offerEntries(s.subject)
		at, column = at.with(subject.Type())
		s.extended.Cols = make([]*vector.Vector, at.of(column)+1)
	}
	for _, w := range e.Whens {
		if test, ok := w.If.(*Compare); ok && subject != nil && Equal(test.Left, subject) {
			w.If = &Compare{Op: test.Op, Left: column, Right: test.Right}
		}
		s.conditions = append(s.conditions, c.p.newPredicate([]Expr{w.If}, at, matched))
		s.results = append(s.results, c.p.newBranch(w.Then, c.at))
	}
	s.results = append(s.results, c.p.newBranch(e.Else, c.at))
	return s
}

// subjectOf returns what the first conditions of e both compare, or nil. Every row needs it.
func subjectOf(e *Case) Expr {
	if len(e.Whens) < 2 {
		return nil
	}
	first, ok := e.Whens[0].If.(*Compare)
	second, alsoOK := e.Whens[1].If.(*Compare)
	if !ok || !alsoOK || len(Children(first.Left)) == 0 || !Equal(first.Left, second.Left) || IsVolatile(first.Left) {
		return nil
	}
	return first.Left
}

func (s *caseStep) run(p *Program) (*vector.Vector, error) {
	b := p.input
	if s.subject != nil {
		v, err := p.eval(s.subject)
		if err != nil {
			return nil, err
		}
		copy(s.extended.Cols, b.Cols)
		s.extended.Cols[len(s.extended.Cols)-1], s.extended.Rows = v, b.Rows
		b = &s.extended
	}
	s.out.Reset(b.Rows)
	var rest []uint32
	for i, result := range s.results {
		matched, err := rest, error(nil)
		if i < len(s.conditions) {
			if matched, err = s.conditions[i].narrow(b, rest); err != nil {
				return nil, err
			}
		}
		if count(matched, b) == 0 {
			continue
		}
		v, err := result.eval(b, matched)
		if err != nil || v.Len() == b.Rows {
			return v, err
		}
		if s.out.Scatter(v, matched); len(matched) == count(rest, b) {
			break
		}
		if rest == nil {
			rest = everyRow(s.rest.take(b.Rows))
		}
		rest = without(rest, matched)
	}
	return s.out, nil
}

var firstRows = func() (rows [vector.MaxRows]uint32) {
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}()

func everyRow(sel []uint32) []uint32 {
	for i := copy(sel, firstRows[:]); i < len(sel); i++ {
		sel[i] = uint32(i)
	}
	return sel
}

// without removes from sel, in place, the rows of some, which is a part of it.
func without(sel, some []uint32) []uint32 {
	kept, next := 0, 0
	for i, row := range sel {
		if next == len(some) {
			return sel[:kept+copy(sel[kept:], sel[i:])]
		}
		found := int(bit(row == some[next]))
		sel[kept] = row
		kept, next = kept+1-found, next+found
	}
	return sel[:kept]
}

type coalesceStep struct {
	first  *node
	others []*branch
	rows   rowBuffer
	out    *vector.Vector
}

func (c *compiler) newCoalesce(e *Coalesce, first *node, out *vector.Vector) step {
	s := &coalesceStep{first: first, rows: c.p.newRows(), out: out}
	for _, arg := range e.Args[1:] {
		s.others = append(s.others, c.p.newBranch(arg, c.at))
	}
	return s
}

func (s *coalesceStep) run(p *Program) (*vector.Vector, error) {
	v, err := p.eval(s.first)
	if err != nil || !v.MayHaveNulls() {
		return v, err
	}
	rows := p.input.Rows
	if v = v.Flat(); v.Validity() == nil {
		return v, nil
	}
	s.out.Reset(rows)
	copy(s.out.Data(), v.Data())
	nulls := v.Validity().AppendRows(s.rows.take(rows)[:0], rows, false)
	for _, other := range s.others {
		if len(nulls) == 0 {
			break
		}
		if v, err = other.eval(p.input, nulls); err != nil {
			return nil, err
		}
		if s.out.Scatter(v, nulls); s.out.Validity() == nil {
			return s.out, nil
		}
		valid := s.out.Validity()
		nulls = valid.AppendRows(nulls[:0], rows, false)
		for w := range valid {
			valid[w] = ^uint64(0) // Scatter needs the rows that it writes not to be NULL.
		}
	}
	for _, row := range nulls {
		s.out.SetNull(int(row))
	}
	return s.out, nil
}

// logicStep computes AND or OR. While it runs, a row that no argument has
// decided holds the neutral value, and is marked NULL if some argument was.
type logicStep struct {
	neutral uint8
	eager   []*node
	lazy    []*branch
	rows    rowBuffer
	out     *vector.Vector
}

func (c *compiler) newLogic(operands []Expr, args []*node, neutral uint8, out *vector.Vector) step {
	s := &logicStep{neutral: neutral, rows: c.p.newRows(), out: out}
	for i, arg := range args {
		if arg != nil {
			s.eager = append(s.eager, arg)
		} else {
			s.lazy = append(s.lazy, c.p.newBranch(operands[i], c.at))
		}
	}
	return s
}

func (s *logicStep) run(p *Program) (*vector.Vector, error) {
	rows := p.input.Rows
	s.out.Reset(rows)
	state := s.out.Data()
	for i := range state {
		state[i] = s.neutral
	}
	for _, arg := range s.eager {
		v, err := p.eval(arg)
		if err != nil {
			return nil, err
		}
		s.merge(v.Flat())
	}
	for _, arg := range s.lazy {
		open := selectRange(s.rows.take(rows), nil, state, s.neutral, s.neutral)
		if len(open) == 0 {
			break
		}
		v, err := arg.eval(p.input, open)
		if err != nil {
			return nil, err
		}
		s.mergeAt(v.Flat(), open)
	}
	if valid := s.out.Validity(); valid != nil {
		for i, x := range state {
			valid[i>>6] |= uint64(x^s.neutral) << (i & 63)
		}
		s.out.ZeroNulls()
	}
	return s.out, nil
}

func (s *logicStep) merge(v *vector.Vector) {
	state, values, done := s.out.Data(), v.Data(), 0
	if valid := v.Validity(); valid != nil {
		known := s.out.WritableValidity()
		for w := range known {
			known[w] &= valid[w]
		}
		if s.neutral == 1 {
			for i := range state {
				state[i] &= values[i] | uint8(valid.Bit(i)^1)
			}
			return
		}
	}
	// By De Morgan, AND is OR between flips; and eight rows fit in a word.
	order, flip := binary.LittleEndian, uint64(s.neutral)*0x0101010101010101
	for ; done+8 <= len(state); done += 8 {
		order.PutUint64(state[done:], ((order.Uint64(state[done:])^flip)|(order.Uint64(values[done:])^flip))^flip)
	}
	for i := done; i < len(state); i++ {
		state[i] = ((state[i] ^ s.neutral) | (values[i] ^ s.neutral)) ^ s.neutral
	}
}

// mergeAt takes in an argument's values for the undecided rows open.
func (s *logicStep) mergeAt(v *vector.Vector, open []uint32) {
	state, values, valid := s.out.Data(), v.Data(), v.Validity()
	for i, row := range open {
		if valid == nil || valid.Has(i) {
			state[row] = values[i]
		} else {
			s.out.WritableValidity().Clear(int(row))
		}
	}
}
