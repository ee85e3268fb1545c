package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

type columnSet map[expr.ColumnID]bool

func setOf(columns ...*expr.Column) columnSet {
	s := make(columnSet, len(columns))
	s.add(columns...)
	return s
}

func outputOf(nodes ...plan.Node) columnSet {
	var columns []*expr.Column
	for _, n := range nodes {
		columns = appendOutput(columns, n)
	}
	return setOf(columns...)
}

// appendOutput appends n.Columns, without the copy that it makes at each join of a deep tree.
func appendOutput(columns []*expr.Column, n plan.Node) []*expr.Column {
	if j, ok := n.(*plan.Join); ok && j.Kind <= plan.Single {
		return appendOutput(appendOutput(columns, j.Left), j.Right)
	}
	return append(columns, n.Columns()...)
}

func (s columnSet) add(columns ...*expr.Column) {
	for _, c := range columns {
		s[c.ID] = true
	}
}

// usedBy reports whether e refers to a column in s.
func (s columnSet) usedBy(e expr.Expr) bool {
	return anyColumn(e, func(c *expr.Column) bool { return s[c.ID] })
}

// covers reports whether e refers only to columns in s.
func (s columnSet) covers(e expr.Expr) bool {
	return !anyColumn(e, func(c *expr.Column) bool { return !s[c.ID] })
}

func anyColumn(e expr.Expr, test func(*expr.Column) bool) (found bool) {
	expr.Walk(e, func(e expr.Expr) bool {
		if c, ok := e.(*expr.Column); ok && test(c) {
			found = true
		}
		return !found
	})
	return found
}

func hasColumns(e expr.Expr) bool { return anyColumn(e, func(*expr.Column) bool { return true }) }

func isColumn(e expr.Expr, c *expr.Column) bool {
	other, ok := e.(*expr.Column)
	return ok && other.ID == c.ID
}

func isConst(e expr.Expr) bool {
	_, ok := e.(*expr.Const)
	return ok
}

func isTrue(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && c.Value.Bool()
}

func isNeverTrue(e expr.Expr) bool { return isConst(e) && !isTrue(e) }

// isSafe reports whether e may be evaluated on any rows, any number of times.
func isSafe(e expr.Expr) bool { return !expr.CanFail(e) && !expr.IsVolatile(e) }

func allSafe(es []expr.Expr) bool { return every(es, isSafe) }

func anyVolatile(es []expr.Expr) bool { return slices.ContainsFunc(es, expr.IsVolatile) }

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// keep returns, in a new slice, the items that pass the test.
func keep[T any](items []T, test func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func sizeOf(e expr.Expr) (nodes int) {
	expr.Walk(e, func(expr.Expr) bool {
		nodes++
		return true
	})
	return nodes
}

// substitution replaces columns with expressions.
type substitution map[expr.ColumnID]expr.Expr

func definitions(defines []plan.Define) substitution {
	s := make(substitution, len(defines))
	for _, d := range defines {
		s[d.Column.ID] = d.Expr
	}
	return s
}

func renaming(from, to []*expr.Column) substitution {
	s := make(substitution, len(from))
	for i, c := range from {
		s[c.ID] = to[i]
	}
	return s
}

func (s substitution) apply(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Column); ok && s[c.ID] != nil {
			return s[c.ID]
		}
		return e
	})
}

func (s substitution) applyAll(es []expr.Expr) []expr.Expr {
	applied := make([]expr.Expr, len(es))
	for i, e := range es {
		applied[i] = s.apply(e)
	}
	return applied
}

// column applies a substitution whose expressions are all columns.
func (s substitution) column(c *expr.Column) *expr.Column {
	if to, ok := s[c.ID].(*expr.Column); ok {
		return to
	}
	return c
}

func conjuncts(e expr.Expr) []expr.Expr {
	if and, ok := e.(*expr.And); ok {
		return and.Args
	}
	return []expr.Expr{e}
}

func allOf(es []expr.Expr) expr.Expr {
	switch len(es) {
	case 0:
		return expr.Bool(true)
	case 1:
		return es[0]
	}
	return &expr.And{Args: es}
}

func anyOf(es []expr.Expr) expr.Expr {
	switch len(es) {
	case 0:
		return expr.Bool(false)
	case 1:
		return es[0]
	}
	return &expr.Or{Args: es}
}

// distinct drops repeats, apart from volatile ones, which may differ.
func distinct(es []expr.Expr) []expr.Expr {
	if len(es) < 2 {
		return es
	}
	seen := make(map[string]bool, len(es))
	return keep(es, func(e expr.Expr) bool {
		key := expr.Key(e)
		repeated := seen[key]
		seen[key] = true
		return !repeated || expr.IsVolatile(e)
	})
}

func compare(op expr.CompareOp, left, right expr.Expr) expr.Expr {
	return &expr.Compare{Op: op, Left: left, Right: right}
}

func ifElse(condition, then, otherwise expr.Expr) expr.Expr {
	return &expr.Case{Whens: []expr.When{{If: condition, Then: then}}, Else: otherwise}
}

// asEquality returns e if it is = or IS NOT DISTINCT FROM.
func asEquality(e expr.Expr) (*expr.Compare, bool) {
	c, ok := e.(*expr.Compare)
	return c, ok && (c.Op == expr.Eq || c.Op == expr.NotDistinct)
}

// keyPair is an equality that can serve as a join's key.
type keyPair struct{ left, right expr.Expr }

// keyPairs returns the equalities among conditions that have one operand from each side.
func keyPairs(conditions []expr.Expr, left, right columnSet) []keyPair {
	var pairs []keyPair
	for _, c := range conditions {
		eq, ok := asEquality(c)
		if !ok || expr.IsVolatile(c) || !hasColumns(eq.Left) || !hasColumns(eq.Right) {
			continue
		}
		switch {
		case left.covers(eq.Left) && right.covers(eq.Right):
			pairs = append(pairs, keyPair{eq.Left, eq.Right})
		case left.covers(eq.Right) && right.covers(eq.Left):
			pairs = append(pairs, keyPair{eq.Right, eq.Left})
		}
	}
	return pairs
}
