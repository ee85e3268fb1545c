package result

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// repeated gives one batch several times, then calls last.
type repeated struct {
	batch  *vector.Batch
	times  int
	last   func() error
	closed int
}

func (s *repeated) Next(context.Context) (*vector.Batch, error) {
	if s.times--; s.times >= 0 {
		return s.batch, nil
	}
	if s.last != nil {
		return nil, s.last()
	}
	return nil, nil
}

func (s *repeated) Close() { s.closed++ }

func resultOf(names []string, rows ...[]types.Value) (*Result, *repeated) {
	r, b := &Result{}, &vector.Batch{}
	for c, name := range names {
		r.Columns = append(r.Columns, types.Field{Name: name, Type: rows[0][c].Type})
		b.Cols = append(b.Cols, vector.New(rows[0][c].Type, nil))
	}
	b.Reset(len(rows))
	for i, row := range rows {
		for c, value := range row {
			b.Cols[c].SetValue(i, value)
		}
	}
	source := &repeated{batch: b, times: 1}
	r.Source = source
	return r, source
}

func printed(t *testing.T, format string, width int, r *Result) string {
	t.Helper()
	var out strings.Builder
	p, err := NewPrinter(&out, format)
	if err != nil {
		t.Fatal(err)
	}
	p.Width = width
	if err := p.Print(t.Context(), r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func long(n int64) types.Value { return types.FixedValue(types.Long, n) }

func TestFormats(t *testing.T) {
	for format, want := range map[string]string{
		"csv":   "n,N\n1,\"a,\"\"b\"\"\n|\x1b\"\n,\"\"\n-30,\n4,日本\n",
		"tsv":   "n\tN\n1\t\"a,\"\"b\"\"\n|\x1b\"\n\t\"\"\n-30\t\n4\t日本\n",
		"jsonl": `{"n":1,"N_1":"a,\"b\"\n|\u001b"}` + "\n" + `{"n":null,"N_1":""}` + "\n" + `{"n":-30,"N_1":null}` + "\n" + `{"n":4,"N_1":"日本"}` + "\n",
		"json":  `[{"n":1,"N_1":"a,\"b\"\n|\u001b"},` + "\n" + `{"n":null,"N_1":""},` + "\n" + `{"n":-30,"N_1":null},` + "\n" + `{"n":4,"N_1":"日本"}]` + "\n",
		"none":  "",
		"markdown": `| n | N |
|---:|---|
| 1 | a,"b"<br>\|\x1b |
| *NULL* |  |
| -30 | *NULL* |
| 4 | 日本 |

`,
		"table": `┌──────┬──────────────┐
│    n │ N            │
│ LONG │ STRING       │
├──────┼──────────────┤
│    1 │ a,"b"\n|\x1b │
│ NULL │              │
│  -30 │ NULL         │
│    4 │ 日本         │
└──────┴──────────────┘
4 rows
`,
	} {
		r, source := resultOf([]string{"n", "N"},
			[]types.Value{long(1), types.StringValue("a,\"b\"\n|\x1b")},
			[]types.Value{types.NullOf(types.Long), types.StringValue("")},
			[]types.Value{long(-30), types.NullOf(types.String)},
			[]types.Value{long(4), types.StringValue("日本")})
		if got := printed(t, format, 0, r); got != want || r.Rows() != 4 || source.closed != 1 {
			t.Errorf("%s: read %d rows, closed %d times, and got\n%s\nwant\n%s", format, r.Rows(), source.closed, got, want)
		}
	}
}

func TestTableSaysWhatItLeavesOut(t *testing.T) {
	var rows [][]types.Value
	for i := range int64(1000) {
		rows = append(rows, []types.Value{long(i), types.StringValue(strings.Repeat("é", 100))})
	}
	r, _ := resultOf([]string{"i", "s"}, rows...)
	got := printed(t, "table", 40, r)
	for want, present := range map[string]bool{
		"│   49 │": true, "│   50 │": false, "│  949 │": false, "│  950 │": true, "│  999 │ " + strings.Repeat("é", 28) + "… │\n": true,
		"1000 rows; only the first and last 50 are shown; long values are cut": true,
	} {
		if strings.Contains(got, want) != present {
			t.Errorf("has %q is %v in\n%s", want, !present, got)
		}
	}
}

func TestWideTableGoesOnBelow(t *testing.T) {
	r, _ := resultOf([]string{"a", "b", "c"}, []types.Value{long(1), long(2), types.StringValue("NULL")})
	const want = `┌──────┬──────┐
│    a │    b │
│ LONG │ LONG │
├──────┼──────┤
│    1 │    2 │
└──────┴──────┘
┌────────┐
│ c      │
│ STRING │
├────────┤
│ 'NULL' │
└────────┘
1 row
`
	if got := printed(t, "table", 15, r); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestHugeValueSurvivesEscaping(t *testing.T) {
	text := strings.Repeat("€\"", flushBytes) + "x" + strings.Repeat("€", flushBytes)
	r, _ := resultOf([]string{"s"}, []types.Value{types.StringValue(text)})
	var object struct{ S string }
	if err := json.Unmarshal([]byte(printed(t, "jsonl", 0, r)), &object); err != nil || object.S != text {
		t.Errorf("jsonl changed the value: %v", err)
	}
	r, _ = resultOf([]string{"s"}, []types.Value{types.StringValue(text)})
	if records, err := csv.NewReader(strings.NewReader(printed(t, "csv", 0, r))).ReadAll(); err != nil || records[1][0] != text {
		t.Errorf("csv changed the value: %v", err)
	}
}

func TestResponseValues(t *testing.T) {
	var items types.ItemsBuilder
	items.Add(types.FixedValue(types.Double, 1e7).Raw, false)
	items.Add(nil, true)
	pair := items.Finish()
	for _, c := range []struct {
		value          types.Value
		typeName, want string
	}{
		{long(math.MinInt64), "LONG", "-9223372036854775808"},
		{types.FixedValue(types.Double, 1.0), "DOUBLE", "1.0"},
		{types.FixedValue(types.Double, -1.5e-4), "DOUBLE", "-1.5E-4"},
		{types.FixedValue(types.Double, 1e100), "DOUBLE", "1.0E100"},
		{types.FixedValue(types.Double, math.Inf(-1)), "DOUBLE", `"-Infinity"`},
		{types.FixedValue(types.Float, float32(0.1)), "FLOAT", "0.1"},
		{types.FixedValue(types.Decimal(5, 2), int64(300)), "BIG_DECIMAL", `"3.00"`},
		{types.FixedValue(types.Date, int32(19782)), "STRING", `"2024-02-29"`},
		{types.FixedValue(types.Timestamp, int64(0)), "TIMESTAMP", `"1970-01-01 00:00:00.0"`},
		{types.FixedValue(types.Timestamp, int64(120)), "TIMESTAMP", `"1970-01-01 00:00:00.00012"`},
		{types.Value{Type: types.Bytes, Raw: []byte{0xde, 0x0a}}, "BYTES", `"de0a"`},
		{types.Value{Type: types.JSON, Raw: []byte(`{"a":1}`)}, "STRING", `"{\"a\":1}"`},
		{types.StringValue("\xff\u2028"), "STRING", `"\ufffd\u2028"`},
		{types.NullOf(types.Null), "UNKNOWN", "null"},
		{types.Value{Type: types.Array(types.Double), Raw: pair}, "DOUBLE_ARRAY", "[1.0E7,null]"},
		{types.Value{Type: types.Map(types.Double, types.Int), Raw: pair}, "MAP", `{"10000000.0":null}`},
		{types.Value{Type: types.Struct(types.Field{Name: "a", Type: types.Double}, types.Field{Name: "b", Type: types.Int}), Raw: pair}, "MAP", `{"a":1.0E7,"b":null}`},
	} {
		r, _ := resultOf([]string{"v"}, []types.Value{c.value})
		want := `"columnDataTypes":["` + c.typeName + `"]},"rows":[[` + c.want + `]]},"exceptions":[]`
		if got := printed(t, "response", 0, r); !strings.Contains(got, want) || !json.Valid([]byte(got)) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestResponseIsOneLineHoweverItFails(t *testing.T) {
	for _, c := range []struct {
		rows, shown int
		last        func() error
		code        fault.Code
	}{
		{0, 0, func() error { return fault.New(fault.Runtime, "two\nlines") }, fault.Runtime},
		{10, 0, func() error { return fault.New(fault.Timeout, "late") }, fault.Timeout},
		{100_000, 100_000, func() error { return fault.New(fault.Timeout, "late") }, fault.Timeout},
		{10, 0, func() error { panic("unforeseen") }, fault.Internal},
	} {
		r, source := resultOf([]string{"n"}, []types.Value{long(1)})
		source.times, source.last = c.rows, c.last
		r.Stats = &opstats.Node{Type: "FILTER", Children: []*opstats.Node{{Type: "AGGREGATE"}}}
		r.Stats.Children[0].Add(opstats.SpilledBytes, 77)
		text := printed(t, "response", 0, r)
		var got struct {
			ResultTable      *struct{ Rows [][]int }
			Exceptions       []struct{ ErrorCode fault.Code }
			PartialResult    bool
			NumRowsResultSet int
			StageStats       struct{ Children []struct{ SpilledBytes int } }
		}
		if err := json.Unmarshal([]byte(text), &got); err != nil || strings.Count(text, "\n") != 1 {
			t.Fatalf("%v in %.300s", err, text)
		}
		if (got.ResultTable != nil) != (c.shown > 0) || got.NumRowsResultSet != c.shown || !got.PartialResult ||
			got.Exceptions[0].ErrorCode != c.code || got.StageStats.Children[0].SpilledBytes != 77 || source.closed != 1 {
			t.Errorf("after %d rows: %s", c.rows, text[max(len(text)-1500, 0):])
		}
	}
}

func TestFailedOutputStopsTheStatement(t *testing.T) {
	r, source := resultOf([]string{"n"}, []types.Value{long(1)})
	source.times = math.MaxInt
	reader, writer := io.Pipe()
	reader.Close()
	p, _ := NewPrinter(writer, "csv")
	if err := p.Print(t.Context(), r); !errors.Is(err, io.ErrClosedPipe) || source.closed != 1 {
		t.Errorf("got %v, and closed the source %d times", err, source.closed)
	}
}

func BenchmarkPrint(b *testing.B) {
	var rows [][]types.Value
	for i := range int64(vector.MaxRows) {
		rows = append(rows, []types.Value{long(i * 7919), types.StringValue("id0000012345"), types.FixedValue(types.Double, float64(i)/7)})
	}
	for _, format := range []string{"csv", "jsonl", "response"} {
		b.Run(format, func(b *testing.B) {
			r, source := resultOf([]string{"n", "s", "x"}, rows...)
			source.times = b.N
			p, _ := NewPrinter(io.Discard, format)
			if err := p.Print(b.Context(), r); err != nil {
				b.Fatal(err)
			}
		})
	}
}
