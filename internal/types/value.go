package types

import (
	"bytes"
	"cmp"
	"unsafe"
)

// Fixed lists the Go types that hold fixed-width values.
type Fixed interface {
	uint8 | int32 | int64 | Int128 | float32 | float64 | Span
}

// Load reads a fixed-width value from its raw form.
func Load[T Fixed](raw []byte) (x T) {
	copy(RawOf(&x), raw[:unsafe.Sizeof(x)])
	return x
}

// RawOf returns the raw form of *x, sharing its memory.
func RawOf[T Fixed](x *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(x)), unsafe.Sizeof(*x))
}

// Value is one value on the Go heap: a literal, a statistic, a bound. Data in
// bulk travels in vectors instead.
type Value struct {
	Type Type
	Null bool
	Raw  []byte // Never modified.
}

// NullOf returns the NULL of type t.
func NullOf(t Type) Value { return Value{Type: t, Null: true} }

// FixedValue returns x as a value of type t, whose storage must be T.
func FixedValue[T Fixed](t Type, x T) Value { return Value{Type: t, Raw: RawOf(&x)} }

// BoolValue returns b as a BOOLEAN.
func BoolValue(b bool) Value {
	if b {
		return FixedValue(Boolean, uint8(1))
	}
	return FixedValue(Boolean, uint8(0))
}

// StringValue returns s as a STRING.
func StringValue(s string) Value { return Value{Type: String, Raw: []byte(s)} }

// Bool reports whether v is the BOOLEAN true.
func (v Value) Bool() bool { return !v.Null && v.Raw[0] != 0 }

// Int64 returns a non-NULL value whose storage is int32 or int64.
func (v Value) Int64() int64 {
	if len(v.Raw) == 4 {
		return int64(Load[int32](v.Raw))
	}
	return Load[int64](v.Raw)
}

// Compare orders two non-NULL values of one type, as ORDER BY does.
func Compare(a, b Value) int {
	if s := a.Type.Storage(); (s == StoreInt32 || s == StoreInt64) && s == b.Type.Storage() {
		return cmp.Compare(a.Int64(), b.Int64())
	}
	return bytes.Compare(AppendKey(nil, a.Type, a.Raw), AppendKey(nil, b.Type, b.Raw))
}

// Bounds is what is certain about a column within some rows. The zero Bounds knows nothing.
type Bounds struct {
	Min, Max *Value // No value lies outside them, in ORDER BY's order (NaN is the largest).
	NoNulls  bool
	AllNulls bool

	// Lacks, if set, reports whether a value certainly does not occur. It may read a file, so ask it last.
	Lacks func(Value) bool
}
