package physical

import (
	"fmt"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// asOfJoin sorts both sides together, by key and then by time, and has a window
// hand each left row the last right row before it. So it spills as a window does.
func (b *builder) asOfJoin(n *plan.Join, need needs) (flow, error) {
	keys := n.Equalities(n.On)
	if len(keys.Rest) > 0 {
		return flow{}, fault.At(n.Pos, fault.Unsupported, "an ASOF join takes one inequality, and otherwise only equalities between its sides; %s is unsupported", expr.String(keys.Rest[0]))
	}
	leftColumns, rightColumns := need.of(n.Left.Columns()), need.of(n.Right.Columns())
	packed, err := b.pack(rightColumns)
	if err != nil {
		return flow{}, err
	}

	// The columns of both sides are the keys, the time, the side, the right row packed, and the left columns.
	left := slices.Concat(keys.Left, []expr.Expr{n.AsOf.Left, expr.Bool(true), expr.Null(packed.Type())}, asExprs(leftColumns))
	right := slices.Concat(keys.Right, []expr.Expr{n.AsOf.Right, expr.Bool(false), packed})
	for _, c := range leftColumns {
		right = append(right, expr.Null(c.Of))
	}
	// A NULL time or key matches nothing.
	k := len(keys.Left)
	matchable := []expr.Expr{&expr.IsNull{Arg: n.AsOf.Right, Negated: true}}
	for i, key := range keys.Right {
		if !keys.NullsEqual[i] {
			matchable = append(matchable, &expr.IsNull{Arg: key, Negated: true})
		}
	}
	both := &plan.SetOp{Kind: plan.Union, All: true, Output: definedBy(b.define(left)), Branches: []plan.Branch{
		b.branchOf(n.Left, left), b.branchOf(&plan.Filter{Input: n.Right, Conditions: matchable}, right),
	}}
	time, isLeft, op := both.Output[k], both.Output[k+1], n.AsOf.Op
	match := b.query.IDs.NewColumn("match", packed.Type())
	window := &plan.Window{
		Input: both, PartitionBy: asExprs(both.Output[:k]),
		OrderBy: []plan.SortKey{
			{Expr: time, Descending: op == expr.Le || op == expr.Lt, NullsFirst: true},
			{Expr: isLeft, Descending: op == expr.Gt || op == expr.Lt}, // Whether an equal time is a match.
		},
		Calls: []plan.WindowCall{{
			Column: match, Func: plan.LastValue, Args: []expr.Expr{both.Output[k+2]}, IgnoreNulls: true, Pos: n.Pos,
			Frame: plan.Frame{Unit: plan.Rows, Start: plan.FrameBound{Kind: plan.UnboundedPreceding}, End: plan.FrameBound{Kind: plan.CurrentRow}},
		}},
	}
	wanted := &plan.Filter{Input: window, Conditions: []expr.Expr{isLeft}}
	if n.Kind == plan.Inner {
		wanted.Conditions = append(wanted.Conditions, &expr.IsNull{Arg: match, Negated: true})
	}

	result := &plan.Project{Input: wanted}
	for i, c := range leftColumns {
		result.Defines = append(result.Defines, plan.Define{Column: c, Expr: both.Output[k+3+i]})
	}
	for i, c := range rightColumns {
		name := &expr.Const{Value: types.StringValue(packedName(i)), Literal: true}
		field, err := expr.NewCall(b.query.Env, "struct_extract", []expr.Expr{match, name}, nil, n.Pos)
		if err != nil {
			return flow{}, err
		}
		result.Defines = append(result.Defines, plan.Define{Column: c, Expr: field})
	}
	return b.build(result, need)
}

func packedName(i int) string { return fmt.Sprint("c", i) }

// pack returns one value, never NULL, that holds columns.
func (b *builder) pack(columns []*expr.Column) (expr.Expr, error) {
	if len(columns) == 0 {
		return expr.Bool(true), nil
	}
	names := make([]string, len(columns))
	for i := range names {
		names[i] = packedName(i)
	}
	return expr.NewCall(b.query.Env, "struct_pack", asExprs(columns), names, fault.NoPos)
}

// define gives each expression a new column.
func (b *builder) define(exprs []expr.Expr) []plan.Define {
	defines := make([]plan.Define, len(exprs))
	for i, e := range exprs {
		name := "operand"
		if c, ok := e.(*expr.Column); ok {
			name = c.Name
		}
		defines[i] = plan.Define{Column: b.query.IDs.NewColumn(name, e.Type()), Expr: e}
	}
	return defines
}

func (b *builder) branchOf(input plan.Node, exprs []expr.Expr) plan.Branch {
	project := &plan.Project{Input: input, Defines: b.define(exprs)}
	return plan.Branch{Input: project, Columns: project.Columns()}
}
