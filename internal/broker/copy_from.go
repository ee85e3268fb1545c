package broker

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// copyFrom is an INSERT from a file's reader. JSON fills columns by name, and the other formats by place.
func (s *statement) copyFrom(c *sql.CopyFrom) error {
	s.opts.Pinot = false // Its * would put the file's columns in another order.
	return s.add(c.Table, c.Columns, func(table *catalog.Relation, targets []int) (*source, error) {
		at := sql.At(c.Path.Pos)
		reader, options, err := readerFor(c)
		if err != nil {
			return nil, err
		}
		read := &sql.TableFunc{At: at, Name: "read_" + reader, Args: []sql.Expr{stringLiteral(at, c.Path.Name)}, Named: options}
		body := &sql.Select{At: at, From: []sql.TableRef{read}, Items: []sql.SelectItem{{Expr: &sql.Star{At: at}}}}
		var names []string
		byName, byPlace, allText := &sql.Struct{At: at}, &sql.Array{At: at}, true
		for _, target := range targets {
			column := table.Columns[target]
			t := readType(column.Type, reader)
			names, allText = append(names, column.Name), allText && t.Kind == types.KindString
			byName.Names, byPlace.Items = append(byName.Names, sql.Ident{Name: column.Name}), append(byPlace.Items, stringLiteral(at, typeSQL(t)))
		}
		byName.Values = byPlace.Items
		given := func(names ...string) bool {
			return slices.ContainsFunc(options, func(o sql.NamedArg) bool { return slices.Contains(names, strings.ToLower(o.Name.Name)) })
		}
		switch {
		case reader == "json" && !given("columns"):
			read.Named = append(read.Named, sql.NamedArg{Name: sql.Ident{Name: "columns", Pos: at.Pos()}, Value: byName})
		case reader == "csv" && !given("types", "dtypes", "column_types", "columns"):
			read.Named = append(read.Named, sql.NamedArg{Name: sql.Ident{Name: "types", Pos: at.Pos()}, Value: byPlace})
		}
		rows, err := s.bindSource(&sql.Query{At: at, Body: body})
		switch {
		case err != nil:
			return nil, err
		case len(rows.Output) != len(targets):
			return nil, fault.At(rows.pos, fault.Validation, "the COPY fills %d columns of %q, but the file has %d", len(targets), table.Name, len(rows.Output))
		case reader == "csv" && allText && !given("header") && !slices.EqualFunc(names, rows.Names, strings.EqualFold):
			return nil, fault.At(rows.pos, fault.Validation, "nothing tells whether the file's first line is a header or a row; add (HEADER true) or (HEADER false)")
		}
		return rows, nil
	})
}

// readerFor returns the format that FORMAT or else the path names, and the other options.
func readerFor(c *sql.CopyFrom) (reader string, options []sql.NamedArg, _ error) {
	path := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(c.Path.Name), ".gz"), ".zst")
	readers := map[string]string{"csv": "csv", "tsv": "csv", "parquet": "parquet", "json": "json", "jsonl": "json", "ndjson": "json", "avro": "avro"}
	if reader = readers[strings.TrimPrefix(filepath.Ext(path), ".")]; reader == "" {
		reader = "csv"
	}
	for _, option := range c.Options {
		if !strings.EqualFold(option.Name.Name, "format") {
			options = append(options, option)
			continue
		}
		var name string
		switch value := option.Value.(type) {
		case *sql.ColumnRef:
			name = value.Parts[0].Name
		case *sql.Literal:
			name = value.Value
		}
		if reader = readers[strings.ToLower(name)]; reader == "" {
			return "", nil, fault.At(option.Value.Pos(), fault.Validation, "FORMAT must be csv, parquet, json or avro")
		}
	}
	return reader, options, nil
}

// readType returns the type in which a reader gives a column of type t. What it gives as text is cast.
func readType(t types.Type, reader string) types.Type {
	if t.Kind == types.KindBigDecimal || reader == "csv" && (t.ComparesByKey() || t.Storage() == types.StoreView) {
		return types.String
	}
	return t
}

// typeSQL is t's name, with quotes round those of a STRUCT's members.
func typeSQL(t types.Type) string { return withQuotedNames(t).String() }

func withQuotedNames(t types.Type) types.Type {
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i] = types.Field{Name: `"` + strings.ReplaceAll(f.Name, `"`, `""`) + `"`, Type: withQuotedNames(f.Type)}
	}
	return t
}

func stringLiteral(at sql.At, text string) sql.Expr {
	return &sql.Literal{At: at, Kind: sql.StringLit, Value: text}
}
