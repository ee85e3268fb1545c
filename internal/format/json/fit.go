package json

import (
	"bytes"
	"math"
	"strconv"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

// fit is a set of ways to read a scalar that lose nothing of it.
type fit uint16

const (
	fitBool fit = 1 << iota
	fitLong
	fitWide // An integer of up to 38 digits.
	fitDouble
	fitDateLayout
	fitTimestampLayout
	fitDate
	fitTimestamp
	fitTime

	fitAll = fitTime<<1 - 1
)

// maxExactDigits is the length of the longest integers that all fit a double.
const maxExactDigits = 15

// bestReading returns the narrowest way to read values that have f in common.
func bestReading(f fit, o *options) *reading {
	for bit, r := range [...]reading{
		{Type: types.Boolean}, {Type: types.Long}, {Type: types.Decimal(types.MaxPrecision, 0)}, {Type: types.Double},
		{Type: types.Date, layout: o.dateLayout}, {Type: types.Timestamp, layout: o.timestampLayout},
		{Type: types.Date}, {Type: types.Timestamp}, {Type: types.Time},
	} {
		if f&(1<<bit) != 0 {
			return &r
		}
	}
	return &reading{Type: types.String}
}

// fitOfBare is for a value that is not a string, an array, an object or null.
func fitOfBare(text []byte) (f fit) {
	digits := bytes.TrimPrefix(text, []byte("-"))
	switch {
	case text[0] == 't' || text[0] == 'f':
		return fitBool
	case !isDigit(digits[0]):
		return fitDouble // NaN or Infinity.
	case skipDigits(digits, 0) < len(digits):
		if x, ok := types.ParseFloat64(text); !ok || math.IsInf(x, 0) {
			return 0
		}
		return fitDouble
	case len(digits) <= maxExactDigits:
		return fitLong | fitWide | fitDouble
	}
	if _, ok := types.ParseInt64(text); ok {
		f |= fitLong
	}
	if len(digits) <= types.MaxPrecision {
		f |= fitWide
	}
	if x, ok := types.ParseFloat64(text); ok && strconv.FormatFloat(x, 'f', 0, 64) == string(text) {
		f |= fitDouble
	}
	return f
}

// fitOfString returns which of the wanted ways can read a string's content.
func fitOfString(text []byte, wanted fit, o *options) (f fit) {
	if wanted&(fitDate|fitTimestamp) != 0 && isISO(text) {
		if _, ok := types.ParseTimestamp(text); ok {
			if f |= fitTimestamp; len(text) == len("2006-01-02") {
				f |= fitDate
			}
		}
	}
	if wanted&fitTime != 0 && isClock(text) {
		if _, ok := types.ParseTime(text); ok {
			f |= fitTime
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
	return f
}

// isISO reports whether text is shaped like YYYY-MM-DD, perhaps with a time to the microsecond.
func isISO(text []byte) bool {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' || skipDigits(text, 0) != 4 || skipDigits(text, 8) != 10 {
		return false
	}
	return len(text) == 10 || len(text) >= 16 && text[13] == ':' && fractionEnd(text) >= 0
}

// isClock reports whether text is shaped like HH:MM:SS, to the microsecond.
func isClock(text []byte) bool {
	return len(text) >= 8 && text[2] == ':' && text[5] == ':' && isDigit(text[0]) && isDigit(text[7]) && (len(text) == 8 || fractionEnd(text) == len(text))
}

// fractionEnd returns the end of a time's fraction: zero if there is none, and -1 if microseconds cannot hold it.
func fractionEnd(text []byte) int {
	from := bytes.IndexByte(text, '.') + 1
	if from == 0 {
		return 0
	}
	to := skipDigits(text, from)
	if len(bytes.TrimRight(text[from:to], "0")) > 6 {
		return -1
	}
	return to
}

// parse stores in raw the value of a scalar's text, or of a string's content if quoted.
func (r *reading) parse(text []byte, quoted bool, raw []byte) bool {
	if temporal := r.Kind >= types.KindDate; quoted != temporal && !(quoted && r.stated) {
		return false
	}
	switch r.Kind {
	case types.KindBoolean:
		value, ok := types.ParseBool(text)
		if raw[0] = 0; value {
			raw[0] = 1
		}
		return ok && (r.stated || !isDigit(text[0]))
	case types.KindInt, types.KindLong:
		n, ok := types.ParseInt64(text)
		if !ok {
			x, exact, valid := types.ParseDecimalExact(text, types.MaxPrecision, 0)
			n, ok = x.Int64()
			ok = ok && exact && valid
		}
		return store(raw, n) && ok && (len(raw) == 8 || n == int64(int32(n)))
	case types.KindFloat:
		x, ok := types.ParseFloat32(text)
		return store(raw, x) && ok
	case types.KindDouble:
		x, ok := types.ParseFloat64(text)
		return store(raw, x) && ok && (r.stated || len(text) <= maxExactDigits && x-x == 0 || fitOfBare(text)&fitDouble != 0)
	case types.KindDecimal:
		x, exact, ok := types.ParseDecimalExact(text, r.Precision, r.Scale)
		return store(raw, x) && ok && (exact || r.stated)
	case types.KindTime:
		x, ok := types.ParseTime(text)
		return store(raw, x) && ok && (r.stated || isClock(text))
	case types.KindInterval:
		x, ok := types.ParseInterval(text)
		return store(raw, x) && ok
	}
	micros, ok := r.parseMoment(text)
	if r.Kind == types.KindTimestamp {
		return store(raw, micros) && ok
	}
	days, _ := types.SplitTimestamp(micros)
	return store(raw, days) && ok && (r.stated || micros%types.MicrosPerDay == 0)
}

func (r *reading) parseMoment(text []byte) (int64, bool) {
	if r.layout != "" {
		return source.ParseLayout(r.layout, text)
	}
	micros, ok := types.ParseTimestamp(text)
	return micros, ok && (r.stated || isISO(text))
}

// store copies as many of the low bytes of x as raw holds.
func store[T types.Fixed](raw []byte, x T) bool { return copy(raw, types.RawOf(&x)) == len(raw) }
