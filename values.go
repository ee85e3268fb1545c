package spillway

import (
	"bytes"
	stdsql "database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// maxArgumentDepth bounds the pointers, slices and Valuers around a value, which may form a cycle.
const maxArgumentDepth = 64

func argumentOf(arg any) (bound sql.Argument, err error) {
	if named, ok := arg.(stdsql.NamedArg); ok {
		bound.Name, arg = named.Name, named.Value
	}
	bound.Value, err = sqlValue(arg, 0)
	return bound, err
}

func sqlValue(arg any, depth int) (types.Value, error) {
	v := reflect.ValueOf(arg)
	switch {
	case depth > maxArgumentDepth:
		return types.Value{}, fmt.Errorf("it nests more than %d levels deep", maxArgumentDepth)
	case arg == nil, (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice) && v.IsNil():
		return types.NullOf(types.Null), nil
	}
	switch arg := arg.(type) {
	case driver.Valuer:
		value, err := arg.Value()
		if err != nil {
			return types.Value{}, err
		}
		return sqlValue(value, depth+1)
	case time.Time:
		micros := arg.UnixMicro()
		days, clock := types.SplitTimestamp(micros)
		if _, ok := types.MakeTimestamp(days, clock); !ok || time.UnixMicro(micros).Unix() != arg.Unix() {
			return types.Value{}, fmt.Errorf("the year %d is out of range for a TIMESTAMP", arg.Year())
		}
		return types.FixedValue(types.Timestamp, micros), nil
	case time.Duration:
		return types.FixedValue(types.Interval, types.Span{Micros: arg.Microseconds()}), nil
	case json.RawMessage:
		if !json.Valid(arg) || !utf8.Valid(arg) {
			return types.Value{}, errors.New("it is not valid JSON")
		}
		return types.Value{Type: types.JSON, Raw: bytes.Clone(arg)}, nil
	}
	return sqlValueByKind(v, depth)
}

func sqlValueByKind(v reflect.Value, depth int) (types.Value, error) {
	switch v.Kind() {
	case reflect.Pointer:
		return sqlValue(v.Elem().Interface(), depth+1)
	case reflect.Bool:
		return types.BoolValue(v.Bool()), nil
	case reflect.Int8, reflect.Int16, reflect.Int32:
		return types.FixedValue(types.Int, int32(v.Int())), nil
	case reflect.Uint8, reflect.Uint16:
		return types.FixedValue(types.Int, int32(v.Uint())), nil
	case reflect.Int, reflect.Int64:
		return types.FixedValue(types.Long, v.Int()), nil
	case reflect.Uint, reflect.Uint32, reflect.Uint64:
		if v.Uint() > math.MaxInt64 {
			return types.FixedValue(types.Decimal(20, 0), types.Int128{Lo: v.Uint()}), nil
		}
		return types.FixedValue(types.Long, int64(v.Uint())), nil
	case reflect.Float32:
		return types.FixedValue(types.Float, float32(v.Float())), nil
	case reflect.Float64:
		return types.FixedValue(types.Double, v.Float()), nil
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return types.Value{}, errors.New("the string is not valid UTF-8; pass a []byte")
		}
		return types.StringValue(v.String()), nil
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			return types.Value{Type: types.Bytes, Raw: bytes.Clone(v.Bytes())}, nil
		}
		return sqlArray(v, depth)
	}
	return types.Value{}, fmt.Errorf("a %s has no SQL type", v.Type())
}

func sqlArray(v reflect.Value, depth int) (types.Value, error) {
	items := make([]types.Value, v.Len())
	for i := range items {
		var err error
		if items[i], err = sqlValue(v.Index(i).Interface(), depth+1); err != nil {
			return types.Value{}, err
		}
	}
	return arrayOf(items)
}

// arrayOf builds the array as SQL's [a, b] does, so that its items come to a common type.
func arrayOf(values []types.Value) (types.Value, error) {
	items := make([]expr.Expr, len(values))
	for i, value := range values {
		items[i] = &expr.Const{Value: value}
	}
	array, err := expr.NewCall(function.Env{}, "array_value", items, nil, fault.NoPos)
	if err != nil {
		return types.Value{}, err
	}
	return expr.Eval(array)
}

// goValue returns a copy of a value, as database/sql gives it.
func goValue(t types.Type, raw []byte, null bool) any {
	if null {
		return nil
	}
	switch t.Kind {
	case types.KindNull:
		return nil
	case types.KindBoolean:
		return raw[0] != 0
	case types.KindInt:
		return int64(types.Load[int32](raw))
	case types.KindLong:
		return types.Load[int64](raw)
	case types.KindFloat:
		return float64(types.Load[float32](raw))
	case types.KindDouble:
		return types.Load[float64](raw)
	case types.KindString:
		return string(raw)
	case types.KindBytes, types.KindJSON:
		return append([]byte{}, raw...)
	case types.KindDate:
		return time.Unix(int64(types.Load[int32](raw))*(types.MicrosPerDay/types.MicrosPerSecond), 0).UTC()
	case types.KindTimestamp:
		return time.UnixMicro(types.Load[int64](raw)).UTC()
	case types.KindArray, types.KindStruct, types.KindMap:
		return goNested(t, raw)
	}
	return string(types.AppendText(nil, t, raw))
}

func goNested(t types.Type, items types.Items) any {
	item := func(i int) any {
		raw, null := items.At(i)
		return goValue(t.Item(i), raw, null)
	}
	switch goType(t) {
	case reflect.TypeFor[map[string]any]():
		fields := make(map[string]any, items.Len())
		for i := range items.Len() {
			fields[t.Fields[i].Name] = item(i)
		}
		return fields
	case reflect.TypeFor[map[any]any]():
		entries, hashable := make(map[any]any, items.Len()/2), goType(t.Item(0)).Comparable()
		for i := 0; i < items.Len(); i += 2 {
			if raw, null := items.At(i); hashable || null {
				entries[item(i)] = item(i + 1)
			} else {
				entries[string(types.AppendText(nil, t.Item(i), raw))] = item(i + 1)
			}
		}
		return entries
	}
	list := make([]any, items.Len())
	for i := range list {
		list[i] = item(i)
	}
	return list
}

// goType returns the type of goValue's results that are not nil.
func goType(t types.Type) reflect.Type {
	switch t.Kind {
	case types.KindNull:
		return reflect.TypeFor[any]()
	case types.KindBoolean:
		return reflect.TypeFor[bool]()
	case types.KindInt, types.KindLong:
		return reflect.TypeFor[int64]()
	case types.KindFloat, types.KindDouble:
		return reflect.TypeFor[float64]()
	case types.KindBytes, types.KindJSON:
		return reflect.TypeFor[[]byte]()
	case types.KindDate, types.KindTimestamp:
		return reflect.TypeFor[time.Time]()
	case types.KindMap:
		return reflect.TypeFor[map[any]any]()
	case types.KindStruct:
		if len(t.Fields) == 0 || t.Fields[0].Name != "" {
			return reflect.TypeFor[map[string]any]()
		}
		return reflect.TypeFor[[]any]()
	case types.KindArray:
		return reflect.TypeFor[[]any]()
	}
	return reflect.TypeFor[string]()
}
