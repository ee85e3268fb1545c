package csv

import (
	"bytes"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/types"
)

// moment is a date, with or without a time, as people write one: in ISO order,
// with the month's name, or with day and month as numbers before a four-digit year.
type moment struct {
	orders fit      // Of fitDayFirst and fitMonthFirst, those that give a day.
	days   [2]int32 // Day first, and month first. They are equal if the order is plain.
	micros int64
	timed  bool
	exact  bool // No digit of the time was dropped.
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// datePart is a number of some digits, or with no digits, a month's name.
type datePart struct{ value, digits int }

func cutDatePart(b []byte) (part datePart, rest []byte) {
	for ; part.digits < min(len(b), 5) && isDigit(b[part.digits]); part.digits++ {
		part.value = part.value*10 + int(b[part.digits]-'0')
	}
	if part.digits > 0 {
		return part, b[part.digits:]
	}
	n := 0
	for n < len(b) && isLetter(b[n]) {
		n++
	}
	for month := time.January; month <= time.December && n >= 3; month++ {
		if name := month.String(); n <= len(name) && strings.EqualFold(name[:n], string(b[:n])) {
			return datePart{value: int(month)}, b[n:]
		}
	}
	return part, b
}

func parseMoment(b []byte) (m moment, ok bool) {
	var parts [3]datePart
	var gaps [2][]byte
	for i := range parts {
		if parts[i], b = cutDatePart(b); parts[i].value == 0 {
			return m, false
		}
		if i < len(gaps) {
			n := 0
			for n < min(len(b), 2) && (b[n] == ' ' || b[n] >= ',' && b[n] <= '/') { // Space , - . /
				n++
			}
			gaps[i], b = b[:n], b[n:]
		}
	}
	x, y, z := parts[0], parts[1], parts[2]
	named := x.digits == 0 || y.digits == 0
	if !named && (len(gaps[0]) != 1 || !bytes.Equal(gaps[0], gaps[1]) || gaps[0][0] <= ',') || y.digits > 2 || x.digits+y.digits == 0 {
		return m, false
	}
	try := func(orders fit, year, month, day datePart) {
		days, ok := types.MakeDate(year.value, month.value, day.value)
		if !ok || year.digits != 4 || month.digits > 2 || day.digits == 0 || day.digits > 2 {
			return
		}
		if m.orders |= orders; orders&fitDayFirst != 0 {
			m.days[0] = days
		}
		if orders&fitMonthFirst != 0 {
			m.days[1] = days
		}
	}
	switch {
	case x.digits == 4:
		try(fitEitherOrder, x, y, z)
	case x.digits == 0:
		try(fitEitherOrder, z, x, y)
	case y.digits == 0:
		try(fitEitherOrder, z, y, x)
	default:
		if try(fitDayFirst, z, y, x); gaps[0][0] != '.' { // Where dots part a date, the day comes first.
			try(fitMonthFirst, z, x, y)
		}
	}
	if m.exact = true; len(b) == 0 || m.orders == 0 {
		return m, m.orders != 0
	}
	if b[0] != 'T' && b[0] != ' ' && b[0] != ',' {
		return m, false
	}
	m.timed = true
	m.micros, m.exact, ok = parseClock(bytes.TrimLeft(b[1:], " "), true)
	return m, ok
}

// parseClock reads a time of day, on the 12- or 24-hour clock, and moves it to UTC if it may have a zone.
func parseClock(b []byte, mayHaveZone bool) (micros int64, exact, ok bool) {
	n, dropped := 0, 0
	for fraction := 0; n < len(b) && (isDigit(b[n]) || b[n] == ':' || b[n] == '.'); n++ {
		if fraction > 0 || b[n] == '.' {
			fraction++
		}
		if fraction > 7 && b[n] != '0' {
			dropped++
		}
	}
	if colon := bytes.IndexByte(b[:n], ':'); colon < 0 || n < colon+3 || !isDigit(b[colon+2]) {
		return 0, false, false
	}
	micros, ok = types.ParseTime(b[:n])
	const half = 12 * types.MicrosPerHour
	switch rest := bytes.TrimLeft(b[n:], " \u00a0\u202f"); {
	case len(rest) == 0:
	case len(rest) == 2 && rest[1]|0x20 == 'm' && (rest[0]|0x20 == 'a' || rest[0]|0x20 == 'p'):
		ok = ok && micros < half+types.MicrosPerHour
		if micros %= half; rest[0]|0x20 == 'p' {
			micros += half
		}
	case mayHaveZone && len(rest) < 16:
		shift, zoned := types.ParseTimestamp(append(append(make([]byte, 0, 32), "1970-01-01 00:00"...), rest...))
		micros, ok = micros+shift, ok && zoned && !isDigit(rest[0]) && rest[0] != ':'
	default:
		ok = false
	}
	return micros, dropped == 0, ok
}
