package timefmt

import (
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/types"
)

// limits gives the most digits of each number, and its range.
var limits = [fraction]struct{ digits, least, most int }{
	year: {4, -types.MaxYear, types.MaxYear}, isoYear: {4, -types.MaxYear, types.MaxYear}, shortYear: {2, 0, 99}, shortISOYear: {2, 0, 99},
	month: {2, 1, 12}, day: {2, 1, 31}, dayOfYear: {3, 1, 366}, weekday: {1, 0, 6}, isoWeekday: {1, 1, 7},
	isoWeek: {2, 1, 53}, sundayWeek: {2, 0, 53}, mondayWeek: {2, 0, 53},
	hour: {2, 0, 23}, hourFrom1: {2, 1, 24}, halfDayHour: {2, 1, 12}, halfDayHourFrom0: {2, 0, 11}, minute: {2, 0, 59}, second: {2, 0, 59},
}

const (
	spaces        = " \t\r\n"
	lastShortYear = 2068
)

type scanner struct{ rest string }

func (s *scanner) take(prefix string) bool {
	ok := len(s.rest) >= len(prefix) && strings.EqualFold(s.rest[:len(prefix)], prefix)
	if ok {
		s.rest = s.rest[len(prefix):]
	}
	return ok
}

func (s *scanner) number(most int) (n, digits int) {
	for ; digits < min(most, len(s.rest)) && s.rest[digits]-'0' < 10; digits++ {
		n = n*10 + int(s.rest[digits]-'0')
	}
	s.rest = s.rest[digits:]
	return n, digits
}

func (s *scanner) offset() (seconds int, ok bool) {
	sign := 1
	if s.take("Z") {
		return 0, true
	} else if s.take("-") {
		sign = -1
	} else if !s.take("+") {
		return 0, false
	}
	hours, digits := s.number(2)
	colon := s.take(":")
	minutes, minuteDigits := s.number(2)
	return sign * (hours*3600 + minutes*60), digits > 0 && hours < 24 && minutes < 60 && (minuteDigits == 2 || minuteDigits == 0 && !colon)
}

// name reads one of count names, whole or abbreviated.
func (s *scanner) name(count int, nameOf func(int) string) (int, bool) {
	for i := range count {
		if name := nameOf(i); s.take(name[:abbreviated]) {
			s.take(name[abbreviated:])
			return i, true
		}
	}
	return 0, false
}

// literal takes any run of spaces for a space.
func (s *scanner) literal(text string) bool {
	for i := range len(text) {
		switch {
		case strings.IndexByte(spaces, text[i]) >= 0:
			s.rest = strings.TrimLeft(s.rest, spaces)
		case s.rest == "" || s.rest[0] != text[i]:
			return false
		default:
			s.rest = s.rest[1:]
		}
	}
	return true
}

// reading is what has been read of a text.
type reading struct {
	scanner
	values [literal]int
	given  [literal]bool
	zone   Zone
}

func (r *reading) set(p part, value int) { r.values[p], r.given[p] = value, true }

func (r *reading) field(f field) (ok bool) {
	var n int
	switch f.part {
	case literal:
		return r.literal(f.text)
	case fraction:
		micros, digits := r.number(min(f.width, 6))
		r.number(f.width - 6)
		for range 6 - digits {
			micros *= 10
		}
		n, ok = micros, digits > 0
	case monthName:
		n, ok = r.name(12, func(i int) string { return time.Month(i + 1).String() })
		r.set(month, n+1)
	case weekdayName:
		n, ok = r.name(7, func(i int) string { return time.Weekday(i).String() })
		r.set(weekday, n)
	case meridiem:
		if ok = r.take("AM"); !ok {
			n, ok = 12, r.take("PM")
		}
	case offset:
		n, ok = r.offset()
	case zoneName:
		end := strings.IndexAny(r.rest+" ", spaces+"]),")
		zone, err := LoadZone(r.rest[:end])
		r.zone, r.rest, ok = zone, r.rest[end:], err == nil
	default:
		return r.numeric(f)
	}
	r.set(f.part, n)
	return ok
}

func (r *reading) numeric(f field) bool {
	limit, negative := limits[f.part], limits[f.part].least < 0 && r.take("-")
	n, digits := r.number(min(max(limit.digits, f.width), 9))
	if negative {
		n = -n
	}
	switch p := f.part; p {
	case shortYear, shortISOYear:
		r.set(p-1, lastShortYear-(lastShortYear-n)%100)
	case isoWeekday:
		r.set(weekday, n%7)
	case hourFrom1:
		r.set(hour, n%24)
	case halfDayHour, halfDayHourFrom0:
		r.set(hour, n%12)
	default:
		r.set(p, n)
	}
	return digits > 0 && n >= limit.least && n <= limit.most
}

func (r *reading) date() (int32, bool) {
	v := &r.values
	if !r.given[year] && r.given[isoYear] {
		v[year] = v[isoYear]
	}
	first, sinceMonday := types.DaysOf(v[year], 1, 1), 0
	if r.given[weekday] {
		sinceMonday = (v[weekday] + 6) % 7
	}
	switch {
	case r.given[day]:
	case r.given[dayOfYear]:
		date := first + int32(v[dayOfYear]) - 1
		return date, date <= types.DaysOf(v[year], 12, 31)
	case r.given[isoWeek] || r.given[isoYear]:
		fourth := first + 3
		return fourth + int32(7*max(v[isoWeek]-1, 0)+sinceMonday-(weekdayOf(fourth)+6)%7), true
	case r.given[sundayWeek]:
		return first + int32((7-weekdayOf(first))%7+7*(v[sundayWeek]-1)+v[weekday]), true
	case r.given[mondayWeek]:
		return first + int32((8-weekdayOf(first))%7+7*(v[mondayWeek]-1)+sinceMonday), true
	}
	return types.MakeDate(v[year], max(v[month], 1), max(v[day], 1))
}

// Parse reads the whole of text, as a time in zone unless it names its own.
func (p *Pattern) Parse(text string, zone Zone) (int64, bool) {
	r := reading{scanner: scanner{strings.Trim(text, spaces)}, zone: zone}
	v := &r.values
	v[year] = p.defaultYear
	for _, f := range p.fields {
		if !r.field(f) {
			return 0, false
		}
	}
	if r.given[meridiem] && v[hour] <= 12 {
		v[hour] = v[hour]%12 + v[meridiem]
	}
	date, ok := r.date()
	seconds := v[hour]*3600 + v[minute]*60 + v[second] - v[offset]
	t, fits := types.MakeTimestamp(date, int64(seconds)*types.MicrosPerSecond+int64(v[fraction]))
	if ok = ok && fits && r.rest == ""; !ok || r.given[offset] {
		return t, ok
	}
	return r.zone.Instant(t)
}
