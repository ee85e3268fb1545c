package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// pushIntoInnerJoins treats a whole tree of inner joins at once, so that what is
// known of one input's key reaches every input that is joined on it.
func (p pusher) pushIntoInnerJoins(root *plan.Join, conditions []expr.Expr) plan.Node {
	var (
		inputs   []plan.Node
		moving   []expr.Expr
		anyJoins bool
		gather   func(plan.Node)
	)
	gather = func(n plan.Node) {
		j, ok := asInner(n)
		if !ok {
			inputs = append(inputs, n)
			return
		}
		gather(j.Left)
		gather(j.Right)
		anyJoins = anyJoins || len(j.On) > 0
		var free []expr.Expr
		free, j.On = splitFree(j, j.On)
		moving = append(moving, free...)
	}
	gather(root)

	unguarded := 0
	if !anyJoins {
		unguarded = leadingOnOneInput(conditions, inputs)
	}
	free, above := splitFree(root, conditions[unguarded:])
	moving = slices.Concat(conditions[:unguarded], moving, free)

	var known []expr.Expr
	for _, input := range inputs {
		known = append(known, factsOf(input)...)
	}
	moving = append(moving, keep(inferAcross(moving, known), outputOf(root).covers)...)
	for _, c := range above {
		moving = append(moving, impliedForEach(c, inputs)...)
	}
	return filter(p.place(root, distinct(moving)), above)
}

// splitFree parts conditions on n into those that can be tested anywhere within it and those that cannot.
func splitFree(n plan.Node, conditions []expr.Expr) (free, pinned []expr.Expr) {
	for _, c := range conditions {
		if isSafe(c) || isKeyWithin(n, c) {
			free = append(free, c)
		} else {
			pinned = append(pinned, c)
		}
	}
	return free, pinned
}

// isKeyWithin reports whether c is an equality that an inner join within n could use as a key.
func isKeyWithin(n plan.Node, c expr.Expr) bool {
	eq, ok := asEquality(c)
	if !ok || !hasColumns(eq.Left) || !hasColumns(eq.Right) || expr.IsVolatile(c) {
		return false
	}
	switch n := n.(type) {
	case *plan.Filter:
		return isKeyWithin(n.Input, c)
	case *plan.Join:
		_, inner := asInner(n)
		switch {
		case !outputOf(n.Right).usedBy(c):
			return isKeyWithin(n.Left, c)
		case !outputOf(n.Left).usedBy(c):
			return inner && isKeyWithin(n.Right, c)
		}
		return inner
	}
	return false
}

// leadingOnOneInput counts the first conditions that all test the same one input.
// In a cross product nothing guards them but one another.
func leadingOnOneInput(conditions []expr.Expr, inputs []plan.Node) (count int) {
	for _, input := range inputs {
		own := outputOf(input)
		for count < len(conditions) && own.covers(conditions[count]) && !expr.IsVolatile(conditions[count]) {
			count++
		}
		if count > 0 {
			break
		}
	}
	return count
}

// place puts each condition at the lowest inner join that has its columns, or into an input.
func (p pusher) place(n plan.Node, conditions []expr.Expr) plan.Node {
	j, ok := asInner(n)
	if !ok {
		return p.push(n, conditions)
	}
	left, right := outputOf(j.Left), outputOf(j.Right)
	var toLeft, toRight, on []expr.Expr
	for _, c := range conditions {
		switch {
		case !right.usedBy(c):
			toLeft = append(toLeft, c)
		case !left.usedBy(c):
			toRight = append(toRight, c)
		default:
			on = append(on, c)
		}
	}
	j.On = append(on, j.On...)
	for _, c := range j.On {
		toLeft = append(toLeft, impliedForEach(c, innerInputs(j.Left))...)
		toRight = append(toRight, impliedForEach(c, innerInputs(j.Right))...)
	}
	j.Left, j.Right = p.place(j.Left, distinct(toLeft)), p.place(j.Right, distinct(toRight))
	return j
}

