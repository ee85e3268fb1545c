package plan

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
)

// JoinKind says which rows a join outputs.
type JoinKind uint8

// The kinds. The first five output the left columns and then the right ones.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
	Single    // As Left, but a second match for a left row is an error: a scalar subquery.
	Semi      // Left rows that have a match.
	Anti      // Left rows that have none.
	RightSemi // Right rows that have a match.
	RightAnti // Right rows that have none.
	Mark      // Every left row once, with the Mark column.
)

// Join pairs the rows for which every condition in On is true. Right is the
// side that is built into a hash table.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	On          []expr.Expr

	// Mark is the BOOLEAN that a Mark join adds: the three-valued OR of Test over a
	// left row's matches, and so false if it has none. A nil Test is always true,
	// which is EXISTS; with Test x = y it is x IN (SELECT y ...).
	Mark *expr.Column
	Test expr.Expr

	// AsOf, on an Inner or Left join, is an inequality between a left and a right
	// expression, in that order. Of the matches that satisfy it, only the nearest is kept.
	AsOf *expr.Compare

	// Lateral says that expressions anywhere within Right may refer to Left's
	// columns, as if Right were run once for each left row. The optimizer removes this.
	Lateral bool

	Pos int // Where a Single join's error points.
}

// DropsLoneProbes reports whether a left row that has no match leaves no trace in the output.
func (n *Join) DropsLoneProbes() bool {
	return slices.Contains([]JoinKind{Inner, Right, Semi, RightSemi, RightAnti}, n.Kind)
}

// Equalities is a join's conditions, split into equalities between its sides and the rest.
type Equalities struct {
	Left, Right []expr.Expr
	NullsEqual  []bool
	Rest        []expr.Expr
}

// Equalities splits conditions.
func (n *Join) Equalities(conditions []expr.Expr) (keys Equalities) {
	left, right := idsOf(n.Left), idsOf(n.Right)
	within := func(e expr.Expr, side map[expr.ColumnID]bool) bool {
		columns := expr.Columns(e)
		return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *expr.Column) bool { return !side[c.ID] }) && !expr.IsVolatile(e)
	}
	for _, condition := range conditions {
		if c, ok := condition.(*expr.Compare); ok && (c.Op == expr.Eq || c.Op == expr.NotDistinct) {
			l, r := c.Left, c.Right
			if within(l, right) {
				l, r = r, l
			}
			if within(l, left) && within(r, right) {
				keys.Left, keys.Right = append(keys.Left, l), append(keys.Right, r)
				keys.NullsEqual = append(keys.NullsEqual, c.Op == expr.NotDistinct)
				continue
			}
		}
		keys.Rest = append(keys.Rest, condition)
	}
	return keys
}

func idsOf(n Node) map[expr.ColumnID]bool {
	ids := map[expr.ColumnID]bool{}
	for _, c := range n.Columns() {
		ids[c.ID] = true
	}
	return ids
}
