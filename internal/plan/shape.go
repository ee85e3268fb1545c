package plan

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
)

func appendDefined(columns []*expr.Column, defines []Define) []*expr.Column {
	for _, d := range defines {
		columns = append(columns, d.Column)
	}
	return columns
}

func appendIfSet(columns []*expr.Column, column *expr.Column) []*expr.Column {
	if column != nil {
		columns = append(columns, column)
	}
	return columns
}

// Columns implements Node.
func (n *Scan) Columns() []*expr.Column       { return n.Output }
func (n *Values) Columns() []*expr.Column     { return n.Output }
func (n *Filter) Columns() []*expr.Column     { return n.Input.Columns() }
func (n *Project) Columns() []*expr.Column    { return appendDefined(nil, n.Defines) }
func (n *Sort) Columns() []*expr.Column       { return n.Input.Columns() }
func (n *Limit) Columns() []*expr.Column      { return n.Input.Columns() }
func (n *SetOp) Columns() []*expr.Column      { return n.Output }
func (n *With) Columns() []*expr.Column       { return n.Body.Columns() }
func (n *Recursive) Columns() []*expr.Column  { return n.Output }
func (n *SharedScan) Columns() []*expr.Column { return n.Output }

func (n *Aggregate) Columns() []*expr.Column {
	columns := appendIfSet(appendDefined(nil, n.Keys), n.SetColumn)
	if n.Phase == Partial {
		return append(columns, n.States...)
	}
	for _, call := range n.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

func (n *Unnest) Columns() []*expr.Column {
	return appendIfSet(appendDefined(slices.Clone(n.Input.Columns()), n.Arrays), n.Ordinality)
}

func (n *Window) Columns() []*expr.Column {
	columns := slices.Clone(n.Input.Columns())
	for _, call := range n.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

func (n *Join) Columns() []*expr.Column {
	switch n.Kind {
	case Semi, Anti:
		return n.Left.Columns()
	case RightSemi, RightAnti:
		return n.Right.Columns()
	case Mark:
		return append(slices.Clone(n.Left.Columns()), n.Mark)
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// Inputs implements Node.
func (*Scan) Inputs() []*Node        { return nil }
func (*Values) Inputs() []*Node      { return nil }
func (*SharedScan) Inputs() []*Node  { return nil }
func (n *Filter) Inputs() []*Node    { return []*Node{&n.Input} }
func (n *Project) Inputs() []*Node   { return []*Node{&n.Input} }
func (n *Aggregate) Inputs() []*Node { return []*Node{&n.Input} }
func (n *Sort) Inputs() []*Node      { return []*Node{&n.Input} }
func (n *Limit) Inputs() []*Node     { return []*Node{&n.Input} }
func (n *Unnest) Inputs() []*Node    { return []*Node{&n.Input} }
func (n *Window) Inputs() []*Node    { return []*Node{&n.Input} }
func (n *Join) Inputs() []*Node      { return []*Node{&n.Left, &n.Right} }
func (n *With) Inputs() []*Node      { return []*Node{&n.Definition.Input, &n.Body} }
func (n *Recursive) Inputs() []*Node { return []*Node{&n.Seed.Input, &n.Step.Input} }

func (n *SetOp) Inputs() []*Node {
	inputs := make([]*Node, len(n.Branches))
	for i := range n.Branches {
		inputs[i] = &n.Branches[i].Input
	}
	return inputs
}
