package bind

import (
	"cmp"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
)

var joinKinds = map[sql.JoinKind]plan.JoinKind{
	sql.InnerJoin: plan.Inner, sql.CrossJoin: plan.Inner, sql.LeftJoin: plan.Left, sql.RightJoin: plan.Right,
	sql.FullJoin: plan.Full, sql.SemiJoin: plan.Semi, sql.AntiJoin: plan.Anti,
}

// joining is a join that is being bound.
type joining struct {
	*frame // That of ON.

	written     *sql.Join
	node        *plan.Join
	left, right *scope
	isLeft      map[*expr.Column]bool // Filled on demand, with isRight.
	isRight     map[*expr.Column]bool
}

// join binds the right side and condition of a join whose left side is bound.
func (f *frame) join(left plan.Node, leftNames *scope, written *sql.Join) (plan.Node, *scope) {
	lateral := f.child(leftNames).in("FROM", 0, noAliases)
	right, rightNames := lateral.tableRef(written.Right)
	node := &plan.Join{Kind: joinKinds[written.Kind], Left: left, Right: right, Lateral: len(lateral.captured) > 0, Pos: f.at(written.Pos())}
	if node.Lateral && (node.Kind == plan.Right || node.Kind == plan.Full || written.AsOf) {
		f.invalid(written.Right.Pos(), "the right side of a RIGHT, FULL or ASOF join cannot use the columns of its left side")
	}
	names := leftNames.joined(rightNames)
	j := &joining{frame: f.child(names).in("ON", 0, noAliases), written: written, node: node, left: leftNames, right: rightNames}

	pairs := j.sharedColumns()
	var conditions []expr.Expr
	for i, p := range pairs {
		op := expr.Eq
		if written.AsOf && written.Match == nil && i == len(pairs)-1 {
			op = expr.Ge
		}
		conditions = append(conditions, f.compare(op, p.left.column, p.right.column, p.pos))
	}
	if written.On != nil {
		conditions = append(conditions, conjuncts(j.condition(written.On, "ON"))...)
	}
	if written.AsOf {
		conditions = j.asOf(conditions)
	}
	result := j.apply(conditions)
	if node.Kind == plan.Semi || node.Kind == plan.Anti {
		return result, leftNames
	}
	return j.merge(result, names, pairs)
}

// pair is the two columns that one name in USING stands for.
type pair struct {
	left, right *field
	pos         int
}

func (j *joining) sharedColumns() []pair {
	names := j.written.Using
	if j.written.Natural {
		for _, fd := range j.left.star {
			if j.right.find("", fd.name) != nil {
				names = append(names, sql.Ident{Name: fd.name, Pos: j.written.Pos()})
			}
		}
	}
	seen := map[string]bool{}
	return mapped(names, func(name sql.Ident) pair {
		find := func(s *scope, side string) *field {
			found := s.find("", name.Name)
			if found == nil {
				j.fail(name.Pos, fault.UnknownColumn, "the %s side of the join has no column %q%s", side, name.Name, fault.DidYouMean(name.Name, fieldNames(s.star)))
			}
			if len(found) > 1 {
				j.invalid(name.Pos, "column %q is ambiguous on the %s side of the join; use ON", name.Name, side)
			}
			return found[0]
		}
		if seen[fold(name.Name)] {
			j.invalid(name.Pos, "USING names %q twice", name.Name)
		}
		seen[fold(name.Name)] = true
		return pair{find(j.left, "left"), find(j.right, "right"), name.Pos}
	})
}

// merge shows each pair as one column: in the left one's place, or first in Pinot.
func (j *joining) merge(node plan.Node, names *scope, pairs []pair) (plan.Node, *scope) {
	if pairs == nil {
		return node, names
	}
	merged := &source{byName: map[string]*field{}}
	replaced := map[*field]*field{}
	var coalesced []plan.Define
	for _, p := range pairs {
		fd := &field{table: p.left.table, name: p.left.name, column: p.left.column}
		switch j.written.Kind {
		case sql.RightJoin:
			fd.table, fd.column = p.right.table, p.right.column
		case sql.FullJoin:
			value := j.call("coalesce", p.pos, p.left.column, p.right.column)
			fd.table, fd.column = "", j.ids.NewColumn(fd.name, value.Type())
			coalesced = append(coalesced, plan.Define{Column: fd.column, Expr: value})
		}
		p.left.merged, p.right.merged, replaced[p.left] = true, true, fd
		merged.fields, merged.byName[fold(fd.name)] = append(merged.fields, fd), fd
	}
	var star []*field
	if j.env.Pinot {
		star, replaced = slices.Clone(merged.fields), nil
	}
	for _, fd := range names.star {
		if fd = cmp.Or(replaced[fd], fd); !fd.merged {
			star = append(star, fd)
		}
	}
	if coalesced != nil {
		node = extend(node, coalesced...)
	}
	return node, &scope{sources: append(names.sources, merged), star: star}
}

