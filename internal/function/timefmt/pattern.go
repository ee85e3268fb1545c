// Package timefmt writes and reads timestamps by strftime formats and by Java's
// patterns, in time zones. Timestamps are microseconds since the epoch, and names are English.
package timefmt

import (
	"errors"
	"fmt"
	"strings"
)

type part uint8

// The parts before monthName are numbers.
const (
	year part = iota
	shortYear
	isoYear
	shortISOYear
	month
	day
	dayOfYear
	weekday // From 0 for Sunday.
	isoWeekday
	isoWeek
	sundayWeek
	mondayWeek
	hour
	hourFrom1
	halfDayHour // From 1 to 12.
	halfDayHourFrom0
	minute
	second
	fraction
	monthName
	weekdayName
	meridiem
	offset
	zoneName
	literal
)

type field struct {
	part  part
	width int    // The least digits; for a name, the most letters, or 0 for all.
	text  string // A literal; for an offset, how it writes UTC.
}

// Pattern is a compiled format, which is safe for concurrent use.
type Pattern struct {
	fields      []field
	defaultYear int
}

const abbreviated = 3

var cFields = map[byte]field{
	'Y': {part: year, width: 4}, 'y': {part: shortYear, width: 2}, 'G': {part: isoYear, width: 4},
	'm': {part: month, width: 2}, 'd': {part: day, width: 2}, 'e': {part: day, width: 1}, 'j': {part: dayOfYear, width: 3},
	'w': {part: weekday, width: 1}, 'u': {part: isoWeekday, width: 1},
	'V': {part: isoWeek, width: 2}, 'U': {part: sundayWeek, width: 2}, 'W': {part: mondayWeek, width: 2},
	'H': {part: hour, width: 2}, 'I': {part: halfDayHour, width: 2}, 'M': {part: minute, width: 2}, 'S': {part: second, width: 2},
	'g': {part: fraction, width: 3}, 'f': {part: fraction, width: 6}, 'n': {part: fraction, width: 9},
	'b': {part: monthName, width: abbreviated}, 'h': {part: monthName, width: abbreviated}, 'B': {part: monthName},
	'a': {part: weekdayName, width: abbreviated}, 'A': {part: weekdayName},
	'p': {part: meridiem}, 'z': {part: offset, text: "+00"}, 'Z': {part: zoneName}, '%': {part: literal, text: "%"},
}

var cShorthands = map[byte]string{'c': "%Y-%m-%d %H:%M:%S", 'x': "%Y-%m-%d", 'F': "%Y-%m-%d", 'X': "%H:%M:%S", 'T': "%H:%M:%S"}

// CompileC reads a format of strftime, such as %Y-%m-%d.
func CompileC(format string) (*Pattern, error) {
	p := &Pattern{defaultYear: 1900}
	for {
		text, rest, found := strings.Cut(format, "%")
		if p.addLiteral(text); !found {
			return p, nil
		}
		rest, unpadded := strings.CutPrefix(rest, "-")
		if rest == "" {
			return nil, errors.New("it ends with %")
		}
		f, known := cFields[rest[0]]
		if unpadded && f.part < fraction {
			f.width = 1
		}
		if long, ok := cShorthands[rest[0]]; ok {
			inner, _ := CompileC(long)
			p.fields = append(p.fields, inner.fields...)
		} else if known {
			p.fields = append(p.fields, f)
		} else {
			return nil, fmt.Errorf("%%%.1s means nothing", rest)
		}
		format = rest[1:]
	}
}

var javaParts = map[byte]part{
	'y': year, 'Y': year, 'u': year, 'x': isoYear, 'M': month, 'd': day, 'D': dayOfYear, 'e': isoWeekday, 'w': isoWeek,
	'H': hour, 'k': hourFrom1, 'h': halfDayHour, 'K': halfDayHourFrom0, 'm': minute, 's': second, 'S': fraction,
	'E': weekdayName, 'a': meridiem, 'Z': offset, 'X': offset, 'z': zoneName,
}

// CompileJava reads a pattern of Joda-Time, such as yyyy-MM-dd.
func CompileJava(pattern string) (*Pattern, error) {
	p := &Pattern{defaultYear: 1970}
	for inQuotes := false; pattern != ""; {
		c, n := pattern[0], 1
		switch {
		case strings.HasPrefix(pattern, "''"):
			p.addLiteral("'")
			n = 2
		case c == '\'':
			inQuotes = !inQuotes
		case inQuotes || (c|0x20)-'a' >= 26:
			p.addLiteral(pattern[:1])
		default:
			if _, ok := javaParts[c]; !ok {
				return nil, fmt.Errorf("the letter %c means nothing; put text in single quotes", c)
			}
			n = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			p.fields = append(p.fields, javaField(c, n))
		}
		pattern = pattern[n:]
	}
	return p, nil
}

func javaField(letter byte, count int) field {
	f := field{part: javaParts[letter], width: count}
	switch {
	case f.part == year && count == 2:
		f.part = shortYear
	case f.part == isoYear && count == 2:
		f.part = shortISOYear
	case f.part == month && count >= abbreviated:
		f.part = monthName
	case letter == 'X':
		f.text = "Z"
	case letter == 'Z' && count == 1:
		f.text = "+0000"
	case letter == 'Z' && count == 2:
		f.text = "+00:00"
	case letter == 'Z':
		f.part = zoneName
	}
	if f.part == monthName || f.part == weekdayName || f.part == zoneName {
		if f.width = abbreviated; count > abbreviated || letter == 'Z' {
			f.width = 0
		}
	}
	return f
}

// Sorts reports whether the texts of times sort as the times do, on one zone's clocks.
func (p *Pattern) Sorts() bool {
	order := []part{year, month, day, hour, minute, second, fraction}
	next := 0
	for _, f := range p.fields {
		switch {
		case f.part == literal, f.part == offset && next > 0:
		case next < len(order) && f.part == order[next] && (f.width >= 2 || f.part == year || f.part == fraction):
			next++
		default:
			return false
		}
	}
	return next > 0
}

func (p *Pattern) addLiteral(text string) {
	if text != "" {
		p.fields = append(p.fields, field{part: literal, text: text})
	}
}
