package controller

import (
	"cmp"
	"encoding/csv"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// input is a file and the way to read it.
type input struct {
	path    string
	format  string
	options map[string]sql.Expr // Of the function that reads it.

	// For CSV.
	multiValue string // Separates the values of a multi-value field. Empty is not to split.
	trim       bool

	fields map[string]string // The file's spelling, by folded name.
}

const readerPrefix = "recordReader.prop."

var formats = []string{"csv", "json", "avro", "parquet"}

// csvRules has the record reader's properties, less their prefix.
var csvRules = rules{
	"fileFormat delimiter header skipHeader quoteCharacter escapeCharacter nullStringValue": applied,
	"multiValueDelimiter multiValueDelimiterEnabled ignoreSurroundingSpaces":                applied,

	"ignoreEmptyLines quoteMode recordSeparator": tuning,

	"commentMarker":        refused("lines of comment are not skipped"),
	"skipUnParseableLines": refused(wholeFiles),
	"*":                    refused("the CSV reader has no such property"),
}

// parseBatchConfig reads the batchConfigMapStr of a request.
func parseBatchConfig(config string, report *Report) (*input, error) {
	root, err := readDocument("batchConfigMapStr", []byte(config), report)
	if err != nil {
		return nil, err
	}
	format := root.get("inputFormat")
	in := &input{format: fold(format.text()), options: map[string]sql.Expr{"hive_partitioning": text("false")}}
	if !slices.Contains(formats, in.format) {
		format.fail(fault.Unsupported, "must be one of %s, not %.100q", strings.Join(formats, ", "), format.text())
	}
	for _, key := range root.keys() {
		switch property, ok := strings.CutPrefix(key, readerPrefix); {
		case key == "inputFormat" || blank(root.get(key).value):
		case ok && in.format == "csv":
			csvRules.find(property)(root.get(key))
		default:
			tuning(root.get(key))
		}
	}
	switch in.format {
	case "csv":
		in.readCSVProperties(func(name string) node { return root.get(readerPrefix + name) })
	case "json": // Only the keys are wanted of a sample; the values are read as JSON and converted.
		in.options["records"], in.options["maximum_depth"] = text("true"), text("1")
		in.options["map_inference_threshold"], in.options["field_appearance_threshold"] = text("-1"), text("0")
	}
	return in, root.err
}

// readCSVProperties states the whole dialect, so that nothing is guessed.
func (in *input) readCSVProperties(property func(name string) node) {
	delimiter, quote := ",", cmp.Or(property("quoteCharacter").text(), `"`)
	switch style := property("fileFormat"); fold(style.text()) {
	case "tdf":
		delimiter = "\t"
	case "", "default", "excel", "rfc4180":
	default:
		style.fail(fault.Unsupported, "must be default, excel, rfc4180 or tdf; for another, give the delimiter, quoteCharacter and nullStringValue")
	}
	delimiter = strings.ReplaceAll(cmp.Or(property("delimiter").text(), delimiter), `\t`, "\t")
	header := "true"
	if given := property("header"); given.text() != "" {
		lines := csv.NewReader(strings.NewReader(given.text()))
		lines.Comma, _ = utf8.DecodeRuneInString(delimiter)
		names, err := lines.Read()
		given.require(err == nil, "must be the columns' names, with the delimiter between them")
		list := new(sql.Array)
		for _, name := range names {
			list.Items = append(list.Items, text(strings.TrimSpace(name)))
		}
		if in.options["names"] = list; !property("skipHeader").flag(false) {
			header = "false"
		}
	}
	for name, value := range map[string]string{
		"delim": delimiter, "quote": quote, "escape": cmp.Or(property("escapeCharacter").text(), quote),
		"header": header, "skip": "0", "all_varchar": "true",
	} {
		in.options[name] = text(value)
	}
	if word := property("nullStringValue").text(); word != "" {
		in.options["nullstr"] = &sql.Array{Items: []sql.Expr{text(""), text(word)}}
	}
	if property("multiValueDelimiterEnabled").flag(true) {
		in.multiValue = cmp.Or(property("multiValueDelimiter").text(), ";")
	}
	in.trim = property("ignoreSurroundingSpaces").flag(false)
}

func (in *input) table() sql.TableRef {
	read := &sql.TableFunc{Name: "read_" + in.format, Args: []sql.Expr{text(in.path)}}
	for _, name := range slices.Sorted(maps.Keys(in.options)) {
		read.Named = append(read.Named, sql.NamedArg{Name: ident(name), Value: in.options[name]})
	}
	return read
}

func (in *input) has(name string) bool { return in.fields[fold(name)] != "" }

// wantKeys makes a JSON file have exactly the named fields, since a record past any sample may bring one.
func (in *input) wantKeys(names []string) {
	columns := new(sql.Struct)
	for _, name := range names {
		in.fields[fold(name)] = cmp.Or(in.fields[fold(name)], name)
		columns.Names, columns.Values = append(columns.Names, ident(in.fields[fold(name)])), append(columns.Values, text("JSON"))
	}
	in.options["columns"] = columns
}

// value returns a field, on its way to a column of type t.
func (in *input) value(name string, t types.Type) sql.Expr {
	value := column(name)
	if in.trim {
		value = call("nullif", call("trim", value), text(""))
	}
	if t.Kind == types.KindArray && in.multiValue != "" {
		value = call("string_split", value, text(in.multiValue))
	}
	return value
}
