package broker

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/optimize"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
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

func (s *statement) insert(ins *sql.Insert) error {
	name, err := ownName(ins.Table)
	if err != nil {
		return err
	}
	table, ok := s.names.snapshot.Lookup(name.Name)
	if !ok {
		return s.names.missing(name, false)
	}
	if table.View != nil {
		return fault.At(name.Pos, fault.Validation, "%q is a view, not a table", table.Name)
	}
	targets, err := targetsOf(table, ins.Columns)
	if err != nil {
		return err
	}
	castValues(ins.Query, table.Columns, targets)
	rows, err := s.bindSource(ins.Query)
	if err != nil {
		return err
	}
	if len(rows.Output) != len(targets) {
		return fault.At(rows.pos, fault.Validation, "the INSERT fills %d columns of %q, but each row has %d values", len(targets), table.Name, len(rows.Output))
	}
	w, err := s.catalog.Insert(table)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := s.write(w, rows, table.Columns, targets); err != nil {
		return err
	}
	return w.Commit()
}

func allOf(columns []catalog.Column) []int {
	places := make([]int, len(columns))
	for i := range places {
		places[i] = i
	}
	return places
}

// targetsOf returns the place in the table of each named column, or of all if none is named.
func targetsOf(table *catalog.Relation, named []sql.Ident) ([]int, error) {
	if len(named) == 0 {
		return allOf(table.Columns), nil
	}
	var names []string
	for _, column := range table.Columns {
		names = append(names, column.Name)
	}
	targets := make([]int, len(named))
	for i, name := range named {
		if targets[i] = slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name.Name) }); targets[i] < 0 {
			return nil, fault.At(name.Pos, fault.UnknownColumn, "table %q has no column %q%s", table.Name, name.Name, fault.DidYouMean(name.Name, names))
		}
	}
	return targets, checkColumnNames(named, len(named))
}

// castValues makes each expression of INSERT ... VALUES convert straight to its
// column's type, and not by way of a type that it shares with the other rows.
func castValues(q *sql.Query, columns []catalog.Column, targets []int) {
	values, ok := q.Body.(*sql.Values)
	if !ok || len(values.Rows[0]) != len(targets) {
		return
	}
	for i, target := range targets {
		to := typeName(columns[target].Type)
		for _, row := range values.Rows {
			if isDefault(row[i]) {
				row[i] = &sql.Literal{At: sql.At(row[i].Pos()), Kind: sql.NullLit}
			}
			row[i] = &sql.Cast{At: sql.At(row[i].Pos()), X: row[i], Type: to}
		}
	}
}

// isDefault reports whether e is the word DEFAULT, which for every column means NULL.
func isDefault(e sql.Expr) bool {
	ref, ok := e.(*sql.ColumnRef)
	return ok && len(ref.Parts) == 1 && !ref.Parts[0].Quoted && strings.EqualFold(ref.Parts[0].Name, "DEFAULT")
}

func typeName(t types.Type) *sql.TypeName {
	name := &sql.TypeName{Name: t.Kind.String()}
	if t.Kind == types.KindDecimal {
		name.Params = []int{t.Precision, t.Scale}
	}
	for _, field := range t.Fields {
		if name.Elems = append(name.Elems, typeName(field.Type)); t.Kind == types.KindStruct {
			name.Fields = append(name.Fields, sql.Ident{Name: field.Name})
		}
	}
	return name
}

// write sends rows to sink, with output i cast into column targets[i] and NULL in the other columns.
func (s *statement) write(sink catalog.Sink, rows *source, columns []catalog.Column, targets []int) (err error) {
	q := &plan.Query{Env: rows.Env, IDs: rows.IDs}
	project := &plan.Project{Input: rows.Root}
	for _, column := range columns {
		output := q.IDs.NewColumn(column.Name, column.Type)
		q.Output, q.Names = append(q.Output, output), append(q.Names, column.Name)
		project.Defines = append(project.Defines, plan.Define{Column: output, Expr: expr.Null(column.Type)})
	}
	for i, target := range targets {
		if project.Defines[target].Expr, err = expr.NewCast(q.Env, rows.Output[i], columns[target].Type, false, rows.pos); err != nil {
			return fault.At(rows.pos, fault.CodeOf(err), "column %q: %w", columns[target].Name, err)
		}
	}
	q.Root = project
	if _, err := optimize.Query(q); err != nil {
		return err
	}
	s.donePlanning()
	s.result.Stats, err = s.server.Write(s.ctx, q, s.opts, s.planBytes, sink)
	return err
}
