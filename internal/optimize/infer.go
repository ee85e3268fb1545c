package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// implied returns a safe condition that holds wherever c does and is made of
// parts of c that pass the test, or nil if there is none.
func implied(c expr.Expr, usable func(expr.Expr) bool) expr.Expr {
	var parts []expr.Expr
	switch c := c.(type) {
	case *expr.And:
		for _, arg := range c.Args {
			if part := implied(arg, usable); part != nil {
				parts = append(parts, part)
			}
		}
		if len(parts) == 0 {
			return nil
		}
		return simplifyAnd(parts)
	case *expr.Or:
		for _, arg := range c.Args {
			part := implied(arg, usable)
			if part == nil {
				return nil
			}
			parts = append(parts, part)
		}
		return simplifyOr(parts)
	}
	if usable(c) && isSafe(c) {
		return c
	}
	return nil
}

func impliedByOr(c expr.Expr, usable func(expr.Expr) bool) []expr.Expr {
	if _, ok := c.(*expr.Or); ok {
		if weaker := implied(c, usable); weaker != nil {
			return conjuncts(weaker)
		}
	}
	return nil
}

// impliedWithout returns what the ORs among conditions imply without the blocked columns.
func impliedWithout(conditions []expr.Expr, blocked columnSet) (weaker []expr.Expr) {
	for _, c := range conditions {
		weaker = append(weaker, impliedByOr(c, func(e expr.Expr) bool { return !blocked.usedBy(e) })...)
	}
	return weaker
}

// impliedForEach returns what c, if it is an OR, implies about each input alone.
func impliedForEach(c expr.Expr, inputs []plan.Node) (weaker []expr.Expr) {
	if _, ok := c.(*expr.Or); !ok {
		return nil
	}
	for _, input := range inputs {
		weaker = append(weaker, impliedByOr(c, outputOf(input).covers)...)
	}
	return weaker
}

// subjectOf returns the one column that c compares with constants, or nil. Such
// a fact is just as true of any value that equals the column.
func subjectOf(c expr.Expr) *expr.Column {
	var operand expr.Expr
	switch c := c.(type) {
	case *expr.Compare:
		if isConst(c.Right) {
			operand = c.Left
		}
	case *expr.In:
		operand = c.Arg
	case *expr.And, *expr.Or, *expr.Not:
		args := expr.Children(c)
		subject := subjectOf(args[0])
		if subject != nil && every(args[1:], func(arg expr.Expr) bool {
			other := subjectOf(arg)
			return other != nil && other.ID == subject.ID
		}) {
			return subject
		}
	}
	subject, _ := operand.(*expr.Column)
	return subject
}

func isFact(c expr.Expr) bool { return subjectOf(c) != nil }

// factsOf returns facts that hold for every row of n.
func factsOf(n plan.Node) []expr.Expr {
	switch n := n.(type) {
	case *plan.Filter:
		own := outputOf(n)
		return append(factsOf(n.Input), keep(n.Conditions, func(c expr.Expr) bool { return isFact(c) && own.covers(c) })...)
	case *plan.Project:
		return factsThrough(n.Defines, factsOf(n.Input))
	case *plan.Aggregate:
		if n.Sets == nil {
			return factsThrough(n.Keys, factsOf(n.Input))
		}
	case *plan.Sort, *plan.Limit, *plan.Window, *plan.Unnest:
		return factsOf(*n.Inputs()[0])
	case *plan.With:
		return factsOf(n.Body)
	case *plan.Join:
		switch n.Kind {
		case plan.Inner:
			return append(factsOf(n.Left), factsOf(n.Right)...)
		case plan.Left, plan.Single, plan.Semi, plan.Anti, plan.Mark:
			return factsOf(n.Left)
		}
	}
	return nil
}

func factsThrough(defines []plan.Define, facts []expr.Expr) (above []expr.Expr) {
	for _, fact := range facts {
		subject := subjectOf(fact)
		if i := slices.IndexFunc(defines, func(d plan.Define) bool { return isColumn(d.Expr, subject) }); i >= 0 {
			above = append(above, substitution{subject.ID: defines[i].Column}.apply(fact))
		}
	}
	return above
}

// inferAcross returns the new facts that follow when the equalities among
// conditions carry facts, known or among conditions, to other columns.
func inferAcross(conditions, known []expr.Expr) (inferred []expr.Expr) {
	equals := map[expr.ColumnID][]*expr.Column{}
	for _, c := range conditions {
		if eq, ok := asEquality(c); ok {
			a, aOK := eq.Left.(*expr.Column)
			b, bOK := eq.Right.(*expr.Column)
			if aOK && bOK {
				equals[a.ID], equals[b.ID] = append(equals[a.ID], b), append(equals[b.ID], a)
			}
		}
	}
	if len(equals) == 0 {
		return nil
	}
	queue := keep(slices.Concat(known, conditions), func(c expr.Expr) bool { return isFact(c) && equals[subjectOf(c).ID] != nil })
	seen := map[string]bool{}
	for _, fact := range queue {
		seen[expr.Key(fact)] = true
	}
	for i := 0; i < len(queue); i++ {
		subject := subjectOf(queue[i])
		for _, other := range equals[subject.ID] {
			fact := substitution{subject.ID: other}.apply(queue[i])
			if key := expr.Key(fact); !seen[key] {
				seen[key] = true
				queue, inferred = append(queue, fact), append(inferred, fact)
			}
		}
	}
	return inferred
}
