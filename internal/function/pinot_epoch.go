package function

import (
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/function/timefmt"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register(timeCategory, epochFunctions)

const dayLength = 24 * time.Hour

var epochUnits = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": dayLength,
}

func epochFunctions() []Def {
	defs := []Def{
		{Name: "timeConvert", Dialect: Pinot, Help: "A count of one unit, such as 'SECONDS', in another.",
			Overloads: withMillis(from(parseEpochUnits, 1, 2).perRow("MILLIS, STRING, STRING -> LONG", func(w *sink, r row, units []time.Duration) error {
				return w.longOr(convertCount(r.millis(0), units[0], units[1]))
			}).failing())},
		{Name: "dateTrunc", Dialect: Pinot, Help: "The start of the unit that a count since 1970 lies in; then maybe the count's unit, a zone and the result's unit.",
			Overloads: withMillis(from(parseTruncation, 0, 2, 3, 4).perRow("STRING, MILLIS, STRING?, STRING?, STRING? -> LONG", truncateCount).failing())},
		{Name: "dateTimeConvert", Dialect: Pinot,
			Help:      "A time from one format, such as '1:MILLISECONDS:EPOCH', in another, in buckets such as '15:MINUTES', maybe in a zone.",
			Overloads: one(onBind("ANY, STRING, STRING, STRING, STRING? -> LONG", bindDateTimeConvert).failing())},
	}
	for _, name := range []string{"Seconds", "Minutes", "Hours", "Days"} {
		defs = append(defs, epochConversions(name, epochUnits[strings.ToUpper(name)])...)
	}
	return defs
}

func epochConversions(name string, unit time.Duration) []Def {
	millis, plural := unit.Milliseconds(), strings.ToLower(name)
	inBuckets := func(rounded bool) []Overload {
		return withMillis(perRow("MILLIS, LONG -> LONG", func(w *sink, r row) error {
			size := r.long(1)
			if size <= 0 {
				return badValue("a bucket's size must be positive, not %d", size)
			} else if rounded {
				return w.long(r.millis(0) / millis / size * size)
			}
			return w.long(r.millis(0) / millis / size)
		}).failing())
	}
	toMillis := func(w *sink, r row) error {
		count, ok := types.Mul64(r.long(0), r.longOr(1, 1)).Int64()
		if !ok {
			return badValue("%d * %d overflows LONG", r.long(0), r.long(1))
		}
		return w.longOr(convertCount(count, unit, time.Millisecond))
	}
	return []Def{
		{Name: "toEpoch" + name, Dialect: Pinot, Help: "The " + plural + " since 1970.", Overloads: []Overload{
			on("LONG -> LONG", onLastArgument(eachOf(func(t int64) int64 { return t / millis }))).total(),
			on("TIMESTAMP -> LONG", onLastArgument(eachOf(func(t int64) int64 { return floorDiv(t, microsPerMilli) / millis }))).total(),
		}},
		{Name: "toEpoch" + name + "Rounded", Dialect: Pinot, Help: "The " + plural + " since 1970, cut to a multiple.", Overloads: inBuckets(true)},
		{Name: "toEpoch" + name + "Bucket", Dialect: Pinot, Help: "The buckets of so many " + plural + " since 1970.", Overloads: inBuckets(false)},
		{Name: "fromEpoch" + name, Dialect: Pinot, Help: "The milliseconds in so many " + plural + ".", Overloads: one(perRow("LONG -> LONG", toMillis).failing())},
		{Name: "fromEpoch" + name + "Bucket", Dialect: Pinot, Help: "The milliseconds in buckets of so many " + plural + ".",
			Overloads: one(perRow("LONG, LONG -> LONG", toMillis).failing())},
	}
}

func parseEpochUnits(texts []string) ([]time.Duration, error) {
	units := make([]time.Duration, len(texts))
	for i, text := range texts {
		if units[i] = epochUnits[strings.ToUpper(text)]; units[i] == 0 {
			return nil, badValue("%s is not NANOSECONDS, MICROSECONDS, MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS", quoted(text))
		}
	}
	return units, nil
}

