package source

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

// CommonOptions are taken for every format, before its reader sees the rest.
var CommonOptions = []string{"filename", "hive_partitioning", "hive_types", "hive_types_autocast", "union_by_name"}

// Options says how the options of a function such as read_csv fill a T.
type Options[T any] struct {
	Function    string
	Setters     map[string]func(*T, *Setting)
	Aliases     map[string]string
	Exclusive   [][2]string // Pairs that must not both be given.
	Unsupported []string    // Options that DuckDB has.
}

// Parse applies the given options to into, in the order of their names.
func (o *Options[T]) Parse(given map[string]types.Value, into *T) error {
	spelled := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		key := name
		if alias, ok := o.Aliases[name]; ok {
			key = alias
		}
		set, known := o.Setters[key]
		if !known {
			return o.unknown(name)
		}
		if spelled[key] != "" {
			return o.conflict(spelled[key], name)
		}
		spelled[key] = name
		s := Setting{Value: given[name]}
		if s.Require(!s.Null, "must not be NULL"); s.err == nil {
			set(into, &s)
		}
		if s.err != nil {
			return fault.New(fault.Validation, "%s option %s %w", o.Function, name, s.err)
		}
	}
	for _, pair := range o.Exclusive {
		if a, b := spelled[pair[0]], spelled[pair[1]]; a != "" && b != "" {
			return o.conflict(a, b)
		}
	}
	return nil
}

func (o *Options[T]) conflict(a, b string) error {
	return fault.New(fault.Validation, "%s takes either %s or %s, not both", o.Function, a, b)
}

func (o *Options[T]) unknown(name string) error {
	names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(CommonOptions), maps.Keys(o.Setters))))
	all := "; the options are " + strings.Join(names, ", ")
	if slices.Contains(o.Unsupported, name) {
		return fault.New(fault.Unsupported, "%s option %s is not supported%s", o.Function, name, all)
	}
	hint := fault.DidYouMean(name, append(names, slices.Sorted(maps.Keys(o.Aliases))...))
	if hint == "" {
		hint = all
	}
	return fault.New(fault.Validation, "%s has no option %q%s", o.Function, name, hint)
}

// Setting is an option's value on its way to a reader. It keeps the first thing wrong with it.
type Setting struct {
	types.Value
	err error
}

// Require notes, unless ok, what is wrong, in words that follow the option's name.
func (s *Setting) Require(ok bool, format string, args ...any) {
	if !ok && s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

// Flag returns true or false.
func (s *Setting) Flag() bool {
	value, ok := types.ParseBool([]byte(s.String()))
	s.Require(ok, "must be true or false, not %s", s)
	return value
}

// Count returns a whole number in a range.
func (s *Setting) Count(least, most int) int {
	n, ok := types.ParseInt64([]byte(s.String()))
	s.Require(ok && n >= int64(least), "must be a whole number of at least %d, not %s", least, s)
	s.Require(n <= int64(most), "must be at most %d", most)
	return int(n)
}

// Limit returns a whole number, or math.MaxInt for -1.
func (s *Setting) Limit(least int) int {
	if s.String() == "-1" {
		return math.MaxInt
	}
	return s.Count(least, math.MaxInt)
}

// Choice returns one of some words.
func (s *Setting) Choice(words ...string) string {
	word := strings.ToLower(s.String())
	s.Require(slices.Contains(words, word), "must be one of %s, not %q", strings.Join(words, ", "), s)
	return word
}

// Compression checks the name of a codec. A file's first bytes decide in any case.
func (s *Setting) Compression() {
	s.Choice("auto", "auto_detect", "gzip", "zstd", "none", "uncompressed")
}

// List returns the items of a nested value as text, or a plain value as the only item.
func (s *Setting) List() []string {
	if !s.Type.IsNested() {
		return []string{s.String()}
	}
	items := types.Items(s.Raw)
	list := make([]string, items.Len())
	for i := range list {
		raw, null := items.At(i)
		s.Require(!null, "must not hold NULL")
		list[i] = types.Value{Type: s.Type.Item(i), Null: null, Raw: raw}.String()
	}
	s.Require(len(list) > 0, "must not be empty")
	return list
}

// Types returns the types that a list spells, with their names if it is a STRUCT or a MAP.
func (s *Setting) Types() (fields []types.Field) {
	list := s.List()
	for i := 0; i < len(list); i++ {
		var f types.Field
		switch s.Type.Kind {
		case types.KindStruct:
			f.Name = s.Type.Fields[i].Name
		case types.KindMap:
			f.Name, i = list[i], i+1
		default:
		}
		var err error
		f.Type, err = parseType(list[i], 0)
		s.Require(err == nil, "is wrong: %v", err)
		fields = append(fields, f)
	}
	return fields
}

// Columns is Types for a value that must have names.
func (s *Setting) Columns() []types.Field {
	s.Require(s.Type.Kind == types.KindStruct || s.Type.Kind == types.KindMap, "must be like {'id': 'LONG', 'name': 'STRING'}")
	return s.Types()
}

// Layout returns a strptime format as ParseLayout takes it.
func (s *Setting) Layout() string {
	layout, err := goLayout(s.String())
	s.Require(err == nil, "%v", err)
	return layout
}