// innerInputs returns the inputs of a tree of inner joins.
func innerInputs(n plan.Node) []plan.Node {
	if j, ok := asInner(n); ok {
		return append(innerInputs(j.Left), innerInputs(j.Right)...)
	}
	return []plan.Node{n}
}

// pushIntoJoin handles the joins whose sides are not interchangeable.
func (p pusher) pushIntoJoin(j *plan.Join, conditions []expr.Expr) plan.Node {
	if j.Kind == plan.Full || j.Kind == plan.Right {
		j.Left, j.Right = p.push(j.Left, nil), p.push(j.Right, nil)
		return filter(j, conditions)
	}
	added := outputOf(j.Right)
	if j.Kind == plan.Mark {
		added.add(j.Mark)
	}
	keepsLeft := j.Kind == plan.Left || j.Kind == plan.Single || j.Kind == plan.Mark
	var toLeft, toRight, above []expr.Expr
	for _, c := range conditions {
		unguarded := keepsLeft && len(above) == 0 && !expr.IsVolatile(c)
		if !added.usedBy(c) && (unguarded || isSafe(c) || isKeyWithin(j.Left, c)) {
			toLeft = append(toLeft, c)
		} else {
			above = append(above, c)
		}
	}
	toLeft = append(toLeft, impliedWithout(above, added)...)
	constants, above := p.asExistenceTest(j, above)

	left, right := outputOf(j.Left), outputOf(j.Right)
	inferred := func() []expr.Expr {
		return inferAcross(j.On, slices.Concat(factsOf(j.Left), factsOf(j.Right)))
	}
	if j.Kind == plan.Semi {
		var own []expr.Expr
		own, j.On = split(j.On, func(c expr.Expr) bool { return isSafe(c) && !right.usedBy(c) })
		toLeft = slices.Concat(toLeft, own, keep(inferred(), left.covers))
	}
	j.Left = p.push(j.Left, distinct(toLeft))

	toRight, j.On = split(j.On, func(c expr.Expr) bool { return isSafe(c) && right.covers(c) })
	toRight = slices.Concat(toRight, keep(impliedWithout(j.On, left), right.covers), keep(inferred(), right.covers))
	j.Right = p.push(j.Right, distinct(toRight))
	return filter(extend(j, constants...), above)
}

// asExistenceTest makes j a semi or anti join if one of the conditions above it
// only asks whether a left row has a match. It returns the values that the
// columns which j loses must have had, and the other conditions.
func (o *optimizer) asExistenceTest(j *plan.Join, conditions []expr.Expr) (constants []plan.Define, rest []expr.Expr) {
	for i, c := range conditions {
		kind, ok := existenceKind(j, c)
		if !ok {
			continue
		}
		if j.Kind == plan.Mark {
			constants = []plan.Define{{Column: j.Mark, Expr: expr.Bool(kind == plan.Semi)}}
		} else {
			padded := j.Right.Columns()
			right := o.clone(plan.Branch{Input: j.Right, Columns: padded})
			j.Right, j.On = right.Input, renaming(padded, right.Columns).applyAll(j.On)
			constants = nullDefines(padded)
		}
		if j.Test != nil {
			j.On = simplifyConditions(append(slices.Clip(j.On), j.Test))
		}
		j.Kind, j.Mark, j.Test = kind, nil, nil
		return constants, slices.Concat(conditions[:i], conditions[i+1:])
	}
	return nil, conditions
}

func existenceKind(j *plan.Join, c expr.Expr) (plan.JoinKind, bool) {
	switch c := c.(type) {
	case *expr.Column:
		return plan.Semi, j.Kind == plan.Mark && c.ID == j.Mark.ID
	case *expr.Not:
		return plan.Anti, j.Kind == plan.Mark && j.Test == nil && isColumn(c.Arg, j.Mark)
	case *expr.IsNull:
		key, ok := c.Arg.(*expr.Column)
		return plan.Anti, ok && !c.Negated && j.Kind == plan.Left && j.AsOf == nil &&
			outputOf(j.Right)[key.ID] && anyRejectsNulls(j.On, setOf(key))
	}
	return 0, false
}
