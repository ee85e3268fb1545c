package function

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spillway-db/spillway/internal/function/jsonpath"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register("JSON", pinotJSONFunctions)

var pinotPaths = from(func(texts []string) (*jsonpath.Path, error) {
	if !strings.HasPrefix(texts[0], "$") {
		return compilePath("$."+texts[0], true)
	}
	return compilePath(texts[0], true)
}, 1)

func pinotJSONFunctions() []Def {
	typed := func(name, help string, t types.Type, absent error) Def {
		return Def{Name: name, Dialect: Pinot, Help: help, Overloads: one(onBind("STRING, STRING, ANY? -> ANY", func(env Env, args []Arg, b *Bound) error {
			return jsonReader{result: t, fallback: 2, absent: absent, lenient: true}.bind(env, args, b)
		}))}
	}
	const orDefault = " at a path, or else a default or NULL."
	return []Def{
		{Name: "jsonExtractScalar", Aliases: named("jsonExtractIndex"), Dialect: Pinot,
			Help:      "The value at a path as a type such as 'LONG' or 'STRING_ARRAY'; if there is none, a default or NULL.",
			Overloads: one(onBind("STRING, STRING, STRING, ANY? -> ANY", bindExtractScalar))},
		typed("jsonPathString", "The text"+orDefault, types.String, errNull),
		typed("jsonPath", "The text"+orDefault, types.String, errNull),
		typed("jsonPathLong", "The integer"+orDefault, types.Long, errNull),
		typed("jsonPathDouble", "The number"+orDefault, types.Double, errNull),
		typed("jsonPathArray", "The texts"+orDefault, types.Array(types.String), errNull),
		typed("jsonPathArrayDefaultEmpty", "The texts at a path, or else an empty array.", types.Array(types.String), nil),
		{Name: "jsonPathExists", Dialect: Pinot, Help: "Whether a path finds a value that is not null.",
			Overloads: one(pinotPaths.perRow("JSON, STRING -> BOOLEAN", func(w *sink, r row, p *jsonpath.Path) error {
				value, err := firstAt(p, r.json(0))
				w.writeByte(bit(value.Type != gjson.Null))
				return err
			}).failing())},
		{Name: "jsonExtractKey", Dialect: Pinot, Help: "The paths, such as $['a'], of all that a path finds.",
			Overloads: one(pinotPaths.perRow("JSON, STRING -> STRING[]", func(w *sink, r row, p *jsonpath.Path) error {
				return searchFailure(p.Each(r.json(0), true, func(_ gjson.Result, where string) bool {
					w.item(asBytes(where), false)
					return true
				}))
			}).failing())},
	}
}

func bindExtractScalar(env Env, args []Arg, b *Bound) error {
	if !isConstantText(args[2]) {
		return badCall("the type that jsonExtractScalar returns must be a constant")
	}
	name, isArray := strings.CutSuffix(strings.ToUpper(string(args[2].Const.Raw)), "_ARRAY")
	t, err := ParseTypeName(name, nil)
	if err != nil {
		return err
	}
	reader := jsonReader{result: t, fallback: 3, absent: errNull}
	if !slices.Contains(readableKinds, t.Kind) {
		return badCall("jsonExtractScalar cannot return %s", t)
	} else if isArray {
		reader.result, reader.absent = types.Array(t), nil
	}
	return reader.bind(env, args, b)
}

var readableKinds = []types.Kind{
	types.KindBoolean, types.KindInt, types.KindLong, types.KindFloat, types.KindDouble,
	types.KindBigDecimal, types.KindString, types.KindJSON, types.KindTimestamp,
}

// jsonReader reads the value at a path as a SQL type.
type jsonReader struct {
	result    types.Type
	fallback  int   // The place of the optional default.
	absent    error // What a row without a value or a default returns.
	lenient   bool  // A value of another type counts as absent.
	validated bool
}

func (j jsonReader) bind(env Env, args []Arg, b *Bound) error {
	if j.validated = args[0].Type.Kind == types.KindJSON; j.validated {
		b.Args[0] = types.JSON
	}
	if j.fallback < len(args) {
		if b.Args[j.fallback] = j.result; j.result.IsNested() {
			b.Args[j.fallback] = j.result.Item(0)
		}
	}
	b.Result, b.Nulls, b.CanFail = j.result, SeesNulls, true
	return pinotPaths.bind(args, b, func(w *sink, r row, p *jsonpath.Path) error {
		if r.isNull(0) || !j.validated && !json.Valid(r.raw(0)) {
			if r.isNull(0) || j.lenient || r.has(j.fallback) {
				return j.writeDefault(w, r)
			}
			return badValue("%s is not JSON", quoted(r.raw(0)))
		}
		if j.result.IsNested() {
			return j.readAll(env, w, r, p)
		}
		return j.readOne(env, w, r, p)
	})
}

