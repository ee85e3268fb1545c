package function

import (
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/types"
)

const timeCategory = "Dates and times"

var _ = register(timeCategory, timeOperators)

// daysPerMonth is the length of a month where an interval's must be guessed.
const daysPerMonth = 30

func timeOperators() []Def {
	return []Def{
		{Name: "+", Aliases: named("date_add"), Help: "A date so many days later, or a moment an interval later.", Overloads: onlyForTimes(
			on("DATE, LONG -> DATE", try2(addDays)).failing(), on("LONG, DATE -> DATE", try2(swapped(addDays))).failing(),
			on("TIMESTAMP, INTERVAL -> TIMESTAMP", try2(later)).failing(), on("INTERVAL, TIMESTAMP -> TIMESTAMP", try2(swapped(later))).failing(),
			on("INTERVAL, INTERVAL -> INTERVAL", try2(combineSpans(1))).failing(),
			on("TIME, INTERVAL -> TIME", map2(func(t int64, s types.Span) int64 { return clockAfter(t, s.Micros%types.MicrosPerDay) })),
			on("INTERVAL, TIME -> TIME", map2(func(s types.Span, t int64) int64 { return clockAfter(t, s.Micros%types.MicrosPerDay) })),
			on("DATE, TIME -> TIMESTAMP", try2(timestampOn)).failing(), on("TIME, DATE -> TIMESTAMP", try2(swapped(timestampOn))).failing(),
		)},
		{Name: "-", Help: "The days between dates, the interval between timestamps, or an earlier moment.", Overloads: onlyForTimes(
			on("DATE, DATE -> LONG", map2(func(a, b int32) int64 { return int64(a) - int64(b) })).total(),
			on("DATE, LONG -> DATE", try2(func(d int32, n int64) (int32, error) { return addDays(d, -clampPlace(n)) })).failing(),
			on("TIMESTAMP, TIMESTAMP -> INTERVAL", map2(spanBetween)).total(),
			on("TIMESTAMP, INTERVAL -> TIMESTAMP", try2(earlier)).failing(),
			on("INTERVAL, INTERVAL -> INTERVAL", try2(combineSpans(-1))).failing(),
			on("TIME, INTERVAL -> TIME", map2(func(t int64, s types.Span) int64 { return clockAfter(t, -(s.Micros % types.MicrosPerDay)) })),
			on("INTERVAL -> INTERVAL", try1(func(s types.Span) (types.Span, error) { return multiplySpan(s, -1) })).failing(),
		)},
		{Name: "*", Help: "An interval so many times over.", Overloads: onlyForTimes(
			on("INTERVAL, LONG -> INTERVAL", try2(multiplySpan)).failing(), on("LONG, INTERVAL -> INTERVAL", try2(swapped(multiplySpan))).failing(),
			on("INTERVAL, DOUBLE -> INTERVAL", try2(stretchSpan)).failing(), on("DOUBLE, INTERVAL -> INTERVAL", try2(swapped(stretchSpan))).failing(),
		)},
		{Name: "/", Help: "A share of an interval.", Overloads: onlyForTimes(
			on("INTERVAL, DOUBLE -> INTERVAL", try2(func(s types.Span, n float64) (types.Span, error) {
				if n == 0 {
					return s, badValue("cannot divide the interval %s by zero", shownSpan(s))
				}
				return scaleSpan(s, func(x float64) float64 { return x / n })
			})).failing(),
		)},
	}
}

// onlyForTimes keeps overloads from reading a date into numbers and text that have no date beside them.
func onlyForTimes(overloads ...Overload) []Overload {
	isTime := func(a Arg) bool { return a.Type.Kind >= types.KindDate && a.Type.Kind <= types.KindInterval }
	return onlyWhen(func(args []Arg, b *Bound) bool {
		subtractsMillis := b.Result.Kind == types.KindInterval && b.Args[0].Kind == types.KindTimestamp &&
			(args[0].Type.IsInteger() || args[1].Type.IsInteger())
		return slices.ContainsFunc(args, isTime) && !subtractsMillis
	}, overloads)
}

// onlyWhen makes overloads pass on the calls that fits turns down.
func onlyWhen(fits func(args []Arg, b *Bound) bool, overloads []Overload) []Overload {
	for i, o := range overloads {
		overloads[i].finish = func(env Env, args []Arg, b *Bound) error {
			if !fits(args, b) {
				return errNoMatch
			}
			return o.finish(env, args, b)
		}
	}
	return overloads
}

func swapped[A, B, R any](f func(A, B) (R, error)) func(B, A) (R, error) {
	return func(b B, a A) (R, error) { return f(a, b) }
}

func shownSpan(s types.Span) string { return shown(types.Interval, types.RawOf(&s)) }
func shownTimestamp(t int64) string { return shown(types.Timestamp, types.RawOf(&t)) }
func shownDate(days int32) string   { return shown(types.Date, types.RawOf(&days)) }

// floorDiv divides by a positive number, rounding down.
func floorDiv(x, by int64) int64 { return x/by + (x%by)>>63 }

