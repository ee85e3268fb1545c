package csv

import (
	"math"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

// options are those of read_csv. What is nil is detected.
type options struct {
	delim, quote, escape *byte
	header               *bool
	skip                 *int
	encoding             *source.Encoding // Nil for UTF-8.

	nulls        []string
	quotedNulls  bool
	nullPadding  bool
	ignoreErrors bool
	maxRecord    int

	names      []string
	types      []types.Field // Without names, they go by place.
	allColumns bool          // Names and types list every column.
	allText    bool
	detect     bool
	sampleRows int

	decimalPoint, thousands     byte
	dateLayout, timestampLayout string
}

var optionTable = source.Options[options]{
	Function: "read_csv",
	Aliases: map[string]string{
		"sep": "delim", "delimiter": "delim", "separator": "delim", "null": "nullstr", "column_names": "names",
		"dtypes": "types", "column_types": "types", "date_format": "dateformat", "timestamp_format": "timestampformat",
		"maximum_line_size": "max_line_size",
	},
	Exclusive: [][2]string{{"columns", "names"}, {"columns", "types"}},
	Unsupported: []string{
		"auto_type_candidates", "buffer_size", "comment", "files_to_sniff", "force_not_null", "new_line", "normalize_names",
		"parallel", "rejects_limit", "rejects_scan", "rejects_table", "store_rejects", "strict_mode",
	},
	Setters: map[string]func(o *options, s *source.Setting){
		"delim":              func(o *options, s *source.Setting) { o.delim = new(charOf(s, false)) },
		"quote":              func(o *options, s *source.Setting) { o.quote = new(charOf(s, true)) },
		"escape":             func(o *options, s *source.Setting) { o.escape = new(charOf(s, true)) },
		"header":             func(o *options, s *source.Setting) { o.header = new(s.Flag()) },
		"skip":               func(o *options, s *source.Setting) { o.skip = new(s.Count(0, math.MaxInt32)) },
		"encoding":           func(o *options, s *source.Setting) { o.encoding = s.Encoding() },
		"compression":        func(_ *options, s *source.Setting) { s.Compression() },
		"nullstr":            func(o *options, s *source.Setting) { o.nulls = s.List() },
		"allow_quoted_nulls": func(o *options, s *source.Setting) { o.quotedNulls = s.Flag() },
		"null_padding":       func(o *options, s *source.Setting) { o.nullPadding = s.Flag() },
		"ignore_errors":      func(o *options, s *source.Setting) { o.ignoreErrors = s.Flag() },
		"max_line_size":      func(o *options, s *source.Setting) { o.maxRecord = s.Count(1, maxRecordCeiling) },
		"names":              func(o *options, s *source.Setting) { o.names = s.List() },
		"types":              func(o *options, s *source.Setting) { o.types = readable(s, s.Types()) },
		"all_varchar":        func(o *options, s *source.Setting) { o.allText = s.Flag() },
		"auto_detect":        func(o *options, s *source.Setting) { o.detect = s.Flag() },
		"sample_size":        func(o *options, s *source.Setting) { o.sampleRows = s.Limit(1) },
		"thousands":          func(o *options, s *source.Setting) { o.thousands = charOf(s, true) },
		"dateformat":         func(o *options, s *source.Setting) { o.dateLayout = s.Layout() },
		"timestampformat":    func(o *options, s *source.Setting) { o.timestampLayout = s.Layout() },
		"decimal_separator": func(o *options, s *source.Setting) {
			o.decimalPoint = charOf(s, false)
			s.Require(o.decimalPoint == '.' || o.decimalPoint == ',', "must be '.' or ','")
		},
		"columns": func(o *options, s *source.Setting) {
			o.types, o.allColumns = readable(s, s.Columns()), true
			for _, f := range o.types {
				o.names = append(o.names, f.Name)
			}
		},
	},
}

func parseOptions(given map[string]types.Value) (*options, error) {
	o := &options{nulls: []string{""}, quotedNulls: true, detect: true, maxRecord: MaxRecordBytes}
	if err := optionTable.Parse(given, o); err != nil {
		return nil, err
	}
	if o.thousands != 0 && (o.thousands == o.decimalPoint || o.thousands == '.' && o.decimalPoint == 0) {
		return nil, fault.New(fault.Validation, "read_csv options thousands and decimal_separator must differ")
	}
	return o, nil
}

func charOf(s *source.Setting, mayBeEmpty bool) byte {
	switch text := s.String(); {
	case text == `\t`:
		return '\t'
	case len(text) == 1 && text[0] != 0 && !isNewline(text[0]):
		return text[0]
	default:
		s.Require(text == "" && mayBeEmpty, "must be one ASCII character, not %q", text)
		return 0
	}
}

func readable(s *source.Setting, fields []types.Field) []types.Field {
	for _, f := range fields {
		s.Require(f.Type.Storage() != types.StoreView || f.Type.Kind == types.KindString, "cannot read a column as %s; read it as STRING and cast it", f.Type)
	}
	return fields
}
