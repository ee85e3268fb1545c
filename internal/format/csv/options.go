package csv

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// options are those of read_csv. What is nil is detected.
type options struct {
	delim, quote, escape *byte
	header               *bool
	skip                 *int
	encoding             encoding.Encoding // Nil for UTF-8.

	nulls       []string
	quotedNulls bool
	nullPadding bool
	maxRecord   int

	names      []string
	types      []types.Field // Without names, they go by place.
	allColumns bool          // Names and types list every column.
	allText    bool
	detect     bool
	sampleRows int

	decimalPoint, thousands     byte
	dateLayout, timestampLayout string
}

var optionAliases = map[string]string{
	"sep": "delim", "delimiter": "delim", "separator": "delim", "null": "nullstr", "column_names": "names",
	"dtypes": "types", "column_types": "types", "date_format": "dateformat", "timestamp_format": "timestampformat",
	"maximum_line_size": "max_line_size",
}

var unsupportedOptions = []string{
	"auto_type_candidates", "buffer_size", "comment", "compression", "filename", "files_to_sniff", "force_not_null",
	"hive_partitioning", "ignore_errors", "new_line", "normalize_names", "parallel", "rejects_limit", "rejects_scan",
	"rejects_table", "store_rejects", "strict_mode", "union_by_name",
}

// setting is an option's value on its way into options. It keeps the first thing wrong with it.
type setting struct {
	types.Value
	err error
}

var setters = map[string]func(o *options, s *setting){
	"delim":              func(o *options, s *setting) { o.delim = new(s.char(false)) },
	"quote":              func(o *options, s *setting) { o.quote = new(s.char(true)) },
	"escape":             func(o *options, s *setting) { o.escape = new(s.char(true)) },
	"header":             func(o *options, s *setting) { o.header = new(s.flag()) },
	"skip":               func(o *options, s *setting) { o.skip = new(s.count(0, math.MaxInt32)) },
	"encoding":           func(o *options, s *setting) { o.encoding = s.encoding() },
	"nullstr":            func(o *options, s *setting) { o.nulls = s.list() },
	"allow_quoted_nulls": func(o *options, s *setting) { o.quotedNulls = s.flag() },
	"null_padding":       func(o *options, s *setting) { o.nullPadding = s.flag() },
	"max_line_size":      func(o *options, s *setting) { o.maxRecord = s.count(1, maxRecordCeiling) },
	"names":              func(o *options, s *setting) { o.names = s.list() },
	"types":              func(o *options, s *setting) { o.types = s.fields() },
	"all_varchar":        func(o *options, s *setting) { o.allText = s.flag() },
	"auto_detect":        func(o *options, s *setting) { o.detect = s.flag() },
	"thousands":          func(o *options, s *setting) { o.thousands = s.char(true) },
	"dateformat":         func(o *options, s *setting) { o.dateLayout = s.layout() },
	"timestampformat":    func(o *options, s *setting) { o.timestampLayout = s.layout() },
	"decimal_separator": func(o *options, s *setting) {
		o.decimalPoint = s.char(false)
		s.require(o.decimalPoint == '.' || o.decimalPoint == ',', "must be '.' or ','")
	},
	"sample_size": func(o *options, s *setting) {
		if o.sampleRows = math.MaxInt; s.String() != "-1" {
			o.sampleRows = s.count(1, math.MaxInt)
		}
	},
	"columns": func(o *options, s *setting) {
		s.require(s.Type.Kind == types.KindStruct || s.Type.Kind == types.KindMap, "must be like {'id': 'LONG', 'name': 'STRING'}")
		o.types, o.allColumns = s.fields(), true
		for _, f := range o.types {
			o.names = append(o.names, f.Name)
		}
	},
}

func parseOptions(given map[string]types.Value) (*options, error) {
	o := &options{nulls: []string{""}, quotedNulls: true, detect: true, maxRecord: MaxRecordBytes}
	spelled := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		key := name
		if alias, ok := optionAliases[name]; ok {
			key = alias
		}
		set, known := setters[key]
		switch {
		case !known:
			return nil, unknownOption(name)
		case spelled[key] != "":
			return nil, conflict(spelled[key], name)
		case spelled["columns"] != "" && (key == "names" || key == "types"):
			return nil, conflict("columns", name)
		case key == "columns" && spelled["names"]+spelled["types"] != "":
			return nil, conflict(name, "names or types")
		}
		spelled[key] = name
		s := setting{Value: given[name]}
		if s.require(!s.Null, "must not be NULL"); s.err == nil {
			set(o, &s)
		}
		if s.err != nil {
			return nil, fault.New(fault.Validation, "read_csv option %s %w", name, s.err)
		}
	}
	if o.thousands != 0 && (o.thousands == o.decimalPoint || o.thousands == '.' && o.decimalPoint == 0) {
		return nil, fault.New(fault.Validation, "read_csv options thousands and decimal_separator must differ")
	}
	return o, nil
}

