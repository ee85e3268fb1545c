package broker

import (
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/optimize"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/sql"
)

// source is the bound query whose rows a statement writes.
type source struct {
	*plan.Query
	pos int
}

func (s *statement) bindSource(q *sql.Query) (*source, error) {
	bound, err := s.bind(q)
	return &source{bound, q.Pos()}, err
}

// commit loads rows into w, commits that, and reports how many there were.
func (s *statement) commit(w *catalog.Write, schema *segment.Schema, rows *source, targets []int) (err error) {
	if s.result.Stats, err = s.load(w, schema, rows, targets); err != nil {
		return err
	}
	return s.commitChange(w)
}

func (s *statement) commitChange(w *catalog.Write) error {
	if err := w.Commit(); err != nil {
		return err
	}
	s.result.Affected = new(max(w.Added, w.Deleted))
	return nil
}

// load runs rows into w. If w adds rows, output i is cast into column targets[i]
// and the other columns get their defaults. If w deletes, the last output is a row's ID.
func (s *statement) load(w *catalog.Write, schema *segment.Schema, rows *source, targets []int) (_ *opstats.Node, err error) {
	var values []expr.Expr
	if w.Adds {
		if values, err = s.columnValues(schema.Columns, rows, targets); err != nil {
			return nil, err
		}
	}
	if w.Deletes {
		values = append(values, rows.Output[len(rows.Output)-1])
	}
	project := &plan.Project{Input: rows.Root}
	q := &plan.Query{Root: project, Env: rows.Env, IDs: rows.IDs}
	for i, value := range values {
		name := rowID
		if w.Adds && i < len(schema.Columns) {
			name = schema.Columns[i].Name
		}
		output := q.IDs.NewColumn(name, value.Type())
		q.Output, q.Names = append(q.Output, output), append(q.Names, name)
		project.Defines = append(project.Defines, plan.Define{Column: output, Expr: value})
	}
	if w.Adds && len(schema.SortKey) > 0 {
		sort := &plan.Sort{Input: project, Limit: plan.NoLimit}
		for _, place := range schema.SortKey {
			sort.Keys = append(sort.Keys, plan.SortKey{Expr: q.Output[place]})
		}
		q.Root = sort
	}
	if _, err := optimize.Query(q); err != nil {
		return nil, err
	}
	s.donePlanning()
	return s.server.Load(s.ctx, q, s.opts, s.planBytes, w.Change)
}

func (s *statement) columnValues(columns []catalog.Column, rows *source, targets []int) (_ []expr.Expr, err error) {
	values := make([]expr.Expr, len(columns))
	for i, target := range targets {
		if values[target], err = expr.NewCast(rows.Env, rows.Output[i], columns[target].Type, false, rows.pos); err != nil {
			return nil, fault.At(rows.pos, fault.CodeOf(err), "column %q: %w", columns[target].Name, err)
		}
	}
	for i := 0; i < len(values) && err == nil; i++ {
		if values[i] == nil {
			values[i], err = s.defaultOf(&columns[i])
		}
	}
	return values, err
}

// merge rewrites the small and the mostly deleted segments of a table that the
// statement has locked. The statement has committed, so a failure here is not its
// own: it changes nothing, and the next write tries again.
func (s *statement) merge(table *catalog.Relation) {
	for more := true; more; {
		more, _ = s.mergeOnce(table)
	}
}

// worthMerging spares most inserts the lock, which in a cluster takes several requests.
func (s *statement) worthMerging(of *catalog.Relation) bool {
	snapshot := s.catalog.Snapshot()
	defer snapshot.Close()
	table, _ := snapshot.Lookup(of.Name)
	return of.SameTable(table) && table.Part(table.Segments()...).Mergeable() != nil
}

func (s *statement) mergeOnce(of *catalog.Relation) (merged bool, err error) {
	defer result.Recover(&err)
	snapshot := s.catalog.Snapshot()
	defer snapshot.Close()
	table, _ := snapshot.Lookup(of.Name)
	if !of.SameTable(table) {
		return false, nil
	}
	stored, err := table.Open()
	if err != nil {
		return false, err
	}
	if stored = stored.Mergeable(); stored == nil {
		return false, nil
	}
	scan := &plan.Scan{Name: table.Name, Table: stored, Fields: allOf(table.Columns)}
	rows := &source{Query: &plan.Query{Root: scan, Env: s.env(), IDs: new(plan.IDs)}}
	for _, c := range table.Columns {
		column := rows.IDs.NewColumn(c.Name, c.Type)
		scan.Read, scan.Output, rows.Output = append(scan.Read, column), append(scan.Output, column), append(rows.Output, column)
	}
	w := s.catalog.Change(table, stored)
	defer w.Close()
	w.Adds = true
	w.Rewrite()
	if _, err = s.load(w, &table.Schema, rows, allOf(table.Columns)); err == nil {
		err = w.Commit()
	}
	return err == nil, err
}
