package function

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("JSON", func() []Def {
	return []Def{{
		Name: "toField", Dialect: Pinot,
		Help:      "A value in the type of the second argument, converted as ingestion fills the column that the third names.",
		Overloads: one(onBind("ANY, ANY, STRING -> ANY", bindToField).seesNulls().failing()),
	}}
})

func bindToField(_ Env, args []Arg, b *Bound) error {
	if !isConstantText(args[2]) {
		return badCall("the name that toField takes must be a constant")
	}
	from, to, name := args[0].Type, args[1].Type, string(args[2].Const.Raw)
	if fieldConverter(from, to) == nil {
		return badCall("column %q is %s, and cannot be filled from %s", name, to, from)
	}
	if b.Result = to; from.Equal(to) && to.Kind != types.KindJSON {
		return b.use(shareArgument)
	}
	b.New = func() Kernel {
		convert := fieldConverter(from, to)
		return byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
			if args[0].IsNull(i) {
				return dst, errNull
			}
			raw, err := convert(dst, args[0].Raw(i))
			if err != nil && !errors.Is(err, errNull) {
				err = fault.New(fault.Runtime, "column %q: %w", name, err)
			}
			return raw, err
		})()
	}
	return nil
}

// fieldConverter is Pinot's cast, except that a lone value fills an array, JSON
// and nested values fill a STRING with their text, and no fraction is cut.
func fieldConverter(from, to types.Type) converter {
	cast := caster{pinot: true}.converter(from, to)
	switch {
	case from.Kind == types.KindNull:
		return cast
	case to.Kind == types.KindArray:
		return arrayField(from, to.Item(0))
	case from.Kind == types.KindJSON && !to.IsNested():
		return fieldFromJSON(to, cast)
	case from.IsNested() && to.Kind == types.KindString:
		return func(dst, raw []byte) ([]byte, error) { return types.AppendJSON(dst, from, raw), nil }
	case from.Kind == types.KindString && to.Kind == types.KindJSON:
		return func(dst, text []byte) ([]byte, error) {
			if json.Valid(text) {
				return append(dst, text...), nil
			}
			return types.AppendJSON(dst, from, text), nil
		}
	case from.Kind == types.KindDate && to.IsInteger():
		return caster{}.converter(types.Int, to) // Days since the epoch, as the file holds them.
	case cast != nil && (to.IsInteger() || to.Kind == types.KindTimestamp && from.IsNumeric()):
		return withoutCutting(from, to, cast)
	}
	return cast
}

func fieldFromJSON(to types.Type, cast converter) converter {
	fromText := fieldConverter(types.String, to)
	if fromText == nil {
		return nil
	}
	return func(dst, raw []byte) ([]byte, error) {
		switch raw = bytes.TrimSpace(raw); {
		case string(raw) == "null":
			return dst, errNull
		case to.IsNumeric() && (string(raw) == "true" || string(raw) == "false"):
			return cast(dst, raw)
		case len(raw) > 1 && raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0:
			return fromText(dst, raw[1:len(raw)-1])
		}
		return fromText(dst, jsonScalarText(raw))
	}
}

func withoutCutting(from, to types.Type, cast converter) converter {
	if from.IsInteger() || from.Kind == types.KindBoolean {
		return cast
	}
	toDouble := caster{pinot: true}.converter(from, types.Double)
	isWhole := func(buf, raw []byte) bool {
		switch {
		case from.Kind == types.KindTimestamp:
			return types.Load[int64](raw)%1000 == 0
		case from.Kind == types.KindString && !bytes.ContainsAny(raw, ".eE"):
			return true
		}
		double, err := toDouble(buf, raw)
		return err != nil || types.Load[float64](double) == math.Trunc(types.Load[float64](double))
	}
	return func(dst, raw []byte) ([]byte, error) {
		if !isWhole(dst[len(dst):], raw) {
			return dst, fault.New(fault.Runtime, "%s has a fraction that %s would lose; widen the column, or CAST the value in a transform", shown(from, raw), to)
		}
		return cast(dst, raw)
	}
}

func arrayField(from, element types.Type) converter {
	source := from
	if from.Kind == types.KindArray {
		source = from.Item(0)
	}
	items := &itemCaster{converters: []converter{fieldConverter(source, element)}}
	if items.converters[0] == nil {
		return nil
	}
	return func(dst, raw []byte) ([]byte, error) {
		switch {
		case from.Kind == types.KindArray:
			for i := range types.Items(raw).Len() {
				items.add(types.Items(raw).At(i))
			}
		case from.Kind != types.KindJSON:
			items.add(raw, false)
		case string(bytes.TrimSpace(raw)) == "null":
			return dst, errNull
		default:
			members, isArray := splitNestedJSON(raw, types.KindArray)
			for _, m := range members {
				items.add(m.value, m.null)
			}
			if !isArray {
				items.add(raw, false)
			}
		}
		return items.finish(dst)
	}
}

// FieldFromJSON returns what toField does with JSON for a column of type t, or nil if it takes none. It is for one goroutine.
func FieldFromJSON(t types.Type) func(dst, value []byte) (raw []byte, null bool, err error) {
	convert := fieldConverter(types.JSON, t)
	if convert == nil {
		return nil
	}
	return func(dst, value []byte) ([]byte, bool, error) {
		raw, err := convert(dst, value)
		if errors.Is(err, errNull) {
			return dst, true, nil
		}
		return raw, false, err
	}
}
