package broker

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// newName returns the name that a CREATE gives, and whether there is anything to do.
func (s *statement) newName(parts []sql.Ident, ifNotExists bool) (name sql.Ident, create bool, err error) {
	if name, err = ownName(parts); err != nil {
		return name, false, err
	}
	name.Name = strings.Clone(name.Name) // The catalog must not keep the statement's text alive.
	_, exists := s.names.snapshot.Lookup(name.Name)
	return name, !exists || !ifNotExists, nil
}

// checkColumnNames checks the names that are given to the first of that many columns.
func checkColumnNames(names []sql.Ident, columns int) error {
	seen := map[string]bool{}
	for i, name := range names {
		key := strings.ToLower(name.Name)
		if seen[key] {
			return fault.At(name.Pos, fault.Validation, "column %q is named twice", name.Name)
		}
		if i >= columns {
			return fault.At(name.Pos, fault.Validation, "%d columns are named, but the query has %d", len(names), columns)
		}
		seen[key] = true
	}
	return nil
}

func (s *statement) createView(c *sql.CreateView) error {
	name, create, err := s.newName(c.Name, c.IfNotExists)
	if !create {
		return err
	}
	bound, err := s.bind(c.Query)
	if err != nil {
		return err
	}
	if err := checkColumnNames(c.Columns, len(bound.Output)); err != nil {
		return err
	}
	if c.OrReplace && slices.ContainsFunc(s.names.used, func(used string) bool { return strings.EqualFold(used, name.Name) }) {
		return fault.At(name.Pos, fault.Validation, "view %q would refer to itself", name.Name)
	}
	view := catalog.View{SQL: c.Text}
	for _, column := range c.Columns {
		view.Columns = append(view.Columns, column.Name)
	}
	return fault.Locate(s.catalog.CreateView(name.Name, view, c.OrReplace), name.Pos)
}

func (s *statement) createTable(c *sql.CreateTable) error {
	name, create, err := s.newName(c.Name, c.IfNotExists)
	if !create {
		return err
	}
	var given []sql.Ident
	for _, def := range c.Columns {
		given = append(given, def.Name)
	}
	var columns []catalog.Column
	var rows *source
	if c.Query == nil {
		columns, err = declaredColumns(c.Columns)
	} else if rows, err = s.bindSource(c.Query); err == nil {
		columns = derivedColumns(rows, given)
	}
	if err != nil {
		return err
	}
	if err := checkColumnNames(given, len(columns)); err != nil {
		return err
	}
	w, err := s.catalog.CreateTable(name.Name, columns, c.OrReplace)
	if err != nil {
		return fault.Locate(err, name.Pos)
	}
	defer w.Close()
	if rows != nil {
		if err := s.write(w, rows, columns, allOf(columns)); err != nil {
			return err
		}
	}
	return w.Commit()
}

func declaredColumns(defs []sql.ColumnDef) ([]catalog.Column, error) {
	columns := make([]catalog.Column, len(defs))
	for i, def := range defs {
		t, err := bind.Type(def.Type)
		if err != nil {
			return nil, err
		}
		columns[i] = catalog.Column{Field: types.Field{Name: def.Name.Name, Type: storable(t)}, NotNull: def.NotNull}
	}
	return columns, nil
}

func derivedColumns(rows *source, given []sql.Ident) []catalog.Column {
	names := slices.Clone(rows.Names)
	for i := range min(len(given), len(names)) {
		names[i] = given[i].Name
	}
	columns := make([]catalog.Column, len(names))
	for i, name := range result.UniqueNames(names) {
		columns[i].Field = types.Field{Name: strings.Clone(name), Type: storable(rows.Output[i].Of)}
	}
	return columns
}

// storable returns t with INT wherever it has the type of a bare NULL.
func storable(t types.Type) types.Type {
	if t.Kind == types.KindNull {
		return types.Int
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = storable(t.Fields[i].Type)
	}
	return t
}

func (s *statement) drop(d *sql.Drop) error {
	name, err := ownName(d.Name)
	if err != nil {
		return err
	}
	existed, err := s.catalog.Drop(name.Name, d.View)
	if !existed && !d.IfExists {
		return s.names.missing(name, d.View)
	}
	return fault.Locate(err, name.Pos)
}
