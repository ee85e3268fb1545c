package types

import "math"

// cutNumber reads from least to most digits.
func cutNumber(b []byte, least, most int) (n int, rest []byte, ok bool) {
	i := 0
	for ; i < len(b) && i < most && isDigit(b[i]); i++ {
		n = n*10 + int(b[i]-'0')
	}
	return n, b[i:], i >= least
}

func startsWith(b []byte, c byte) bool { return len(b) > 0 && b[0] == c }

// ParseDate reads year, month and day, parted by '-', '/' or a space. A time may follow, and is dropped.
func ParseDate(b []byte) (int32, bool) {
	days, rest, ok := cutDate(trim(b))
	if ok && len(rest) > 0 {
		_, ok = timeAfterDate(rest)
	}
	return days, ok
}

func cutDate(b []byte) (days int32, rest []byte, ok bool) {
	negative := startsWith(b, '-')
	if negative {
		b = b[1:]
	}
	year, b, ok := cutNumber(b, 1, 7)
	if !ok || len(b) == 0 || b[0] != '-' && b[0] != '/' && b[0] != ' ' {
		return 0, nil, false
	}
	separator := b[0]
	month, b, ok := cutNumber(b[1:], 1, 2)
	if !ok || !startsWith(b, separator) {
		return 0, nil, false
	}
	day, b, _ := cutNumber(b[1:], 1, 2)
	switch {
	case negative:
		year = -year
	case len(b) >= 5 && year > 0 && string(b[:2]) == " (" && isWord(b[2:4], "bc") && b[4] == ')':
		year, b = 1-year, b[5:]
	}
	days, ok = MakeDate(year, month, day)
	return days, b, ok
}

// ParseTimestamp reads a date and, after a T or a space, an optional time and zone. The result is in UTC.
func ParseTimestamp(b []byte) (int64, bool) {
	days, rest, ok := cutDate(trim(b))
	var micros int64
	if ok && len(rest) > 0 {
		micros, ok = timeAfterDate(rest)
	}
	if !ok {
		return 0, false
	}
	return MakeTimestamp(days, micros)
}

func timeAfterDate(b []byte) (int64, bool) {
	if b[0] != 'T' && b[0] != ' ' {
		return 0, false
	}
	micros, rest, ok := cutClock(trimLeft(b[1:]), 2)
	offset, zoneOK := parseZone(rest)
	return micros - offset, ok && zoneOK && micros <= MicrosPerDay
}

// ParseTime reads HH:MM with optional seconds and fraction. A date before it, or a zone after it, is dropped.
func ParseTime(b []byte) (int64, bool) {
	b = trim(b)
	if _, rest, ok := cutDate(b); ok && len(rest) > 0 && (rest[0] == 'T' || rest[0] == ' ') {
		b = trimLeft(rest[1:])
	}
	micros, rest, ok := cutClock(b, 2)
	_, zoneOK := parseZone(rest)
	return micros, ok && zoneOK && micros <= MicrosPerDay
}

// cutClock reads H:MM[:SS[.F]]. Digits past the microsecond are dropped.
func cutClock(b []byte, hourDigits int) (micros int64, rest []byte, ok bool) {
	hour, b, ok := cutNumber(b, 1, hourDigits)
	if !ok || !startsWith(b, ':') {
		return 0, nil, false
	}
	minute, b, ok := cutNumber(b[1:], 1, 2)
	second := 0
	if ok && startsWith(b, ':') {
		if second, b, ok = cutNumber(b[1:], 1, 2); startsWith(b, '.') {
			var digits []byte
			digits, b = cutDigits(b[1:])
			micros = millionths(digits)
		}
	}
	micros += int64(hour)*MicrosPerHour + int64(minute)*MicrosPerMinute + int64(second)*MicrosPerSecond
	return micros, b, ok && minute < 60 && second < 60
}

// millionths returns the first six digits of a fraction.
func millionths(digits []byte) int64 {
	n, _, _ := cutNumber(digits, 0, 6)
	return int64(n) * int64(Pow10[max(6-len(digits), 0)].Lo)
}

// parseZone reads nothing, Z, UTC, GMT or ±HH[[:]MM[[:]SS]], as microseconds east of UTC.
func parseZone(b []byte) (int64, bool) {
	b = trimLeft(b)
	if len(b) == 0 || isWord(b, "z") || isWord(b, "utc") || isWord(b, "gmt") {
		return 0, true
	}
	rest, negative := cutSign(b)
	if len(rest) == len(b) {
		return 0, false
	}
	var offset int64
	for unit := int64(MicrosPerHour); unit >= MicrosPerSecond; unit /= 60 {
		n, after, ok := cutNumber(rest, 2, 2)
		if offset += int64(n) * unit; !ok || n >= 60 || offset >= MicrosPerDay {
			break
		}
		switch rest = after; {
		case len(rest) == 0 && negative:
			return -offset, true
		case len(rest) == 0:
			return offset, true
		case rest[0] == ':':
			rest = rest[1:]
		}
	}
	return 0, false
}

