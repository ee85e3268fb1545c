// Package types defines the SQL types and the bytes that hold one value of each.
//
// A value's raw form is what a vector, a row and a nested value all store:
// the little-endian bytes of a fixed-width type, or the content of a
// variable-width one. ARRAY, STRUCT and MAP values are self-contained byte
// strings (see Items), so every operator moves and spills them as it does text.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds, each with the Go type that holds it in a vector.
const (
	KindNull       Kind = iota // uint8; the type of a bare NULL
	KindBoolean                // uint8, 0 or 1
	KindInt                    // int32
	KindLong                   // int64
	KindFloat                  // float32
	KindDouble                 // float64
	KindDecimal                // unscaled int64 up to 18 digits, else Int128
	KindBigDecimal             // view of plain decimal text, such as "-12.50"
	KindString                 // view of UTF-8
	KindBytes                  // view
	KindJSON                   // view of JSON text
	KindDate                   // int32 days since 1970-01-01
	KindTime                   // int64 microseconds since midnight
	KindTimestamp              // int64 microseconds since the epoch, UTC
	KindInterval               // Span
	KindArray                  // view of Items: the elements
	KindStruct                 // view of Items: the fields in order
	KindMap                    // view of Items: key, value, key, value...
)

var kindNames = [...]string{
	"NULL", "BOOLEAN", "INT", "LONG", "FLOAT", "DOUBLE", "DECIMAL", "BIG_DECIMAL", "STRING",
	"BYTES", "JSON", "DATE", "TIME", "TIMESTAMP", "INTERVAL", "ARRAY", "STRUCT", "MAP",
}

func (k Kind) String() string { return kindNames[k] }

// Limits of DECIMAL precision.
const (
	MaxNarrowPrecision = 18 // The most digits that an int64 holds.
	MaxPrecision       = 38
)

// Type is a SQL type. It is immutable; compare with Equal.
type Type struct {
	Kind             Kind
	Precision, Scale int     // DECIMAL only.
	Fields           []Field // ARRAY: the element. MAP: key and value. STRUCT: its fields.
}

// Field is a named type: a column, or a member of a STRUCT.
type Field struct {
	Name string
	Type Type
}

// The types that take no parameters.
var (
	Null       = Type{Kind: KindNull}
	Boolean    = Type{Kind: KindBoolean}
	Int        = Type{Kind: KindInt}
	Long       = Type{Kind: KindLong}
	Float      = Type{Kind: KindFloat}
	Double     = Type{Kind: KindDouble}
	BigDecimal = Type{Kind: KindBigDecimal}
	String     = Type{Kind: KindString}
	Bytes      = Type{Kind: KindBytes}
	JSON       = Type{Kind: KindJSON}
	Date       = Type{Kind: KindDate}
	Time       = Type{Kind: KindTime}
	Timestamp  = Type{Kind: KindTimestamp}
	Interval   = Type{Kind: KindInterval}
)

// Decimal returns DECIMAL(precision, scale). The caller has checked both.
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// Array returns the type elem[].
func Array(elem Type) Type { return Type{Kind: KindArray, Fields: []Field{{Type: elem}}} }

// Struct returns the STRUCT of fields.
func Struct(fields ...Field) Type { return Type{Kind: KindStruct, Fields: fields} }

// Map returns MAP(key, value).
func Map(key, value Type) Type {
	return Type{Kind: KindMap, Fields: []Field{{"key", key}, {"value", value}}}
}

// Item returns the type of item i of a nested value; for an ARRAY, any i will do.
func (t Type) Item(i int) Type { return t.Fields[i%len(t.Fields)].Type }

// Equal reports whether t and u are the same type. Field names match in any case.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
			return strings.EqualFold(a.Name, b.Name) && a.Type.Equal(b.Type)
		})
}

// IsInteger reports whether t is INT or LONG.
func (t Type) IsInteger() bool { return t.Kind == KindInt || t.Kind == KindLong }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloating() bool { return t.Kind == KindFloat || t.Kind == KindDouble }

// IsNumeric reports whether t is a number of any kind.
func (t Type) IsNumeric() bool { return t.Kind >= KindInt && t.Kind <= KindBigDecimal }

// IsNested reports whether t is an ARRAY, STRUCT or MAP.
func (t Type) IsNested() bool { return t.Kind >= KindArray }

// ComparesByKey reports whether values of t compare only through AppendKey,
// because their raw forms neither sort nor tell equality.
func (t Type) ComparesByKey() bool {
	return t.IsNested() || t.Kind == KindBigDecimal || t.Kind == KindInterval
}

func (t Type) String() string {
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case KindArray:
		return t.Item(0).String() + "[]"
	case KindMap:
		return fmt.Sprintf("MAP(%s, %s)", t.Item(0), t.Item(1))
	case KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + " " + f.Type.String()
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}
	return t.Kind.String()
}

// Storage is the Go type that holds a value in a vector. Kernels switch on it.
type Storage uint8

// The storages.
const (
	StoreUint8 Storage = iota
	StoreInt32
	StoreInt64
	StoreInt128
	StoreFloat32
	StoreFloat64
	StoreSpan
	StoreView
)

// Storage returns how values of t are held.
func (t Type) Storage() Storage {
	switch t.Kind {
	case KindNull, KindBoolean:
		return StoreUint8
	case KindInt, KindDate:
		return StoreInt32
	case KindLong, KindTime, KindTimestamp:
		return StoreInt64
	case KindFloat:
		return StoreFloat32
	case KindDouble:
		return StoreFloat64
	case KindInterval:
		return StoreSpan
	case KindDecimal:
		if t.Precision <= MaxNarrowPrecision {
			return StoreInt64
		}
		return StoreInt128
	}
	return StoreView
}

var storageWidths = [...]int{1, 4, 8, 16, 4, 8, 16, 16}

// Width returns the bytes that one value takes in a vector.
func (t Type) Width() int { return storageWidths[t.Storage()] }

// Span is an INTERVAL. Its parts stay apart because months and days vary in length.
type Span struct {
	Months, Days int32
	Micros       int64
}

// MicrosPerDay is the length of a UTC day.
const MicrosPerDay = 86_400_000_000