// sides reports which sides of the join the columns come from, through any deferred ones.
func (j *joining) sides(columns []*expr.Column) (left, right bool) {
	if j.isLeft == nil {
		j.isLeft, j.isRight = j.left.columnSet(), j.right.columnSet()
	}
	for _, c := range columns {
		if _, known := j.isLeft[c]; !known && j.block.deferred[c] != nil && !j.block.deferred[c].placed {
			j.isLeft[c], j.isRight[c] = j.sides(j.block.deferred[c].needs())
		}
		left, right = left || j.isLeft[c], right || j.isRight[c]
	}
	return left, right
}

// asOf finds the join's inequality, and returns the other conditions.
func (j *joining) asOf(conditions []expr.Expr) (rest []expr.Expr) {
	pos, match := j.written.Pos(), j.written.Match
	if j.node.Kind != plan.Inner && j.node.Kind != plan.Left {
		j.unsupported(pos, "an ASOF join that is neither inner nor LEFT")
	}
	if match != nil {
		pos, j.node.AsOf, rest = match.Pos(), j.inequality(j.condition(match, "MATCH_CONDITION")), conditions
	} else {
		for _, c := range conditions {
			if found := j.inequality(c); found == nil {
				rest = append(rest, c)
			} else if j.node.AsOf != nil {
				j.invalid(pos, "an ASOF join takes only one inequality between its sides")
			} else {
				j.node.AsOf = found
			}
		}
	}
	if j.node.AsOf == nil {
		j.invalid(pos, "an ASOF join needs one comparison of its left and right sides with <, <=, > or >=")
	}
	if len(j.block.deferred) > 0 {
		j.unsupported(pos, "a subquery in the condition of an ASOF join")
	}
	return rest
}

// inequality returns e with the left side's operand first, if it orders one side against the other.
func (j *joining) inequality(e expr.Expr) *expr.Compare {
	c, ok := e.(*expr.Compare)
	if !ok {
		return nil
	}
	firstLeft, firstRight := j.sides(expr.Columns(c.Left))
	secondLeft, secondRight := j.sides(expr.Columns(c.Right))
	switch {
	case !orders(c.Op) || firstLeft == firstRight || secondLeft == secondRight || firstLeft == secondLeft:
		return nil
	case firstLeft:
		return c
	}
	return &expr.Compare{Op: c.Op.Mirror(), Left: c.Right, Right: c.Left}
}

// apply gives the join its conditions, along with the subqueries in them.
func (j *joining) apply(conditions []expr.Expr) plan.Node {
	node, blk := j.node, j.block
	if unnest, ok := node.Right.(*plan.Unnest); ok && node.Lateral && node.Kind == plan.Inner {
		if values, ok := unnest.Input.(*plan.Values); ok && len(values.Output) == 0 {
			unnest.Input = node.Left
			return blk.filter(unnest, allOf(conditions))
		}
	}
	var late []expr.Expr
	for _, c := range conditions {
		if node.Kind != plan.Inner {
			j.placeOnSides(expr.Columns(c))
		}
		if blk.pending(c) {
			late = append(late, c)
		} else {
			node.On = append(node.On, c)
		}
	}
	switch {
	case late == nil || node.Kind == plan.Inner:
		return blk.filter(node, allOf(late))
	case node.Kind == plan.Full:
		j.unsupported(j.written.On.Pos(), "a subquery that uses both sides of a FULL join")
	case node.Kind == plan.Right:
		node.Kind, node.Left, node.Right = plan.Left, node.Right, node.Left
	}
	// What needs both sides filters the right side once for each left row.
	node.Right, node.On, node.Lateral = blk.filter(node.Right, allOf(conditions)), nil, true
	return node
}

// placeOnSides computes, below the join, each deferred column that needs only one side.
func (j *joining) placeOnSides(columns []*expr.Column) {
	for _, c := range columns {
		if d := j.block.deferred[c]; d == nil || d.placed {
			continue
		}
		one := []*expr.Column{c}
		left, right := j.sides(one)
		if left && right {
			continue
		}
		side, isOnSide := &j.node.Left, j.isLeft
		if right {
			side, isOnSide = &j.node.Right, j.isRight
		}
		// What it brought along now belongs to that side, so what was derived before is stale.
		*side = j.block.placeColumns(*side, one)
		for _, added := range (*side).Columns() {
			isOnSide[added] = true
		}
		for other, d := range j.block.deferred {
			if !d.placed {
				delete(j.isLeft, other)
			}
		}
	}
}

func allOf(conditions []expr.Expr) expr.Expr {
	if len(conditions) == 0 {
		return nil
	}
	return expr.NewAnd(conditions...)
}
