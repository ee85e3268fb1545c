package function

import (
	"errors"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// converter appends to dst the raw form of a value in another type. It may
// return errNull, and may keep buffers.
type converter func(dst, raw []byte) ([]byte, error)

// errNoValue is a converter's word for a value that the other type lacks.
var errNoValue = errors.New("the value does not convert")

// caster makes converters under one set of rules.
type caster struct {
	pinot bool
	try   bool
}

// BindCast returns the conversion between two types. With try, a value that does not convert gives NULL.
func BindCast(env Env, from, to types.Type, try bool) (*Bound, error) {
	c := caster{env.Pinot, try}
	if c.converter(from, to) == nil {
		return nil, fault.New(fault.Validation, "cannot cast %s to %s", from, to)
	}
	b := &Bound{Name: "cast", Args: []types.Type{from}, Result: to, CanFail: !try && !alwaysConverts(from, to)}
	b.Origin = Origin{Env: env, Args: []Arg{{Type: from}}, Cast: true, Try: try}
	if env.Pinot {
		b.Name = "pinot_cast"
	}
	if keepsRawForm(from, to) {
		b.Nulls = SeesNulls
		return b, b.use(shareArgument)
	}
	loop := castLoop(from, to)
	if loop != nil {
		b.Nulls = StrictTotal
	}
	b.New = func() Kernel {
		convert := c.converter(from, to)
		general := byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
			return convert(dst, args[0].Raw(i))
		})()
		return func(out *vector.Vector, args []*vector.Vector) error {
			if loop != nil && loop(out, args[0]) {
				return nil
			}
			return general(out, args)
		}
	}
	return b, nil
}

// CastValue converts one value as CAST does.
func CastValue(env Env, v types.Value, to types.Type) (types.Value, error) {
	convert := caster{pinot: env.Pinot}.converter(v.Type, to)
	if convert == nil {
		return v, fault.New(fault.Validation, "cannot cast %s to %s", v.Type, to)
	}
	if v.Null {
		return types.NullOf(to), nil
	}
	raw, err := convert(nil, v.Raw)
	if errors.Is(err, errNull) {
		return types.NullOf(to), nil
	}
	return types.Value{Type: to, Raw: raw}, err
}

func shareArgument(out *vector.Vector, args []*vector.Vector) error {
	out.Share(args[0])
	return nil
}

// keepsRawForm reports whether every value of from is, byte for byte, the same value of to.
func keepsRawForm(from, to types.Type) bool {
	if isExact(from) && isExact(to) {
		return from.Storage() == to.Storage() && from.Scale == to.Scale && alwaysConverts(from, to)
	}
	return from.Equal(to) || from.Kind == types.KindJSON && to.Kind == types.KindString
}

// isExact reports whether t is an integer or a DECIMAL.
func isExact(t types.Type) bool { return t.IsInteger() || t.Kind == types.KindDecimal }

func alwaysConverts(from, to types.Type) bool {
	whole := asDecimal(Arg{Type: from}).Precision - from.Scale
	switch {
	case from.Equal(to), from.Kind == types.KindNull, to.Kind == types.KindString:
		return true
	case from.Kind == types.KindArray && to.Kind == types.KindArray:
		return alwaysConverts(from.Item(0), to.Item(0))
	case from.Kind == types.KindBoolean:
		return to.IsInteger() || to.IsFloating()
	case from.Kind == types.KindFloat:
		return to.Kind == types.KindDouble
	case from.Kind == types.KindDate, from.Kind == types.KindTimestamp:
		return to.Kind == types.KindDate || to.Kind == types.KindTimestamp || to.Kind == types.KindTime
	case !isExact(from):
		return false
	case to.Kind == types.KindDecimal:
		return whole+int(bit(to.Scale < from.Scale)) <= to.Precision-to.Scale
	case to.IsInteger():
		return whole < asDecimal(Arg{Type: to}).Precision
	}
	return to.IsNumeric() || to.Kind == types.KindBoolean
}

