package csv

import (
	"bytes"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

// fit is a set of ways to read a value that lose nothing of it. A column's fit
// is what all its sampled values have in common.
type fit uint16

const (
	fitBool fit = 1 << iota
	fitLong
	fitWide       // An integer of up to 38 digits.
	fitPoint      // A double with a decimal point, or with no fraction.
	fitComma      // The same with a decimal comma.
	fitNumeral    // Looks like a number, even if it must stay text, as 00501 must.
	fitGrouped    // Its point or comma, if it has one, could as well part thousands.
	fitTime       // A time of day.
	fitDate       // A moment without a time.
	fitDayFirst   // A moment, if the day comes before the month.
	fitMonthFirst // A moment, if the month comes before the day.
	fitDateLayout
	fitTimestampLayout

	fitAll         = fitTimestampLayout<<1 - 1
	fitEitherOrder = fitDayFirst | fitMonthFirst
	fitNumber      = fitLong | fitWide | fitPoint | fitComma | fitNumeral
)

var wideInteger = types.Decimal(types.MaxPrecision, 0)

// maxExactDigits is the length of the longest integers that all fit a double.
const maxExactDigits = 15

// fitOf returns which of the wanted ways can read text, which has no padding and is not empty.
func (o *options) fitOf(text []byte, wanted fit) (f fit) {
	if wanted&fitNumber != 0 {
		f |= fitOfNumber(o.ungroup(text))
	}
	if wanted&fitBool != 0 && !isDigit(text[0]) && (len(text) > 1 || text[0]|0x20 == 't' || text[0]|0x20 == 'f') {
		if _, ok := types.ParseBool(text); ok {
			f |= fitBool
		}
	}
	if wanted&fitTime != 0 {
		if _, exact, ok := parseClock(text, false); ok && exact {
			f |= fitTime
		}
	}
	if wanted&fitEitherOrder != 0 {
		if m, ok := parseMoment(text); ok && m.exact {
			if f |= m.orders; !m.timed {
				f |= fitDate
			}
		}
	}
	if wanted&fitDateLayout != 0 && o.dateLayout != "" {
		if micros, ok := source.ParseLayout(o.dateLayout, text); ok && micros%types.MicrosPerDay == 0 {
			f |= fitDateLayout
		}
	}
	if wanted&fitTimestampLayout != 0 && o.timestampLayout != "" {
		if _, ok := source.ParseLayout(o.timestampLayout, text); ok {
			f |= fitTimestampLayout
		}
	}
	return f & wanted
}

// ungroup removes the stated thousands separator wherever just three digits follow it.
func (o *options) ungroup(text []byte) []byte {
	if o.thousands == 0 || bytes.IndexByte(text, o.thousands) < 0 {
		return text
	}
	var plain []byte
	for i, c := range text {
		if c != o.thousands || i == 0 || countDigits(text[i+1:]) != 3 {
			plain = append(plain, c)
		}
	}
	return plain
}

func countDigits(b []byte) (n int) {
	for n < len(b) && isDigit(b[n]) {
		n++
	}
	return n
}

func fitOfNumber(text []byte) fit {
	body := text
	if text[0] == '-' || text[0] == '+' {
		body = text[1:]
	}
	whole := countDigits(body)
	f := fitNumber | fitGrouped
	switch {
	case whole == 0 || whole < len(body):
		f = fitOfFraction(text, body, whole)
	case whole > types.MaxPrecision:
		return fitNumeral
	case whole > maxExactDigits:
		n, ok := types.ParseInt64(text)
		if !ok {
			f &^= fitLong
		}
		if !ok || n > 1<<53 || n < -1<<53 {
			f &^= fitPoint | fitComma
		}
	}
	// Codes and telephone numbers would lose their first characters.
	if whole > 1 && body[0] == '0' || text[0] == '+' && whole == len(body) {
		return f & fitNumeral
	}
	return f
}

func fitOfFraction(text, body []byte, whole int) fit {
	f, point := fitNumeral|fitPoint|fitComma, byte('.')
	if whole < len(body) && (body[whole] == '.' || body[whole] == ',') {
		if point, f = body[whole], fitNumeral|fitPoint; point == ',' {
			f = fitNumeral | fitComma
		}
		if whole >= 1 && whole <= 3 && body[0] != '0' && len(body) == whole+4 {
			f |= fitGrouped
		}
	}
	if _, ok := parseDouble(text, point); !ok {
		return 0
	}
	return f
}

// withPoint returns text with a decimal point for its decimal comma, in buf.
func withPoint(buf, text []byte) []byte {
	for _, c := range text {
		switch c {
		case ',':
			c = '.'
		case '.':
			c = ',' // So that it is refused.
		}
		buf = append(buf, c)
	}
	return buf
}

func parseDouble(text []byte, point byte) (float64, bool) {
	if point == ',' {
		text = withPoint(nil, text)
	}
	return types.ParseFloat64(text)
}

// column is a field of the table, and how its text is read.
type column struct {
	types.Field
	guess  fit    // If the type was detected, the way that every value must fit.
	point  byte   // The decimal separator; zero if a point may as well part thousands.
	orders fit    // The order of day and month; both if nothing showed which.
	layout string // The stated layout of a DATE or TIMESTAMP.
	width  int    // Average bytes of text.
	blank  bool   // The type was guessed from no value.
}

// parse stores in raw the value of text, which has no padding and is not empty.
func (c *column) parse(o *options, text, raw []byte) bool {
	if c.Type.IsNumeric() || c.Type.Kind == types.KindBoolean {
		if c.guess != 0 && o.fitOf(text, c.guess) == 0 {
			return false
		}
		if text = o.ungroup(text); c.point == ',' {
			text = withPoint(nil, text)
		}
	}
	switch c.Type.Kind {
	case types.KindBoolean:
		value, ok := types.ParseBool(text)
		if raw[0] = 0; value {
			raw[0] = 1
		}
		return ok
	case types.KindInt, types.KindLong:
		x, exact, ok := types.ParseDecimalExact(text, types.MaxPrecision, 0)
		n, fits := x.Int64()
		return store(raw, n) && ok && exact && fits && (len(raw) == 8 || n == int64(int32(n)))
	case types.KindFloat:
		x, ok := types.ParseFloat32(text)
		return store(raw, x) && ok
	case types.KindDouble:
		x, ok := types.ParseFloat64(text)
		return store(raw, x) && ok
	case types.KindDecimal:
		x, ok := types.ParseDecimal(text, c.Type.Precision, c.Type.Scale)
		return store(raw, x) && ok
	case types.KindTime:
		x, exact, ok := parseClock(text, false)
		return store(raw, x) && ok && (exact || c.guess == 0)
	case types.KindInterval:
		x, ok := types.ParseInterval(text)
		return store(raw, x) && ok
	case types.KindDate:
		x, ok := c.parseMoment(text)
		days, _ := types.SplitTimestamp(x)
		return store(raw, days) && ok && (x%types.MicrosPerDay == 0 || c.guess == 0)
	default:
		x, ok := c.parseMoment(text)
		return store(raw, x) && ok
	}
}

// store copies as many of the low bytes of x as raw holds.
func store[T types.Fixed](raw []byte, x T) bool { return copy(raw, types.RawOf(&x)) == len(raw) }

func (c *column) parseMoment(text []byte) (int64, bool) {
	if c.layout != "" {
		return source.ParseLayout(c.layout, text)
	}
	m, ok := parseMoment(text)
	if !ok && c.guess == 0 && countDigits(text) >= 4 {
		return types.ParseTimestamp(text)
	}
	if !ok || !m.exact && c.guess != 0 || c.isAmbiguous(m) || m.orders&c.orders == 0 {
		return 0, false
	}
	if c.orders == fitMonthFirst {
		return types.MakeTimestamp(m.days[1], m.micros)
	}
	return types.MakeTimestamp(m.days[0], m.micros)
}

// isAmbiguous reports whether m depends on an order of day and month that the sample left open.
func (c *column) isAmbiguous(m moment) bool {
	return c.orders == fitEitherOrder && (m.orders != fitEitherOrder || m.days[0] != m.days[1])
}
