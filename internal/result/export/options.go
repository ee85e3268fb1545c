package export

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// The formats.
const (
	formatParquet = "parquet"
	formatCSV     = "csv"
	formatJSON    = "json"
)

// The compressions.
const (
	uncompressed = "uncompressed"
	snappyCodec  = "snappy"
	gzipCodec    = "gzip"
	zstdCodec    = "zstd"
)

// formatNamed has the names that FORMAT and a file's extension may use.
var formatNamed = map[string]string{
	"parquet": formatParquet, "pq": formatParquet, "csv": formatCSV, "tsv": formatCSV,
	"json": formatJSON, "jsonl": formatJSON, "ndjson": formatJSON,
}

// foreignFormats are extensions under which nobody expects CSV.
var foreignFormats = []string{"arrow", "avro", "bz2", "feather", "lz4", "orc", "xls", "xlsx", "xz", "zip"}

var compressionOfExtension = map[string]string{".gz": gzipCodec, ".zst": zstdCodec}

// settings is what a COPY's target and options ask for.
type settings struct {
	columns     []types.Field
	name        string // Of the format, as a file's extension.
	format      string
	compression string
	csv         result.CSVStyle
	array       bool

	partitionBy          []int
	keepPartitionColumns bool
	overwrite            bool
}

type option struct {
	format      string // The only one that takes the option, if not empty.
	partitioned bool   // It needs PARTITION_BY.
	apply       func(*settings, sql.CopyToOption) error
}

var delimiterOption = option{format: formatCSV, apply: (*settings).setDelimiter}
var nullOption = option{format: formatCSV, apply: func(s *settings, o sql.CopyToOption) (err error) { s.csv.Null, err = single(o); return }}
var compressionOption = option{apply: (*settings).setCompression}

var options = map[string]option{
	"FORMAT":      {apply: func(*settings, sql.CopyToOption) error { return nil }}, // It is read before the others.
	"COMPRESSION": compressionOption, "CODEC": compressionOption,
	"DELIMITER": delimiterOption, "DELIM": delimiterOption, "SEP": delimiterOption,
	"NULL": nullOption, "NULLSTR": nullOption,
	"HEADER":                  {format: formatCSV, apply: flag(func(s *settings) *bool { return &s.csv.Header })},
	"ESCAPE_FORMULAS":         {format: formatCSV, apply: flag(func(s *settings) *bool { return &s.csv.EscapeFormulas })},
	"ARRAY":                   {format: formatJSON, apply: flag(func(s *settings) *bool { return &s.array })},
	"PARTITION_BY":            {apply: (*settings).setPartitionBy},
	"WRITE_PARTITION_COLUMNS": {partitioned: true, apply: flag(func(s *settings) *bool { return &s.keepPartitionColumns })},
	"OVERWRITE":               {apply: flag(func(s *settings) *bool { return &s.overwrite })},
}

func invalid(at sql.Ident, format string, args ...any) error {
	return fault.At(at.Pos, fault.Validation, format, args...)
}

func readSettings(target string, columns []types.Field, given []sql.CopyToOption) (*settings, error) {
	s := &settings{columns: columns, csv: result.CSVStyle{Delimiter: ',', Header: true}}
	if err := s.chooseFormat(target, given); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, o := range given {
		name := strings.ToUpper(o.Name.Name)
		known, ok := options[name]
		switch {
		case !ok:
			return nil, invalid(o.Name, "COPY TO has no option %.100q%s", name, fault.DidYouMean(name, slices.Sorted(maps.Keys(options))))
		case seen[name]:
			return nil, invalid(o.Name, "the option %s is given twice", name)
		case known.format != "" && known.format != s.format:
			return nil, invalid(o.Name, "the option %s is for FORMAT %s, not %s", name, known.format, s.format)
		case known.partitioned && !slices.ContainsFunc(given, named("PARTITION_BY")):
			return nil, invalid(o.Name, "the option %s needs PARTITION_BY", name)
		}
		if err := known.apply(s, o); err != nil {
			return nil, err
		}
		seen[name] = true
	}
	switch {
	case strings.ContainsAny(s.csv.Null, "\"\r\n"+string(rune(s.csv.Delimiter))):
		return nil, fault.New(fault.Validation, "the text for NULL cannot hold the delimiter, a quote or a line break")
	case len(s.partitionBy) == len(columns) && !s.keepPartitionColumns:
		return nil, fault.New(fault.Validation, "PARTITION_BY leaves no column for the files; add WRITE_PARTITION_COLUMNS")
	}
	return s, nil
}

