package broker

import (
	"encoding/csv"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// newName returns the name that a CREATE gives, and whether there is anything to do.
func (s *statement) newName(parts []sql.Ident, ifNotExists bool) (name sql.Ident, create bool, err error) {
	if name, err = ownName(parts); err != nil {
		return name, false, err
	}
	name.Name = strings.Clone(name.Name) // The catalog must not keep the statement's text alive.
	found, realtime := s.names.sides(name.Name)
	if found == nil || ifNotExists {
		return name, found == nil, nil
	}
	if realtime != nil || found.IsRealtime() || !strings.EqualFold(found.Name, name.Name) {
		return name, false, fault.At(name.Pos, fault.Validation, "table %q already exists, and only the controller can give it a side or replace one", found.RawName())
	}
	return name, true, nil
}

func inTempSchema(name []sql.Ident) bool {
	return slices.ContainsFunc(name[:len(name)-1], func(part sql.Ident) bool { return strings.EqualFold(part.Name, "temp") })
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
	if c.OrReplace && s.names.hasUsed(name.Name) {
		return fault.At(name.Pos, fault.Validation, "view %q would refer to itself", name.Name)
	}
	view := catalog.View{SQL: c.Text, Dialect: s.dialect()}
	for _, column := range c.Columns {
		view.Columns = append(view.Columns, column.Name)
	}
	how := catalog.Creation{Name: name.Name, Replace: c.OrReplace, Temporary: c.Temp || inTempSchema(c.Name)}
	return fault.Locate(s.catalog.CreateView(how, view), name.Pos)
}

func (s *statement) createTable(c *sql.CreateTable) error {
	name, create, err := s.newName(c.Name, c.IfNotExists)
	if !create {
		return err
	}
	schema, rows, err := s.schemaOf(c)
	if err != nil {
		return err
	}
	how := catalog.Creation{Name: name.Name, Replace: c.OrReplace, Temporary: c.Temp || inTempSchema(c.Name)}
	if s.names.hasUsed(name.Name) {
		how.Read, _ = s.names.snapshot.Lookup(name.Name)
	}
	w, err := s.catalog.CreateTable(how, schema)
	if err != nil {
		return fault.Locate(err, name.Pos)
	}
	defer w.Close()
	if rows == nil {
		return w.Commit()
	}
	w.Adds = true
	return s.commit(w, &schema, rows, allOf(schema.Columns))
}

// schemaOf returns the schema of a new table, and its first rows if it has any.
func (s *statement) schemaOf(c *sql.CreateTable) (schema segment.Schema, rows *source, err error) {
	var given []sql.Ident
	for _, def := range c.Columns {
		if given = append(given, def.Name); c.Query == nil {
			column, err := s.declaredColumn(def)
			if err != nil {
				return schema, nil, err
			}
			schema.Columns = append(schema.Columns, column)
		}
	}
	if c.Query != nil {
		if rows, err = s.bindSource(c.Query); err != nil {
			return schema, nil, err
		}
		schema.Columns = derivedColumns(rows, given)
	}
	if err := checkColumnNames(given, len(schema.Columns)); err != nil {
		return schema, nil, err
	}
	for i, option := range c.Options {
		if slices.ContainsFunc(c.Options[:i], func(o sql.Option) bool { return strings.EqualFold(o.Name, option.Name) }) {
			return schema, nil, fault.At(option.Pos(), fault.Validation, "option %s is given twice", option.Name)
		}
		if err := setOption(&schema, option); err != nil {
			return schema, nil, fault.Locate(err, option.Pos())
		}
	}
	return schema, rows, nil
}

func setOption(schema *segment.Schema, option sql.Option) error {
	name := strings.ToLower(option.Name)
	if name == "replication" {
		var err error
		if schema.Replication, err = config.ParseCount(option.Value, 1, config.MaxReplication); err != nil {
			return fault.New(fault.Validation, "option replication must be %w", err)
		}
		return nil
	}
	if name != "sort_key" && name != "bloom_filter" {
		return fault.New(fault.Validation, "a table has no option %q; its options are sort_key, bloom_filter and replication", option.Name)
	}
	list := csv.NewReader(strings.NewReader(strings.NewReplacer("\n", " ", "\r", " ").Replace(strings.TrimSpace(option.Value))))
	list.TrimLeadingSpace = true
	names, err := list.Read()
	if err != nil || len(names) > segment.MaxLayoutColumns {
		return fault.New(fault.Validation, "option %s takes from 1 to %d column names, with commas between them", name, segment.MaxLayoutColumns)
	}
	named := make([]sql.Ident, len(names))
	for i := range names {
		named[i] = sql.Ident{Name: strings.TrimSpace(names[i]), Pos: option.Pos()}
	}
	places, err := placesOf("the table", schema.Columns, named)
	if err != nil || name == "sort_key" {
		schema.SortKey = places
		return err
	}
	for _, place := range places {
		column := &schema.Columns[place]
		if column.Bloom = true; !parquet.CanBloom(column.Type) {
			return fault.New(fault.Validation, "column %q is %s, and only integers, decimals, dates, times, strings and bytes can have a bloom filter", column.Name, column.Type)
		}
	}
	return nil
}

func (s *statement) declaredColumn(def sql.ColumnDef) (catalog.Column, error) {
	t, err := bind.Type(def.Type)
	if err != nil {
		return catalog.Column{}, err
	}
	column := catalog.Column{Field: types.Field{Name: def.Name.Name, Type: storable(t)}, NotNull: def.NotNull, Default: def.DefaultText}
	if column.Default != "" {
		column.Dialect = s.dialect()
	}
	_, err = s.defaultOf(&column)
	if err != nil {
		return column, fault.Locate(err, def.Default.Pos())
	}
	return column, nil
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

func (s *statement) addColumn(a *sql.AddColumn) error {
	table, _, err := s.target(a.Table)
	if err != nil {
		if a.IfExists && fault.CodeOf(err) == fault.NoTable {
			return nil
		}
		return err
	}
	if a.IfNotExists && slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, a.Column.Name.Name) }) {
		return nil
	}
	column, err := s.declaredColumn(a.Column)
	if err == nil {
		column.Fill, err = s.fillOf(&column)
	}
	if err == nil {
		err = s.catalog.AddColumn(table, column)
	}
	return fault.Locate(err, a.Column.Name.Pos)
}

// fillOf returns the raw form of the value that a new column has in the rows that exist, or nil for NULL.
func (s *statement) fillOf(column *catalog.Column) ([]byte, error) {
	e, err := s.defaultOf(column)
	if err != nil {
		return nil, err
	}
	if expr.IsVolatile(e) {
		return nil, fault.New(fault.Unsupported, "the DEFAULT of an added column must be the same for every row; add the column, then UPDATE it")
	}
	value, err := expr.Eval(e)
	if err != nil || value.Null {
		return nil, err
	}
	return append([]byte{}, value.Raw...), nil
}

func (s *statement) drop(d *sql.Drop) error {
	name, err := ownName(d.Name)
	if err != nil {
		return err
	}
	found, realtime := s.names.sides(name.Name)
	stored := name.Name
	if found != nil {
		stored = found.Name
	}
	existed, err := s.catalog.Drop(stored, d.View)
	if err == nil && realtime != nil {
		_, err = s.catalog.Drop(realtime.Name, d.View)
	}
	if err == nil && !existed && !d.IfExists {
		return s.names.missing(name, d.View)
	}
	return fault.Locate(err, name.Pos)
}
