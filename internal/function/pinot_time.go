package function

import (
	"strings"

	"github.com/spillway-db/spillway/internal/function/timefmt"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register(timeCategory, pinotTimeFunctions)

// withMillis declares overloads in which MILLIS is a LONG of milliseconds since 1970, or a TIMESTAMP.
func withMillis(o Overload) []Overload {
	stamped := o
	o.Signature, stamped.Signature = strings.ReplaceAll(o.Signature, "MILLIS", "LONG"), strings.ReplaceAll(o.Signature, "MILLIS", "TIMESTAMP")
	return []Overload{o, stamped}
}

// millis returns a MILLIS argument as milliseconds.
func (r row) millis(k int) int64 {
	if r.typeOf(k).Kind == types.KindTimestamp {
		return floorDiv(r.long(k), microsPerMilli)
	}
	return r.long(k)
}

// instant returns a MILLIS argument as a TIMESTAMP.
func (r row) instant(k int) (int64, error) {
	if r.typeOf(k).Kind == types.KindTimestamp {
		return r.long(k), nil
	}
	return timestampOfMillis(r.long(k))
}

// ofInstant declares a function of a MILLIS argument, the first, and what c compiles.
func ofInstant[P any](c compiler[P], signature string, f func(w *sink, t int64, p P) error) []Overload {
	overloads := withMillis(c.perRow(signature, func(w *sink, r row, p P) error {
		t, err := r.instant(0)
		if err != nil {
			return err
		}
		return f(w, t, p)
	}))
	overloads[0].canFail = true
	return overloads
}

func pinotTimeFunctions() []Def {
	units := from(parseTimeUnit, 0)
	wholeUnits := withMillis(units.perRow("STRING, MILLIS, MILLIS -> LONG", func(w *sink, r row, u *timePart) error {
		start, err := r.instant(1)
		if err != nil {
			return err
		}
		end, err := r.instant(2)
		if err != nil {
			return err
		}
		return u.wholeBetween(w, start, end)
	}).failing())
	defs := []Def{
		{Name: "ago", Help: "The moment a duration such as 'P1DT2H' before now; in the pinot dialect, as milliseconds.",
			Overloads: one(onBind("STRING -> TIMESTAMP", bindAgo).failing())},
		{Name: "toDateTime", Dialect: Pinot, Help: "A moment as text, by a pattern such as 'yyyy-MM-dd', maybe in a zone.",
			Overloads: ofInstant(from(compileZonedPattern, 1, 2), "MILLIS, STRING, STRING? -> STRING", func(w *sink, t int64, p zonedPattern) error {
				return w.writeScratch(p.Append(w.scratch[:0], t, p.zone))
			})},
		{Name: "fromDateTime", Dialect: Pinot, Help: "The milliseconds that a text spells by a pattern, maybe in a zone, or else a default.",
			Overloads: one(from(compileZonedPattern, 1, 2).perRow("STRING, STRING, STRING?, LONG? -> LONG", func(w *sink, r row, p zonedPattern) error {
				millis, err := p.millisOf(r.raw(0))
				if err != nil && r.has(3) {
					return w.long(r.long(3))
				}
				return w.longOr(millis, err)
			}).failing())},
		{Name: "toTimestamp", Dialect: Pinot, Help: "The timestamp of milliseconds since 1970.", Overloads: one(on("LONG -> TIMESTAMP", try1(timestampOfMillis)).failing())},
		{Name: "fromTimestamp", Dialect: Pinot, Help: "The milliseconds since 1970.",
			Overloads: one(on("TIMESTAMP -> LONG", map1(func(t int64) int64 { return floorDiv(t, microsPerMilli) })).total())},
		{Name: "toISO8601", Dialect: Pinot, Help: "A moment as text such as 2020-01-31T12:00:00Z.", Overloads: ofInstant(from(zoneOf), "MILLIS -> STRING", writeISO8601)},
		{Name: "fromISO8601", Dialect: Pinot, Help: "The milliseconds that a text such as 2020-01-31T12:00:00Z spells.",
			Overloads: one(on("STRING -> LONG", try1(func(text []byte) (int64, error) {
				if t, ok := types.ParseTimestamp(text); ok {
					return floorDiv(t, microsPerMilli), nil
				}
				return 0, badValue("%s is not a time as ISO 8601 writes it", quoted(text))
			})).failing())},
		{Name: "dateDiff", Aliases: named("timestampDiff"), Dialect: Pinot, Help: "How many whole units lie from a start to an end.", Overloads: wholeUnits},
		{Name: "timestampAdd", Aliases: named("dateAdd"), Help: "The milliseconds so many units after others.",
			Overloads: one(units.perRow("STRING, LONG, LONG -> LONG", func(w *sink, r row, u *timePart) error {
				t, err := r.instant(2)
				if err == nil {
					t, err = u.add(t, r.long(1))
				}
				return w.longOr(floorDiv(t, microsPerMilli), err)
			}).failing())},
		{Name: "dateBin", Dialect: Pinot, Help: "The start of the bucket, of a width such as '1h30m' from an origin, that a timestamp lies in.",
			Overloads: one(from(parseDuration(periodSyntax), 0).perRow("STRING, TIMESTAMP, TIMESTAMP -> TIMESTAMP", func(w *sink, r row, width types.Span) error {
				return w.longOr(bucketOf(r.long(1), width, r.long(2)))
			}).failing())},
		zoneOffset("timezoneHour", "hours", func(offset int64) int64 { return offset / types.MicrosPerHour }),
		zoneOffset("timezoneMinute", "minutes, beyond the hours,", func(offset int64) int64 { return offset / types.MicrosPerMinute % 60 }),
	}
	return append(defs, pinotPartFunctions()...)
}

func pinotPartFunctions() (defs []Def) {
	milli := &timePart{help: "The milliseconds since the second began.", ofClock: func(t int64) int64 { return t / microsPerMilli % 1000 }}
	parts := timePartsByName()
	for _, row := range []struct {
		names string
		part  *timePart
	}{
		{"year", parts["year"]}, {"yearOfWeek yow", parts["isoyear"]}, {"quarter", parts["quarter"]}, {"month monthOfYear", parts["month"]},
		{"week weekOfYear", parts["week"]}, {"dayOfYear doy", parts["doy"]}, {"day dayOfMonth", parts["day"]}, {"dayOfWeek dow", parts["isodow"]},
		{"hour", parts["hour"]}, {"minute", parts["minute"]}, {"second", parts["second"]}, {"millisecond", milli},
	} {
		names := strings.Fields(row.names)
		defs = append(defs, Def{Name: names[0], Aliases: names[1:], Dialect: Pinot, Help: strings.TrimSuffix(row.part.help, ".") + ", in UTC or a zone.",
			Overloads: ofInstant(from(zoneOf, 1), "MILLIS, STRING? -> INT", func(w *sink, t int64, zone timefmt.Zone) error {
				date, clock := types.SplitTimestamp(t)
				carried, clock := types.SplitTimestamp(clock + zone.Offset(t))
				return w.int(int32(row.part.at(date+carried, clock)))
			})})
	}
	return defs
}

func zoneOffset(name, what string, part func(offset int64) int64) Def {
	return Def{Name: name, Dialect: Pinot, Help: "The " + what + " by which a zone is ahead of UTC, in 1970 or at a moment.",
		Overloads: withMillis(from(zoneOf, 0).perRow("STRING, MILLIS? -> INT", func(w *sink, r row, zone timefmt.Zone) (err error) {
			var t int64
			if r.has(1) {
				if t, err = r.instant(1); err != nil {
					return err
				}
			}
			return w.int(int32(part(zone.Offset(t))))
		}).failing())}
}

func writeISO8601(w *sink, t int64, _ timefmt.Zone) error {
	millis := floorMod(t, types.MicrosPerSecond) / microsPerMilli
	text := types.AppendTimestamp(w.scratch[:0], t-floorMod(t, types.MicrosPerSecond))
	text[len(text)-len(" 00:00:00")] = 'T'
	if millis > 0 {
		text = append(text, '.', byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10))
	}
	return w.writeScratch(append(text, 'Z'))
}

