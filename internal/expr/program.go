package expr

import (
	"encoding/binary"
	"fmt"
	"maps"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Program evaluates expressions over batches, for one worker. It computes a
// subexpression that they have in common once for each batch.
type Program struct {
	*workspace
	roots  []*node
	input  *vector.Batch
	epoch  uint64 // Counts the batches, to tell a node's current result from a stale one.
	result vector.Batch
}

// workspace has the memory of an evaluator and of all those nested in it.
type workspace struct {
	mem     *memory.Account
	vectors []*vector.Vector
	buffers []*memory.Buffer[uint32]
	// forEntries is set where the input is a dictionary's entries, which are not remembered again.
	forEntries bool
	nested     []*workspace
}

func (w *workspace) newVector(t types.Type) *vector.Vector {
	v := vector.New(t, w.mem)
	w.vectors = append(w.vectors, v)
	return v
}

// rowBuffer is room for a selection.
type rowBuffer struct {
	buffer *memory.Buffer[uint32]
	mem    *memory.Account
}

func (w *workspace) newRows() rowBuffer {
	b := rowBuffer{new(memory.Buffer[uint32]), w.mem}
	w.buffers = append(w.buffers, b.buffer)
	return b
}

// take returns room for n rows, which is never nil. It keeps its content while n does not grow.
func (b rowBuffer) take(n int) []uint32 { return b.buffer.Resize(b.mem, max(n, 1))[:n] }

// Release gives back the memory of all intermediate results. Evaluation may go on.
func (w *workspace) Release() {
	for _, v := range w.vectors {
		v.Free()
	}
	for _, b := range w.buffers {
		b.Free(w.mem)
	}
	for _, nested := range w.nested {
		nested.Release()
	}
}

// NewProgram compiles es for batches whose columns are input, in that order.
func NewProgram(es []Expr, input []*Column, mem *memory.Account) *Program {
	return (&workspace{mem: mem}).newProgram(es, placesOf(input))
}

// places says where in a batch each column is.
type places map[ColumnID]int

func placesOf(input []*Column) places {
	at := make(places, len(input))
	for i, c := range input {
		at[c.ID] = i
	}
	return at
}

func (at places) of(c *Column) int {
	i, ok := at[c.ID]
	if !ok {
		panic(fmt.Sprintf("expr: column %s (#%d) is not in the input", c.Name, c.ID))
	}
	return i
}

// with returns the places of a batch that has a new column after all of these.
func (at places) with(t types.Type) (places, *Column) {
	column, last := &Column{Of: t}, -1
	for id, i := range at {
		column.ID, last = min(column.ID, id-1), max(last, i)
	}
	extended := maps.Clone(at)
	extended[column.ID] = last + 1
	return extended, column
}

func (w *workspace) newProgram(es []Expr, at places) *Program {
	p := &Program{workspace: w, roots: make([]*node, len(es))}
	p.result.Cols = make([]*vector.Vector, len(es))
	c := compiler{p: p, at: at, byExpr: map[Expr]*node{}, byKey: map[string]*node{}}
	for i, e := range es {
		p.roots[i] = c.compile(e)
		c.offerEntries(p.roots[i])
	}
	return p
}

// Eval returns a column for each expression. They are lent until the next Eval,
// and may share memory with b. Running out of memory panics, as vectors do.
func (p *Program) Eval(b *vector.Batch) (*vector.Batch, error) {
	p.input, p.result.Rows = b, b.Rows
	p.epoch++
	for i, root := range p.roots {
		v, err := p.eval(root)
		if err != nil {
			return nil, err
		}
		p.result.Cols[i] = v
	}
	return &p.result, nil
}

// node is one distinct subexpression.
type node struct {
	id      int
	expr    Expr
	step    step
	source  int // The one input column that it depends on, noColumn or manyColumns.
	entries *entryCache

	epoch  uint64
	result *vector.Vector
}

const (
	noColumn    = -1
	manyColumns = -2 // Or volatile.
)

// step computes a node for the program's current batch.
type step interface {
	run(p *Program) (*vector.Vector, error)
}

func (p *Program) eval(n *node) (v *vector.Vector, err error) {
	if n.epoch == p.epoch {
		return n.result, nil
	}
	if n.entries != nil {
		v = n.entries.lookUp(p.input.Cols[n.source])
	}
	if v == nil {
		if v, err = n.step.run(p); err != nil {
			return nil, err
		}
	}
	n.epoch, n.result = p.epoch, v
	return v, nil
}

type columnStep int

func (s columnStep) run(p *Program) (*vector.Vector, error) { return p.input.Cols[s], nil }

type constStep struct {
	value types.Value
	out   *vector.Vector
}

func (s *constStep) run(p *Program) (*vector.Vector, error) {
	if s.out.Form() != vector.Constant {
		s.out.SetConstant(s.value, p.input.Rows)
	} else if s.out.Len() != p.input.Rows {
		s.out.Repeat(p.input.Rows)
	}
	return s.out, nil
}

type compiler struct {
	p      *Program
	at     places
	byExpr map[Expr]*node
	byKey  map[string]*node
}

func (c *compiler) compile(e Expr) *node {
	if n := c.byExpr[e]; n != nil {
		return n
	}
	// The key names the operands that are computed for every row by their nodes, and spells out the rest.
	children, key := Children(e), appendHead(nil, e)
	args := make([]*node, len(children))
	n := &node{expr: e, source: noColumn}
	for i, child := range children {
		if isEager(e, i, child) {
			args[i] = c.compile(asCompared(e, child))
			key = binary.AppendUvarint(append(key, '@'), uint64(args[i].id))
			n.dependOn(args[i].source)
			continue
		}
		key = appendKey(key, child)
		for _, column := range Columns(child) {
			n.dependOn(c.at.of(column))
		}
	}
	// Two calls of random() differ, however alike they look.
	volatile := isVolatileCall(e)
	for i, child := range children {
		volatile = volatile || args[i] == nil && IsVolatile(child)
	}
	if same := c.byKey[string(key)]; same != nil && !volatile {
		c.byExpr[e] = same
		return same
	}
	if column, ok := e.(*Column); ok {
		n.source = c.at.of(column)
	} else if volatile {
		n.source = manyColumns
	}
	n.step = c.newStep(e, args)
	n.id = len(c.byExpr)
	c.byExpr[e], c.byKey[string(key)] = n, n
	for _, arg := range args {
		if arg != nil && n.source == manyColumns {
			c.offerEntries(arg)
		}
	}
	return n
}

func (n *node) dependOn(source int) {
	switch {
	case n.source == noColumn:
		n.source = source
	case source != noColumn && source != n.source:
		n.source = manyColumns
	}
}

// isEager reports whether operand i of e is computed for every row, rather than
// only for those whose result it may decide.
func isEager(e Expr, i int, operand Expr) bool {
	switch e.(type) {
	case *Case:
		return false
	case *Coalesce:
		return i == 0
	case *And, *Or:
		return i == 0 || cost(operand) < costOfCall && !CanFail(operand)
	}
	return true
}

// madeBig returns the integer or DECIMAL that e casts to BIG_DECIMAL, or nil.
func madeBig(e Expr) Expr {
	if cast, ok := e.(*Cast); ok && e.Type().Kind == types.KindBigDecimal {
		if from := cast.Arg.Type(); from.IsInteger() || from.Kind == types.KindDecimal {
			return cast.Arg
		}
	}
	return nil
}

// asCompared returns an operand of e in the form that e's kernel reads.
func asCompared(e, operand Expr) Expr {
	switch e := e.(type) {
	case *Compare:
		if left, right := madeBig(e.Left), madeBig(e.Right); left != nil && right != nil {
			scale, own := max(left.Type().Scale, right.Type().Scale), madeBig(operand)
			return &Call{Fn: function.BindScaledKey(own.Type(), scale), Args: []Expr{own}, Pos: fault.NoPos}
		}
		return KeyOf(operand)
	case *In:
		if setHoldsKeys(operand.Type()) {
			return keyCall(operand)
		}
	}
	return operand
}

func (c *compiler) newStep(e Expr, args []*node) step {
	out := c.p.newVector(e.Type())
	switch e := e.(type) {
	case *Column:
		return columnStep(c.at.of(e))
	case *Const:
		return &constStep{e.Value, out}
	case *Call:
		return c.newCall(e.Fn, args, out, e.Pos)
	case *Cast:
		return c.newCall(e.Fn, args, out, e.Pos)
	case *Compare:
		return c.newTest(compareKernel(e.Op, args[0].expr.Type()), either(e.Op < NotDistinct, function.StrictTotal, function.SeesNulls), args, out)
	case *Not:
		return c.newTest(negate, function.StrictTotal, args, out)
	case *In:
		return c.newTest(inKernel(e), function.StrictTotal, args, out)
	case *IsNull:
		return &isNullStep{args[0], e.Negated, out}
	case *And:
		return c.newLogic(e.Args, args, 1, out)
	case *Or:
		return c.newLogic(e.Args, args, 0, out)
	case *Case:
		return c.newCase(e, out)
	case *Coalesce:
		return c.newCoalesce(e, args[0], out)
	}
	panic("expr: unknown kind of expression")
}

// What a row costs, in rough units of a simple loop's.
const (
	costOfLoop = 1
	costOfText = 3 // Comparing strings.
	costOfCall = 12
)

// cost estimates the work of evaluating e for one row.
func cost(e Expr) (total int) {
	Walk(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Column, *Const:
		case *Call:
			total += either(e.Fn.Nulls == function.StrictTotal && function.IsOperator(e.Fn.Name), costOfLoop, costOfCall)
		case *Cast:
			total += either(e.Arg.Type().Storage() == types.StoreView || e.Type().Storage() == types.StoreView, costOfCall, costOfLoop)
		case *Compare:
			total += either(e.Left.Type().Storage() == types.StoreView, costOfText, costOfLoop)
		case *In, *Case, *Coalesce:
			total += costOfText
		default:
			total += costOfLoop
		}
		return true
	})
	return total
}
