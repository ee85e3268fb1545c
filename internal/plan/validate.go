package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/types"
)

// Validate returns an error unless every column of q is defined once and used
// only where an input provides it, and the types of what is matched agree.
func Validate(q *Query) error {
	v := validator{defined: map[expr.ColumnID]bool{}, shared: map[*Shared][]*expr.Column{}}
	v.node(q.Root, scope{})
	v.at = q.Root
	v.provided(q.Output, scope{}.with(q.Root))
	return v.err
}

type scope map[expr.ColumnID]types.Type

func (s scope) with(n Node) scope {
	s = maps.Clone(s)
	for _, c := range n.Columns() {
		s[c.ID] = c.Of
	}
	return s
}

type validator struct {
	defined map[expr.ColumnID]bool
	shared  map[*Shared][]*expr.Column
	at      Node
	err     error
}

func (v *validator) require(ok bool, format string, args ...any) {
	if !ok && v.err == nil {
		name, detail := Describe(v.at)
		v.err = fmt.Errorf("invalid plan at %s %s: %s", name, detail, fmt.Sprintf(format, args...))
	}
}

func (v *validator) sameType(got, want types.Type) {
	v.require(got.Equal(want), "%s where %s is needed", got, want)
}

func (v *validator) provided(columns []*expr.Column, in scope) {
	for _, c := range columns {
		t, ok := in[c.ID]
		v.require(ok, "no input provides %s#%d", c.Name, c.ID)
		v.sameType(c.Of, t)
	}
}

func (v *validator) matched(got, want []*expr.Column) {
	v.require(len(got) == len(want), "%d columns where %d are needed", len(got), len(want))
	for i := range min(len(got), len(want)) {
		v.sameType(got[i].Of, want[i].Of)
	}
}

// node checks the plan under n, which may also use the columns of lateral joins above it.
func (v *validator) node(n Node, outer scope) {
	visible, inputs := outer, scope{}
	for i, input := range n.Inputs() {
		if j, ok := n.(*Join); ok && j.Lateral {
			v.node(*input, visible)
		} else {
			v.node(*input, outer)
		}
		visible, inputs = visible.with(*input), inputs.with(*input)
		if shared := sharedBy(n); shared != nil && i == 0 {
			v.shared[shared] = Branches(n)[0].Columns
		}
	}
	delete(v.shared, sharedBy(n))
	v.at = n

	if scan, ok := n.(*Scan); ok {
		visible = visible.with(&Values{Output: scan.Read})
		v.provided(scan.Output, visible)
	}
	for _, e := range Exprs(n) {
		v.provided(expr.Columns(e), visible)
		expr.Walk(e, v.operands)
	}
	for _, b := range Branches(n) {
		v.provided(b.Columns, scope{}.with(b.Input))
	}
	output := map[expr.ColumnID]bool{}
	for _, c := range n.Columns() {
		_, passed := inputs[c.ID]
		v.require(!output[c.ID], "%s#%d is output twice", c.Name, c.ID)
		v.require(passed || !v.defined[c.ID], "%s#%d is defined twice", c.Name, c.ID)
		output[c.ID], v.defined[c.ID] = true, true
	}
	v.own(n, inputs)
}

func sharedBy(n Node) *Shared {
	switch n := n.(type) {
	case *With:
		return n.Shared
	case *Recursive:
		return n.Shared
	}
	return nil
}

func (v *validator) operands(e expr.Expr) bool {
	switch e := e.(type) {
	case *expr.Compare:
		v.sameType(e.Right.Type(), e.Left.Type())
	case *expr.And, *expr.Or, *expr.Not:
		v.conditions(expr.Children(e))
	case *expr.Case:
		for _, w := range e.Whens {
			v.sameType(w.Then.Type(), e.Type())
		}
	}
	return true
}

func (v *validator) conditions(es []expr.Expr) {
	for _, e := range es {
		v.sameType(e.Type(), types.Boolean)
	}
}

func (v *validator) defines(defines []Define, inputs scope) {
	for _, d := range defines {
		_, passed := inputs[d.Column.ID]
		v.require(passed == d.PassesThrough(), "%s#%d is defined twice", d.Column.Name, d.Column.ID)
		v.sameType(d.Expr.Type(), d.Column.Of)
	}
}

// own checks what is particular to n's kind.
func (v *validator) own(n Node, inputs scope) {
	switch n := n.(type) {
	case *Scan:
		v.require(len(n.Fields) == len(n.Read), "%d fields for %d columns", len(n.Fields), len(n.Read))
		v.conditions(n.Filters)
	case *Filter:
		v.conditions(n.Conditions)
	case *Project:
		v.defines(n.Defines, inputs)
	case *Aggregate:
		v.defines(n.Keys, inputs)
		v.require(n.Sets == nil || !slices.ContainsFunc(n.Keys, Define.PassesThrough), "a key of a grouping set passes through")
	case *Unnest:
		for _, d := range n.Arrays {
			v.sameType(d.Expr.Type(), types.Array(d.Column.Of))
		}
	case *Join:
		v.conditions(n.On)
		v.require((n.Kind == Mark) == (n.Mark != nil), "only a mark join has a mark")
	case *SetOp, *Recursive:
		for _, b := range Branches(n) {
			v.matched(b.Columns, n.Columns())
		}
	case *SharedScan:
		columns, ok := v.shared[n.Shared]
		v.require(ok, "nothing above shares these rows")
		var read []*expr.Column
		for _, field := range n.Fields {
			if field < len(columns) {
				read = append(read, columns[field])
			}
		}
		v.matched(read, n.Output)
	}
}