func (j jsonReader) writeDefault(w *sink, r row) error {
	if !r.has(j.fallback) || j.result.IsNested() {
		return j.absent
	}
	return w.borrowItem(r.raw(j.fallback), r.isNull(j.fallback))
}

func (j jsonReader) readOne(env Env, w *sink, r row, p *jsonpath.Path) error {
	value, err := firstAt(p, r.json(0))
	if p.Many && err == nil {
		var found []string
		err = searchFailure(p.Each(r.json(0), false, func(v gjson.Result, _ string) bool { found = append(found, v.Raw); return true }))
		value = gjson.Parse("[" + strings.Join(found, ",") + "]")
	}
	if err != nil {
		return err
	}
	raw, err := jsonAs(env, w, value, j.result)
	if errors.Is(err, errNull) || err != nil && j.lenient {
		return j.writeDefault(w, r)
	}
	w.write(raw)
	return err
}

func (j jsonReader) readAll(env Env, w *sink, r row, p *jsonpath.Path) (failure error) {
	add := func(_, value gjson.Result) bool {
		switch raw, err := jsonAs(env, w, value, j.result.Item(0)); {
		case err == nil:
			w.item(raw, false)
		case !errors.Is(err, errNull):
			failure = err
		case r.has(j.fallback):
			w.item(r.raw(j.fallback), r.isNull(j.fallback))
		default:
			w.item(nil, true)
		}
		return failure == nil
	}
	found := p.Many
	err := p.Each(r.json(0), false, func(value gjson.Result, _ string) bool {
		if p.Many || !value.IsArray() && value.Type != gjson.Null {
			found = true
			return add(value, value)
		}
		if value.IsArray() {
			found = true
			value.ForEach(add)
		}
		return false
	})
	if !found {
		return j.absent
	}
	return errors.Join(failure, searchFailure(err))
}

// jsonAs returns the raw form of value as type t, which may lie in w.scratch, or errNull.
func jsonAs(env Env, w *sink, value gjson.Result, t types.Type) ([]byte, error) {
	text := asBytes(value.Raw)
	switch {
	case value.Type == gjson.Null:
		return nil, errNull
	case t.Kind == types.KindJSON || value.Type == gjson.JSON && t.Kind == types.KindString:
		w.scratch = append(w.scratch[:0], text...)
		compact := sink{buf: w.scratch}
		err := writeJSON(&compact, value)
		return w.scratch[:compact.size], err
	case value.Type == gjson.String:
		text = asBytes(value.Str)
	}
	raw, ok := w.scratch[:0], false
	switch t.Kind {
	case types.KindString:
		return text, nil
	case types.KindInt, types.KindLong:
		var n int64
		n, ok = truncatedInteger(text)
		ok = ok && (t.Kind == types.KindLong || n == int64(int32(n)))
		raw = append(raw, types.RawOf(&n)[:t.Width()]...)
	case types.KindDouble:
		var x float64
		x, ok = types.ParseFloat64(text)
		raw = append(raw, types.RawOf(&x)...)
	case types.KindTimestamp:
		if millis, isNumber := types.ParseInt64(text); isNumber {
			micros, err := timestampOfMillis(millis)
			return append(raw, types.RawOf(&micros)...), err
		}
		fallthrough
	default:
		v, err := CastValue(env, types.Value{Type: types.String, Raw: text}, t)
		raw, ok = v.Raw, err == nil && !v.Null
	}
	if !ok {
		return nil, badValue("cannot read the JSON %s as %s", quoted(value.Raw), t)
	}
	w.scratch = raw
	return raw, nil
}

// truncatedInteger reads a number and drops its fraction.
func truncatedInteger(text []byte) (int64, bool) {
	if n, ok := types.ParseInt64(text); ok {
		return n, true
	}
	const places = 18
	x, ok := types.ParseDecimal(text, types.MaxPrecision, places)
	whole, _ := x.QuoRem(types.Widen(int64(math.Pow10(places))))
	n, fits := whole.Int64()
	return n, ok && fits
}
