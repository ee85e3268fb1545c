package broker

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/listing"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// information returns the table of information_schema that has a name, or nil.
func (r *resolver) information(name string) format.Table {
	switch strings.ToLower(name) {
	case "information_schema.tables":
		return r.list(r.listTables, fieldsOf(types.String, "table_type", "is_insertable_into", "sort_key", "bloom_filter"), fieldsOf(types.Long, "row_count", "segment_count"))
	case "information_schema.views":
		return r.list(listViews, fieldsOf(types.String, "view_definition"))
	case "information_schema.columns":
		return r.list(r.listColumns, fieldsOf(types.String, "column_name"), fieldsOf(types.Int, "ordinal_position"),
			fieldsOf(types.String, "column_default", "is_nullable", "data_type"), fieldsOf(types.Int, "numeric_precision", "numeric_scale"))
	}
	return nil
}

func fieldsOf(t types.Type, names ...string) (fields []types.Field) {
	for _, name := range names {
		fields = append(fields, types.Field{Name: name, Type: t})
	}
	return fields
}

// list returns the table in which each relation has the rows that describe adds, after its name.
func (r *resolver) list(describe func(relation *catalog.Relation, add func(...any)), more ...[]types.Field) format.Table {
	table := listing.New(slices.Concat(fieldsOf(types.String, "table_catalog", "table_schema", "table_name"), slices.Concat(more...)))
	if r.typesOnly {
		return table
	}
	for _, name := range r.Names() {
		relation, _ := r.sides(name)
		describe(relation, func(row ...any) { table.Add(append([]any{"spillway", "main", name}, row...)) })
	}
	return table
}

func (r *resolver) listTables(relation *catalog.Relation, add func(...any)) {
	if relation.View != nil {
		add("VIEW", "NO", nil, nil, nil, nil)
		return
	}
	var sorted, filtered []string
	for _, place := range relation.SortKey {
		sorted = append(sorted, relation.Columns[place].Name)
	}
	for _, c := range relation.Columns {
		if c.Bloom {
			filtered = append(filtered, c.Name)
		}
	}
	kind := "BASE TABLE"
	if relation.Temporary {
		kind = "LOCAL TEMPORARY"
	}
	var rows, segments any
	_, realtime := r.snapshot.Sides(relation.Name) // Only a query can count the rows of a table that has one.
	if stored, err := relation.Open(); err == nil && realtime == nil {
		rows, segments = stored.Rows(), int64(stored.Segments())
	}
	insertable := "YES"
	if relation.IsRealtime() {
		insertable = "NO"
	}
	add(kind, insertable, orNull(strings.Join(sorted, ", ")), orNull(strings.Join(filtered, ", ")), rows, segments)
}

func listViews(relation *catalog.Relation, add func(...any)) {
	if relation.View != nil {
		add(relation.View.SQL)
	}
}

func (r *resolver) listColumns(relation *catalog.Relation, add func(...any)) {
	columns := relation.Columns
	if relation.View != nil {
		columns = r.viewColumns(relation.Name)
	}
	for i, c := range columns {
		nullable := "YES"
		if c.NotNull {
			nullable = "NO"
		}
		var precision, scale any
		if c.Type.Kind == types.KindDecimal {
			precision, scale = int32(c.Type.Precision), int32(c.Type.Scale)
		}
		add(c.Name, int32(i+1), orNull(c.Default), nullable, c.Type.String(), precision, scale)
	}
}

// viewColumns returns none for a view that no longer means anything.
func (r *resolver) viewColumns(name string) (columns []catalog.Column) {
	whole := &sql.Select{Items: []sql.SelectItem{{Expr: new(sql.Star)}}, From: []sql.TableRef{&sql.Table{Name: []sql.Ident{{Name: name}}}}}
	inner := *r
	inner.used, inner.typesOnly = nil, true
	bound, err := bind.Query(&sql.Query{Body: whole}, &inner, function.Env{})
	for i := 0; err == nil && i < len(bound.Output); i++ {
		columns = append(columns, catalog.Column{Field: types.Field{Name: bound.Names[i], Type: bound.Output[i].Of}})
	}
	return columns
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
