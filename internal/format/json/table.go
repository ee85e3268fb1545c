// Package json reads JSON as a format.Table: an array of records, one record
// to a line, or records one after another, of which there may be just one.
//
// Open detects columns and types from a sample. A scan cuts each file into
// blocks of whole records; its readers check them and note where each wanted
// value lies, in parallel, and convert a column only for the rows that are asked for.
//
// A detected type loses nothing of any sampled value. A later value that it
// cannot hold, or a later key, is an error that says where it is and what to set.
// Under ignore_errors such a record is skipped and counted, whichever columns are read.
package json

import (
	"context"
	"math"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// MaxRecordBytes is the length of the longest record, unless maximum_object_size says otherwise.
	MaxRecordBytes   = 32 << 20
	maxRecordCeiling = 512 << 20

	// MaxKeys is the most columns, or fields of a STRUCT. An object with more keys is a MAP.
	MaxKeys = 10_000
)

// options are those of read_json.
type options struct {
	framing      framing
	records      *bool // Nil is to detect.
	columns      []types.Field
	detect       bool
	ignoreErrors bool
	maxRecord    int
	encoding     *source.Encoding

	sampleRows, sampleFiles     int // Zero is the default sample.
	maxDepth, mapKeys           int
	leastAppearance             float64
	dateLayout, timestampLayout string
}

var framings = map[string]framing{"array": inArray, "newline_delimited": byLine, "nd": byLine, "unstructured": adjacent}

var optionTable = source.Options[options]{
	Function:    "read_json",
	Aliases:     map[string]string{"date_format": "dateformat", "timestamp_format": "timestampformat"},
	Unsupported: []string{"convert_strings_to_integers"},
	Setters: map[string]func(o *options, s *source.Setting){
		"auto_detect":             func(o *options, s *source.Setting) { o.detect = s.Flag() },
		"compression":             func(_ *options, s *source.Setting) { s.Compression() },
		"encoding":                func(o *options, s *source.Setting) { o.encoding = s.Encoding() },
		"ignore_errors":           func(o *options, s *source.Setting) { o.ignoreErrors = s.Flag() },
		"maximum_object_size":     func(o *options, s *source.Setting) { o.maxRecord = min(s.Count(1, math.MaxInt), maxRecordCeiling) },
		"sample_size":             func(o *options, s *source.Setting) { o.sampleRows = s.Limit(1) },
		"maximum_sample_files":    func(o *options, s *source.Setting) { o.sampleFiles = s.Limit(1) },
		"maximum_depth":           func(o *options, s *source.Setting) { o.maxDepth = s.Limit(0) },
		"map_inference_threshold": func(o *options, s *source.Setting) { o.mapKeys = s.Limit(0) },
		"dateformat":              func(o *options, s *source.Setting) { o.dateLayout = layoutOf(s) },
		"timestampformat":         func(o *options, s *source.Setting) { o.timestampLayout = layoutOf(s) },
		"format": func(o *options, s *source.Setting) {
			o.framing = framings[s.Choice("auto", "array", "newline_delimited", "nd", "unstructured")]
		},
		"records": func(o *options, s *source.Setting) {
			if s.String() != "auto" {
				o.records = new(s.Flag())
			}
		},
		"field_appearance_threshold": func(o *options, s *source.Setting) {
			share, ok := types.ParseFloat64([]byte(s.String()))
			s.Require(ok && share >= 0 && share <= 1, "must be from 0 to 1, not %s", s)
			o.leastAppearance = share
		},
		"columns": func(o *options, s *source.Setting) {
			o.columns = s.Columns()
			checkReadable(s, types.Struct(o.columns...))
		},
	},
}

func layoutOf(s *source.Setting) string {
	if s.String() == "iso" {
		return ""
	}
	return s.Layout()
}

func checkReadable(s *source.Setting, t types.Type) {
	s.Require(t.Kind != types.KindBigDecimal && t.Kind != types.KindNull && (t.Kind != types.KindMap || t.Item(0).Kind == types.KindString),
		"cannot read a value as %s; read it as STRING and cast it", t)
	for _, f := range t.Fields {
		checkReadable(s, f.Type)
	}
}

type table struct {
	ctx     context.Context
	skipped *source.Skipped
	files   []blob.Object
	opts    *options

	row     *reading // A STRUCT of the columns.
	records bool     // Each record is an object whose keys are the columns. Otherwise it is the one column's value.
	widths  []int
	rows    int64
	bytes   int64 // Of text, estimated.
}

// Open returns the table that the files make together. Keys are matched by
// name, and each file's records may be laid out in its own way.
func Open(env source.Env, files []blob.Object, given map[string]types.Value) (source.Table, error) {
	return open(env, files, given, options{})
}

// OpenRaw is Open with one column, of each record as JSON.
func OpenRaw(env source.Env, files []blob.Object, given map[string]types.Value) (source.Table, error) {
	return open(env, files, given, options{records: new(false), columns: []types.Field{{Name: loneColumn, Type: types.JSON}}})
}

func open(env source.Env, files []blob.Object, given map[string]types.Value, o options) (_ source.Table, err error) {
	defer source.Locate(env.Context, env.Mem, &err)
	defer memory.Catch(&err)
	o.detect, o.maxRecord, o.maxDepth, o.mapKeys, o.leastAppearance = true, MaxRecordBytes, math.MaxInt, 200, 0.1
	switch err := optionTable.Parse(given, &o); {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, fault.New(fault.Validation, "read_json needs at least one file")
	case !o.detect && o.columns == nil:
		return nil, fault.New(fault.Validation, "read_json needs columns when auto_detect is false")
	case o.records != nil && !*o.records && len(o.columns) > 1:
		return nil, fault.New(fault.Validation, "read_json takes one column when records is false")
	}
	t := &table{ctx: env.Context, skipped: env.Skipped, files: files, opts: &o}
	if err := t.detect(env.Mem); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *table) Fields() []types.Field { return t.row.Fields }

func (t *table) Rows() int64 { return t.rows }

func (t *table) Estimate(field int) format.Estimate {
	if of := t.row.Fields[field].Type; of.Storage() != types.StoreView {
		return format.Estimate{Width: of.Width()}
	}
	return format.Estimate{Width: t.widths[field]}
}

func (t *table) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	return &scan{table: t, spec: spec, left: t.files, mem: mem.Child(), tally: t.skipped.NewTally()}, nil
}

func (t *table) Only(file int) format.Table {
	one := *t
	one.files = t.files[file : file+1]
	return &one
}
