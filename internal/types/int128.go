package types

import (
	"cmp"
	"math"
	"math/bits"
)

// Int128 is a two's-complement 128-bit integer, the storage of wide decimals.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Pow10 holds 10^0 to 10^38.
var Pow10 = func() (powers [MaxPrecision + 1]Int128) {
	powers[0] = Int128{Lo: 1}
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].Mul(Int128{Lo: 10})
	}
	return powers
}()

// Widen returns x as an Int128.
func Widen(x int64) Int128 { return Int128{uint64(x), x >> 63} }

// Int64 returns a as an int64, and whether it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Add returns a+b, wrapping around.
func (a Int128) Add(b Int128) Int128 {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi, _ := bits.Add64(uint64(a.Hi), uint64(b.Hi), carry)
	return Int128{lo, int64(hi)}
}

// Sub returns a-b, wrapping around.
func (a Int128) Sub(b Int128) Int128 {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi, _ := bits.Sub64(uint64(a.Hi), uint64(b.Hi), borrow)
	return Int128{lo, int64(hi)}
}

// Neg returns -a.
func (a Int128) Neg() Int128 { return Int128{}.Sub(a) }

// Abs returns the magnitude of a.
func (a Int128) Abs() Int128 {
	if a.Hi < 0 {
		return a.Neg()
	}
	return a
}

// Less reports whether a < b.
func (a Int128) Less(b Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// Cmp returns -1, 0 or 1 as a is below, equal to or above b.
func (a Int128) Cmp(b Int128) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

// Mul64 returns the full product of x and y.
func Mul64(x, y int64) Int128 {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	return Int128{lo, int64(hi) - x>>63&y - y>>63&x}
}

// Mul returns a*b, and whether it fits.
func (a Int128) Mul(b Int128) (Int128, bool) {
	x, y := a.Abs(), b.Abs()
	if y.Hi != 0 {
		x, y = y, x
	}
	hi, lo := bits.Mul64(x.Lo, y.Lo)
	over, cross := bits.Mul64(uint64(x.Hi), y.Lo)
	hi, carry := bits.Add64(hi, cross, 0)
	product := Int128{lo, int64(hi)}
	fits := y.Hi == 0 && over|carry == 0 && product.Hi >= 0
	if a.Hi^b.Hi < 0 {
		product = product.Neg()
	}
	return product, fits
}

// QuoRem returns a/b cut toward zero, and the remainder. b must not be zero.
func (a Int128) QuoRem(b Int128) (quo, rem Int128) {
	x, y := a.Abs(), b.Abs()
	if y.Hi == 0 {
		quo.Hi = int64(uint64(x.Hi) / y.Lo)
		quo.Lo, rem.Lo = bits.Div64(uint64(x.Hi)%y.Lo, x.Lo, y.Lo)
	} else {
		// Dividing by the divisor's top 64 bits gives the quotient or one more.
		shift := uint(bits.LeadingZeros64(uint64(y.Hi)))
		top := uint64(y.Hi)<<shift | y.Lo>>(64-shift)
		guess, _ := bits.Div64(uint64(x.Hi)>>1, x.Lo>>1|uint64(x.Hi)<<63, top)
		quo.Lo = max(guess>>(63-shift), 1) - 1
		taken, _ := y.Mul(quo)
		if rem = x.Sub(taken); !rem.Less(y) {
			quo.Lo++
			rem = rem.Sub(y)
		}
	}
	if a.Hi^b.Hi < 0 {
		quo = quo.Neg()
	}
	if a.Hi < 0 {
		rem = rem.Neg()
	}
	return quo, rem
}

// FitsPrecision reports whether a has at most the given number of digits.
func (a Int128) FitsPrecision(digits int) bool {
	magnitude := a.Abs()
	return magnitude.Hi >= 0 && magnitude.Less(Pow10[digits])
}

// Float64 returns the double nearest to a.
func (a Int128) Float64() float64 {
	if x, ok := a.Int64(); ok {
		return float64(x)
	}
	x := a.Abs()
	shift := uint(bits.Len64(uint64(x.Hi)))
	top := uint64(x.Hi)<<(64-shift) | x.Lo>>shift
	if x.Lo<<(64-shift) != 0 {
		top |= 1 // The dropped bits still break a tie.
	}
	return math.Copysign(math.Ldexp(float64(top), int(shift)), float64(a.Hi|1))
}
