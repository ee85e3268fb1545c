package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	library "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/format/source/sourcetest"
	"github.com/spillway-db/spillway/internal/memory"
)

type row = map[string]any

func recordOf(fields ...string) string {
	for i, field := range fields {
		name, of, _ := strings.Cut(field, " ")
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, name, of)
	}
	return `{"type":"record","name":"r","namespace":"test","fields":[` + strings.Join(fields, ",") + "]}"
}

// encode writes a file with another implementation.
func encode(t testing.TB, schema string, codec ocf.CodecName, rows ...row) string {
	t.Helper()
	var file bytes.Buffer
	w, err := ocf.NewEncoder(schema, &file, ocf.WithCodec(codec), ocf.WithBlockLength(700))
	for i := 0; err == nil && i < len(rows); i++ {
		err = w.Encode(rows[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

// byHand writes a file of one block.
func byHand(schema, codec string, rows int64, data string) string {
	long := func(x int) string { return string(binary.AppendVarint(nil, int64(x))) }
	text := func(s string) string { return long(len(s)) + s }
	const marker = "0123456789abcdef"
	return magic + long(2) + text("avro.schema") + text(schema) + text("avro.codec") + text(codec) + long(0) + marker + long(int(rows)) + text(data) + marker
}

func read(t testing.TB, mem *memory.Account, files ...string) (schema string, rows []string, err error) {
	table, err := Open(source.Env{Context: t.Context(), Mem: mem}, sourcetest.Save(t, ".avro", files...), nil)
	if err != nil {
		return "", nil, err
	}
	rows, err = sourcetest.Rows(table, mem)
	return sourcetest.Schema(table), rows, err
}

var moment = time.Date(1969, 12, 31, 23, 59, 58, 123_456_000, time.UTC)

var typeCases = []struct {
	schema string
	value  any
	want   string
}{
	{`"boolean"`, true, "BOOLEAN true"},
	{`"int"`, -2147483648, "INT -2147483648"},
	{`"long"`, int64(9007199254740993), "LONG 9007199254740993"},
	{`"float"`, float32(1.5), "FLOAT 1.5"},
	{`"double"`, -0.1, "DOUBLE -0.1"},
	{`"string"`, "longer than twelve é", "STRING longer than twelve é"},
	{`"bytes"`, []byte{0xff}, `BYTES \xFF`},
	{`{"type":"fixed","name":"f","size":2}`, [2]byte{'a', 'b'}, "BYTES ab"},
	{`{"type":"enum","name":"e","symbols":["x","y"]}`, "y", "STRING y"},
	{`["null","int"]`, nil, "INT NULL"},
	{`["string","null"]`, "s", "STRING s"},
	{`["int"]`, 7, "INT 7"},
	{`["null","long","string"]`, "s", "STRUCT(long LONG, string STRING) {'long': NULL, 'string': s}"},
	{`{"type":"array","items":["null","int"]}`, []any{1, nil}, "INT[] [1, NULL]"},
	{`{"type":"map","values":{"type":"array","items":"string"}}`, map[string][]string{"k": {"v"}}, "MAP(STRING, STRING[]) {k=[v]}"},
	{`{"type":"record","name":"in","fields":[{"name":"a","type":{"type":"enum","name":"e","symbols":["x"]}},{"name":"b","type":"e"}]}`,
		row{"a": "x", "b": "x"}, "STRUCT(a STRING, b STRING) {'a': x, 'b': x}"},
	{`{"type":"int","logicalType":"date"}`, time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), "DATE 2024-02-29"},
	{`{"type":"int","logicalType":"time-millis"}`, 1500 * time.Millisecond, "TIME 00:00:01.5"},
	{`{"type":"long","logicalType":"time-micros"}`, time.Hour, "TIME 01:00:00"},
	{`{"type":"long","logicalType":"timestamp-millis"}`, moment.Truncate(time.Millisecond), "TIMESTAMP 1969-12-31 23:59:58.123"},
	{`{"type":"long","logicalType":"timestamp-micros"}`, moment, "TIMESTAMP 1969-12-31 23:59:58.123456"},
	{`{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}`, big.NewRat(-12345, 100), "DECIMAL(5,2) -123.45"},
	{`{"type":"fixed","name":"d","size":20,"logicalType":"decimal","precision":38,"scale":1}`, big.NewRat(-1<<62, 1), "DECIMAL(38,1) -4611686018427387904.0"},
	{`{"type":"bytes","logicalType":"decimal","precision":50,"scale":3}`, big.NewRat(-1, 100), "BIG_DECIMAL -0.010"},
	{`{"type":"fixed","name":"d","size":12,"logicalType":"duration"}`, library.LogicalDuration{Months: 1, Days: 2, Milliseconds: 3000}, "INTERVAL 1 month 2 days 00:00:03"},
	{`{"type":"long","logicalType":"unheard-of"}`, int64(5), "LONG 5"},
}

func TestTypes(t *testing.T) {
	for _, c := range typeCases {
		schema, rows, err := read(t, nil, encode(t, recordOf("v "+c.schema), ocf.Null, row{"v": c.value}))
		if got := schema + " " + strings.Join(rows, ";"); got != "v "+c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", c.schema, got, err, c.want)
		}
	}
	for file, want := range map[string]string{
		byHand(`{"type":"long","logicalType":"timestamp-nanos"}`, "null", 1, "\x01"):                                                                                                                       "1969-12-31 23:59:59.999999",
		byHand(`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`, "null", 1, "0123456789:;<=>?"):                                                                                                "30313233-3435-3637-3839-3a3b3c3d3e3f",
		byHand(`{"type":"array","items":"int"}`, "null", 1, "\x03\x04\x02\x04\x02\x06\x00"):                                                                                                                "[1, 2, 3]",
		byHand(`"string"`, "bzip2", 1, "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x2a\x38\x1f\x43\x00\x00\x00\x41\x00\x04\x00\x00\x60\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x02\xa3\x81\xf4\x30"): "hi",
	} {
		if _, rows, err := read(t, nil, file); !slices.Equal(rows, []string{want}) || err != nil {
			t.Errorf("got %q, %v; want %s", rows, err, want)
		}
	}
}

func TestCodecsAndColumnOrders(t *testing.T) {
	var rows []row
	var want []string
	for i := range 5000 {
		text := strings.Repeat("ab", i%30+i/4999*300_000)
		rows, want = append(rows, row{"i": i, "s": text}), append(want, fmt.Sprintf("%d|%s", i, text))
	}
	gov, mem := sourcetest.Account(t, 16<<20)
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		first, second := encode(t, recordOf(`i "int"`, `s "string"`), codec, rows[:3000]...), encode(t, recordOf(`s "string"`, `i ["int"]`), codec, rows[3000:]...)
		if _, got, err := read(t, mem, first, encode(t, recordOf(`i "int"`, `s "string"`), codec), second); !slices.Equal(got, want) || err != nil || gov.Used() != 0 {
			t.Errorf("%s: got %d rows, %v, and %d bytes are held", codec, len(got), err, gov.Used())
		}
	}
}

func TestPinotExamplesReadAsInAnotherImplementation(t *testing.T) {
	for day, count := range map[int]int{1: 289, 2: 403, 3: 409} {
		content, err := os.ReadFile(filepath.Join("../../../../shared/data/pinot-examples", fmt.Sprintf("airlineStats_data_2014-01-0%d.avro", day)))
		if err != nil {
			t.Skip("the folder of outside test data is absent")
		}
		other, err := ocf.NewDecoder(bytes.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for other.HasNext() {
			var values row
			if err := other.Decode(&values); err != nil {
				t.Fatal(err)
			}
			var cells []string
			for _, f := range other.Schema().(*library.RecordSchema).Fields() {
				cells = append(cells, spell(values[f.Name()]))
			}
			want = append(want, strings.Join(cells, "|"))
		}
		if _, got, err := read(t, nil, string(content)); len(got) != count || !slices.Equal(got, want) || err != nil {
			t.Errorf("day %d: %d rows, %v; the first is %v, want %v", day, len(got), err, got[:min(len(got), 1)], want[0])
		}
	}
}

// spell writes a decoded value as SQL shows it.
func spell(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case map[string]any: // A union.
		for _, branch := range value {
			return spell(branch)
		}
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = spell(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}

func TestBadFiles(t *testing.T) {
	good := byHand(`"int"`, "null", 1, "\x02")
	doubling := `{"type":"fixed","name":"t0","size":0}`
	for i := 1; i < 40; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"t%d","fields":[{"name":"a","type":%s},{"name":"b","type":"t%d"}]}`, i, doubling, i-1)
	}
	for want, files := range map[string][]string{
		"is empty":            {""},
		"not an Avro":         {"a,b\n"},
		"truncated":           {good[:len(good)-1]},
		"the file's marker":   {good[:len(good)-1] + "x"},
		`codec "xz"`:          {byHand(`"int"`, "xz", 1, "")},
		"more than the rows":  {byHand(`"int"`, "null", 1, "\x02\x02")},
		"past the end":        {byHand(`"int"`, "null", 2, "\x02")},
		"range of INT":        {byHand(`"int"`, "null", 1, "\x80\x80\x80\x80\x10")},
		"UTF-8":               {byHand(`"string"`, "null", 1, "\x02\xff")},
		"of 2 choices":        {byHand(`["null","int"]`, "null", 1, "\x04")},
		"more digits":         {byHand(`{"type":"bytes","logicalType":"decimal","precision":2}`, "null", 1, "\x02\x7f")},
		"checksum":            {byHand(`"int"`, "snappy", 1, "\x01\x00\x02\x00\x00\x00\x00")},
		"does not decompress": {byHand(`"int"`, "zstandard", 1, "garbage")},
		"contains itself":     {byHand(recordOf(`next ["null","r"]`), "null", 0, "")},
		"more than 100000":    {byHand(doubling, "null", 0, "")},
		"union_by_name":       {good, byHand(`"long"`, "null", 1, "\x02")},
	} {
		if _, _, err := read(t, nil, files...); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ".avro") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNoDamagedByteCausesAPanicOrALeak(t *testing.T) {
	var fields []string
	values := row{}
	for i, c := range typeCases {
		name := fmt.Sprint("v", i)
		own := strings.NewReplacer(`"name":"d"`, `"name":"d`+name+`"`, `"e"`, `"e`+name+`"`).Replace(c.schema)
		fields, values[name] = append(fields, name+" "+own), c.value
	}
	file := encode(t, recordOf(fields...), ocf.Null, values)
	gov, mem := sourcetest.Account(t, 16<<20)
	refused := 0
	for at := strings.Index(file, file[len(file)-syncBytes:]) + syncBytes; at < len(file)-syncBytes; at++ {
		for _, b := range []string{"\x01", "\x7e", "\xff"} {
			if _, _, err := read(t, mem, file[:at]+b+file[at+1:]); err != nil {
				refused++
			}
		}
	}
	if refused < 100 || gov.Used() != 0 {
		t.Errorf("%d files were refused, and %d bytes are held", refused, gov.Used())
	}
}

func FuzzRead(f *testing.F) {
	for i, c := range typeCases {
		f.Add(encode(f, recordOf("v "+c.schema), []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Null, ocf.Snappy, ocf.Null, ocf.ZStandard}[i%6], row{"v": c.value}))
	}
	f.Fuzz(func(t *testing.T, file string) {
		gov, mem := sourcetest.Account(t, 64<<20)
		if _, _, err := read(t, mem, file); fault.CodeOf(err) == fault.Internal || gov.Used() != 0 {
			t.Fatalf("%v, and %d bytes are held", err, gov.Used())
		}
	})
}
