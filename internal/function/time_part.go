package function

import (
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register(timeCategory, partFunctions)

// timePart is a part of a date or time, and maybe a unit to count and cut in.
type timePart struct {
	name      string
	functions []string // Other names of the function that extracts it.
	spellings []string // Other ways to name it as an argument, beside the plural.
	help      string

	ofDate  func(date int32) int64   // Either this
	ofClock func(micros int64) int64 // or this, except for the epoch.
	ofSpan  func(s types.Span) int64 // Nil if intervals have no such part, or it is ofClock.
	months  int64                    // A unit has either this length
	micros  int64                    // or this.
}

const (
	microsPerMilli = 1000
	microsPerWeek  = 7 * types.MicrosPerDay
	firstMonday    = 4 * types.MicrosPerDay // After the epoch.
)

func yearOf(date int32) int64 { year, _, _ := types.CivilOf(date); return int64(year) }

func monthOfYear(date int32) int64 { _, month, _ := types.CivilOf(date); return int64(month) }

func dayOfMonth(date int32) int64 { _, _, day := types.CivilOf(date); return int64(day) }

func isoWeekday(date int32) int64 { return floorMod(int64(date)+3, 7) + 1 }

func dayOfYear(date int32) int64 { return int64(date-types.DaysOf(int(yearOf(date)), 1, 1)) + 1 }

// thursdayOf returns the day that decides which year a date's week belongs to.
func thursdayOf(date int32) int32 { return date + 4 - int32(isoWeekday(date)) }

func isoYear(date int32) int64 { return yearOf(thursdayOf(date)) }

func isoWeek(date int32) int64 { return (dayOfYear(thursdayOf(date))-1)/7 + 1 }

// ordinalOf numbers centuries or millennia, of which there is no zeroth.
func ordinalOf(years int64) func(int32) int64 {
	return func(date int32) int64 {
		if year := yearOf(date); year > 0 {
			return (year-1)/years + 1
		}
		return yearOf(date)/years - 1
	}
}

func wholeMonths(n int32) func(types.Span) int64 {
	return func(s types.Span) int64 { return int64(s.Months / n) }
}

var timeParts = sync.OnceValue(func() []*timePart {
	return []*timePart{
		{name: "millennium", spellings: named("millennia", "mil"), help: "The millennium.", ofDate: ordinalOf(1000), ofSpan: wholeMonths(12000), months: 12000},
		{name: "century", spellings: named("centuries", "cent", "c"), help: "The century.", ofDate: ordinalOf(100), ofSpan: wholeMonths(1200), months: 1200},
		{name: "decade", spellings: named("dec"), help: "The year divided by ten.", ofDate: func(d int32) int64 { return yearOf(d) / 10 }, ofSpan: wholeMonths(120), months: 120},
		{name: "year", spellings: named("y", "yr"), help: "The year.", ofDate: yearOf, ofSpan: wholeMonths(12), months: 12},
		{name: "quarter", help: "The quarter, from 1 to 4.", ofDate: func(d int32) int64 { return (monthOfYear(d) + 2) / 3 },
			ofSpan: func(s types.Span) int64 { return int64(s.Months%12/3 + 1) }, months: 3},
		{name: "month", functions: named("month_of_year"), spellings: named("mon"), help: "The month, from 1 to 12.", ofDate: monthOfYear,
			ofSpan: func(s types.Span) int64 { return int64(s.Months % 12) }, months: 1},
		{name: "week", functions: named("week_of_year"), spellings: named("w"), help: "The ISO week, from 1 to 53.", ofDate: isoWeek, micros: microsPerWeek},
		{name: "day", functions: named("day_of_month"), spellings: named("d"), help: "The day of the month.", ofDate: dayOfMonth,
			ofSpan: func(s types.Span) int64 { return int64(s.Days) }, micros: types.MicrosPerDay},
		{name: "hour", spellings: named("h", "hr"), help: "The hour.", micros: types.MicrosPerHour,
			ofClock: func(t int64) int64 { return t / types.MicrosPerHour }},
		{name: "minute", spellings: named("m", "min"), help: "The minute.", micros: types.MicrosPerMinute,
			ofClock: func(t int64) int64 { return t / types.MicrosPerMinute % 60 }},
		{name: "second", spellings: named("s", "sec"), help: "The whole second.", micros: types.MicrosPerSecond,
			ofClock: func(t int64) int64 { return t / types.MicrosPerSecond % 60 }},
		{name: "millisecond", spellings: named("ms", "msec", "msecond"), help: "The milliseconds since the minute began.", micros: microsPerMilli,
			ofClock: func(t int64) int64 { return t % types.MicrosPerMinute / microsPerMilli }},
		{name: "microsecond", spellings: named("us", "usec", "usecond"), help: "The microseconds since the minute began.", micros: 1,
			ofClock: func(t int64) int64 { return t % types.MicrosPerMinute }},
		{name: "day_of_week", functions: named("weekday", "dow"), help: "The day of the week, from 0 for Sunday.", ofDate: func(d int32) int64 { return isoWeekday(d) % 7 }},
		{name: "isodow", help: "The day of the week, from 1 for Monday.", ofDate: isoWeekday},
		{name: "day_of_year", functions: named("doy"), help: "The day of the year, from 1.", ofDate: dayOfYear},
		{name: "isoyear", functions: named("year_of_week", "yow"), help: "The year that the ISO week belongs to.", ofDate: isoYear},
		{name: "yearweek", help: "The ISO year and week, as in 202053.", ofDate: func(d int32) int64 {
			if year := isoYear(d); year > 0 {
				return year*100 + isoWeek(d)
			}
			return isoYear(d)*100 - isoWeek(d)
		}},
		{name: "era", help: "1 for the common era, and 0 before it.", ofDate: func(d int32) int64 { return int64(bit(yearOf(d) > 0)) }},
	}
})

var timePartsByName = sync.OnceValue(func() map[string]*timePart {
	byName := map[string]*timePart{}
	for _, p := range timeParts() {
		for _, name := range append(append([]string{p.name}, p.functions...), p.spellings...) {
			if byName[FoldName(name)] = p; len(name) > 1 {
				byName[FoldName(name)+"s"] = p
			}
		}
	}
	return byName
})

func parseTimePart(texts []string) (*timePart, error) {
	if p := timePartsByName()[FoldName(texts[0])]; p != nil {
		return p, nil
	}
	var names []string
	for _, p := range timeParts() {
		names = append(names, p.name)
	}
	return nil, badValue("%s is not a part of a date or time%s", quoted(texts[0]), fault.DidYouMean(texts[0], names))
}

var timeKinds = [...]string{"DATE", "TIMESTAMP", "TIME", "INTERVAL"}

func partFunctions() []Def {
	datePart := Def{Name: "date_part", Aliases: named("extract"), Help: "A part of a date, time or interval, such as 'year' or 'epoch'."}
	epoch := Def{Name: "epoch", Help: "The seconds since 1970, or in a time or an interval."}
	for _, kind := range timeKinds {
		datePart.Overloads = append(datePart.Overloads, onBind("STRING, "+kind+" -> LONG", bindDatePart))
		epoch.Overloads = append(epoch.Overloads, onBind(kind+" -> DOUBLE", bindEpochSeconds))
	}
	defs := []Def{datePart, epoch}
	for _, p := range timeParts() {
		def := Def{Name: p.name, Aliases: p.functions, Help: p.help}
		for _, kind := range timeKinds {
			if p.kernel(parseParameter(kind).kind) != nil {
				def.Overloads = append(def.Overloads, on(kind+" -> LONG", p.kernel(parseParameter(kind).kind)).total())
			}
		}
		defs = append(defs, def)
	}
	return defs
}

// epochMicros returns the microseconds since 1970, or in a time or an interval.
func epochMicros(kind types.Kind, raw []byte, daysPerYear float64) types.Int128 {
	switch kind {
	case types.KindDate:
		return types.Mul64(int64(types.Load[int32](raw)), types.MicrosPerDay)
	case types.KindInterval:
		s := types.Load[types.Span](raw)
		days := int64(s.Months%12)*daysPerMonth + int64(s.Days)
		years := types.Mul64(int64(s.Months/12), int64(daysPerYear*types.MicrosPerDay))
		return types.Mul64(days, types.MicrosPerDay).Add(years).Add(types.Widen(s.Micros))
	}
	return types.Widen(types.Load[int64](raw))
}

const daysPerJulianYear = 365.25

func bindEpochSeconds(_ Env, _ []Arg, b *Bound) error {
	last := len(b.Args) - 1
	kind := b.Args[last].Kind
	b.Result = types.Double
	return b.useRows(func(w *sink, r row) error {
		return w.double(epochMicros(kind, r.raw(last), daysPerJulianYear).Float64() / types.MicrosPerSecond)
	})
}

func bindDatePart(env Env, args []Arg, b *Bound) error {
	if isConstantText(args[0]) && strings.EqualFold(string(args[0].Const.Raw), "epoch") {
		return bindEpochSeconds(env, args, b)
	}
	t := b.Args[1]
	parts := from(func(texts []string) (*timePart, error) {
		p, err := parseTimePart(texts)
		if err == nil && p.kernel(t.Kind) == nil {
			err = badValue("%s has no %s", t, p.name)
		}
		return p, err
	}, 0)
	if p, ok, _ := parts.constant(args); ok {
		b.Nulls = StrictTotal
		return b.use(p.kernel(t.Kind))
	}
	return parts.bind(args, b, func(w *sink, r row, p *timePart) error {
		switch t.Kind {
		case types.KindDate:
			return w.long(p.at(types.Load[int32](r.raw(1)), 0))
		case types.KindTime:
			return w.long(p.ofClock(r.long(1)))
		case types.KindInterval:
			return w.long(p.ofInterval(types.Load[types.Span](r.raw(1))))
		}
		return w.long(p.at(types.SplitTimestamp(r.long(1))))
	})
}

func (p *timePart) at(date int32, clock int64) int64 {
	if p.ofDate != nil {
		return p.ofDate(date)
	}
	return p.ofClock(clock)
}

func (p *timePart) ofInterval(s types.Span) int64 {
	if p.ofSpan != nil {
		return p.ofSpan(s)
	}
	return p.ofClock(s.Micros)
}

// kernel extracts p from the last argument. It is nil if values of that kind have no such part.
func (p *timePart) kernel(kind types.Kind) Kernel {
	switch {
	case kind == types.KindDate:
		return onLastArgument(p.ofDates)
	case kind == types.KindTimestamp:
		return onLastArgument(func(results, timestamps []int64) {
			for i, t := range timestamps {
				results[i] = p.at(types.SplitTimestamp(t))
			}
		})
	case kind == types.KindTime && p.ofClock != nil:
		return onLastArgument(eachOf(p.ofClock))
	case kind == types.KindInterval && (p.ofClock != nil || p.ofSpan != nil):
		return onLastArgument(eachOf(p.ofInterval))
	}
	return nil
}

func (p *timePart) ofDates(results []int64, dates []int32) {
	switch p.name {
	case "year":
		for i, date := range dates {
			results[i] = yearOf(date)
		}
	case "month":
		for i, date := range dates {
			results[i] = monthOfYear(date)
		}
	default:
		for i, date := range dates {
			results[i] = p.at(date, 0)
		}
	}
}

// onLastArgument makes the kernel of a call whose other arguments are constants.
func onLastArgument[A, R any](f func(results []R, values []A)) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		values, results := valuesOf[A, R](out, args[len(args)-1:])
		f(results, values)
		return nil
	}
}

func eachOf[A, R any](f func(A) R) func([]R, []A) {
	return func(results []R, values []A) {
		for i, x := range values {
			results[i] = f(x)
		}
	}
}
