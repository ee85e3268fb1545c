package bind

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/series"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

var tableFunctions = []string{"generate_series", "range", "unnest", "read_csv", "read_parquet", "read_json", "read_ndjson", "read_avro"}

// readerOf returns the format that a function such as read_csv reads, or "" for any other function.
func readerOf(name string) string {
	name = strings.TrimSuffix(fold(name), "_auto")
	if name == "parquet_scan" {
		return "parquet"
	}
	if reader, ok := strings.CutPrefix(name, "read_"); ok {
		return reader
	}
	return ""
}

func (f *frame) tableFunction(fn *sql.TableFunc) relation {
	name := fold(fn.Name)
	f = f.child(new(scope)).in(name, 0, noAliases)
	if reader := readerOf(name); reader != "" {
		return f.readFiles(fn, reader)
	}
	if !slices.Contains(tableFunctions, name) {
		f.invalid(fn.Pos(), "unknown table function %q%s", fn.Name, fault.DidYouMean(name, tableFunctions))
	}
	if fn.Named != nil {
		f.unsupported(fn.Named[0].Name.Pos, "%s with options", fn.Name)
	}
	if name != "unnest" {
		return f.series(fn, name)
	}
	if len(fn.Args) == 0 {
		f.invalid(fn.Pos(), "UNNEST needs an array")
	}
	return f.unnested(name, mapped(fn.Args, f.unnestArg), fn.Ordinality)
}

func (f *frame) readFiles(fn *sql.TableFunc, reader string) relation {
	if fn.Ordinality {
		f.unsupported(fn.Pos(), "WITH ORDINALITY on %s", fn.Name)
	}
	if len(fn.Args) != 1 {
		f.invalid(fn.Pos(), "%s takes a path or a list of paths, and then options written name = value", fn.Name)
	}
	patterns := textsOf(f.constant(fn.Args[0], "the path"))
	if len(patterns) == 0 {
		f.invalid(fn.Args[0].Pos(), "%s needs a path in single quotes, or a list of them", fn.Name)
	}
	options := map[string]types.Value{}
	for _, option := range fn.Named {
		name := fold(option.Name.Name)
		if _, twice := options[name]; twice {
			f.invalid(option.Name.Pos, "option %q is given twice", option.Name.Name)
		}
		if word, ok := option.Value.(*sql.ColumnRef); ok && len(word.Parts) == 1 {
			options[name] = types.StringValue(word.Parts[0].Name)
		} else {
			options[name] = f.constant(option.Value, "an option")
		}
	}
	return f.scanFiles(fn, reader, patterns, options)
}

// textsOf returns a string or an array of strings as a list, and nil for any other value.
func textsOf(v types.Value) (texts []string) {
	switch {
	case v.Null:
	case v.Type.Kind == types.KindString:
		texts = append(texts, string(v.Raw))
	case v.Type.Equal(types.Array(types.String)):
		for i := range types.Items(v.Raw).Len() {
			raw, null := types.Items(v.Raw).At(i)
			if null {
				return nil
			}
			texts = append(texts, string(raw))
		}
	}
	return texts
}

// series binds generate_series, which includes its end, or range, which does not.
func (f *frame) series(fn *sql.TableFunc, name string) relation {
	pos, args := fn.Pos(), f.exprs(fn.Args)
	if len(args) == 0 || len(args) > 3 {
		f.invalid(pos, "%s takes (stop), (start, stop) or (start, stop, step)", fn.Name)
	}
	if usesColumns(args...) || fn.Ordinality {
		return f.unnested(name, []expr.Expr{f.call(name, pos, args...)}, fn.Ordinality)
	}
	if len(args) == 1 {
		args = []expr.Expr{expr.Long(0), args[0]}
	}
	if len(args) == 2 {
		args = append(args, expr.Long(1))
	}
	wanted := []types.Type{types.Long, types.Long, types.Long}
	temporal := slices.ContainsFunc(args, func(e expr.Expr) bool {
		return e.Type().Kind == types.KindInterval || e.Type().Kind == types.KindDate || e.Type().Kind == types.KindTimestamp
	})
	if temporal {
		if wanted = []types.Type{types.Timestamp, types.Timestamp, types.Interval}; args[2].Type().IsNumeric() {
			f.invalid(pos, "%s over times takes a start, a stop and an INTERVAL", fn.Name)
		}
	}
	values := make([]types.Value, len(args))
	for i, arg := range args {
		given := f.evaluate(f.want(arg, wanted[i]), pos, name)
		values[i] = f.convert(given, wanted[i], pos)
		if given.Type.IsNumeric() && !given.Null && types.Compare(given, f.convert(values[i], given.Type, pos)) != 0 {
			f.invalid(pos, "%s takes whole numbers, not %s", fn.Name, given)
		}
	}
	table, err := series.New(name, values[0], values[1], values[2], name == "generate_series")
	f.check(pos, err)
	return f.scan(name, table, nil)
}
