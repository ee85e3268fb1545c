package timefmt

import (
	"strconv"
	"time"

	"github.com/spillway-db/spillway/internal/types"
)

// moment is a date and a time on a zone's clocks.
type moment struct {
	date             int32
	year, month, day int
	clock            int64
}

func weekdayOf(date int32) int { return int((int64(date)%7 + 11) % 7) }

func (m *moment) dayOfYear() int { return int(m.date-types.DaysOf(m.year, 1, 1)) + 1 }

func (m *moment) isoWeek() (year, week int) {
	return time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).ISOWeek()
}

func (m *moment) number(p part) int {
	hours := int(m.clock / types.MicrosPerHour)
	switch p {
	case year:
		return m.year
	case shortYear:
		return max(m.year, -m.year) % 100
	case month:
		return m.month
	case day:
		return m.day
	case hour:
		return hours
	case hourFrom1:
		return (hours+23)%24 + 1
	case halfDayHour:
		return (hours+11)%12 + 1
	case halfDayHourFrom0:
		return hours % 12
	case minute:
		return int(m.clock / types.MicrosPerMinute % 60)
	case second:
		return int(m.clock / types.MicrosPerSecond % 60)
	}
	return m.weekNumber(p)
}

func (m *moment) weekNumber(p part) int {
	sinceSunday := weekdayOf(m.date)
	sinceMonday := (sinceSunday + 6) % 7
	weekYear, week := m.isoWeek()
	switch p {
	case dayOfYear:
		return m.dayOfYear()
	case weekday:
		return sinceSunday
	case isoWeekday:
		return sinceMonday + 1
	case sundayWeek:
		return (m.dayOfYear() + 6 - sinceSunday) / 7
	case mondayWeek:
		return (m.dayOfYear() + 6 - sinceMonday) / 7
	case isoYear:
		return weekYear
	case shortISOYear:
		return max(weekYear, -weekYear) % 100
	}
	return week
}

// Append appends the time that zone's clocks show at t.
func (p *Pattern) Append(dst []byte, t int64, zone Zone) []byte {
	name, seconds := zone.at(t)
	date, clock := types.SplitTimestamp(t)
	carried, clock := types.SplitTimestamp(clock + int64(seconds)*types.MicrosPerSecond)
	m := moment{date: date + carried, clock: clock}
	m.year, m.month, m.day = types.CivilOf(m.date)
	for _, f := range p.fields {
		switch f.part {
		case literal:
			dst = append(dst, f.text...)
		case fraction:
			end := len(dst) + f.width
			for dst = appendPadded(dst, int(clock%types.MicrosPerSecond), 6); len(dst) < end; {
				dst = append(dst, '0')
			}
			dst = dst[:end]
		case monthName:
			dst = appendName(dst, time.Month(m.month).String(), f.width)
		case weekdayName:
			dst = appendName(dst, time.Weekday(weekdayOf(m.date)).String(), f.width)
		case meridiem:
			dst = append(dst, "AP"[clock/(types.MicrosPerDay/2)], 'M')
		case offset:
			dst = appendOffset(dst, seconds, f)
		case zoneName:
			if f.width == 0 && zone.location != nil {
				dst = append(dst, zone.location.String()...)
			} else {
				dst = append(dst, name...)
			}
		default:
			dst = appendPadded(dst, m.number(f.part), f.width)
		}
	}
	return dst
}

func appendName(dst []byte, name string, letters int) []byte {
	if letters > 0 {
		name = name[:letters]
	}
	return append(dst, name...)
}

func appendPadded(dst []byte, n, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func appendOffset(dst []byte, seconds int, f field) []byte {
	if seconds == 0 {
		return append(dst, f.text...)
	}
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	dst = appendPadded(append(dst, sign), seconds/3600, 2)
	if f.text != "+0000" && (f.text != "Z" || f.width != 2) {
		dst = append(dst, ':')
	}
	return appendPadded(dst, seconds/60%60, 2)
}
