package types

import (
	"bytes"
	"cmp"
	"math"
	"testing"
)

func nested(t Type, items ...Value) Value {
	var b ItemsBuilder
	for _, item := range items {
		b.Add(item.Raw, item.Null)
	}
	return Value{Type: t, Raw: b.Finish()}
}

func fixed[T Fixed](t Type, xs ...T) (values []Value) {
	for _, x := range xs {
		values = append(values, FixedValue(t, x))
	}
	return values
}

func texts(t Type, xs ...string) (values []Value) {
	for _, x := range xs {
		values = append(values, Value{Type: t, Raw: []byte(x)})
	}
	return values
}

func TestKeysSortAsValuesDo(t *testing.T) {
	list, a, b, null := Array(String), StringValue("a"), StringValue("ab"), NullOf(String)
	for _, ascending := range [][]Value{
		{BoolValue(false), BoolValue(true)},
		fixed[int32](Int, math.MinInt32, -1, 0, 256, math.MaxInt32),
		fixed[int64](Long, math.MinInt64, -1, 0, 256, math.MaxInt64),
		fixed(Decimal(38, 0), Pow10[37].Neg(), Widen(-1), Widen(0), Pow10[19], Pow10[20]),
		fixed(Double, math.Inf(-1), -1, -5e-324, 0, 5e-324, 1, math.Inf(1), math.NaN()),
		fixed(Float, -1, 0, 1, float32(math.Inf(1)), float32(math.NaN())),
		fixed(Interval, Span{Months: -1}, Span{Micros: -1}, Span{Days: 29}, Span{Months: 1}, Span{Days: 31}),
		texts(String, "", "\x00", "\x00\x00", "\x01", "\x02", "a", "a\x00", "ab", "é"),
		texts(BigDecimal, "-100", "-9.51", "-9.5", "-0.05", "0", "0.05", "0.5", "9.5", "9.51", "100"),
		{nested(list), nested(list, a), nested(list, a, b), nested(list, a, null), nested(list, b), nested(list, null)},
	} {
		for i, x := range ascending {
			for j, y := range ascending {
				if Compare(x, y) != cmp.Compare(i, j) || i != j && bytes.HasPrefix(AppendKey(nil, x.Type, x.Raw), AppendKey(nil, y.Type, y.Raw)) {
					t.Errorf("%s: the keys of %q and %q are out of order, or one starts the other", x.Type, x, y)
				}
			}
		}
	}
}

func TestEqualValuesShareAKey(t *testing.T) {
	for _, pair := range [][]Value{
		fixed(Double, 0, math.Copysign(0, -1)),
		fixed(Float, 0, float32(math.Copysign(0, -1))),
		fixed(Double, math.NaN(), math.Float64frombits(0xFFF8_0000_0000_0123)),
		fixed(Interval, Span{Months: 1}, Span{Days: 29, Micros: MicrosPerDay}),
		texts(BigDecimal, "1.50", "01.5"), texts(BigDecimal, "-0.0", "0"),
	} {
		if Compare(pair[0], pair[1]) != 0 {
			t.Errorf("%s and %s differ", pair[0], pair[1])
		}
	}
}

func TestItemsWriterMatchesBuilder(t *testing.T) {
	buf := make([]byte, ItemsSize(3, 2))
	w := WriteItems(buf, 3)
	w.Add([]byte("ab"), false)
	w.Add([]byte("ignored"), true)
	w.Add(nil, false)
	if want := nested(Array(String), StringValue("ab"), NullOf(String), StringValue("")); !bytes.Equal(buf, want.Raw) || want.String() != "[ab, NULL, '']" {
		t.Errorf("got %q, want %q, which reads %s", buf, want.Raw, want)
	}
}