// convertCount cuts toward zero, as Pinot does.
func convertCount(count int64, from, to time.Duration) (int64, error) {
	if to%from == 0 {
		return count / int64(to/from), nil
	}
	converted := types.Mul64(count, int64(from/to))
	if from%to != 0 {
		converted, _ = types.Mul64(count, int64(from)).QuoRem(types.Widen(int64(to)))
	}
	if n, ok := converted.Int64(); ok {
		return n, nil
	}
	return 0, badValue("%d times %v overflows LONG in units of %v", count, from, to)
}

type truncation struct {
	unit    *timePart
	in, out time.Duration
	zone    timefmt.Zone
}

func parseTruncation(texts []string) (t truncation, err error) {
	if t.unit, err = parseTimeUnit(texts); err != nil {
		return t, err
	}
	in := textOr(texts, 1, "MILLISECONDS")
	units, err := parseEpochUnits([]string{in, textOr(texts, 3, in)})
	if err != nil {
		return t, err
	}
	t.in, t.out = units[0], units[1]
	t.zone, err = zoneOf([]string{textOr(texts, 2, "UTC")})
	return t, err
}

// floorInZone applies floor to what zone's clocks show. Less than a day keeps the offset, which tells a repeated hour from the first.
func floorInZone(t int64, zone timefmt.Zone, wholeDays bool, floor func(int64) (int64, error)) (int64, error) {
	local, ok := zone.Local(t)
	start, err := floor(local)
	instant := t - (local - start)
	if ok && (wholeDays || zone.Offset(instant) != local-t) {
		instant, ok = zone.Instant(start)
	}
	if !ok {
		return 0, beyondTimestamps(t)
	}
	return instant, err
}

func truncateCount(w *sink, r row, c truncation) error {
	t, err := r.long(1), error(nil)
	if r.typeOf(1).Kind != types.KindTimestamp {
		t, err = convertCount(t, c.in, time.Microsecond)
	}
	if err == nil {
		t, err = floorInZone(t, c.zone, c.unit.months > 0 || c.unit.micros >= types.MicrosPerDay, c.unit.floor)
	}
	if err != nil {
		return err
	}
	return w.longOr(convertCount(t, time.Microsecond, c.out))
}

// timeFormat is a count of units since 1970, or text by a pattern.
type timeFormat struct {
	unit    time.Duration
	pattern zonedPattern
}

func (f timeFormat) isText() bool { return f.pattern.Pattern != nil }

// sizedUnit reads a size and a unit, such as 15 and MINUTES.
func sizedUnit(size, name string) (length, unit time.Duration, err error) {
	units, err := parseEpochUnits([]string{name})
	if err != nil {
		return 0, 0, err
	}
	n, err := strconv.ParseInt(size, 10, 64)
	nanos, fits := types.Mul64(n, int64(units[0])).Int64()
	if err != nil || n <= 0 || !fits {
		return 0, 0, badValue("%s is not a number of %s", quoted(size), name)
	}
	return time.Duration(nanos), units[0], nil
}

// parseTimeFormat reads size:unit:kind[:pattern [tz(zone)]], or kind|unit|size, or kind|pattern|zone.
func parseTimeFormat(text string) (f timeFormat, err error) {
	parts := strings.Split(text, "|")
	if old := strings.SplitN(text, ":", 4); len(old) >= 3 && text[0]-'0' < 10 {
		if parts = []string{old[2], old[1], old[0]}; len(old) == 4 {
			pattern, zone, zoned := strings.Cut(old[3], "tz(")
			if parts = []string{old[2], strings.TrimSpace(pattern)}; zoned {
				parts = append(parts, strings.Trim(zone, " )"))
			}
		}
	}
	switch kind := strings.ToUpper(parts[0]); {
	case kind == "EPOCH":
		f.unit, _, err = sizedUnit(textOr(parts, 2, "1"), textOr(parts, 1, "MILLISECONDS"))
	case kind == "TIMESTAMP":
		f.unit = time.Millisecond
	case kind == "SIMPLE_DATE_FORMAT" && len(parts) > 1 && epochUnits[parts[1]] == 0:
		f.pattern, err = compileZonedPattern(parts[1:])
	default:
		err = badValue("%s is not a format such as '1:MILLISECONDS:EPOCH' or '1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd'", quoted(text))
	}
	return f, err
}

