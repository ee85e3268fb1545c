package bind

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// cte is a query that WITH has named. It is bound when it is first used.
type cte struct {
	def       *sql.CTE
	previous  *cte   // The next one out that is visible.
	home      *frame // Where its query is bound.
	recursive bool

	binding bool
	working *workingTable // Set while its recursive step is bound.

	rel     *relation       // Set if one binding serves every use.
	readers []*plan.Project // Completed by defineShared.
}

// workingTable is what a recursive CTE's own name means within its step.
type workingTable struct {
	shared *plan.Shared
	shape  relation
	home   *frame
}

// with returns a frame in which the CTEs of q are visible.
func (f *frame) with(q *sql.Query) *frame {
	if len(q.With) == 0 {
		return f
	}
	seen := map[string]bool{}
	visible := f.ctes
	for i := range q.With {
		def := &q.With[i]
		if seen[fold(def.Name.Name)] {
			f.invalid(def.Name.Pos, "WITH names %q twice", def.Name.Name)
		}
		seen[fold(def.Name.Name)] = true
		c := &cte{def: def, previous: visible, home: f.child(new(scope)), recursive: q.Recursive}
		if c.home.ctes = visible; q.Recursive {
			c.home.ctes = c
		}
		visible = c
	}
	g := f.child(new(scope))
	g.ctes = visible
	return g
}

func (f *frame) findCTE(name string) *cte {
	for c := f.ctes; c != nil; c = c.previous {
		if strings.EqualFold(c.def.Name.Name, name) {
			return c
		}
	}
	return nil
}

// useCTE binds one reference to c.
func (f *frame) useCTE(c *cte, pos int) relation {
	if w := c.working; w != nil {
		// To a CTE within the step, reading the working table is like being correlated.
		w.home.captured = append(w.home.captured, w.shape.columns[0])
		scan := sharedScan(w.shared, f.copies(w.shape.columns))
		return relation{node: scan, columns: scan.Output, names: w.shape.names}
	}
	if c.binding {
		f.invalid(pos, "%q may refer to itself only after the last UNION of its query", c.def.Name.Name)
	}
	if c.rel == nil {
		before := c.home.captures()
		c.binding = true
		rel := c.home.renamed(c.bind(), c.def.Name.Name, c.def.Columns)
		c.binding = false
		if c.def.Inlined || !slices.Equal(before, c.home.captures()) {
			return rel
		}
		c.rel, f.shared = &rel, append(f.shared, c)
	}
	reader, columns := new(plan.Project), f.copies(c.rel.columns)
	for _, column := range columns {
		reader.Defines = append(reader.Defines, plan.Define{Column: column})
	}
	c.readers = append(c.readers, reader)
	return relation{node: reader, columns: columns, names: c.rel.names}
}

func (c *cte) bind() relation {
	q := c.def.Query
	op, ok := q.Body.(*sql.SetOp)
	if !c.recursive || !ok || op.Op != "UNION" {
		return c.home.query(q)
	}
	f, last := c.home.with(q), len(op.Inputs)-1
	seed := f.combine(op, mapped(op.Inputs[:last], f.body))
	node := &plan.Recursive{Shared: &plan.Shared{Name: c.def.Name.Name}, All: op.All, Output: f.copies(seed.columns)}
	rel := f.renamed(relation{node: node, columns: node.Output, names: seed.names}, c.def.Name.Name, c.def.Columns)

	// The query's own CTEs are bound afresh for the step, where they may read the working table.
	home := c.home.child(new(scope))
	c.working = &workingTable{shared: node.Shared, shape: rel, home: home}
	step := home.with(q).body(op.Inputs[last])
	c.working = nil
	f.sameWidth(op, last, seed, step)
	if len(home.captured) == 0 {
		ends := &sql.SetOp{At: op.At, Op: op.Op, All: op.All, Inputs: []sql.QueryBody{op.Inputs[0], op.Inputs[last]}}
		return f.limited(f.sorted(f.combine(ends, []relation{seed, step}), q), q)
	}
	if q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		f.unsupported(op.Pos(), "ORDER BY or LIMIT on a recursive query")
	}
	for i, column := range node.Output {
		if column.Of.Kind == types.KindNull && step.columns[i].Of.Kind != types.KindNull {
			f.invalid(op.Inputs[0].Pos(), "column %q of a recursive query starts as a NULL with no type; cast it to %s", rel.names[i], step.columns[i].Of)
		}
	}
	node.Seed, node.Step = f.branch(seed, node.Output, op.Pos()), f.branch(step, node.Output, op.Inputs[last].Pos())
	return rel
}

func sharedScan(shared *plan.Shared, output []*expr.Column) *plan.SharedScan {
	return &plan.SharedScan{Shared: shared, Fields: upTo(len(output)), Output: output}
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// defineShared inlines each CTE that has one reader, and computes the others
// above root. None is correlated, so it does not matter where they were written.
func (s *statement) defineShared(root plan.Node) plan.Node {
	read := func(reader *plan.Project, input plan.Node, columns []*expr.Column) {
		reader.Input = input
		for i, c := range columns {
			reader.Defines[i].Expr = c
		}
	}
	for _, c := range slices.Backward(s.shared) {
		if len(c.readers) == 1 {
			read(c.readers[0], c.rel.node, c.rel.columns)
			continue
		}
		shared := &plan.Shared{Name: c.def.Name.Name}
		for _, reader := range c.readers {
			scan := sharedScan(shared, s.copies(c.rel.columns))
			read(reader, scan, scan.Output)
		}
		root = &plan.With{Shared: shared, Definition: plan.Branch{Input: c.rel.node, Columns: c.rel.columns}, Body: root}
	}
	return root
}
