package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// joinOnDomain removes any lateral join. The domain is the distinct values of the
// left columns that the right side uses. The right side is computed for all of
// them at once, each row beside the value it belongs to, and joined back on that.
func (o *optimizer) joinOnDomain(j *plan.Join) plan.Node {
	used := columnSet{}
	plan.Walk(j.Right, func(n plan.Node) { used.add(expr.Columns(plan.Exprs(n)...)...) })

	columns := j.Left.Columns()
	d := domain{optimizer: o, source: &plan.Shared{Name: "outer rows"}, widened: map[*plan.Shared]int{}}
	left := &plan.SharedScan{Shared: d.source, Output: columns}
	for i, c := range columns {
		left.Fields = append(left.Fields, i)
		if used[c.ID] {
			d.fields, d.outer = append(d.fields, i), append(d.outer, c)
		}
	}
	definition := o.clone(plan.Branch{Input: j.Left, Columns: columns})
	return &plan.With{Shared: d.source, Definition: definition, Body: d.joinBack(j, left)}
}

func (d domain) joinBack(j *plan.Join, left plan.Node) plan.Node {
	if a, ok := j.Right.(*plan.Aggregate); ok && isGlobal(a) && j.Kind == plan.Inner && j.AsOf == nil {
		// The left rows can be padded themselves, which spares a join with the domain.
		values := d.expandInput(a)
		a.Keys = passThrough(values)
		return filter(d.joinAggregate(left, a, sameValues(d.outer, values)), j.On)
	}
	right, values := d.expand(j.Right)
	j.Left, j.Right, j.Lateral = left, right, false
	j.On = slices.Concat(sameValues(d.outer, values), j.On)
	return j
}

type domain struct {
	*optimizer
	source *plan.Shared // The lateral join's left rows.
	fields []int        // Where among them...
	outer  []*expr.Column

	// widened holds the shared rows within the right side that have gained the
	// domain's columns, with the field of the first.
	widened map[*plan.Shared]int
}

func sameValues(a, b []*expr.Column) []expr.Expr {
	conditions := make([]expr.Expr, len(a))
	for i := range a {
		conditions[i] = compare(expr.NotDistinct, a[i], b[i])
	}
	return conditions
}

// values returns a new plan for the domain's rows.
func (d domain) values() (plan.Node, []*expr.Column) {
	columns := d.twins(d.outer)
	scan := &plan.SharedScan{Shared: d.source, Fields: slices.Clone(d.fields), Output: columns}
	return &plan.Aggregate{Input: scan, Keys: passThrough(columns)}, columns
}

// shapes reports whether the rows of n depend on the domain's value.
func (d domain) shapes(n plan.Node) bool {
	outer := setOf(d.outer...)
	return anyNode(n, func(n plan.Node) bool {
		if scan, ok := n.(*plan.SharedScan); ok {
			_, widened := d.widened[scan.Shared]
			return widened
		}
		return usesAny(n, outer)
	})
}

// bind makes n read the domain's value from the given columns.
func (d domain) bind(n plan.Node, values []*expr.Column) {
	plan.MapExprs(n, renaming(d.outer, values).apply)
}

// expand returns the rows that n gives for every value of the domain, and the columns that hold that value.
func (d domain) expand(n plan.Node) (plan.Node, []*expr.Column) {
	// A sort is kept above the join with the domain, which would lose its order.
	if _, isSort := n.(*plan.Sort); !isSort && !d.shapes(n) {
		all, values := d.values()
		return &plan.Join{Kind: plan.Inner, Left: n, Right: all}, values
	}
	switch n := n.(type) {
	case *plan.Join:
		return d.expandJoin(n)
	case *plan.Values:
		return d.expandValues(n)
	case *plan.SetOp:
		for _, b := range plan.Branches(n) {
			d.expandBranch(b)
		}
		values := d.twins(d.outer)
		n.Output = appendColumns(n.Output, values...)
		return n, values
	case *plan.With:
		if d.shapes(n.Definition.Input) {
			d.widened[n.Shared] = len(n.Definition.Columns)
			d.expandBranch(&n.Definition)
		}
		var values []*expr.Column
		n.Body, values = d.expand(n.Body)
		return n, values
	case *plan.Recursive:
		d.widened[n.Shared] = len(n.Output)
		d.expandBranch(&n.Seed)
		d.expandBranch(&n.Step)
		values := d.twins(d.outer)
		n.Output = appendColumns(n.Output, values...)
		return n, values
	case *plan.SharedScan:
		values := d.twins(d.outer)
		for i := range values {
			n.Fields = append(slices.Clip(n.Fields), d.widened[n.Shared]+i)
		}
		n.Output = appendColumns(n.Output, values...)
		return n, values
	}
	return d.expandUnary(n)
}