// floorMod is the remainder of floorDiv.
func floorMod(x, by int64) int64 { return x%by + by&((x%by)>>63) }

func addDays(date int32, n int64) (int32, error) {
	sum := int64(date) + clampPlace(n)
	if sum != int64(int32(sum)) {
		return 0, badValue("%d days from %s is beyond the range of DATE", n, shownDate(date))
	}
	return int32(sum), nil
}

func timestampOn(date int32, micros int64) (int64, error) {
	t, ok := types.MakeTimestamp(date, micros)
	if !ok {
		return 0, badValue("%s is beyond the range of TIMESTAMP", shownDate(date))
	}
	return t, nil
}

// monthOf returns the months from the start of year 0 to a date, and its day of the month.
func monthOf(date int32) (months int64, day int) {
	year, month, day := types.CivilOf(date)
	return int64(year)*12 + int64(month) - 1, day
}

// dateIn is the inverse of monthOf. A day past the month's end is its last.
func dateIn(months int64, day int) (int32, bool) {
	year, month := int(floorDiv(months, 12)), int(floorMod(months, 12))+1
	return types.MakeDate(year, month, min(day, types.DaysInMonth(year, month)))
}

func addMonths(t, n int64) (int64, bool) {
	date, clock := types.SplitTimestamp(t)
	months, day := monthOf(date)
	date, ok := dateIn(months+clampPlace(n), day)
	t, fits := types.MakeTimestamp(date, clock)
	return t, ok && fits
}

func addSpan(t int64, s types.Span) (int64, bool) {
	ok := true
	if s.Months != 0 {
		t, ok = addMonths(t, int64(s.Months))
	}
	t, fits := types.Mul64(int64(s.Days), types.MicrosPerDay).Add(types.Widen(s.Micros)).Add(types.Widen(t)).Int64()
	return t, ok && fits
}

func later(t int64, s types.Span) (int64, error) {
	sum, ok := addSpan(t, s)
	if !ok {
		return 0, badValue("%s from %s is beyond the range of TIMESTAMP", shownSpan(s), shownTimestamp(t))
	}
	return sum, nil
}

func earlier(t int64, s types.Span) (int64, error) {
	back, err := multiplySpan(s, -1)
	if err != nil {
		return 0, err
	}
	return later(t, back)
}

func clockAfter(clock, micros int64) int64 { return floorMod(clock+micros, types.MicrosPerDay) }

func spanBetween(end, start int64) types.Span {
	days, micros := types.Widen(end).Sub(types.Widen(start)).QuoRem(types.Widen(types.MicrosPerDay))
	return types.Span{Days: int32(days.Lo), Micros: int64(micros.Lo)}
}

// addScaledSpan returns a + n*b.
func addScaledSpan(a, b types.Span, n int64) (types.Span, bool) {
	months, monthsFit := types.Mul64(int64(b.Months), n).Add(types.Widen(int64(a.Months))).Int64()
	days, daysFit := types.Mul64(int64(b.Days), n).Add(types.Widen(int64(a.Days))).Int64()
	micros, microsFit := types.Mul64(b.Micros, n).Add(types.Widen(a.Micros)).Int64()
	s := types.Span{Months: int32(months), Days: int32(days), Micros: micros}
	return s, monthsFit && daysFit && microsFit && int64(s.Months) == months && int64(s.Days) == days
}

func combineSpans(sign int64) func(a, b types.Span) (types.Span, error) {
	return func(a, b types.Span) (types.Span, error) {
		s, ok := addScaledSpan(a, b, sign)
		if !ok {
			return s, badValue("%s and %s together overflow INTERVAL", shownSpan(a), shownSpan(b))
		}
		return s, nil
	}
}

func multiplySpan(s types.Span, n int64) (types.Span, error) {
	product, ok := addScaledSpan(types.Span{}, s, n)
	if !ok {
		return s, badValue("%s * %d overflows INTERVAL", shownSpan(s), n)
	}
	return product, nil
}

func stretchSpan(s types.Span, n float64) (types.Span, error) {
	return scaleSpan(s, func(x float64) float64 { return x * n })
}

// scaleSpan scales each part, and hands its fraction down to the next smaller.
func scaleSpan(s types.Span, scale func(float64) float64) (types.Span, error) {
	const secondsPerDay = types.MicrosPerDay / types.MicrosPerSecond
	sixPlaces := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthPart := math.Modf(scale(float64(s.Months)))
	days, dayPart := math.Modf(scale(float64(s.Days)))
	extraDays, extraPart := math.Modf(sixPlaces(monthPart * daysPerMonth))
	seconds := sixPlaces((dayPart + extraPart) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	days += extraDays + carried
	micros := math.RoundToEven(scale(float64(s.Micros)) + (seconds-carried*secondsPerDay)*types.MicrosPerSecond)
	if math.Abs(months) <= math.MaxInt32 && math.Abs(days) <= math.MaxInt32 && math.Abs(micros) < 1<<63 {
		return types.Span{Months: int32(months), Days: int32(days), Micros: int64(micros)}, nil
	}
	return s, badValue("%s * %v overflows INTERVAL", shownSpan(s), scale(1))
}
