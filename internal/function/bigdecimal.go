package function

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// maxBigDigits is the most digits in a BIG_DECIMAL.
	maxBigDigits = 2000
	// bigQuotientDigits is the least number of significant digits in a quotient that does not end.
	bigQuotientDigits = 34
)

// bigNumber is a BIG_DECIMAL taken apart. It is immutable, and its scale is not negative.
type bigNumber struct {
	unscaled *big.Int
	scale    int
}

func bigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// parseBig reads a decimal number, with or without an exponent.
func parseBig(text []byte) (x bigNumber, ok bool) {
	if text = bytes.TrimSpace(text); len(text) > 2*maxBigDigits {
		return x, false
	}
	digits, power, hasPower := strings.Cut(strings.ToLower(string(text)), "e")
	whole, fraction, _ := strings.Cut(digits, ".")
	if x.unscaled, ok = new(big.Int).SetString(whole+fraction, 10); !ok || strings.ContainsAny(fraction, "+-") {
		return x, false
	}
	if x.scale = len(fraction); hasPower {
		exponent, err := strconv.Atoi(power)
		if err != nil || exponent > maxBigDigits || exponent < -maxBigDigits {
			return x, false
		}
		x.scale -= exponent
	}
	return x.rescale(max(x.scale, 0), towardZero), true
}

// loadBig reads the raw form of a BIG_DECIMAL. That of a NULL reads as zero.
func loadBig(raw []byte) bigNumber {
	whole, fraction, _ := bytes.Cut(raw, []byte("."))
	x := bigNumber{new(big.Int), len(fraction)}
	if _, ok := x.unscaled.SetString(string(whole)+string(fraction), 10); !ok {
		x.unscaled.SetInt64(0)
	}
	return x
}

func textToBig(dst, text []byte) ([]byte, error) {
	x, ok := parseBig(text)
	if !ok {
		return dst, errNoValue
	}
	return x.appendTo(dst)
}

func (x bigNumber) appendTo(dst []byte) ([]byte, error) {
	digits, negative := strings.CutPrefix(x.unscaled.String(), "-")
	if n := max(len(digits), x.scale); n > maxBigDigits {
		return dst, fault.New(fault.Runtime, "a BIG_DECIMAL of %d digits is past the limit of %d", n, maxBigDigits)
	}
	if negative {
		dst = append(dst, '-')
	}
	digits = strings.Repeat("0", max(x.scale+1-len(digits), 0)) + digits
	point := len(digits) - x.scale
	if dst = append(dst, digits[:point]...); x.scale > 0 {
		dst = append(append(dst, '.'), digits[point:]...)
	}
	return dst, nil
}

// rescale returns x with that many fractional digits. A negative scale rounds to tens, hundreds and so on.
func (x bigNumber) rescale(scale int, mode rounding) bigNumber {
	if scale >= x.scale {
		x = bigNumber{new(big.Int).Mul(x.unscaled, bigPow10(scale-x.scale)), scale}
	} else {
		x = bigNumber{divideBig(x.unscaled, bigPow10(x.scale-scale), mode), scale}
	}
	if scale < 0 {
		return x.rescale(0, mode)
	}
	return x
}

func divideBig(a, b *big.Int, mode rounding) *big.Int {
	quo, rem := new(big.Int).QuoRem(a, b, new(big.Int))
	sign := a.Sign() * b.Sign()
	if rem.Sign() != 0 && mode.movesAway(sign < 0, quo.Bit(0) == 1, rem.Lsh(rem, 1).CmpAbs(b)) {
		quo.Add(quo, big.NewInt(int64(sign)))
	}
	return quo
}

// aligned makes an operation on unscaled values of one scale into one on numbers.
func aligned(op func(z, a, b *big.Int) *big.Int) func(a, b bigNumber) bigNumber {
	return func(a, b bigNumber) bigNumber {
		scale := max(a.scale, b.scale)
		return bigNumber{op(new(big.Int), a.rescale(scale, towardZero).unscaled, b.rescale(scale, towardZero).unscaled), scale}
	}
}

func (x bigNumber) times(y bigNumber) bigNumber {
	return bigNumber{new(big.Int).Mul(x.unscaled, y.unscaled), x.scale + y.scale}
}

// over returns x / y with no more trailing zeros than x has fractional digits.
func (x bigNumber) over(y bigNumber) bigNumber {
	extra := bigQuotientDigits + len(y.unscaled.String())
	q := bigNumber{divideBig(x.rescale(x.scale+y.scale+extra, towardZero).unscaled, y.unscaled, halfEven), x.scale + extra}
	digits := q.unscaled.String()
	zeros := len(digits) - len(strings.TrimRight(digits, "0"))
	if q.unscaled.Sign() == 0 {
		zeros = extra
	}
	return q.rescale(max(q.scale-zeros, x.scale), towardZero)
}

// bigOperator returns the BIG_DECIMAL overload of an operator.
func bigOperator(symbol string, op func(a, b bigNumber) bigNumber) Overload {
	return on("BIG_DECIMAL, BIG_DECIMAL -> BIG_DECIMAL", try2(func(a, b []byte) ([]byte, error) {
		y := loadBig(b)
		if (symbol == "/" || symbol == "%") && y.unscaled.Sign() == 0 {
			return nil, divisionByZero(shown(types.BigDecimal, a), symbol)
		}
		return op(loadBig(a), y).appendTo(nil)
	})).failing()
}

// bigUnary returns the BIG_DECIMAL overload of a function of the unscaled value.
func bigUnary(op func(z, x *big.Int) *big.Int) Overload {
	return on("BIG_DECIMAL -> BIG_DECIMAL", try1(func(raw []byte) ([]byte, error) {
		x := loadBig(raw)
		return bigNumber{op(new(big.Int), x.unscaled), x.scale}.appendTo(nil)
	}))
}