// converter returns nil if there is no such cast. Its failures show the value, or with try are errNull.
func (c caster) converter(from, to types.Type) converter {
	convert := c.bare(from, to)
	if convert == nil {
		return nil
	}
	return func(dst, raw []byte) ([]byte, error) {
		result, err := convert(dst, raw)
		switch {
		case err == nil:
			return result, nil
		case c.try:
			return dst, errNull
		case errors.Is(err, errNoValue):
			return dst, fault.New(fault.Runtime, "cannot cast %s %s to %s", from, shown(from, raw), to)
		}
		return dst, err
	}
}

// shown writes a value for an error message.
func shown(t types.Type, raw []byte) string {
	const maxShown = 100
	text := string(types.AppendText(nil, t, raw))
	if len(text) > maxShown {
		text = strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	if t.IsNumeric() || t.IsNested() {
		return text
	}
	return "'" + text + "'"
}

func (c caster) bare(from, to types.Type) converter {
	switch {
	case from.Kind == types.KindNull:
		return func(dst, _ []byte) ([]byte, error) { return dst, errNull }
	case keepsRawForm(from, to):
		return func(dst, raw []byte) ([]byte, error) { return append(dst, raw...), nil }
	case to.Kind == types.KindString:
		return c.toText(from)
	case from.Kind == types.KindString:
		return c.fromText(to)
	case to.Kind == types.KindJSON:
		return func(dst, raw []byte) ([]byte, error) { return types.AppendJSON(dst, from, raw), nil }
	case from.Kind == types.KindJSON:
		return c.fromJSON(to)
	case from.IsNested():
		return c.fromNested(from, to)
	case isNumberOrBoolean(from) && isNumberOrBoolean(to):
		return c.betweenNumbers(from, to)
	}
	return c.betweenTimes(from, to)
}

func isNumberOrBoolean(t types.Type) bool { return t.IsNumeric() || t.Kind == types.KindBoolean }

// appendRawIf appends the raw form of x if ok, and otherwise returns errNoValue.
func appendRawIf[T types.Fixed](dst []byte, x T, ok bool) ([]byte, error) {
	if !ok {
		return dst, errNoValue
	}
	return append(dst, types.RawOf(&x)...), nil
}

func (c caster) betweenTimes(from, to types.Type) converter {
	const microsPerMilli = 1000
	switch {
	case from.Kind == types.KindDate && to.Kind == types.KindTimestamp:
		return func(dst, raw []byte) ([]byte, error) {
			micros, ok := types.MakeTimestamp(types.Load[int32](raw), 0)
			return appendRawIf(dst, micros, ok)
		}
	case from.Kind == types.KindTimestamp && (to.Kind == types.KindDate || to.Kind == types.KindTime):
		return func(dst, raw []byte) ([]byte, error) {
			days, micros := types.SplitTimestamp(types.Load[int64](raw))
			if to.Kind == types.KindDate {
				return appendRawIf(dst, days, true)
			}
			return appendRawIf(dst, micros, true)
		}
	case c.pinot && from.Kind == types.KindTimestamp && to.IsNumeric():
		fromLong := c.bare(types.Long, to)
		return func(dst, raw []byte) ([]byte, error) {
			micros := types.Load[int64](raw)
			millis := micros/microsPerMilli - int64(bit(micros%microsPerMilli < 0))
			return fromLong(dst, types.RawOf(&millis))
		}
	case c.pinot && from.IsNumeric() && to.Kind == types.KindTimestamp:
		toLong := c.bare(from, types.Long)
		return func(dst, raw []byte) ([]byte, error) {
			long, err := toLong(dst, raw)
			if err != nil {
				return dst, err
			}
			micros, ok := types.Mul64(types.Load[int64](long[len(dst):]), microsPerMilli).Int64()
			return appendRawIf(dst, micros, ok)
		}
	}
	return nil
}
