package json

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/format/source/sourcetest"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// optionsOf reads name=value pairs parted by semicolons. A value of columns is name:type pairs parted by |.
func optionsOf(spelling string) map[string]types.Value {
	given := map[string]types.Value{}
	for pair := range strings.FieldsFuncSeq(spelling, func(r rune) bool { return r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if given[name] = types.StringValue(value); name == "columns" {
			var items types.ItemsBuilder
			for _, text := range strings.FieldsFunc(value, func(r rune) bool { return r == ':' || r == '|' }) {
				items.Add([]byte(text), false)
			}
			given[name] = types.Value{Type: types.Map(types.String, types.String), Raw: items.Finish()}
		}
	}
	return given
}

type outcome struct {
	schema  string
	rows    []string
	skipped source.Skipped
	err     error
}

func read(t testing.TB, mem *memory.Account, options string, texts ...string) *outcome {
	o := new(outcome)
	table, err := Open(source.Env{Context: t.Context(), Mem: mem, Skipped: &o.skipped}, sourcetest.Save(t, ".json", texts...), optionsOf(options))
	if o.err = err; err == nil {
		o.schema = sourcetest.Schema(table)
		o.rows, o.err = sourcetest.Rows(table, mem)
	}
	return o
}

func TestFramingsGiveTheSameRows(t *testing.T) {
	for name, text := range map[string]string{
		"lines":           `{"a":1,"b":"x"}` + "\n" + `{"b":"y","a":2}`,
		"CRLF and blanks": "\uFEFF\r\n" + `{"a":1,"b":"x"}` + "\r\n\r\n" + `{"a":2,"b":"y"}` + "\r\n",
		"CR":              `{"a":1,"b":"x"}` + "\r" + `{"a":2,"b":"y"}` + "\r",
		"commas":          `{"a":1,"b":"x"},` + "\n" + `{"a":2,"b":"y",},` + "\n",
		"array":           `[{"a":1,"b":"x"},{"\u0061":2,"b":"\u0079"}]`,
		"indented array":  "[\n {\n  \"a\" : 1,\n  \"b\" : \"x\"\n },\n {\"a\":2,\"b\":\"y\"},\n]\n",
		"indented":        "{\n \"a\": 1,\n \"b\": \"x\"\n}\n{\n \"a\": 2,\n \"b\": \"y\"\n}",
		"run together":    `{"a":1,"b":"x"}{"a":2,"b":"y"}`,
	} {
		if got := read(t, nil, "", text); got.schema != "a LONG, b STRING" || !slices.Equal(got.rows, []string{"1|x", "2|y"}) || got.err != nil {
			t.Errorf("%s: got %s, %q, %v", name, got.schema, got.rows, got.err)
		}
	}
}

func TestTypes(t *testing.T) {
	for _, c := range []struct{ values, options, want string }{
		{`-1 9223372036854775807 9007199254740993`, "", "LONG: -1 9223372036854775807 9007199254740993"},
		{`-1 18446744073709551615`, "", "DECIMAL(38,0): -1 18446744073709551615"},
		{`1 2.5 1e3 NaN -Infinity 100000000000000000000`, "", "DOUBLE: 1.0 2.5 1000.0 nan -inf 1e+20"},
		{`0.5 9007199254740993`, "", "STRING: 0.5 9007199254740993"},
		{`1e999`, "", "STRING: 1e999"},
		{`"Avatar" 1776 2.50 true`, "", "STRING: Avatar 1776 2.50 true"},
		{`"00501" "12"`, "", "STRING: 00501 12"},
		{`true false null`, "", "BOOLEAN: true false NULL"},
		{`null`, "", "STRING: NULL"},
		{`"\"\\\/\u00e9\ud83d\ude00"`, "", `STRING: "\/é😀`},
		{`"2024-02-29"`, "", "DATE: 2024-02-29"},
		{`"2023-02-29"`, "", "STRING: 2023-02-29"},
		{`"2024-02-29" "2024-01-01T10:00:00.5+02:00"`, "", "TIMESTAMP: 2024-02-29 00:00:00 2024-01-01 08:00:00.5"},
		{`"2024-01-01T10:00:00.123456789Z"`, "", "STRING: 2024-01-01T10:00:00.123456789Z"},
		{`"10:00:01"`, "", "TIME: 10:00:01"},
		{`"01/02/2024"`, "", "STRING: 01/02/2024"},
		{`"01/02/2024"`, "dateformat=%d/%m/%Y", "DATE: 2024-02-01"},
		{`[1,null] [] [2.5]`, "", "DOUBLE[]: [1.0, NULL] [] [2.5]"},
		{`{"x":1,"y":["a"]} {"y":[],"x":2} {"y":null} null`, "", "STRUCT(x LONG, y STRING[]): {'x': 1, 'y': [a]} {'x': 2, 'y': []} {'x': NULL, 'y': NULL} NULL"},
		{`{"k":1,"K":2,"":3}`, "", "STRUCT(k LONG, K_1 LONG, C2 LONG): {'k': 1, 'K_1': 2, 'C2': 3}"},
		{`{"x":1,"y":2} {"z":2.5}`, "map_inference_threshold=2", "MAP(STRING, DOUBLE): {x=1.0, y=2.0} {z=2.5}"},
		{`{"x":1} {"y":2} {"z":3}`, "field_appearance_threshold=0.5", "MAP(STRING, LONG): {x=1} {y=2} {z=3}"},
		{`{}`, "", "MAP(STRING, JSON): {}"},
		{`1 "s" [1,] {"x":1}`, "", `JSON: 1 "s" [1] {"x":1}`},
		{`{"x":[1]}`, "maximum_depth=1", `JSON: {"x":[1]}`},
		{`{"id":1,"É":2} {"Id":3}`, "columns=v:STRUCT(ID INT, é INT)", "STRUCT(ID INT, é INT): {'ID': 1, 'é': 2} {'ID': 3, 'é': NULL}"},
		{`[{"E":1,"e":2}]`, "columns=v:STRUCT(e INT)[]", "STRUCT(e INT)[]: [{'e': 2}]"},
		{`"12" 3.0`, "columns=v:INT", "INT: 12 3"},
		{`[{"q":0,"p":1.5}]`, `columns=v:STRUCT("p" DECIMAL(4,2), r DATE)[]`, "STRUCT(p DECIMAL(4,2), r DATE)[]: [{'p': 1.50, 'r': NULL}]"},
	} {
		var text strings.Builder
		for value := range strings.FieldsSeq(c.values) {
			fmt.Fprintf(&text, "{\"v\":%s}\n", value)
		}
		if got := read(t, nil, c.options, text.String()); got.schema+": "+strings.Join(got.rows, " ") != "v "+c.want || got.err != nil {
			t.Errorf("%s: got %s: %s, %v; want %s", c.values, got.schema, got.rows, got.err, c.want)
		}
	}
}

func TestRecordsThatAreNotObjects(t *testing.T) {
	for text, want := range map[string]string{"[1,2]": "json LONG [1 2]", "[1,2]\n[3]": "json LONG[] [[1, 2] [3]]", "[]": "json STRING []", `"a"`: "json STRING [a]"} {
		if got := read(t, nil, "", text); fmt.Sprint(got.schema, " ", got.rows) != want || got.err != nil {
			t.Errorf("%s: got %s, %v, %v", text, got.schema, got.rows, got.err)
		}
	}
}

const usualLine = `{"n":1,"x":0.5,"d":"2024-01-01","s":{"p":[1]}}` + "\n"

var lateFlaws = map[string]string{
	`{"n":1.6}`:                        `the value "1.6" of "n" does not fit LONG`,
	`{"n":"007"}`:                      `the value "007" of "n" does not fit LONG`,
	`{"n":9223372036854775808}`:        `does not fit LONG`,
	`{"x":9007199254740993}`:           `does not fit DOUBLE`,
	`{"x":1e999}`:                      `does not fit DOUBLE`,
	`{"d":"2024-01-01 10:00:00"}`:      `does not fit DATE`,
	`{"s":{"p":[true]}}`:               `of "s.p[]" does not fit LONG`,
	`{"s":[]}`:                         `does not fit STRUCT`,
	`{"late":1}`:                       `the key "late" is not among those detected from a sample; set sample_size=-1`,
	`{"s":{"q":1}}`:                    `the key "q" of "s" is not among`,
	`{"n":1,"n":2}`:                    `the key "n" is twice`,
	`{"s":{"p":[],"p":[]}}`:            `the key "p" is twice`,
	`7`:                                `is not an object`,
	`{"n":1`:                           `expected a comma or }`,
	`{"n":01}`:                         `no leading zero`,
	`{n:1}`:                            `a key in double quotes`,
	`{"d":"\ud800"}`:                   `surrogates in pairs`,
	"{\"\xff\":1}":                     `not valid UTF-8`,
	`{"n":1} {"n":2}`:                  `the end of the line`,
	`{"n":` + strings.Repeat("[", 300): `nest more than 256 deep`,
}

func TestLateFlawsAreNamedOrSkipped(t *testing.T) {
	const before = 8000 // Past the first block, which is all that sample_size=1 reads.
	for line, want := range lateFlaws {
		text := strings.Repeat(usualLine, before) + line + "\n" + strings.Repeat(usualLine, 1000)
		if err := read(t, nil, "sample_size=1", text+strings.Repeat(" \n", 1<<19)).err; err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d: ", before+1)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
		got := read(t, nil, "sample_size=1;ignore_errors=true", text+strings.Repeat(" \n", 1<<19))
		if len(got.rows) != before+1000 || got.err != nil || got.skipped.Count() != 1 || !strings.Contains(got.skipped.Report(t.Context(), nil), want) {
			t.Errorf("%s, ignored: got %d rows, %v, %d skipped", line, len(got.rows), got.err, got.skipped.Count())
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range []struct{ text, options, want string }{
		{" \n", "", "is empty"},
		{`[{"a":1},`, "ignore_errors=true", "expected the array's ]"},
		{`[{"a":1}`, "", "expected a comma or ]"},
		{`[{"a":1} {"a":2}]`, "", "expected a comma or ]"},
		{`[{"a":1},,{"a":2}]`, "", "expected a value"},
		{"[\n1]\n[2]", "", "line 3: malformed JSON: expected nothing after the array"},
		{`{"a":1}`, "format=array", "expected ["},
		{`{"a":"` + strings.Repeat("x", 100) + `"}`, "maximum_object_size=50", "raise maximum_object_size"},
		{`[{"a":"` + strings.Repeat("x", 1<<20), "maximum_object_size=50", "raise maximum_object_size"},
		{`{"m":{"k":1,"k":2}}`, "columns=m:MAP(STRING, INT)", `the key "k" is twice`},
		{`{"a":1.5}`, "columns=a:INT", "is not a valid INT"},
		{"\xff\xfe[\x00\"\x00\x00\xd8\"\x00]\x00", "", "is not valid UTF-16"},
		{`{}`, "records=true", "no objects"},
		{`{}`, "columns=a:STRUCT(", "malformed"},
	} {
		if err := read(t, nil, c.options, c.text).err; err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestManyBlocksInLittleMemory(t *testing.T) {
	var records, want []string
	for i := range 20_000 {
		text := strings.Repeat(`]}\",\\`, i%7+i/19_990*9000)
		records = append(records, fmt.Sprintf(`{"i":%d,"s":"%s","l":[{"k":%[1]d}]}`, i, text))
		want = append(want, fmt.Sprintf("%d|%s|[{'k': %[1]d}]", i, strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(text)))
	}
	gov, mem := sourcetest.Account(t, 4<<20)
	indented := strings.ReplaceAll(strings.Join(records, ""), `{"i"`, "{\n\"i\"")
	for _, text := range []string{strings.Join(records, "\n"), "[" + strings.Join(records, ",") + "]", indented} {
		if got := read(t, mem, "", text); !slices.Equal(got.rows, want) || got.err != nil || gov.Used() != 0 {
			t.Errorf("%.20q: got %d rows, %v, and %d bytes are held", text, len(got.rows), got.err, gov.Used())
		}
	}
}

func FuzzRead(f *testing.F) {
	for line := range lateFlaws {
		f.Add(usualLine+line, true)
	}
	f.Add(`[{"a":[{"b":"\u00e9"},{"c":-1.5e3}],"t":"2024-01-01T00:00:00Z"},{"a":null,"m":{"x":1,"y":2,"z":{}}}]`, false)
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		_, mem := sourcetest.Account(t, 64<<20)
		got := read(t, mem, fmt.Sprintf("map_inference_threshold=2;ignore_errors=%t", lenient), text)
		if fault.CodeOf(got.err) == fault.Internal || got.err != nil && strings.Contains(got.err.Error(), "detected from a sample") {
			t.Fatalf("the whole file was sampled, but: %v", got.err)
		}
		// What the standard library takes is taken, and compacts to the same text.
		var want bytes.Buffer
		if stdjson.Compact(&want, []byte(text)) != nil || !utf8.ValidString(text) || strings.Contains(strings.ToLower(text), `\ud`) || len(text) > 2*source.MaxDepth {
			return
		}
		got = read(t, mem, "format=unstructured;records=false;columns=v:JSON", text)
		if got.err != nil || len(got.rows) != 1 || got.rows[0] != want.String() && want.String() != "null" {
			t.Fatalf("got %q, %v", got.rows, got.err)
		}
	})
}
