package optimize

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// inlineShared puts a With's definition in its readers' places, if there is only
// one, or if computing it again costs no more than reading it back.
func (o *optimizer) inlineShared(root plan.Node) plan.Node {
	return bottomUp(root, func(n plan.Node) plan.Node {
		with, ok := n.(*plan.With)
		if !ok {
			return n
		}
		if countReads(with.Body, with.Shared) > 1 && !isPlainScan(with.Definition.Input) {
			return n
		}
		return o.inline(with)
	})
}

func (o *optimizer) inline(with *plan.With) plan.Node {
	return bottomUp(with.Body, func(n plan.Node) plan.Node {
		reader, ok := n.(*plan.SharedScan)
		if !ok || reader.Shared != with.Shared {
			return n
		}
		copied := o.clone(with.Definition)
		return &plan.Project{Input: copied.Input, Defines: assign(reader.Output, pick(copied.Columns, reader.Fields))}
	})
}

// inlineLargeJoins inlines the definitions that only join tables, and make more rows than all their
// readers would read to make them again. In a reader's place, its conditions and joins also thin them out.
func (o *optimizer) inlineLargeJoins(root plan.Node) plan.Node {
	const mostReads = 4
	return bottomUp(root, func(n plan.Node) plan.Node {
		with, ok := n.(*plan.With)
		if !ok || !onlyJoinsTables(with.Definition.Input) {
			return n
		}
		e, scanned, reads := newEstimator(with.Definition.Input), 0.0, countReads(with.Body, with.Shared)
		for _, table := range e.tables.profiles {
			scanned += table.rows
		}
		if made := e.profile(with.Definition.Input); reads > mostReads || made.rows <= scanned*float64(reads) {
			return n
		}
		return o.inline(with)
	})
}

// onlyJoinsTables reports whether n joins tables on keys, and gives the same rows each time that it runs.
func onlyJoinsTables(n plan.Node) bool {
	return !anyNode(n, func(n plan.Node) bool {
		switch n := n.(type) {
		case *plan.Scan, *plan.Filter, *plan.Project:
		case *plan.Join:
			if n.AsOf != nil || keyPairs(n.On, outputOf(n.Left), outputOf(n.Right)) == nil {
				return true
			}
		default:
			return true
		}
		return anyVolatile(plan.Exprs(n))
	})
}

// countReads counts a reader in a recursive step twice, as it runs again and again.
func countReads(n plan.Node, shared *plan.Shared) (reads int) {
	plan.Walk(n, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.SharedScan:
			if n.Shared == shared {
				reads++
			}
		case *plan.Recursive:
			if anyNode(n.Step.Input, func(n plan.Node) bool {
				reader, ok := n.(*plan.SharedScan)
				return ok && reader.Shared == shared
			}) {
				reads++
			}
		}
	})
	return reads
}

// isPlainScan reports whether n only hands on the columns of a table.
func isPlainScan(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan:
		return true
	case *plan.Values:
		return len(n.Rows) == 0
	case *plan.Project:
		return isPlainScan(n.Input) && every(n.Defines, func(d plan.Define) bool {
			_, isCopy := d.Expr.(*expr.Column)
			return isCopy || isConst(d.Expr)
		})
	}
	return false
}
