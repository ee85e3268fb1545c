package sql

// Walk calls visit on e and then, if visit returned true, on each expression
// within it, in turn. It skips nil, and does not enter subqueries.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	walk := func(list ...Expr) {
		for _, x := range list {
			Walk(x, visit)
		}
	}
	walkKeys := func(keys []OrderItem) {
		for _, k := range keys {
			Walk(k.Expr, visit)
		}
	}
	switch e := e.(type) {
	case *Star:
		for _, item := range e.Replace {
			walk(item.Expr)
		}
	case *Unary:
		walk(e.X)
	case *Binary:
		walk(e.L, e.R)
	case *Logical:
		walk(e.Args...)
	case *Is:
		walk(e.X)
	case *Between:
		walk(e.X, e.Low, e.High)
	case *In:
		walk(e.X)
		walk(e.List...)
	case *Like:
		walk(e.X, e.Pattern, e.Escape)
	case *Quantified:
		walk(e.X, e.Array)
	case *Case:
		walk(e.Operand)
		for _, w := range e.Whens {
			walk(w.Cond, w.Then)
		}
		walk(e.Else)
	case *Cast:
		walk(e.X)
	case *Interval:
		walk(e.Value)
	case *Row:
		walk(e.Items...)
	case *Array:
		walk(e.Items...)
	case *Struct:
		walk(e.Values...)
	case *Map:
		for i := range e.Keys {
			walk(e.Keys[i], e.Values[i])
		}
	case *Subscript:
		walk(e.X, e.Index)
	case *Slice:
		walk(e.X, e.Low, e.High)
	case *Field:
		walk(e.X)
	case *Call:
		walk(e.Args...)
		for _, arg := range e.Named {
			walk(arg.Value)
		}
		walkKeys(e.OrderBy)
		walkKeys(e.WithinGroup)
		walk(e.Filter)
		if w := e.Over; w != nil {
			walk(w.PartitionBy...)
			walkKeys(w.OrderBy)
			if w.Frame != nil {
				walk(w.Frame.Start.Offset, w.Frame.End.Offset)
			}
		}
	}
}