var intervalUnits = func() map[string]Span {
	units := map[string]Span{}
	add := func(unit Span, names ...string) {
		for _, name := range names {
			if units[name] = unit; len(name) > 2 || name == "yr" || name == "hr" {
				units[name+"s"] = unit
			}
		}
	}
	add(Span{Months: 12000}, "millennium", "millennia", "millenium", "mil")
	add(Span{Months: 1200}, "century", "centuries", "cent", "c")
	add(Span{Months: 120}, "decade", "dec")
	add(Span{Months: 12}, "year", "yr", "y")
	add(Span{Months: 3}, "quarter")
	add(Span{Months: 1}, "month", "mon")
	add(Span{Days: 7}, "week", "w")
	add(Span{Days: 1}, "day", "d")
	add(Span{Micros: MicrosPerHour}, "hour", "hr", "h")
	add(Span{Micros: MicrosPerMinute}, "minute", "min", "m")
	add(Span{Micros: MicrosPerSecond}, "second", "sec", "s")
	add(Span{Micros: 1000}, "millisecond", "msecond", "msec", "ms")
	add(Span{Micros: 1}, "microsecond", "usecond", "usec", "us")
	return units
}()

// spanSum is a Span with room to overflow.
type spanSum struct{ months, days, micros Int128 }

// add adds count millionths of unit. A fraction of a year is rounded to months;
// that of a shorter unit runs down into days of 24 hours, 30 to the month.
func (s *spanSum) add(count Int128, unit Span) {
	times := func(x Int128, n int64) Int128 {
		x, _ = x.Mul(Widen(n)) // A count has 25 digits, and a unit at most 11.
		return x
	}
	million := Pow10[6]
	months, rest := times(count, int64(unit.Months)).QuoRem(million)
	if unit.Months >= 12 {
		carry, _ := times(rest, 2).QuoRem(million)
		months, rest = months.Add(carry), Int128{}
	}
	days, rest := times(count, int64(unit.Days)).Add(times(rest, 30)).QuoRem(million)
	micros, _ := times(count, unit.Micros).Add(times(rest, MicrosPerDay)).QuoRem(million)
	s.months, s.days, s.micros = s.months.Add(months), s.days.Add(days), s.micros.Add(micros)
}

func (s *spanSum) span() (Span, bool) {
	months, monthsFit := s.months.Int64()
	days, daysFit := s.days.Int64()
	micros, microsFit := s.micros.Int64()
	return Span{int32(months), int32(days), micros},
		monthsFit && daysFit && microsFit && min(months, days) >= math.MinInt32 && max(months, days) <= math.MaxInt32
}

// ParseInterval reads counts with units and a clock, as in "1 year 2.5 days
// 03:00:00", with an optional "ago". A number alone counts seconds.
func ParseInterval(b []byte) (Span, bool) {
	var sum spanSum
	if b = trim(b); startsWith(b, '@') {
		b = trimLeft(b[1:])
	}
	for first := true; first || len(b) > 0; first, b = false, trimLeft(b) {
		if !first && isWord(b, "ago") {
			sum = spanSum{sum.months.Neg(), sum.days.Neg(), sum.micros.Neg()}
			break
		}
		body, negative := cutSign(b)
		if micros, rest, ok := cutClock(body, 9); ok {
			if b = rest; negative {
				micros = -micros
			}
			sum.micros = sum.micros.Add(Widen(micros))
			continue
		}
		_, rest := cutDigits(body)
		if startsWith(rest, '.') {
			_, rest = cutDigits(rest[1:])
		}
		count, ok := ParseDecimal(b[:len(b)-len(rest)], 25, 6)
		unit, known := Span{Micros: MicrosPerSecond}, true
		if b = trimLeft(rest); !first || len(b) > 0 {
			unit, b, known = cutUnit(b)
		}
		if !ok || !known {
			return Span{}, false
		}
		sum.add(count, unit)
	}
	return sum.span()
}

func cutUnit(b []byte) (unit Span, rest []byte, ok bool) {
	var name [16]byte
	n := 0
	for ; n < min(len(b), len(name)) && b[n]|0x20-'a' < 26; n++ {
		name[n] = b[n] | 0x20
	}
	unit, ok = intervalUnits[string(name[:n])]
	return unit, b[n:], ok
}