func conflict(a, b string) error {
	return fault.New(fault.Validation, "read_csv takes either %s or %s, not both", a, b)
}

func unknownOption(name string) error {
	names := slices.Sorted(maps.Keys(setters))
	all := "; the options are " + strings.Join(names, ", ")
	if slices.Contains(unsupportedOptions, name) {
		return fault.New(fault.Unsupported, "read_csv option %s is not supported%s", name, all)
	}
	hint := fault.DidYouMean(name, append(names, slices.Sorted(maps.Keys(optionAliases))...))
	if hint == "" {
		hint = all
	}
	return fault.New(fault.Validation, "read_csv has no option %q%s", name, hint)
}

func (s *setting) require(ok bool, format string, args ...any) {
	if !ok && s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *setting) char(mayBeEmpty bool) byte {
	switch text := s.String(); {
	case text == `\t`:
		return '\t'
	case len(text) == 1 && text[0] != 0 && !isNewline(text[0]):
		return text[0]
	default:
		s.require(text == "" && mayBeEmpty, "must be one ASCII character, not %q", text)
		return 0
	}
}

func (s *setting) flag() bool {
	value, ok := types.ParseBool([]byte(s.String()))
	s.require(ok, "must be true or false, not %s", s)
	return value
}

func (s *setting) count(least, most int) int {
	n, ok := types.ParseInt64([]byte(s.String()))
	s.require(ok && n >= int64(least), "must be a whole number of at least %d, not %s", least, s)
	s.require(n <= int64(most), "must be at most %d", most)
	return int(n)
}

// list returns the items of a nested value as text, or a plain value as the only item.
func (s *setting) list() []string {
	if !s.Type.IsNested() {
		return []string{s.String()}
	}
	items := types.Items(s.Raw)
	list := make([]string, items.Len())
	for i := range list {
		raw, null := items.At(i)
		s.require(!null, "must not hold NULL")
		list[i] = types.Value{Type: s.Type.Item(i), Null: null, Raw: raw}.String()
	}
	s.require(len(list) > 0, "must not be empty")
	return list
}

func (s *setting) fields() (fields []types.Field) {
	list := s.list()
	for i := 0; i < len(list); i++ {
		var f types.Field
		switch s.Type.Kind {
		case types.KindStruct:
			f.Name = s.Type.Fields[i].Name
		case types.KindMap:
			f.Name, i = list[i], i+1
		default:
		}
		f.Type = s.typeNamed(list[i])
		fields = append(fields, f)
	}
	return fields
}

func (s *setting) typeNamed(spelling string) types.Type {
	name, list, _ := strings.Cut(spelling, "(")
	var params []int
	for param := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(", )", r) }) {
		n, err := strconv.Atoi(param)
		s.require(err == nil, "names the malformed type %q", spelling)
		params = append(params, n)
	}
	t, err := function.ParseTypeName(strings.TrimSpace(name), params)
	s.require(err == nil, "is wrong: %v", err)
	s.require(t.Storage() != types.StoreView || t.Kind == types.KindString, "cannot read a column as %s; read it as STRING and cast it", t)
	return t
}

func (s *setting) layout() string {
	layout, err := goLayout(s.String())
	s.require(err == nil, "%v", err)
	return layout
}

func (s *setting) encoding() encoding.Encoding {
	// Code pages go by their number, whatever comes before it.
	plain := strings.NewReplacer("-", "", "_", "", " ", "", "windows", "", "ibm", "", "codepage", "", "cp", "")
	name := plain.Replace(strings.ToLower(s.String()))
	switch name {
	case "utf8", "ascii":
		return nil
	case "utf16", "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "latin1":
		return charmap.ISO8859_1
	}
	for _, e := range charmap.All {
		if plain.Replace(strings.ToLower(fmt.Sprint(e))) == name {
			return e
		}
	}
	s.require(false, "must be utf-8, utf-16, latin-1 or a one-byte code page such as windows-1252 or iso-8859-2, not %q", s)
	return nil
}
