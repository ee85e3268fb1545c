package function

import (
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register(timeCategory, unitFunctions)

func unitFunctions() []Def {
	units := from(parseTimeUnit, 0)
	const difference = "STRING, TIMESTAMP, TIMESTAMP -> LONG"
	wholeUnits := func(w *sink, r row, u *timePart) error { return u.wholeBetween(w, r.long(1), r.long(2)) }
	crossings := func(w *sink, r row, u *timePart) error { return u.crossings(w, r.long(1), r.long(2)) }
	return []Def{
		{Name: "date_trunc", Help: "The start of the year, month, hour or other unit that a moment lies in.", Overloads: []Overload{
			onBind("STRING, TIMESTAMP -> TIMESTAMP", bindTruncation).failing(), units.perRow("STRING, INTERVAL -> INTERVAL", truncateSpan),
		}},
		{Name: "date_ceil", Help: "The first start of a unit that is not before a moment.",
			Overloads: one(units.perRow("STRING, TIMESTAMP -> TIMESTAMP", func(w *sink, r row, u *timePart) error {
				t, err := u.floor(r.long(1))
				if err == nil && t != r.long(1) {
					t, err = u.add(t, 1)
				}
				return w.longOr(t, err)
			}).failing())},
		{Name: "date_diff", Help: "How many boundaries of a unit lie from a start to an end.",
			Overloads: []Overload{units.perRow(difference, crossings).failing(), units.perRow("STRING, TIME, TIME -> LONG", crossings)}},
		{Name: "date_sub", Aliases: named("timestamp_diff"), Help: "How many whole units lie from a start to an end.",
			Overloads: []Overload{units.perRow(difference, wholeUnits).failing(), units.perRow("STRING, TIME, TIME -> LONG", wholeUnits)}},
		{Name: "timestamp_add", Aliases: named("date_add"), Help: "The moment so many units after another.",
			Overloads: one(units.perRow("STRING, LONG, TIMESTAMP -> TIMESTAMP", func(w *sink, r row, u *timePart) error {
				return w.longOr(u.add(r.long(2), r.long(1)))
			}).failing())},
		{Name: "time_bucket", Help: "The start of the bucket of a given width, with an optional origin or offset, that a moment lies in.", Overloads: []Overload{
			perRow("INTERVAL, TIMESTAMP, TIMESTAMP? -> TIMESTAMP", timeBucket).failing(), perRow("INTERVAL, TIMESTAMP, INTERVAL -> TIMESTAMP", timeBucket).failing(),
			perRow("INTERVAL, DATE, DATE? -> DATE", timeBucket).failing(), perRow("INTERVAL, DATE, INTERVAL -> DATE", timeBucket).failing(),
		}},
	}
}

// longOr sets the result to x, unless there is an error.
func (w *sink) longOr(x int64, err error) error {
	if err != nil {
		return err
	}
	return w.long(x)
}

func parseTimeUnit(texts []string) (*timePart, error) {
	p, err := parseTimePart(texts)
	if err == nil && p.months+p.micros == 0 {
		return nil, badValue("%s is not a unit of time", quoted(texts[0]))
	}
	return p, err
}

func beyondTimestamps(t int64) error {
	return badValue("the result for %s is beyond the range of TIMESTAMP", shownTimestamp(t))
}

// floorTo returns the last moment up to t that is a multiple of width from origin.
func floorTo(t, width, origin int64) (int64, error) {
	start := t - floorMod(floorMod(t, width)-floorMod(origin, width), width)
	if start > t {
		return 0, beyondTimestamps(t)
	}
	return start, nil
}

// floorToMonths is floorTo for a width and an origin in months.
func floorToMonths(t, width, origin int64) (int64, error) {
	date, _ := types.SplitTimestamp(t)
	months, _ := monthOf(date)
	date, ok := dateIn(months-floorMod(months-origin, width), 1)
	start, fits := types.MakeTimestamp(date, 0)
	if !ok || !fits {
		return 0, beyondTimestamps(t)
	}
	return start, nil
}

func (p *timePart) floor(t int64) (int64, error) {
	if p.months > 0 {
		return floorToMonths(t, p.months, 0)
	}
	return floorTo(t, p.micros, firstMonday)
}

func (p *timePart) add(t, n int64) (int64, error) {
	sum, ok := types.Mul64(n, p.micros).Add(types.Widen(t)).Int64()
	if p.months > 0 {
		months, fits := types.Mul64(n, p.months).Int64()
		sum, ok = addMonths(t, months)
		ok = ok && fits
	}
	if !ok {
		return 0, badValue("%d %ss from %s is beyond the range of TIMESTAMP", n, p.name, shownTimestamp(t))
	}
	return sum, nil
}

func bindTruncation(_ Env, args []Arg, b *Bound) error {
	units := from(parseTimeUnit, 0)
	u, ok, _ := units.constant(args)
	if !ok {
		return units.bind(args, b, func(w *sink, r row, u *timePart) error { return w.longOr(u.floor(r.long(1))) })
	}
	b.Nulls = StrictTotal
	return b.use(func(out *vector.Vector, args []*vector.Vector) error {
		timestamps, results := valuesOf[int64, int64](out, args[1:])
		if u.months > 0 {
			return floorAllToMonths(results, timestamps, u.months)
		}
		width, origin := u.micros, firstMonday%u.micros
		for i, t := range timestamps {
			past := floorMod(t, width) - origin
			if results[i] = t - past - width&(past>>63); results[i] > t {
				return beyondTimestamps(t)
			}
		}
		return nil
	})
}

func floorAllToMonths(results, timestamps []int64, width int64) (err error) {
	// Neighbours often lie in the same month, and no month is shorter than this.
	shortest := uint64(width * 28 * types.MicrosPerDay)
	for i, t := range timestamps {
		if i > 0 && t >= results[i-1] && uint64(t-results[i-1]) < shortest {
			results[i] = results[i-1]
		} else if results[i], err = floorToMonths(t, width, 0); err != nil {
			return err
		}
	}
	return nil
}

func truncateSpan(w *sink, r row, u *timePart) error {
	s := types.Load[types.Span](r.raw(1))
	switch {
	case u.months > 0:
		s = types.Span{Months: s.Months - s.Months%int32(u.months)}
	case u.micros >= types.MicrosPerDay:
		s.Days, s.Micros = s.Days-s.Days%int32(u.micros/types.MicrosPerDay), 0
	default:
		s.Micros -= s.Micros % u.micros
	}
	w.write(types.RawOf(&s))
	return nil
}

func writeQuotient(w *sink, start, end, by int64) error {
	quotient, _ := types.Widen(end).Sub(types.Widen(start)).QuoRem(types.Widen(by))
	if n, ok := quotient.Int64(); ok {
		return w.long(n)
	}
	return badValue("the microseconds from %s to %s overflow LONG", shownTimestamp(start), shownTimestamp(end))
}

func monthOfTimestamp(t int64) int64 {
	date, _ := types.SplitTimestamp(t)
	months, _ := monthOf(date)
	return months
}

func (p *timePart) crossings(w *sink, start, end int64) error {
	switch {
	case p.months > 0:
		return w.long(floorDiv(monthOfTimestamp(end), p.months) - floorDiv(monthOfTimestamp(start), p.months))
	case p.micros == microsPerWeek:
		return w.long((floorDiv(end, types.MicrosPerDay) - floorDiv(start, types.MicrosPerDay)) / 7)
	case p.micros == 1:
		return writeQuotient(w, start, end, 1)
	}
	return w.long(floorDiv(end, p.micros) - floorDiv(start, p.micros))
}

func (p *timePart) wholeBetween(w *sink, start, end int64) error {
	if p.months == 0 {
		return writeQuotient(w, start, end, p.micros)
	}
	first, last := min(start, end), max(start, end)
	months := monthOfTimestamp(last) - monthOfTimestamp(first)
	if reached, ok := addMonths(first, months); !ok || reached > last {
		months--
	}
	if end < start {
		months = -months
	}
	return w.long(months / p.months)
}

// timestampAt returns a DATE or TIMESTAMP argument as a TIMESTAMP.
func (r row) timestampAt(k int) (int64, error) {
	if raw := r.raw(k); len(raw) == 4 {
		return timestampOn(types.Load[int32](raw), 0)
	}
	return r.long(k), nil
}

func timeBucket(w *sink, r row) error {
	width := types.Load[types.Span](r.raw(0))
	origin := int64(types.DaysOf(2000, 1, 3)) * types.MicrosPerDay // A Monday.
	var offset types.Span
	t, err := r.timestampAt(1)
	if r.has(2) && err == nil {
		if r.typeOf(2).Kind == types.KindInterval {
			offset = types.Load[types.Span](r.raw(2))
			t, err = earlier(t, offset)
		} else {
			origin, err = r.timestampAt(2)
		}
	}
	if err == nil {
		t, err = bucketOf(t, width, origin)
	}
	if err == nil {
		t, err = later(t, offset)
	}
	if err == nil && len(r.raw(1)) == 4 {
		return w.int(int32(floorDiv(t, types.MicrosPerDay)))
	}
	return w.longOr(t, err)
}

func bucketOf(t int64, width types.Span, origin int64) (int64, error) {
	switch micros, ok := types.MakeTimestamp(width.Days, width.Micros); {
	case ok && width.Months == 0 && micros > 0:
		return floorTo(t, micros, origin)
	case ok && width.Months > 0 && micros == 0:
		return floorToMonths(t, int64(width.Months), monthOfTimestamp(origin))
	}
	return 0, badValue("a bucket's width must be positive, and either months or days and less, not %s", shownSpan(width))
}
