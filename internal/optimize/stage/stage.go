// Package stage cuts an optimized plan into the stages that a cluster runs.
//
// A stage runs on the broker, or on each of the query's servers. Work stays on
// the servers, where the tables are, for as long as it can be divided by key or
// one of its inputs copied to all. Estimates choose among the ways to do that,
// and never shape the answer. Every process runs its stages one at a time and
// in the same order, so no stage waits for a later one.
package stage

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/types"
)

// Options are what shapes a cut beside the plan.
type Options struct {
	Servers int
	Memory  int64 // About the most that the query can hold on each.

	// These keep every operator of a kind in one process, where a limit on its rows can be counted.
	OneAggregate, OneJoin, OneWindow bool

	// Scatter deals the input of every operator out among the servers, however few its rows, for tests.
	Scatter bool
}

// Plan is a query in stages.
type Plan struct {
	// Query has the last stage's root, and estimates for the nodes of all.
	Query *plan.Query

	// Stages are in the order in which they run. The last gives the result.
	Stages []*plan.Stage

	// Scans has each scan that runs on servers.
	Scans map[*plan.Scan]Parts
}

// UsesServers reports whether any stage runs on them.
func (p *Plan) UsesServers() bool {
	return slices.ContainsFunc(p.Stages, func(s *plan.Stage) bool { return s.OnServers })
}

// Parts is what a scan's servers share among them.
type Parts struct {
	All    []format.Part
	Wanted []int // Those that the scan's filters do not rule out.
}

// Cut returns q in stages, and leaves q as it is.
func Cut(q *plan.Query, opts Options) *Plan {
	c := &cutter{
		Options: opts, query: q, scans: map[*plan.Scan]Parts{},
		standsFor: map[plan.Node]plan.Node{}, shared: map[*plan.Shared]*plan.Stage{},
	}
	root := c.gather(c.cut(q.Root, true)).node
	stages := runningOrder(&plan.Stage{Root: root, Output: q.Output})
	dropUnread(stages)
	return &Plan{Query: c.estimated(root), Stages: stages, Scans: c.scans}
}

type cutter struct {
	Options
	query     *plan.Query
	scans     map[*plan.Scan]Parts
	standsFor map[plan.Node]plan.Node // For a new node, the query's node that has about its rows.
	shared    map[*plan.Shared]*plan.Stage
	limits    int // Above the node that is being cut.
}

// fragment is the top of a stage that is still growing.
type fragment struct {
	node      plan.Node
	onServers bool

	// hashed, if set, says that the rows are divided among the servers as a Hash of that many keys would.
	// For each key it has the columns that hold its value, which may be none.
	hashed [][]*expr.Column

	// position, if set, rises with the order that the rows must have on the broker.
	position *expr.Column
}

// cut returns the fragment that outputs the rows of n. ordered says that their order matters.
func (c *cutter) cut(n plan.Node, ordered bool) fragment {
	switch n := n.(type) {
	case *plan.Scan:
		return c.scan(n, ordered)
	case *plan.Filter, *plan.Unnest:
		in := c.cut(*n.Inputs()[0], ordered)
		in.node = c.over(n, in.node)
		return in
	case *plan.Project:
		return c.project(n, c.cut(n.Input, ordered))
	case *plan.Aggregate:
		return c.aggregate(n)
	case *plan.Join:
		return c.join(n)
	case *plan.Sort:
		return c.sort(n)
	case *plan.Limit:
		return c.limit(n)
	case *plan.Window:
		return c.window(n)
	case *plan.SetOp:
		return c.union(n, ordered)
	case *plan.With:
		definition := c.cut(n.Definition.Input, false)
		c.shared[n.Shared] = c.hold(definition, n.Definition.Columns)
		return c.cut(n.Body, ordered)
	case *plan.SharedScan:
		from := c.shared[n.Shared]
		return fragment{node: c.like(n, &plan.Receive{From: from, Fields: n.Fields, Output: n.Output}), onServers: from.OnServers}
	case *plan.Recursive:
		return fragment{node: c.recursive(n, nil)}
	}
	return fragment{node: c.over(n)}
}

// over returns a copy of n with other inputs.
func (c *cutter) over(n plan.Node, inputs ...plan.Node) plan.Node {
	copied := c.like(n, plan.Copy(n))
	for i, input := range copied.Inputs() {
		*input = inputs[i]
	}
	return copied
}

func (c *cutter) scan(n *plan.Scan, ordered bool) fragment {
	scan := c.over(n).(*plan.Scan)
	table, ok := n.Table.(format.Spread)
	if !ok {
		return fragment{node: scan}
	}
	parts := Parts{All: table.Parts()}
	if len(parts.All) == 0 {
		return fragment{node: scan}
	}
	for i, part := range parts.All {
		if part.Bounds == nil || !excludes(n, part) {
			parts.Wanted = append(parts.Wanted, i)
		}
	}
	out := fragment{node: scan, onServers: true}
	if numbered, ok := table.(format.Numbered); ok && ordered {
		scan.Table, out.position = numbered.WithPositions(), c.query.IDs.NewColumn("position", types.Long)
		field := len(scan.Table.Fields()) - 1
		if at := slices.Index(scan.Fields, field); at >= 0 {
			out.position = scan.Read[at]
		} else {
			scan.Fields, scan.Read = append(slices.Clip(scan.Fields), field), append(slices.Clip(scan.Read), out.position)
		}
		scan.Output = with(scan.Output, out.position)
	}
	c.scans[scan] = parts
	return out
}

