package plan

import "github.com/spillway-db/spillway/internal/expr"

// Walk calls visit for n and every node below it, parents first.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, input := range n.Inputs() {
		Walk(*input, visit)
	}
}

// Branches returns the inputs of n that it matches by position.
func Branches(n Node) []*Branch {
	switch n := n.(type) {
	case *SetOp:
		branches := make([]*Branch, len(n.Branches))
		for i := range n.Branches {
			branches[i] = &n.Branches[i]
		}
		return branches
	case *With:
		return []*Branch{&n.Definition}
	case *Recursive:
		return []*Branch{&n.Seed, &n.Step}
	}
	return nil
}

// PassesThrough reports whether d hands on a column of the input as it is.
func (d Define) PassesThrough() bool {
	c, ok := d.Expr.(*expr.Column)
	return ok && c.ID == d.Column.ID
}

// Exprs returns the expressions that n itself evaluates.
func Exprs(n Node) []expr.Expr {
	var all []expr.Expr
	MapExprs(Copy(n), func(e expr.Expr) expr.Expr {
		all = append(all, e)
		return e
	})
	return all
}

// MapExprs replaces each expression that n itself evaluates with f's result. It
// gives n new slices, so a Copy made earlier is left as it was.
func MapExprs(n Node, f func(expr.Expr) expr.Expr) {
	m := mapper(f)
	switch n := n.(type) {
	case *Scan:
		n.Filters = m.list(n.Filters)
	case *Values:
		n.Rows = mapSlice(n.Rows, m.list)
	case *Filter:
		n.Conditions = m.list(n.Conditions)
	case *Project:
		n.Defines = mapSlice(n.Defines, m.define)
	case *Aggregate:
		n.Keys = mapSlice(n.Keys, m.define)
		n.Calls = mapSlice(n.Calls, m.aggregateCall)
	case *Sort:
		n.Keys = mapSlice(n.Keys, m.sortKey)
	case *Unnest:
		n.Arrays = mapSlice(n.Arrays, m.define)
	case *Window:
		n.PartitionBy = m.list(n.PartitionBy)
		n.OrderBy = mapSlice(n.OrderBy, m.sortKey)
		n.Calls = mapSlice(n.Calls, m.windowCall)
	case *Join:
		n.On = m.list(n.On)
		n.Test = m.optional(n.Test)
		if n.AsOf != nil {
			n.AsOf = &expr.Compare{Op: n.AsOf.Op, Left: f(n.AsOf.Left), Right: f(n.AsOf.Right)}
		}
	}
}

type mapper func(expr.Expr) expr.Expr

func mapSlice[T any](items []T, f func(T) T) []T {
	if items == nil {
		return nil
	}
	mapped := make([]T, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

func (m mapper) list(es []expr.Expr) []expr.Expr { return mapSlice(es, m) }

func (m mapper) optional(e expr.Expr) expr.Expr {
	if e == nil {
		return nil
	}
	return m(e)
}

func (m mapper) define(d Define) Define {
	d.Expr = m(d.Expr)
	return d
}

func (m mapper) sortKey(k SortKey) SortKey {
	k.Expr = m(k.Expr)
	return k
}

func (m mapper) aggregateCall(c AggregateCall) AggregateCall {
	c.Args, c.Filter, c.OrderBy = m.list(c.Args), m.optional(c.Filter), mapSlice(c.OrderBy, m.sortKey)
	return c
}

func (m mapper) windowCall(c WindowCall) WindowCall {
	c.Args, c.Filter, c.OrderBy = m.list(c.Args), m.optional(c.Filter), mapSlice(c.OrderBy, m.sortKey)
	c.Frame.Start.Edge, c.Frame.End.Edge = m.optional(c.Frame.Start.Edge), m.optional(c.Frame.End.Edge)
	return c
}

// MapColumns replaces each column that n defines, passes through by a Define, or
// names in a Branch. Like MapExprs, it gives n new slices.
func MapColumns(n Node, f func(*expr.Column) *expr.Column) {
	optional := func(c *expr.Column) *expr.Column {
		if c == nil {
			return nil
		}
		return f(c)
	}
	define := func(d Define) Define { return Define{f(d.Column), d.Expr} }
	for _, b := range Branches(n) {
		b.Columns = mapSlice(b.Columns, f)
	}
	switch n := n.(type) {
	case *Scan:
		n.Read, n.Output = mapSlice(n.Read, f), mapSlice(n.Output, f)
	case *Values:
		n.Output = mapSlice(n.Output, f)
	case *SetOp:
		n.Output = mapSlice(n.Output, f)
	case *Recursive:
		n.Output = mapSlice(n.Output, f)
	case *SharedScan:
		n.Output = mapSlice(n.Output, f)
	case *Project:
		n.Defines = mapSlice(n.Defines, define)
	case *Unnest:
		n.Arrays, n.Ordinality = mapSlice(n.Arrays, define), optional(n.Ordinality)
	case *Join:
		n.Mark = optional(n.Mark)
	case *Aggregate:
		n.Keys, n.SetColumn = mapSlice(n.Keys, define), optional(n.SetColumn)
		n.Calls = mapSlice(n.Calls, func(c AggregateCall) AggregateCall {
			c.Column = f(c.Column)
			return c
		})
	case *Window:
		n.Calls = mapSlice(n.Calls, func(c WindowCall) WindowCall {
			c.Column = f(c.Column)
			return c
		})
	}
}

// Copy returns a new node with n's inputs, expressions and columns.
func Copy(n Node) Node {
	switch n := n.(type) {
	case *Scan:
		return new(*n)
	case *Values:
		return new(*n)
	case *Filter:
		return new(*n)
	case *Project:
		return new(*n)
	case *Aggregate:
		return new(*n)
	case *Sort:
		return new(*n)
	case *Limit:
		return new(*n)
	case *Unnest:
		return new(*n)
	case *Window:
		return new(*n)
	case *Join:
		return new(*n)
	case *With:
		return new(*n)
	case *Recursive:
		return new(*n)
	case *SharedScan:
		return new(*n)
	case *Receive:
		return new(*n)
	case *SetOp:
		c := *n
		c.Branches = append([]Branch(nil), n.Branches...)
		return &c
	}
	panic("plan: unknown node")
}
