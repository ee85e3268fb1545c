package broker

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// copyFrom is an INSERT from a file's reader. JSON fills columns by name, and the other formats by place.
func (s *statement) copyFrom(c *sql.CopyFrom) error {
	s.opts.Pinot = false // Its * would put the file's columns in another order.
	return s.add(c.Table, c.Columns, func(table *catalog.Relation, targets []int) (*source, error) {
		reader, options, err := readerFor(c)
		if err != nil {
			return nil, err
		}
		f := &copiedFile{at: sql.At(c.Path.Pos), path: c.Path.Name, reader: reader, options: options}
		for _, target := range targets {
			f.columns = append(f.columns, table.Columns[target].Field)
		}
		// Hive folders only supply the columns that the file lacks.
		byPlace := reader != "json" && !f.given("hive_partitioning", "hive_types")
		rows, err := s.bindSource(f.query(byPlace))
		if err == nil && byPlace && len(rows.Output) < len(targets) {
			rows, err = s.bindSource(f.query(false))
		}
		switch {
		case err != nil:
			return nil, err
		case len(rows.Output) != len(targets):
			return nil, fault.At(rows.pos, fault.Validation, "the COPY fills %d columns of %q, but the file has %d", len(targets), table.Name, len(rows.Output))
		case len(c.Columns) == 0 && reordering(rows.Names, table.Columns, targets) != nil:
			return nil, fault.At(rows.pos, fault.Validation, "the file has the columns of %q in another order, and COPY fills them by place; list them after the table's name: (%.200s)",
				table.Name, strings.Join(rows.Names, ", "))
		case reader == "json" && !f.given("columns") && s.lacksEveryKey(f):
			return nil, fault.At(rows.pos, fault.Validation, "COPY fills columns by name from JSON, and the file's first records have no key for any column of %q", table.Name)
		case f.headerIsDoubtful(rows.Names):
			return nil, fault.At(rows.pos, fault.Validation, "nothing tells whether the file's first line is a header or a row; add (HEADER true) or (HEADER false)")
		}
		return rows, nil
	})
}

// copiedFile is what a COPY reads, and the columns that it fills.
type copiedFile struct {
	at           sql.At
	path, reader string
	options      []sql.NamedArg
	columns      []types.Field
}

func (f *copiedFile) given(names ...string) bool {
	return slices.ContainsFunc(f.options, func(o sql.NamedArg) bool { return slices.Contains(names, strings.ToLower(o.Name.Name)) })
}

// query returns the query that reads the file as the columns' types.
func (f *copiedFile) query(withoutFolders bool) *sql.Query {
	read := &sql.TableFunc{At: f.at, Name: "read_" + f.reader, Args: []sql.Expr{stringLiteral(f.at, f.path)}, Named: slices.Clone(f.options)}
	set := func(name string, value sql.Expr) {
		read.Named = append(read.Named, sql.NamedArg{Name: sql.Ident{Name: name, Pos: f.at.Pos()}, Value: value})
	}
	var (
		names     []sql.Ident
		typeNames []sql.Expr
		named     []sql.SelectItem
	)
	for _, column := range f.columns {
		name := sql.Ident{Name: column.Name, Quoted: true, Pos: f.at.Pos()}
		names, typeNames = append(names, name), append(typeNames, stringLiteral(f.at, typeSQL(readType(column.Type, f.reader))))
		named = append(named, sql.SelectItem{Expr: &sql.ColumnRef{At: f.at, Parts: []sql.Ident{name}}})
	}
	body := &sql.Select{At: f.at, From: []sql.TableRef{read}, Items: []sql.SelectItem{{Expr: &sql.Star{At: f.at}}}}
	switch {
	case f.reader == "json" && !f.given("columns"):
		set("columns", &sql.Struct{At: f.at, Names: names, Values: typeNames})
		body.Items = named
	case f.reader == "csv" && !f.given("types", "dtypes", "column_types", "columns"):
		set("types", &sql.Array{At: f.at, Items: typeNames})
	}
	if withoutFolders {
		set("hive_partitioning", &sql.Literal{At: f.at, Kind: sql.BoolLit, Value: "false"})
	}
	return &sql.Query{At: f.at, Body: body}
}

// lacksEveryKey reports whether a sample of a JSON file has keys, and none that fills a column. Its rows would be all NULL.
func (s *statement) lacksEveryKey(f *copiedFile) bool {
	read := &sql.TableFunc{At: f.at, Name: "read_json", Args: []sql.Expr{stringLiteral(f.at, f.path)}, Named: f.options}
	found, err := s.bind(&sql.Query{At: f.at, Body: &sql.Select{At: f.at, From: []sql.TableRef{read}, Items: []sql.SelectItem{{Expr: &sql.Star{At: f.at}}}}})
	if err != nil || slices.Contains(found.Names, "json") { // That is the one column of records whose keys are not known.
		return false
	}
	wanted := map[string]bool{}
	for _, column := range f.columns {
		wanted[strings.ToLower(column.Name)] = true
	}
	return !slices.ContainsFunc(found.Names, func(name string) bool { return wanted[strings.ToLower(name)] })
}

// headerIsDoubtful reports whether the line that gave a CSV file's names may be a
// row, which would be lost: one with a bad value looks just like a header.
func (f *copiedFile) headerIsDoubtful(names []string) bool {
	if f.reader != "csv" || f.given("header", "names", "column_names", "columns") {
		return false
	}
	same, madeUp, allText := 0, true, true
	for i, column := range f.columns {
		if letters(names[i]) == letters(column.Name) {
			same++
		}
		number, err := strconv.Atoi(strings.TrimPrefix(names[i], "column"))
		madeUp = madeUp && err == nil && number == i && strings.HasPrefix(names[i], "column")
		allText = allText && readType(column.Type, f.reader).Kind == types.KindString
	}
	if allText {
		return same < len(names)
	}
	return same == 0 && !madeUp
}

// letters returns a name in lower case, without spaces and punctuation.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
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