func excludes(n *plan.Scan, part format.Part) bool {
	bounds := func(c *expr.Column) types.Bounds { return part.Bounds(n.Fields[placeOf(n.Read, c)]) }
	return slices.ContainsFunc(n.Filters, func(filter expr.Expr) bool { return scanfilter.Excludes(filter, bounds) })
}

func (c *cutter) project(n *plan.Project, in fragment) fragment {
	project := c.over(n, in.node).(*plan.Project)
	if in.position != nil && placeOf(n.Columns(), in.position) < 0 {
		project.Defines = append(slices.Clip(n.Defines), passing(in.position)...)
	}
	in.node, in.hashed = project, renamed(in.hashed, n.Defines)
	return in
}

// sort has each server sort its rows, and the broker merge them.
func (c *cutter) sort(n *plan.Sort) fragment {
	in := c.input(n.Input)
	if !in.onServers || n.Limit == 0 {
		return fragment{node: c.over(n, c.gather(in).node)}
	}
	keyed := &plan.Project{Input: in.node, Defines: passing(in.node.Columns()...)}
	sort := c.over(n, c.like(n.Input, keyed)).(*plan.Sort)
	sort.Keys = slices.Clone(n.Keys)
	for i, key := range n.Keys {
		e := expr.KeyOf(key.Expr)
		if _, ok := e.(*expr.Column); !ok {
			column := c.query.IDs.NewColumn(expr.String(key.Expr), e.Type())
			keyed.Defines, sort.Keys[i].Expr = append(keyed.Defines, plan.Define{Column: column, Expr: e}), column
		}
	}
	merged := c.send(fragment{node: sort, onServers: true}, plan.Stage{Route: plan.Gather, Order: sort.Keys})
	if n.Limit != plan.NoLimit {
		merged.node = c.like(n, &plan.Limit{Input: merged.node, Count: n.Limit})
	}
	return merged
}

func (c *cutter) limit(n *plan.Limit) fragment {
	c.limits++
	in := c.cut(n.Input, true)
	c.limits--
	if most := n.Offset + n.Count; in.onServers && n.Count != plan.NoLimit && most >= 0 {
		in.node = c.like(n, &plan.Limit{Input: in.node, Count: most})
	}
	return fragment{node: c.over(n, c.gather(in).node)}
}

func (c *cutter) window(n *plan.Window) fragment {
	keys := steady(n.PartitionBy)
	if len(keys) == 0 || c.OneWindow {
		return fragment{node: c.over(n, c.gather(c.cut(n.Input, len(n.OrderBy) == 0)).node)}
	}
	in := c.input(n.Input)
	if in.onServers && !in.groups(keys) {
		in = c.shuffle(in, keys)
	}
	in.node = c.over(n, in.node)
	return in
}

func (c *cutter) union(n *plan.SetOp, ordered bool) fragment {
	var branches []fragment
	for _, branch := range n.Branches {
		branches = append(branches, c.cut(branch.Input, ordered))
	}
	onServers := slices.ContainsFunc(branches, func(f fragment) bool { return f.onServers })
	if ordered || slices.ContainsFunc(branches, isSorted) || slices.ContainsFunc(branches, c.mayBeEndless) {
		onServers = false
	}
	var inputs []plan.Node
	for _, branch := range branches {
		if !onServers {
			branch = c.gather(branch)
		} else if !branch.onServers {
			branch = c.shuffle(branch, nil)
		}
		inputs = append(inputs, branch.node)
	}
	return fragment{node: c.over(n, inputs...), onServers: onServers}
}

// recursive returns n to run on the broker. Whatever within it is the same in every round is
// cut as usual, and what the servers give for that is kept. changing has the rows that are not.
func (c *cutter) recursive(n plan.Node, changing []*plan.Shared) plan.Node {
	switch n := n.(type) {
	case *plan.Recursive:
		changing = append(slices.Clip(changing), n.Shared)
	case *plan.With:
		changing = append(slices.Clip(changing), n.Shared)
	}
	var inputs []plan.Node
	for _, input := range n.Inputs() {
		if reads(*input, changing) {
			inputs = append(inputs, c.recursive(*input, changing))
			continue
		}
		constant := c.gather(c.cut(*input, true)).node
		for _, receive := range receivesOf(constant) {
			receive.From.Kept = true
		}
		inputs = append(inputs, constant)
	}
	return c.over(n, inputs...)
}

func reads(n plan.Node, shared []*plan.Shared) (found bool) {
	plan.Walk(n, func(n plan.Node) {
		if scan, ok := n.(*plan.SharedScan); ok && slices.Contains(shared, scan.Shared) {
			found = true
		}
	})
	return found
}

// mayBeEndless reports whether only a LIMIT may end the rows of f. Then f cannot be a stage, which runs to its end.
func (c *cutter) mayBeEndless(f fragment) (endless bool) {
	plan.Walk(f.node, func(n plan.Node) {
		_, recurs := n.(*plan.Recursive)
		endless = endless || recurs
	})
	return endless && c.limits > 0
}

// input cuts the input of an operator that takes its rows in any order.
func (c *cutter) input(n plan.Node) fragment {
	in := c.cut(n, false)
	if c.Scatter && in.hashed == nil && !isSorted(in) && !c.mayBeEndless(in) {
		return c.shuffle(in, nil)
	}
	return in
}

// isSorted reports whether the rows of f may have an order that the query asked for.
func isSorted(f fragment) (sorted bool) {
	plan.Walk(f.node, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Sort:
			sorted = true
		case *plan.Receive:
			sorted = sorted || len(n.From.Order) > 0
		}
	})
	return sorted
}