func (d domain) expandBranch(b *plan.Branch) {
	input, values := d.expand(b.Input)
	b.Input, b.Columns = input, appendColumns(b.Columns, values...)
}

// expandInput expands the one input of n, and binds n to it.
func (d domain) expandInput(n plan.Node) []*expr.Column {
	input, values := d.expand(*n.Inputs()[0])
	*n.Inputs()[0] = input
	d.bind(n, values)
	return values
}

func (d domain) expandUnary(n plan.Node) (plan.Node, []*expr.Column) {
	values := d.expandInput(n)
	keys := make([]expr.Expr, len(values))
	for i, c := range values {
		keys[i] = c
	}
	switch n := n.(type) {
	case *plan.Project:
		n.Defines = slices.Concat(n.Defines, passThrough(values))
	case *plan.Window:
		n.PartitionBy = slices.Concat(keys, n.PartitionBy)
	case *plan.Limit:
		return d.limitEach(n, keys), values
	case *plan.Aggregate:
		return d.expandAggregate(n, values)
	}
	return n, values
}

func (d domain) expandValues(v *plan.Values) (plan.Node, []*expr.Column) {
	values := d.twins(d.outer)
	union := &plan.SetOp{Kind: plan.Union, All: true, Output: appendColumns(v.Output, values...)}
	for _, row := range v.Rows {
		all, own := d.values()
		columns := d.twins(v.Output)
		project := extend(all, rowDefines(columns, renaming(d.outer, own).applyAll(row))...)
		union.Branches = append(union.Branches, plan.Branch{Input: project, Columns: append(columns, own...)})
	}
	return tidyUnion(union), values
}

// expandAggregate groups by the domain's value too, in every grouping set.
func (d domain) expandAggregate(a *plan.Aggregate, values []*expr.Column) (plan.Node, []*expr.Column) {
	if isGlobal(a) {
		a.Keys = passThrough(values)
		all, own := d.values()
		return d.joinAggregate(all, a, sameValues(own, values)), own
	}
	var result plan.Node = a
	if hasGrandTotal(a) {
		result, values = d.padGrandTotals(a, values)
	}
	keys := d.twins(values)
	a.Sets = slices.Clone(a.Sets)
	for i := range a.Sets {
		for k := range keys {
			a.Sets[i] = append(slices.Clip(a.Sets[i]), len(a.Keys)+k)
		}
	}
	a.Keys = slices.Concat(a.Keys, assign(keys, values))
	return result, keys
}

// padGrandTotals gives a one blank row for each value of the domain that has no
// other. No call counts it, and only the sets without keys keep its group.
func (d domain) padGrandTotals(a *plan.Aggregate, values []*expr.Column) (plan.Node, []*expr.Column) {
	all, own := d.values()
	matched := d.define("matched", expr.Bool(true))
	a.Input = &plan.Join{Kind: plan.Left, Left: all, Right: extend(a.Input, matched), On: sameValues(own, values)}
	for i, call := range a.Calls {
		a.Calls[i].Filter = matched.Column
		if call.Filter != nil {
			a.Calls[i].Filter = allOf([]expr.Expr{matched.Column, call.Filter})
		}
	}
	count := d.countWhere(matched.Column)
	a.Calls = append(a.Calls, count)
	if a.SetColumn == nil {
		a.SetColumn = d.IDs.NewColumn("set", types.Int)
	}
	wanted := []expr.Expr{compare(expr.Gt, count.Column, expr.Long(0))}
	for i, set := range a.Sets {
		if len(set) == 0 {
			wanted = append(wanted, compare(expr.Eq, a.SetColumn, expr.Int(int32(i))))
		}
	}
	return filter(a, []expr.Expr{anyOf(wanted)}), own
}

func (d domain) expandJoin(j *plan.Join) (plan.Node, []*expr.Column) {
	var left, right []*expr.Column
	rightDepends := j.Kind == plan.Full || d.shapes(j.Right)
	if j.Kind != plan.Inner || j.AsOf != nil || !rightDepends || d.shapes(j.Left) {
		j.Left, left = d.expand(j.Left)
	}
	if rightDepends {
		j.Right, right = d.expand(j.Right)
	}
	if left == nil {
		d.bind(j, right)
		return j, right
	}
	d.bind(j, left)
	if right != nil {
		j.On = slices.Concat(sameValues(left, right), j.On)
	}
	if j.Kind != plan.Full {
		return j, left
	}
	either := make([]plan.Define, len(left))
	values := d.twins(left)
	for i, c := range values {
		either[i] = plan.Define{Column: c, Expr: &expr.Coalesce{Args: []expr.Expr{left[i], right[i]}}}
	}
	return extend(j, either...), values
}