// TimeFormat is the format of a time column in a Pinot schema.
type TimeFormat struct {
	Unit    time.Duration    // Of a count since 1970...
	Pattern *timefmt.Pattern // ...unless this is set.
	Zone    timefmt.Zone
}

// ParseTimeFormat reads a format such as 1:DAYS:EPOCH or SIMPLE_DATE_FORMAT|yyyyMMdd.
func ParseTimeFormat(text string) (TimeFormat, error) {
	f, err := parseTimeFormat(text)
	return TimeFormat{f.unit, f.pattern.Pattern, f.pattern.zone}, err
}

type timeConversion struct {
	in, out      timeFormat
	bucket, unit time.Duration
	zone         timefmt.Zone
	byClock      bool // Buckets start anew with each next larger unit on the zone's clocks.
}

func parseTimeConversion(texts []string) (c timeConversion, err error) {
	if c.in, err = parseTimeFormat(texts[0]); err != nil {
		return c, err
	}
	if c.out, err = parseTimeFormat(texts[1]); err != nil {
		return c, err
	}
	size, unit, found := strings.Cut(texts[2], ":")
	if !found {
		parts := strings.SplitN(texts[2], "|", 2)
		unit, size = parts[0], textOr(parts, 1, "1")
	}
	if c.bucket, c.unit, err = sizedUnit(size, unit); err != nil {
		return c, err
	}
	if c.zone, c.byClock = c.out.pattern.zone, c.out.isText() || len(texts) > 3; len(texts) > 3 {
		c.zone, err = zoneOf(texts[3:])
	}
	return c, err
}

func bindDateTimeConvert(_ Env, args []Arg, b *Bound) error {
	c, ok, err := from(parseTimeConversion, 1, 2, 3, 4).constant(args)
	if err != nil {
		return err
	} else if !ok {
		return badCall("the formats of dateTimeConvert must be constants")
	}
	switch kind := args[0].Type.Kind; {
	case kind == types.KindTimestamp || kind == types.KindDate:
		b.Args[0], c.in = types.Timestamp, timeFormat{unit: time.Microsecond}
	case c.in.isText():
		b.Args[0] = types.String
	default:
		b.Args[0] = types.Long
	}
	if c.out.isText() {
		b.Result = types.String
	}
	return b.useRows(c.convert)
}

func (c *timeConversion) convert(w *sink, r row) (err error) {
	var millis int64
	if c.in.isText() {
		millis, err = c.in.pattern.millisOf(r.raw(0))
	} else {
		millis, err = convertCount(r.long(0), c.in.unit, time.Millisecond)
	}
	if err != nil {
		return err
	}
	if !c.byClock {
		return w.longOr(convertCount(millis-millis%max(c.bucket.Milliseconds(), 1), time.Millisecond, c.out.unit))
	}
	t, err := timestampOfMillis(millis)
	if err == nil {
		t, err = floorInZone(t, c.zone, c.unit == dayLength, c.floorClock)
	}
	switch {
	case err != nil:
		return err
	case c.out.isText():
		return w.writeScratch(c.out.pattern.Append(w.scratch[:0], t, c.out.pattern.zone))
	}
	return w.longOr(convertCount(t, time.Microsecond, c.out.unit))
}

func (c *timeConversion) floorClock(t int64) (int64, error) {
	larger := "second"
	switch c.unit {
	case dayLength:
		larger = "month"
	case time.Hour:
		larger = "day"
	case time.Minute:
		larger = "hour"
	case time.Second:
		larger = "minute"
	}
	origin, err := timePartsByName()[larger].floor(t)
	return t - (t-origin)%max(c.bucket.Microseconds(), 1), err
}
