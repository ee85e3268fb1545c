package querygen

import (
	"math"
	"reflect"
	"strings"
	"testing"
)

func number(t *testing.T, text string) Number {
	t.Helper()
	n, err := ParseNumber(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestCompare(t *testing.T) {
	n := func(text string) Number { return number(t, text) }
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		name      string
		got, want []Row
		ordered   bool
		same      bool
	}{
		{"any order", []Row{{"a"}, {nil}}, []Row{{nil}, {"a"}}, false, true},
		{"order matters", []Row{{"a"}, {nil}}, []Row{{nil}, {"a"}}, true, false},
		{"duplicates count", []Row{{"a"}, {"a"}, {"b"}}, []Row{{"a"}, {"b"}, {"b"}}, false, false},
		{"a missing row", nil, []Row{{nil}}, false, false},
		{"an extra column", []Row{{"a", 1.0}}, []Row{{"a"}}, false, false},
		{"NULL is not text", []Row{{nil}}, []Row{{"NULL"}}, false, false},
		{"a number is not text", []Row{{n("1")}}, []Row{{"1"}}, false, false},
		{"scales", []Row{{n("1.50"), n("-0.00"), n("100")}}, []Row{{n("1.5"), n("0"), n("100.0")}}, true, true},
		{"whole zeros count", []Row{{n("100")}}, []Row{{n("1")}}, true, false},
		{"longs are exact", []Row{{n("9007199254740993")}}, []Row{{n("9007199254740992")}}, true, false},
		{"rounding", []Row{{1e6 + 1e-6, 1e-12, n("2")}}, []Row{{1e6, 0.0, 2.0}}, true, true},
		{"more than rounding", []Row{{1.000001}}, []Row{{1.0}}, true, false},
		{"special values", []Row{{nan, inf}}, []Row{{nan, inf}}, true, true},
		{"infinity is not large", []Row{{inf}}, []Row{{1e308}}, true, false},
		{"NaN is not a number", []Row{{nan}}, []Row{{0.0}}, true, false},
		{"rounding reorders", []Row{{1 + 1e-12, 5.0}, {1.0, 6.0}}, []Row{{1 + 1e-12, 6.0}, {1.0, 5.0}}, false, true},
		{"nested", []Row{{[]any{1.0, nil}, map[string]any{"x": n("1")}}}, []Row{{[]any{1 + 1e-12, nil}, map[string]any{"x": n("1")}}}, false, true},
		{"arrays keep order", []Row{{[]any{"a", "b"}}}, []Row{{[]any{"b", "a"}}}, false, false},
		{"an empty array is not NULL", []Row{{[]any{}}}, []Row{{nil}}, false, false},
	} {
		for _, err := range []error{Compare(c.got, c.want, c.ordered), Compare(c.want, c.got, c.ordered)} {
			if (err == nil) != c.same {
				t.Errorf("%s: got %v", c.name, err)
			}
		}
	}
}

func TestParseResponse(t *testing.T) {
	got, err := ParseResponse([]byte(`{"resultTable": {"dataSchema": {"columnDataTypes":
		["LONG", "DOUBLE", "DOUBLE_ARRAY", "BIG_DECIMAL", "TIMESTAMP", "STRING", "MAP"]},
		"rows": [[9007199254740993, 1.0E10, ["-Infinity", null], "3.50", "2020-01-01 03:32:12.500", "NaN", {"x": 1}]]},
		"exceptions": [], "stageStats": {"children": [{}, {"children": [{"spillCount": 2}]}]}}`))
	want := Response{Spilled: true, Rows: []Row{{
		number(t, "9007199254740993"), 1e10, []any{math.Inf(-1), nil}, number(t, "3.5"), "2020-01-01 03:32:12.5", "NaN",
		map[string]any{"x": number(t, "1")},
	}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}

	got, err = ParseResponse([]byte(`{"exceptions": [{"errorCode": 700, "message": "no such column"}]}`))
	if err != nil || got.Spilled || got.Failure == nil || !strings.Contains(got.Failure.Error(), "no such column") {
		t.Errorf("got %v, %v; want the statement's failure", got, err)
	}
	for _, damaged := range []string{``, `{"resultTable": {"rows": [[1]]}}`,
		`{"resultTable": {"dataSchema": {"columnDataTypes": ["BIG_DECIMAL"]}, "rows": [["1E5"]]}}`} {
		if _, err := ParseResponse([]byte(damaged)); err == nil {
			t.Errorf("accepted %q", damaged)
		}
	}
}