func named(name string) func(sql.CopyToOption) bool {
	return func(o sql.CopyToOption) bool { return strings.EqualFold(o.Name.Name, name) }
}

// chooseFormat sets the defaults that FORMAT and the target's extensions imply.
func (s *settings) chooseFormat(target string, given []sql.CopyToOption) (err error) {
	file := strings.ToLower(path.Base(target))
	compression := compressionOfExtension[path.Ext(file)]
	if compression != "" {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	extension := strings.TrimPrefix(path.Ext(file), ".")
	switch i := slices.IndexFunc(given, named("FORMAT")); {
	case i >= 0:
		if s.name, err = single(given[i]); err != nil {
			return err
		}
		if s.name = strings.ToLower(s.name); formatNamed[s.name] == "" {
			return invalid(given[i].Values[0], "FORMAT must be parquet, csv, tsv or json, not %.100q", s.name)
		}
	case formatNamed[extension] != "":
		s.name = extension
	case slices.Contains(foreignFormats, extension):
		return fault.New(fault.Unsupported, "COPY TO cannot write .%s files; it writes Parquet, CSV, TSV and JSON", extension)
	default:
		s.name = formatCSV
	}
	if s.format = formatNamed[s.name]; s.name == "tsv" || extension == "tsv" {
		s.csv.Delimiter = '\t'
	}
	if s.compression = compression; compression == "" {
		if s.compression = uncompressed; s.format == formatParquet {
			s.compression = snappyCodec
		}
	}
	return nil
}

// extension returns the end of the name of a partition's file.
func (s *settings) extension() string {
	for extension, compression := range compressionOfExtension {
		if compression == s.compression && s.format != formatParquet {
			return "." + s.name + extension
		}
	}
	return "." + s.name
}

func single(o sql.CopyToOption) (string, error) {
	if len(o.Values) != 1 {
		return "", invalid(o.Name, "the option %s takes one value", strings.ToUpper(o.Name.Name))
	}
	return o.Values[0].Name, nil
}

// flag makes an option that is true if it stands alone.
func flag(field func(*settings) *bool) func(*settings, sql.CopyToOption) error {
	return func(s *settings, o sql.CopyToOption) error {
		value, ok := true, len(o.Values) == 0
		if len(o.Values) == 1 {
			value, ok = types.ParseBool([]byte(o.Values[0].Name))
		}
		if !ok {
			return invalid(o.Values[0], "%s must be true or false", strings.ToUpper(o.Name.Name))
		}
		*field(s) = value
		return nil
	}
}

func (s *settings) setDelimiter(o sql.CopyToOption) error {
	text, err := single(o)
	if err != nil {
		return err
	}
	if text == `\t` {
		text = "\t"
	}
	if len(text) != 1 || text[0] >= utf8.RuneSelf || strings.ContainsAny(text, "\"\r\n-") || unicode.IsDigit(rune(text[0])) {
		return invalid(o.Values[0], "the delimiter must be one ASCII character, and not a digit, minus, double quote or line break")
	}
	s.csv.Delimiter = text[0]
	return nil
}

func (s *settings) setCompression(o sql.CopyToOption) error {
	text, err := single(o)
	switch text = strings.ToLower(text); {
	case err != nil || text == "auto":
		return err
	case text == "none":
		text = uncompressed
	}
	choices := []string{gzipCodec, zstdCodec, uncompressed}
	if s.format == formatParquet {
		choices = slices.Insert(choices, 0, snappyCodec)
	}
	if !slices.Contains(choices, text) {
		return invalid(o.Values[0], "the compression of %s must be one of %s, not %.100q", s.format, strings.Join(choices, ", "), text)
	}
	s.compression = text
	return nil
}

func (s *settings) setPartitionBy(o sql.CopyToOption) error {
	if len(o.Values) == 0 {
		return invalid(o.Name, "PARTITION_BY takes one or more columns")
	}
	var names []string
	for _, column := range s.columns {
		names = append(names, column.Name)
	}
	for _, key := range o.Values {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Name) })
		switch {
		case i < 0:
			return fault.At(key.Pos, fault.UnknownColumn, "there is no column %q to partition by%s", key.Name, fault.DidYouMean(key.Name, names))
		case slices.Contains(s.partitionBy, i):
			return invalid(key, "PARTITION_BY names %q twice", key.Name)
		}
		s.partitionBy = append(s.partitionBy, i)
	}
	return nil
}
