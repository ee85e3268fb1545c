package function

import (
	"math/bits"
	"unsafe"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Bits", bitFunctions)

func bitFunctions() []Def {
	both := func(op arithOp) []Overload {
		return []Overload{on(twoInts, bitwise[int32](op)).total(), on(twoLongs, bitwise[int64](op)).total()}
	}
	javaShift := func(name, help string, onInt func(int32, int64) int32, onLong func(int64, int64) int64, aliases ...string) Def {
		return Def{Name: name, Aliases: aliases, Dialect: Pinot, Help: help + " Only the count's lowest 5 bits matter, or 6 for a LONG.",
			Overloads: []Overload{on("INT, LONG -> INT", map2(onInt)).total(), on(twoLongs, map2(onLong)).total()}}
	}
	return []Def{
		{Name: "&", Aliases: []string{"bit_and"}, Help: "The bits that are set in both.", Overloads: both("&")},
		{Name: "|", Aliases: []string{"bit_or"}, Help: "The bits that are set in either.", Overloads: both("|")},
		{Name: "xor", Aliases: []string{"bit_xor"}, Help: "The bits that are set in one but not the other.", Overloads: both("xor")},
		{Name: "~", Aliases: []string{"bit_not"}, Help: "The bits inverted.", Overloads: []Overload{
			on("INT -> INT", map1(func(x int32) int32 { return ^x })).total(),
			on("LONG -> LONG", map1(func(x int64) int64 { return ^x })).total(),
		}},
		{Name: "<<", Help: "The bits moved left; losing one is an error.", Overloads: []Overload{
			on(twoInts, try2(shiftLeft[int32])).failing(), on(twoLongs, try2(shiftLeft[int64])).failing(),
		}},
		{Name: ">>", Help: "The bits moved right; 0 if the count is negative or all of them.", Overloads: both(">>")},
		{Name: "bit_count", Help: "The number of bits that are set.", Overloads: []Overload{
			on("INT -> INT", map1(func(x int32) int32 { return int32(bits.OnesCount32(uint32(x))) })).total(),
			on("LONG -> INT", map1(func(x int64) int32 { return int32(bits.OnesCount64(uint64(x))) })).total(),
		}},
		javaShift("bit_shift_left", "The bits moved left.",
			func(x int32, n int64) int32 { return x << (n & 31) }, func(x, n int64) int64 { return x << (n & 63) }),
		javaShift("bit_shift_right", "The bits moved right, keeping the sign.",
			func(x int32, n int64) int32 { return x >> (n & 31) }, func(x, n int64) int64 { return x >> (n & 63) }),
		javaShift("bit_shift_right_unsigned", "The bits moved right, with zeros coming in.",
			func(x int32, n int64) int32 { return int32(uint32(x) >> (n & 31)) },
			func(x, n int64) int64 { return int64(uint64(x) >> (n & 63)) }, "bit_shift_right_logical"),
		{Name: "bit_mask", Dialect: Pinot, Help: "The LONG with only bit n set, or 0 if there is no such bit.", Overloads: []Overload{
			on("LONG -> LONG", map1(func(n int64) int64 { return 1 << uint64(n) })).total(),
		}},
		{Name: "bit_extract", Aliases: []string{"extract_bit"}, Dialect: Pinot, Help: "Bit n of x, or 0 if there is no such bit.", Overloads: []Overload{
			on("INT, LONG -> INT", map2(func(x int32, n int64) int32 { return int32(uint32(x) >> uint64(n) & 1) })).total(),
			on("LONG, LONG -> INT", map2(func(x, n int64) int32 { return int32(uint64(x) >> uint64(n) & 1) })).total(),
		}},
	}
}

func bitwise[T int32 | int64](op arithOp) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[T](out), columnOf[T](args[0]), columnOf[T](args[1])
		switch op {
		case "&":
			for i := range r {
				r[i] = xs.values[i&xs.mask] & ys.values[i&ys.mask]
			}
		case "|":
			for i := range r {
				r[i] = xs.values[i&xs.mask] | ys.values[i&ys.mask]
			}
		case ">>":
			for i := range r {
				x, n := xs.values[i&xs.mask], uint64(ys.values[i&ys.mask])
				r[i] = x >> n * T(bit(n < 8*uint64(unsafe.Sizeof(x))))
			}
		default:
			for i := range r {
				r[i] = xs.values[i&xs.mask] ^ ys.values[i&ys.mask]
			}
		}
		return nil
	}
}

func shiftLeft[T int32 | int64](x, n T) (T, error) {
	if x < 0 || n < 0 {
		return 0, fault.New(fault.Runtime, "cannot compute %d << %d: neither number may be negative", x, n)
	}
	if x<<n>>n != x {
		return 0, fault.New(fault.Runtime, "overflow: %d << %d loses bits", x, n)
	}
	return x << n, nil
}
