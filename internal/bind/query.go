package bind

import (
	"slices"
	"strconv"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// query binds q within f, whose columns it may use as a correlated subquery does.
func (f *frame) query(q *sql.Query) relation {
	f = f.with(q)
	var rel relation
	if sel, ok := q.Body.(*sql.Select); ok {
		rel = f.selection(sel, q.OrderBy)
	} else {
		rel = f.sorted(f.body(q.Body), q)
	}
	return f.limited(rel, q)
}

func (f *frame) body(body sql.QueryBody) relation {
	switch body := body.(type) {
	case *sql.Select:
		return f.selection(body, nil)
	case *sql.Values:
		return f.values(body)
	case *sql.SetOp:
		return f.combine(body, mapped(body.Inputs, f.body))
	}
	return f.query(body.(*sql.Query))
}

// sorted applies the ORDER BY of q to its body, which is no plain SELECT.
func (f *frame) sorted(rel relation, q *sql.Query) relation {
	if len(q.OrderBy) == 0 {
		return rel
	}
	g := f.child(newScope("", rel)).in("the ORDER BY of a set operation", 0, noAliases)
	for i, c := range rel.columns {
		g.block.items = append(g.block.items, &item{name: rel.names[i], value: c})
	}
	written := map[string]int{}
	notePositions(q.Body, written)
	orderBy := mapped(q.OrderBy, func(o sql.OrderItem) sql.OrderItem {
		ref, isRef := o.Expr.(*sql.ColumnRef)
		_, isLiteral := o.Expr.(*sql.Literal)
		if isLiteral || isRef && g.scope.find("", ref.Parts[0].Name) != nil {
			return o
		}
		if position, ok := written[sql.Key(o.Expr)]; ok {
			o.Expr = &sql.Literal{At: sql.At(o.Expr.Pos()), Kind: sql.IntLit, Value: strconv.Itoa(position)}
		} else if isRef && len(ref.Parts) == 2 {
			// The branches' tables are out of sight, but t.c is a common way to name the output c.
			o.Expr = &sql.ColumnRef{At: ref.At, Parts: ref.Parts[1:]}
		}
		return o
	})
	return g.output(rel.node, g.orderBy(orderBy), false, nil)
}

// notePositions records, by sql.Key, the ordinal of each select item and alias in the branches of body.
func notePositions(body sql.QueryBody, positions map[string]int) {
	note := func(e sql.Expr, position int) {
		if key := sql.Key(e); positions[key] == 0 {
			positions[key] = position
		}
	}
	switch body := body.(type) {
	case *sql.Query:
		notePositions(body.Body, positions)
	case *sql.SetOp:
		for _, input := range body.Inputs {
			notePositions(input, positions)
		}
	case *sql.Select:
		for i, it := range body.Items {
			if _, isStar := it.Expr.(*sql.Star); isStar {
				return
			}
			note(&sql.ColumnRef{Parts: []sql.Ident{it.Alias}}, i+1)
			note(it.Expr, i+1)
		}
	}
}

func (f *frame) limited(rel relation, q *sql.Query) relation {
	limit := &plan.Limit{Input: rel.node, Offset: f.rowCount(q.Offset, "OFFSET", 0), Count: f.rowCount(q.Limit, "LIMIT", plan.NoLimit)}
	if limit.Offset != 0 || limit.Count != plan.NoLimit {
		rel.node = limit
	}
	return rel
}

// rowCount computes a number of rows, which is absent if e is nil or NULL.
func (f *frame) rowCount(e sql.Expr, clause string, absent int64) int64 {
	if e == nil {
		return absent
	}
	wantOf(e, types.Long)
	v := f.convert(f.constant(e, clause), types.Long, e.Pos())
	if v.Null {
		return absent
	}
	if v.Int64() < 0 {
		f.invalid(e.Pos(), "%s cannot be negative", clause)
	}
	return v.Int64()
}

func (f *frame) values(v *sql.Values) relation {
	f.spend(1, 0)
	g := f.child(new(scope)).in("VALUES", 0, noAliases)
	rows := mapped(v.Rows, g.exprs)
	var rel relation
	column := make([]expr.Expr, len(rows))
	for i := range rows[0] {
		for r, row := range rows {
			column[r] = row[i]
		}
		for r, e := range must(expr.Unify(f.env, column, f.at(v.Rows[0][i].Pos()))) {
			rows[r][i] = e
		}
		name := "col" + strconv.Itoa(i)
		if f.env.Pinot {
			name = pinotName(i)
		}
		rel.names, rel.columns = append(rel.names, name), append(rel.columns, f.ids.NewColumn(name, rows[0][i].Type()))
	}
	if !slices.ContainsFunc(rows, func(row []expr.Expr) bool { return usesColumns(row...) }) {
		rel.node = &plan.Values{Output: rel.columns, Rows: rows}
		return rel
	}
	f.spend(len(rows), 0)
	branches := mapped(rows, func(row []expr.Expr) plan.Branch {
		project, columns := &plan.Project{Input: g.block.place(oneRow(), row...)}, f.copies(rel.columns)
		for i, e := range row {
			project.Defines = append(project.Defines, plan.Define{Column: columns[i], Expr: e})
		}
		return plan.Branch{Input: project, Columns: columns}
	})
	if len(branches) == 1 {
		rel.node, rel.columns = branches[0].Input, branches[0].Columns
	} else {
		rel.node = &plan.SetOp{Kind: plan.Union, All: true, Branches: branches, Output: rel.columns}
	}
	return rel
}

func usesColumns(es ...expr.Expr) bool {
	return slices.ContainsFunc(es, func(e expr.Expr) bool {
		_, isConst := e.(*expr.Const)
		return !isConst && len(expr.Columns(e)) > 0
	})
}

func pinotName(position int) string { return "EXPR$" + strconv.Itoa(position) }

var setKinds = map[string]plan.SetKind{"UNION": plan.Union, "INTERSECT": plan.Intersect, "EXCEPT": plan.Except}

// combine applies a set operation to its first inputs, which are already bound.
func (f *frame) combine(op *sql.SetOp, inputs []relation) relation {
	if len(inputs) == 1 {
		return inputs[0]
	}
	first := inputs[0]
	for i, in := range inputs {
		f.sameWidth(op, i, first, in)
	}
	node := &plan.SetOp{Kind: setKinds[op.Op], All: op.All}
	for i, name := range first.names {
		args := mapped(inputs, func(in relation) function.Arg { return function.Arg{Type: in.columns[i].Of} })
		t, err := function.Common(f.env, args)
		switch {
		case err == nil:
		case slices.ContainsFunc(args, func(a function.Arg) bool { return a.Type.Kind == types.KindString }):
			t = types.String
		default:
			f.invalid(op.Pos(), "column %d of %s: %w", i+1, op.Op, err)
		}
		node.Output = append(node.Output, f.ids.NewColumn(name, t))
	}
	for i, in := range inputs {
		node.Branches = append(node.Branches, f.branch(in, node.Output, op.Inputs[i].Pos()))
	}
	return relation{node: node, columns: node.Output, names: first.names}
}

func (f *frame) sameWidth(op *sql.SetOp, i int, first, in relation) {
	if len(in.columns) != len(first.columns) {
		f.invalid(op.Inputs[i].Pos(), "this side of %s has %s, but the first has %d", op.Op, plural(len(in.columns), "column"), len(first.columns))
	}
}

// branch casts the columns of rel to the types of output.
func (f *frame) branch(rel relation, output []*expr.Column, pos int) plan.Branch {
	if slices.EqualFunc(rel.columns, output, func(a, b *expr.Column) bool { return a.Of.Equal(b.Of) }) {
		return plan.Branch{Input: rel.node, Columns: rel.columns}
	}
	project, columns := &plan.Project{Input: rel.node}, f.copies(output)
	for i, c := range columns {
		project.Defines = append(project.Defines, plan.Define{Column: c, Expr: f.cast(rel.columns[i], c.Of, pos)})
	}
	return plan.Branch{Input: project, Columns: columns}
}