// zonedPattern is a pattern of Java's, and the zone that its times are in.
type zonedPattern struct {
	*timefmt.Pattern
	text string
	zone timefmt.Zone
}

func compileZonedPattern(texts []string) (p zonedPattern, err error) {
	if p.Pattern, err = timefmt.CompileJava(texts[0]); err != nil {
		return p, badValue("bad time pattern %s: %v", quoted(texts[0]), err)
	}
	p.text = texts[0]
	p.zone, err = zoneOf(texts[1:])
	return p, err
}

func (p zonedPattern) millisOf(text []byte) (int64, error) {
	t, ok := p.Parse(asString(text), p.zone)
	if !ok {
		return 0, badValue("%s is not a time in the pattern %s", quoted(text), quoted(p.text))
	}
	return floorDiv(t, microsPerMilli), nil
}

// Both syntaxes have groups for a sign, days, hours, minutes and seconds.
var (
	isoDurationSyntax = lazy.Regexp(`(?i)^([-+]?)P(?:([-+]?\d+)D)?(?:T(?:([-+]?\d+)H)?(?:([-+]?\d+)M)?(?:([-+]?\d+(?:\.\d+)?)S)?)?$`)
	periodSyntax      = lazy.Regexp(`(?i)^()(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$`)
)

func parseDuration(syntax lazy.Pattern) func([]string) (types.Span, error) {
	return func(texts []string) (types.Span, error) {
		groups, words := syntax().FindStringSubmatch(texts[0]), ""
		for i, unit := range []string{" days ", " hours ", " minutes ", " seconds "} {
			if count := textOr(groups, i+2, ""); count != "" {
				words += strings.TrimPrefix(count, "+") + unit
			}
		}
		s, ok := types.ParseInterval([]byte(strings.TrimSpace(words)))
		if !ok || words == "" {
			return s, badValue("%s is not a duration in days, hours, minutes and seconds", quoted(texts[0]))
		}
		return multiplySpan(s, 1-2*int64(bit(groups[1] == "-")))
	}
}

func bindAgo(env Env, args []Arg, b *Bound) error {
	unit := int64(1)
	if env.Pinot {
		b.Result, unit = types.Long, microsPerMilli
	}
	return from(parseDuration(isoDurationSyntax), 0).bind(args, b, func(w *sink, _ row, s types.Span) error {
		t, err := earlier(env.Now, s)
		return w.longOr(floorDiv(t, unit), err)
	})
}
