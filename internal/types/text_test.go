package types

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestTextAndJSON(t *testing.T) {
	one, null := FixedValue(Int, int32(1)), NullOf(Int)
	for _, c := range []struct {
		value      Value
		text, json string
	}{
		{BoolValue(true), "true", "true"},
		{FixedValue(Double, 1e15), "1000000000000000.0", "1000000000000000.0"},
		{FixedValue(Double, 1e21), "1e+21", "1e21"},
		{FixedValue(Double, -1e-7), "-1e-07", "-1e-7"},
		{FixedValue(Double, math.Inf(-1)), "-inf", "-Infinity"},
		{FixedValue(Double, math.Copysign(0, -1)), "-0.0", "-0.0"},
		{FixedValue(Float, float32(0.1)), "0.1", "0.10000000149011612"},
		{FixedValue(Decimal(5, 2), int64(-5)), "-0.05", "-0.05"},
		{FixedValue(Decimal(2, 2), int64(50)), ".50", "0.5"},
		{StringValue("é\"\n\x01"), "é\"\n\x01", `"é\"\n\u0001"`},
		{Value{Type: Bytes, Raw: []byte("a\xff'")}, `a\xFF\x27`, `"a\\xFF\\x27"`},
		{FixedValue(Date, DaysOf(-43, 3, 15)), "0044-03-15 (BC)", `"0044-03-15 (BC)"`},
		{FixedValue(Timestamp, int64(-500_000)), "1969-12-31 23:59:59.5", `"1969-12-31 23:59:59.5"`},
		{FixedValue(Interval, Span{}), "00:00:00", `"00:00:00"`},
		{FixedValue(Interval, Span{14, -1, -100 * MicrosPerHour}), "1 year 2 months -1 day -100:00:00", `"1 year 2 months -1 day -100:00:00"`},
		{nested(Array(String), texts(String, "a b", "it's", "null", " x")...), `[a b, 'it\'s', 'null', ' x']`, `["a b","it's","null"," x"]`},
		{nested(Struct(Field{"a", Int}, Field{"b", Int}), one, null), "{'a': 1, 'b': NULL}", `{"a":1,"b":null}`},
		{nested(Struct(Field{"", Int}), one), "(1,)", "[1]"},
		{nested(Map(Int, Int), one, null, one, one), "{1=NULL, 1=1}", `{"1":null,"1":1}`},
	} {
		text, json := AppendText([]byte(">"), c.value.Type, c.value.Raw), AppendJSON([]byte(">"), c.value.Type, c.value.Raw)
		if string(text) != ">"+c.text || string(json) != ">"+c.json {
			t.Errorf("got %s and %s, want %s and %s", text, json, c.text, c.json)
		}
	}
}

// checkParse reads each text, and compares the value's own text, or "" for a refusal.
func checkParse[T Fixed](t *testing.T, typ Type, parse func([]byte) (T, bool), cases map[string]string) {
	t.Helper()
	cases[""], cases[" "], cases["-"], cases["."] = "", "", "", ""
	for text, want := range cases {
		b, got := []byte(text), ""
		if x, ok := parse(b); ok {
			got = FixedValue(typ, x).String()
		}
		if got != want {
			t.Errorf("%s %q: got %q, want %q", typ, text, got, want)
		}
		if want != "" && testing.AllocsPerRun(2, func() { parse(b) }) > 0 {
			t.Errorf("%s %q allocates", typ, text)
		}
	}
}

