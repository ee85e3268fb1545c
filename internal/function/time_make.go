package function

import (
	"math"
	"time"

	"github.com/spillway-db/spillway/internal/function/timefmt"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register(timeCategory, momentFunctions)

func momentFunctions() []Def {
	defs := []Def{
		{Name: "now", Aliases: named("current_timestamp", "get_current_timestamp", "transaction_timestamp", "localtimestamp"),
			Help: "When the statement started.", Overloads: one(atStart("TIMESTAMP", (*sink).long))},
		{Name: "current_date", Aliases: named("today"), Help: "The date, in UTC, when the statement started.",
			Overloads: one(atStart("DATE", func(w *sink, now int64) error { return w.int(int32(floorDiv(now, types.MicrosPerDay))) }))},
		{Name: "current_time", Aliases: named("localtime", "get_current_time"), Help: "The time, in UTC, when the statement started.",
			Overloads: one(atStart("TIME", func(w *sink, now int64) error { return w.long(floorMod(now, types.MicrosPerDay)) }))},
		{Name: "date", Help: "CAST(x AS DATE).", Overloads: one(onBind("ANY -> DATE", func(_ Env, _ []Arg, b *Bound) error {
			b.Args[0] = types.Date
			return b.use(shareArgument)
		}).seesNulls())},
		{Name: "make_date", Help: "The date of a year, month and day.", Overloads: one(on("LONG, LONG, LONG -> DATE", try3(makeDate)).failing())},
		{Name: "make_time", Help: "The time of an hour, minute and second.", Overloads: one(on("LONG, LONG, DOUBLE -> TIME", try3(makeTime)).failing())},
		{Name: "make_timestamp", Help: "The timestamp of a year, month, day, hour, minute and second, or of microseconds since 1970.", Overloads: []Overload{
			perRow("LONG, LONG, LONG, LONG, LONG, DOUBLE -> TIMESTAMP", makeTimestamp).failing(),
			on("LONG -> TIMESTAMP", map1(func(t int64) int64 { return t })).total(),
		}},
		{Name: "to_timestamp", Help: "The timestamp of seconds since 1970.", Overloads: one(on("DOUBLE -> TIMESTAMP", try1(func(seconds float64) (int64, error) {
			if micros := math.RoundToEven(seconds * types.MicrosPerSecond); math.Abs(micros) < 1<<63 {
				return int64(micros), nil
			}
			return 0, badValue("%v seconds is beyond the range of TIMESTAMP", seconds)
		})).failing())},
		{Name: "epoch_ms", Aliases: named("make_timestamp_ms"), Help: "The milliseconds since 1970 of a timestamp, or the timestamp of them.",
			Overloads: append(sinceEpoch(1, microsPerMilli), on("LONG -> TIMESTAMP", try1(timestampOfMillis)).failing())},
		{Name: "epoch_us", Help: "The microseconds since 1970.", Overloads: sinceEpoch(1, 1)},
		{Name: "epoch_ns", Help: "The nanoseconds since 1970.", Overloads: sinceEpoch(1000, 1)},
		{Name: "last_day", Help: "The last day of the month.", Overloads: ofDateOrTimestamp("DATE", func(w *sink, date int32) error {
			year, month, _ := types.CivilOf(date)
			last, err := makeDate(int64(year), int64(month), int64(types.DaysInMonth(year, month)))
			w.write(types.RawOf(&last))
			return err
		})},
		{Name: "dayname", Help: "The weekday's name.", Overloads: ofDateOrTimestamp("STRING", func(w *sink, date int32) error {
			return w.borrow(asBytes(time.Weekday(isoWeekday(date) % 7).String()))
		})},
		{Name: "monthname", Help: "The month's name.", Overloads: ofDateOrTimestamp("STRING", func(w *sink, date int32) error {
			return w.borrow(asBytes(time.Month(monthOfYear(date)).String()))
		})},
		{Name: "age", Help: "The years, months, days and time from the second timestamp to the first, or from one to today.", Overloads: []Overload{
			on("TIMESTAMP, TIMESTAMP -> INTERVAL", map2(age)),
			onBind("TIMESTAMP -> INTERVAL", func(env Env, _ []Arg, b *Bound) error {
				return b.use(map1(func(t int64) types.Span { return age(env.Now-floorMod(env.Now, types.MicrosPerDay), t) }))
			}),
		}},
		{Name: "strftime", Help: "A timestamp as text, by a format such as '%Y-%m-%d'.", Overloads: []Overload{strftime("TIMESTAMP, STRING", 0), strftime("STRING, TIMESTAMP", 1)}},
		{Name: "strptime", Help: "The timestamp that a text spells by a format, or by any of an array of them.", Overloads: strptime(false)},
		{Name: "try_strptime", Help: "strptime, with NULL for a text that does not fit.", Overloads: strptime(true)},
		{Name: "timezone", Help: "x AT TIME ZONE z: what a zone's clocks show at a timestamp, which is in UTC.",
			Overloads: one(shifted("STRING, TIMESTAMP", 1, timefmt.Zone.Local))},
		{Name: "from_utc_timestamp", Help: "What a zone's clocks show at a timestamp.", Overloads: one(shifted("TIMESTAMP, STRING", 0, timefmt.Zone.Local))},
		{Name: "to_utc_timestamp", Help: "The timestamp at which a zone's clocks show a time.", Overloads: one(shifted("TIMESTAMP, STRING", 0, timefmt.Zone.Instant))},
	}
	for _, p := range timeParts() {
		if p.months+p.micros > 0 {
			defs = append(defs, intervalMaker(p))
		}
	}
	return defs
}

func intervalMaker(p *timePart) Def {
	plural := p.name + "s"
	if p.months > 120 {
		plural = p.spellings[0]
	}
	unit := types.Span{Months: int32(p.months), Days: int32(p.micros / types.MicrosPerDay), Micros: p.micros % types.MicrosPerDay}
	def := Def{Name: "to_" + plural, Help: "An interval of so many " + plural + ".",
		Overloads: one(on("LONG -> INTERVAL", try1(func(n int64) (types.Span, error) { return multiplySpan(unit, n) })).failing())}
	if unit.Micros > 1 {
		def.Overloads = append(def.Overloads, on("DOUBLE -> INTERVAL", try1(func(n float64) (types.Span, error) { return stretchSpan(unit, n) })).failing())
	}
	return def
}

// atStart declares a function of the statement's start, which Pinot knows to the millisecond.
func atStart(result string, write func(w *sink, now int64) error) Overload {
	return onBind("-> "+result, func(env Env, _ []Arg, b *Bound) error {
		if env.Pinot {
			env.Now -= floorMod(env.Now, microsPerMilli)
		}
		return b.useRows(func(w *sink, _ row) error { return write(w, env.Now) })
	})
}

func ofDateOrTimestamp(result string, write func(w *sink, date int32) error) []Overload {
	ofDate := perRow("DATE -> "+result, func(w *sink, r row) error { return write(w, types.Load[int32](r.raw(0))) })
	ofDate.canFail = result == "DATE"
	return []Overload{ofDate, perRow("TIMESTAMP -> "+result, func(w *sink, r row) error {
		return write(w, int32(floorDiv(r.long(0), types.MicrosPerDay)))
	})}
}

func makeDate(year, month, day int64) (int32, error) {
	date, ok := types.MakeDate(int(year), int(month), int(day))
	if !ok {
		return 0, badValue("%d-%d-%d is not a date", year, month, day)
	}
	return date, nil
}

func makeTime(hour, minute int64, second float64) (int64, error) {
	if hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60 {
		return hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(math.Round(second*types.MicrosPerSecond)), nil
	}
	return 0, badValue("%d:%d:%v is not a time", hour, minute, second)
}

func makeTimestamp(w *sink, r row) error {
	date, err := makeDate(r.long(0), r.long(1), r.long(2))
	if err != nil {
		return err
	}
	clock, err := makeTime(r.long(3), r.long(4), types.Load[float64](r.raw(5)))
	if err != nil {
		return err
	}
	return w.longOr(timestampOn(date, clock))
}

func timestampOfMillis(millis int64) (int64, error) {
	t, ok := types.Mul64(millis, microsPerMilli).Int64()
	if !ok {
		return 0, badValue("%d milliseconds is beyond the range of TIMESTAMP", millis)
	}
	return t, nil
}

// sinceEpoch declares the microseconds of any kind of time, multiplied and divided.
func sinceEpoch(times, over int64) (overloads []Overload) {
	for _, kind := range timeKinds {
		o := perRow(kind+" -> LONG", func(w *sink, r row) error {
			scaled, _ := epochMicros(r.typeOf(0).Kind, r.raw(0), 12*daysPerMonth).Mul(types.Widen(times))
			if n, ok := scaled.Int64(); ok {
				return w.long(floorDiv(n, over) + int64(bit(2*floorMod(n, over) > over-int64(bit(n >= 0)))))
			}
			return badValue("the time since 1970 of %s overflows LONG", shown(r.typeOf(0), r.raw(0)))
		})
		o.canFail = times > 1 || kind == "DATE" || kind == "INTERVAL"
		overloads = append(overloads, o)
	}
	return overloads
}

func age(end, start int64) types.Span {
	endDate, endClock := types.SplitTimestamp(max(start, end))
	startDate, startClock := types.SplitTimestamp(min(start, end))
	endMonth, endDay := monthOf(endDate)
	startMonth, startDay := monthOf(startDate)
	s := types.Span{Months: int32(endMonth - startMonth), Days: int32(endDay - startDay), Micros: endClock - startClock}
	if s.Micros < 0 {
		s.Days, s.Micros = s.Days-1, s.Micros+types.MicrosPerDay
	}
	if s.Days < 0 {
		year, month, _ := types.CivilOf(startDate)
		s.Months, s.Days = s.Months-1, s.Days+int32(types.DaysInMonth(year, month))
	}
	if end < start {
		return types.Span{Months: -s.Months, Days: -s.Days, Micros: -s.Micros}
	}
	return s
}

func compileFormat(texts []string) (*timefmt.Pattern, error) {
	p, err := timefmt.CompileC(texts[0])
	if err != nil {
		return nil, badValue("bad time format %s: %v", quoted(texts[0]), err)
	}
	return p, nil
}

func strftime(params string, at int) Overload {
	return from(compileFormat, 1-at).perRow(params+" -> STRING", func(w *sink, r row, p *timefmt.Pattern) error {
		return w.writeScratch(p.Append(w.scratch[:0], r.long(at), timefmt.Zone{}))
	})
}

func strptime(try bool) []Overload {
	parse := func(w *sink, r row, patterns ...*timefmt.Pattern) error {
		for _, p := range patterns {
			if t, ok := p.Parse(asString(r.raw(0)), timefmt.Zone{}); ok {
				return w.long(t)
			}
		}
		if try {
			return errNull
		}
		return badValue("%s is not a time in the format %s", quoted(r.raw(0)), shown(r.typeOf(1), r.raw(1)))
	}
	overloads := []Overload{
		from(compileFormat, 1).perRow("STRING, STRING -> TIMESTAMP", func(w *sink, r row, p *timefmt.Pattern) error { return parse(w, r, p) }),
		onBind("STRING, STRING[] -> TIMESTAMP", func(_ Env, args []Arg, b *Bound) error {
			if args[1].Const == nil || !args[1].Type.Equal(b.Args[1]) {
				return badCall("an array of time formats must be a constant")
			}
			var patterns []*timefmt.Pattern
			for format := range present(args[1].Const.Raw) {
				p, err := compileFormat([]string{string(format)})
				if err != nil {
					return err
				}
				patterns = append(patterns, p)
			}
			return b.useRows(func(w *sink, r row) error { return parse(w, r, patterns...) })
		}),
	}
	overloads[0].canFail, overloads[1].canFail = !try, !try
	return overloads
}

// zoneOf reads the first text, if there is one, as a time zone.
func zoneOf(texts []string) (timefmt.Zone, error) {
	zone, err := timefmt.LoadZone(textOr(texts, 0, "UTC"))
	if err != nil {
		return zone, badValue("%v", err)
	}
	return zone, nil
}

func shifted(params string, at int, shift func(timefmt.Zone, int64) (int64, bool)) Overload {
	return from(zoneOf, 1-at).perRow(params+" -> TIMESTAMP", func(w *sink, r row, zone timefmt.Zone) error {
		if t, ok := shift(zone, r.long(at)); ok {
			return w.long(t)
		}
		return beyondTimestamps(r.long(at))
	}).failing()
}
