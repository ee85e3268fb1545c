package types

import (
	"math"
	"strconv"
	"unsafe"
)

// The Parse functions read text as SQL's casts do: they ignore surrounding
// white space, and report false for what is malformed or out of range.

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }
func isDigit(c byte) bool { return c-'0' <= 9 }

func trimLeft(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	return b
}

func trim(b []byte) []byte {
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return trimLeft(b)
}

func cutSign(b []byte) (rest []byte, negative bool) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[1:], b[0] == '-'
	}
	return b, false
}

func cutDigits(b []byte) (digits, rest []byte) {
	n := 0
	for n < len(b) && isDigit(b[n]) {
		n++
	}
	return b[:n], b[n:]
}

// isWord reports whether b is word, which is all lower-case letters, in any case.
func isWord(b []byte, word string) bool {
	if len(b) != len(word) {
		return false
	}
	for i, c := range b {
		if c|0x20 != word[i] {
			return false
		}
	}
	return true
}

// ParseBool reads true, t, yes, y or 1, or their opposites, in any case.
func ParseBool(b []byte) (value, ok bool) {
	b = trim(b)
	switch {
	case isWord(b, "true"), isWord(b, "t"), isWord(b, "yes"), isWord(b, "y"), string(b) == "1":
		return true, true
	case isWord(b, "false"), isWord(b, "f"), isWord(b, "no"), isWord(b, "n"), string(b) == "0":
		return false, true
	}
	return false, false
}

// ParseInt64 reads a sign and decimal digits. It takes no fraction; ParseDecimal rounds one.
func ParseInt64(b []byte) (int64, bool) {
	b, negative := cutSign(trim(b))
	for len(b) > 19 && b[0] == '0' {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > 19 {
		return 0, false
	}
	var n uint64
	for _, c := range b {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n <= math.MaxInt64
}

// ParseFloat64 reads a decimal number, inf, infinity or nan, to the nearest double.
func ParseFloat64(b []byte) (float64, bool) {
	b = trim(b)
	body, negative := cutSign(b)
	// Up to 15 digits and their power of ten are exact, so one division rounds correctly.
	if len(body) > 15 {
		return parseFloat(b, 64)
	}
	n, point := int64(0), -1
	for i, c := range body {
		switch {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0 && len(body) > 1:
			point = i
		default:
			return parseFloat(b, 64)
		}
	}
	f := float64(n)
	if point >= 0 {
		f /= float64(int64(Pow10[len(body)-1-point].Lo))
	}
	if negative {
		f = -f
	}
	return f, len(body) > 0
}

// ParseFloat32 is ParseFloat64 for FLOAT, rounding only once.
func ParseFloat32(b []byte) (float32, bool) {
	f, ok := parseFloat(trim(b), 32)
	return float32(f), ok
}

func parseFloat(b []byte, bits int) (float64, bool) {
	if _, ok := splitNumber(b); !ok {
		switch body, _ := cutSign(b); {
		case isWord(body, "nan"):
			return math.NaN(), true
		case !isWord(body, "inf") && !isWord(body, "infinity"):
			return 0, false
		}
	}
	f, err := strconv.ParseFloat(unsafe.String(&b[0], len(b)), bits)
	return f, err == nil
}

// number is the parts of a decimal number's text.
type number struct {
	negative        bool
	whole, fraction []byte
	exponent        int64
}

func splitNumber(b []byte) (n number, ok bool) {
	b, n.negative = cutSign(b)
	n.whole, b = cutDigits(b)
	if len(b) > 0 && b[0] == '.' {
		n.fraction, b = cutDigits(b[1:])
	}
	if len(b) > 0 && b[0]|0x20 == 'e' {
		rest, negative := cutSign(b[1:])
		var digits []byte
		if digits, b = cutDigits(rest); len(digits) == 0 {
			return n, false
		}
		for _, c := range digits {
			n.exponent = min(n.exponent*10+int64(c-'0'), 2*MaxValueBytes) // No digits can make up for more.
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, len(b) == 0 && len(n.whole)+len(n.fraction) > 0
}

// ParseDecimal reads a number, with or without an exponent, as an unscaled
// DECIMAL(precision, scale). It rounds half away from zero.
func ParseDecimal(b []byte, precision, scale int) (Int128, bool) {
	x, _, ok := ParseDecimalExact(b, precision, scale)
	return x, ok
}

// ParseDecimalExact is ParseDecimal that also reports whether nothing was rounded off.
func ParseDecimalExact(b []byte, precision, scale int) (x Int128, exact, ok bool) {
	n, ok := splitNumber(trim(b))
	if !ok {
		return Int128{}, false, false
	}
	wanted := int64(len(n.whole)) + n.exponent + int64(scale) // Digits left before the cut.
	exact, roundUp := true, false
	for _, part := range [2][]byte{n.whole, n.fraction} {
		for _, c := range part {
			switch digit := uint64(c - '0'); {
			case wanted <= 0:
				roundUp = roundUp || wanted == 0 && digit >= 5
				exact = exact && digit == 0
			case x.Hi == 0 && x.Lo < 1e18:
				x.Lo = x.Lo*10 + digit
			case x.Less(Pow10[MaxPrecision-1]):
				x, _ = x.Mul(Pow10[1])
				x = x.Add(Int128{Lo: digit})
			default:
				return Int128{}, false, false
			}
			wanted--
		}
	}
	if roundUp {
		x = x.Add(Pow10[0])
	}
	if wanted > 0 && x != (Int128{}) {
		if x, ok = x.Mul(Pow10[min(wanted, MaxPrecision)]); !ok {
			return Int128{}, false, false
		}
	}
	if n.negative {
		x = x.Neg()
	}
	return x, exact, x.FitsPrecision(precision)
}