func TestParse(t *testing.T) {
	checkParse(t, Boolean, func(b []byte) (uint8, bool) {
		value, ok := ParseBool(b)
		return map[bool]uint8{true: 1}[value], ok
	}, map[string]string{" TRUE ": "true", "n": "false", "0": "false", "2": "", "tru": ""})
	checkParse(t, Long, ParseInt64, map[string]string{
		" +12\t": "12", "-9223372036854775808": "-9223372036854775808", "9223372036854775808": "", "18446744073709551617": "",
		"0000000000000000000007": "7", "1.0": "", "1 2": "",
	})
	checkParse(t, Double, ParseFloat64, map[string]string{
		" 1.5 ": "1.5", "-.5": "-0.5", "5.": "5.0", "1E3": "1000.0", "-Infinity": "-inf", "-NaN": "nan", "1e999": "", "0x10": "", "1e": "", "1.2.3": "",
	})
	checkParse(t, Decimal(20, 2), func(b []byte) (Int128, bool) { return ParseDecimal(b, 20, 2) }, map[string]string{
		"1.005": "1.01", "-1.005": "-1.01", "1.0049": "1.00", "5e-3": "0.01", "5e-4": "0.00", "12e2": "1200.00", "0e99999999999999999999": "0.00",
		"999999999999999999.994": "999999999999999999.99", "999999999999999999.995": "", "1e40": "", "nan": "",
	})
	checkParse(t, Date, ParseDate, map[string]string{
		"2024-2-29": "2024-02-29", "2024/01/02 10:00": "2024-01-02", "0044-03-15 (BC)": "0044-03-15 (BC)",
		"2023-02-29": "", "2024-13-01": "", "2024-01-": "", "2024-01-011": "", "2024-01/01": "", "9999999-01-01": "", "01/02/2024": "",
	})
	checkParse(t, Time, ParseTime, map[string]string{
		"1:02": "01:02:00", "24:00:00": "24:00:00", "10:00:00.1234567+02": "10:00:00.123456", "2024-01-01 10:00:01": "10:00:01", "24:00:01": "", "10:60": "",
	})
	checkParse(t, Timestamp, ParseTimestamp, map[string]string{
		"2024-01-01": "2024-01-01 00:00:00", "2024-01-01T10:00:00.5Z": "2024-01-01 10:00:00.5", "2024-01-01 00:00 UTC": "2024-01-01 00:00:00",
		"2024-01-01 00:00:00+05:30": "2023-12-31 18:30:00", "2024-01-01 00:00:00-0800": "2024-01-01 08:00:00",
		"2024-01-01 10": "", "2024-01-01 10:00+5": "", "2024-01-01 10:00 Mars": "", "300000-01-01": "",
	})
	checkParse(t, Interval, ParseInterval, map[string]string{
		"1 year 2 Mons 3d 04:05:06": "1 year 2 months 3 days 04:05:06", "1.5 months": "1 month 15 days", "1.3 years": "1 year 4 months",
		"2 weeks ago": "-14 days", "90": "00:01:30", "-1:30": "-01:30:00", "1.5 ms": "00:00:00.0015", "1 day 2": "", "3 parsecs": "", "3000000000 days": "",
	})
}

func TestParseFloatRoundsCorrectly(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 50_000 {
		text := strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(16)), 'f', rng.IntN(15), 64)
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := ParseFloat64([]byte(text)); got != want || !ok {
			t.Fatalf("%s: got %v", text, got)
		}
	}
}

func TestCalendarMatchesTime(t *testing.T) {
	check := func(days int32) {
		want := time.Unix(int64(days)*86400, 0).UTC()
		year, month, day := CivilOf(days)
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || DaysOf(year, month, day) != days ||
			DaysInMonth(year, month) != time.Date(year, want.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day() {
			t.Fatalf("day %d: got %d-%d-%d, want %v", days, year, month, day, want)
		}
	}
	for days := int32(-800_000); days < 200_000; days += 3 {
		check(days)
	}
	check(math.MinInt32)
	check(math.MaxInt32)
	for _, year := range []int{-MaxYear, MaxYear} {
		for _, month := range []int{1, 12} {
			if days, ok := MakeDate(year, month, 31); ok {
				if got, _, _ := CivilOf(days); got != year {
					t.Errorf("year %d wraps around to %d", year, got)
				}
			}
		}
	}
}
