package broker

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/sql"
)

// target returns the table that a statement changes, and its rows.
func (s *statement) target(parts []sql.Ident) (*catalog.Relation, *segment.Table, error) {
	name, err := ownName(parts)
	if err != nil {
		return nil, nil, err
	}
	if err := s.session.User.CheckAs(auth.Read, s.names.snapshot.RawNameOf(name.Name), name.Name); err != nil { // EXPLAIN comes here without leave to change it.
		return nil, nil, fault.Locate(err, name.Pos)
	}
	table, _ := s.names.sides(name.Name)
	if table == nil {
		return nil, nil, s.names.missing(name, false)
	}
	if table.View != nil {
		return nil, nil, fault.At(name.Pos, fault.Validation, "%q is a view, not a table", table.Name)
	}
	if table.IsRealtime() {
		return nil, nil, fault.At(name.Pos, fault.Unsupported, "%q is a realtime table, which only its stream can change", table.RawName())
	}
	rows, err := table.Open()
	return table, rows, err
}

func (s *statement) insert(ins *sql.Insert) error {
	return s.add(ins.Table, ins.Columns, func(table *catalog.Relation, targets []int) (*source, error) {
		s.castValues(ins.Query, table.Columns, targets)
		rows, err := s.bindSource(ins.Query)
		if err == nil && len(rows.Output) != len(targets) {
			err = fault.At(rows.pos, fault.Validation, "the INSERT fills %d columns of %q, but each row has %d values", len(targets), table.Name, len(rows.Output))
		}
		if err == nil && s.opts.Pinot && len(ins.Columns) == 0 && selectsStar(ins.Query) {
			// Pinot's * is in name order, so the table's own columns would change places.
			if places := reordering(rows.Names, table.Columns, targets); places != nil {
				copy(targets, places)
			}
		}
		return rows, err
	})
}

func selectsStar(body sql.QueryBody) bool {
	switch body := body.(type) {
	case *sql.Query:
		return selectsStar(body.Body)
	case *sql.SetOp:
		return selectsStar(body.Inputs[0])
	case *sql.Select:
		return slices.ContainsFunc(body.Items, func(item sql.SelectItem) bool { _, ok := item.Expr.(*sql.Star); return ok })
	}
	return false
}

// reordering returns the column that each name stands for, if the names are those of the targets in another order.
func reordering(names []string, columns []catalog.Column, targets []int) (places []int) {
	byName := make(map[string]int, len(targets))
	for _, target := range targets {
		byName[strings.ToLower(columns[target].Name)] = target
	}
	for _, name := range names {
		place, ok := byName[strings.ToLower(name)]
		if !ok {
			return nil
		}
		delete(byName, strings.ToLower(name))
		places = append(places, place)
	}
	if len(byName) > 0 || slices.Equal(places, targets) {
		return nil
	}
	return places
}

// add appends to a table the rows that bindRows gives for the named columns. It may reorder targets.
func (s *statement) add(name, named []sql.Ident, bindRows func(table *catalog.Relation, targets []int) (*source, error)) error {
	table, stored, err := s.target(name)
	if err != nil {
		return err
	}
	targets := allOf(table.Columns)
	if len(named) > 0 {
		if targets, err = placesOf("table "+strconv.Quote(table.Name), table.Columns, named); err != nil {
			return err
		}
	}
	rows, err := bindRows(table, targets)
	if err != nil {
		return err
	}
	w := s.catalog.Change(table, stored)
	defer w.Close()
	w.Adds = true
	if err := s.commit(w, &table.Schema, rows, targets); err != nil {
		return err
	}
	if s.worthMerging(table) && table.TryLock() { // Otherwise its holder will merge.
		defer table.Unlock()
		s.merge(table)
	}
	return nil
}

func allOf(columns []catalog.Column) []int {
	places := make([]int, len(columns))
	for i := range places {
		places[i] = i
	}
	return places
}

// placesOf returns the place of each named column.
func placesOf(owner string, columns []catalog.Column, named []sql.Ident) ([]int, error) {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	places := make([]int, len(named))
	for i, name := range named {
		if places[i] = slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name.Name) }); places[i] < 0 {
			return nil, fault.At(name.Pos, fault.UnknownColumn, "%s has no column %q%s", owner, name.Name, fault.DidYouMean(name.Name, names))
		}
	}
	return places, checkColumnNames(named, len(named))
}

// castValues makes each expression of INSERT ... VALUES convert straight to its
// column's type, and not by way of a type that it shares with the other rows.
func (s *statement) castValues(q *sql.Query, columns []catalog.Column, targets []int) {
	values, ok := q.Body.(*sql.Values)
	if !ok || len(values.Rows[0]) != len(targets) {
		return
	}
	for i, target := range targets {
		to := sql.TypeNameOf(columns[target].Type)
		for _, row := range values.Rows {
			row[i] = &sql.Cast{At: sql.At(row[i].Pos()), X: s.orDefault(row[i], &columns[target]), Type: to}
		}
	}
}

// orDefault returns e, or if e is the word DEFAULT, the column's default.
func (s *statement) orDefault(e sql.Expr, column *catalog.Column) sql.Expr {
	ref, ok := e.(*sql.ColumnRef)
	if !ok || len(ref.Parts) != 1 || ref.Parts[0].Quoted || !strings.EqualFold(ref.Parts[0].Name, "DEFAULT") {
		return e
	}
	if column.Default == "" {
		return &sql.Literal{At: sql.At(e.Pos()), Kind: sql.NullLit}
	}
	if bound, err := s.defaultOf(column); err == nil && !expr.IsVolatile(bound) {
		if value, err := expr.Eval(bound); err == nil {
			return &sql.Param{At: sql.At(e.Pos()), Value: &value}
		}
	}
	if parsed, err := sql.ParseExpr(column.Default); err == nil {
		return parsed
	}
	return e
}

// defaultOf returns the value that a column gets if a row gives it none.
func (s *statement) defaultOf(column *catalog.Column) (e expr.Expr, err error) {
	if column.Default == "" {
		return expr.Null(column.Type), nil
	}
	parsed, err := sql.ParseExpr(column.Default)
	if err == nil {
		env := envOf(column.Dialect)
		env.Now = s.env().Now
		e, err = bind.Standalone(&sql.Cast{X: parsed, Type: sql.TypeNameOf(column.Type)}, env)
	}
	if err != nil { // Its position is in another text.
		return nil, fault.New(fault.CodeOf(err), "the DEFAULT of column %q: %v", column.Name, err)
	}
	return e, nil
}
