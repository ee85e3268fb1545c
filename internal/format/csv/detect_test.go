package csv

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/format/source/sourcetest"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func wide(text string, bigEndian bool) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "id,city,day,price\n1,Zürich,2024-01-31,1.5\n2,Bern,2024-02-01,-20.25\n"
	const want = "id LONG, city STRING, day DATE, price DOUBLE / 1|Zürich|2024-01-31|1.5 / 2|Bern|2024-02-01|-20.25"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	dates := func(a, b string) string { return with("2024-01-31", a, "2024-02-01", b) }
	for name, text := range map[string]string{
		"clean": clean, "no last newline": strings.TrimSpace(clean), "BOM": "\uFEFF" + clean,
		"CRLF": with("\n", "\r\n"), "CR": with("\n", "\r"), "CRCRLF": with("\n", "\r\r\n"),
		"UTF-16LE": wide("\uFEFF"+clean, false), "UTF-16BE": wide("\uFEFF"+clean, true), "UTF-16 unmarked": wide(clean, false),
		"gzip": gzipped(clean), "gzip members": gzipped(clean[:30]) + gzipped(clean[30:]), "zstd": zstded(clean),
		"tabs": with(",", "\t"), "bars": with(",", "|"), "decimal commas": with(",", ";", ".", ","),
		"sep line":      "sep=^\r\n" + with(",", "^"),
		"title":         "Sales\n" + clean,
		"titles":        "Sales, by city\nExported: today\n\n" + clean,
		"padded title":  "Sales,,,\n,,,\n" + clean,
		"blank lines":   "\n\n" + with("\n", "\n\n  \n"),
		"padded header": with("id,city", " id , city "),
		"padded values": with(",2024", ", 2024", "\n2,", "\n 2 ,"),
		"quoted":        strings.TrimSuffix(`"`+with(",", `","`, "\n", "\"\n\""), `"`),
		"single quotes": with("Zürich", "'Zürich'"), "spaced quotes": with("Bern", ` "Bern" `),
		"spaced delimiters":  with(",", ", "),
		"spaced or quoted":   with(",Bern", `,"Bern"`, ",", ", "),
		"trailing delimiter": with("5\n", "5,\n"),
		"day first":          dates("31/01/2024", "1/2/2024"), "month first": dates("1/31/2024", "02/01/2024"),
		"dots": dates("31.01.2024", "01.02.2024"), "slashes": dates("2024/1/31", "2024/02/01"),
		"month names": dates("31-Jan-2024", `"February 1, 2024"`),
	} {
		if got, err := dump(t, nil, text); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestColumnTypes(t *testing.T) {
	for values, want := range map[string]string{
		"1 -2":                           "LONG / 1 / -2",
		"1 1.5 1e3 nan":                  "DOUBLE / 1.0 / 1.5 / 1000.0 / nan",
		"00501 10001":                    "STRING / 00501 / 10001",
		"+15551234567":                   "STRING / +15551234567",
		"-9223372036854775808":           "LONG / -9223372036854775808",
		"9223372036854775808 1":          "DECIMAL(38,0) / 9223372036854775808 / 1",
		"9007199254740993 0.5":           "STRING / 9007199254740993 / 0.5",
		"0.30000000000000004 -0.0":       "DOUBLE / 0.30000000000000004 / -0.0",
		"TRUE no f":                      "BOOLEAN / true / false / false",
		"F F":                            "STRING / F / F",
		"10:30 1:02:03.5PM 12:00AM":      "TIME / 10:30:00 / 13:02:03.5 / 00:00:00",
		"2024-02-30":                     "STRING / 2024-02-30",
		"13/01/2024 01/13/2024":          "STRING / 13/01/2024 / 01/13/2024",
		"1.2.10":                         "STRING / 1.2.10",
		"2024-01-01 2024-01-01T10:00+02": "TIMESTAMP / 2024-01-01 00:00:00 / 2024-01-01 08:00:00",
		"2024-01-01T10:00:00.25Z":        "TIMESTAMP / 2024-01-01 10:00:00.25",
		"2024-01-01T10:00:00.123456789":  "STRING / 2024-01-01T10:00:00.123456789",
		"1  2":                           "LONG / 1 / NULL / 2",
		"1" + strings.Repeat("0", 38):    "STRING / 1" + strings.Repeat("0", 38),
	} {
		if got, err := dump(t, nil, "x\r\n"+strings.ReplaceAll(values, " ", "\r\n")); got != "x "+want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", values, got, err, want)
		}
	}
}

func TestShapesAndOptions(t *testing.T) {
	for _, c := range []struct {
		text string
		opts opts
		want string
	}{
		{"1,x\n2,y", nil, "column0 LONG, column1 STRING / 1|x / 2|y"},
		{"00501,x\n00544,y", nil, "column0 STRING, column1 STRING / 00501|x / 00544|y"},
		{"1,5;2,5\n3,5;4,5", nil, "column0 DOUBLE, column1 DOUBLE / 1.5|2.5 / 3.5|4.5"},
		{"a;b\n1,234;x", nil, "a STRING, b STRING / 1,234|x"},
		{"a;b\n1.234;0,5", nil, "a STRING, b DOUBLE / 1.234|0.5"},
		{"a,b", nil, "a STRING, b STRING"},
		{",name\n0,x\n1,y", nil, "column0 LONG, name STRING / 0|x / 1|y"},
		{"a,A,a_1,\n1,2,3,4", nil, "a LONG, A_1 LONG, a_1_1 LONG, column3 LONG / 1|2|3|4"},
		{"a,b\n,\n\"\",1", nil, "a STRING, b LONG / NULL|NULL / NULL|1"},
		{"a,b\n\"x,\n\"\"y\"\"\",5\" nail", nil, "a STRING, b STRING / x,\n\"y\"|5\" nail"},
		{`a,b` + "\n" + `"x \"y\", \\",1`, nil, `a STRING, b LONG / x "y", \|1`},
		{"a\tb\n\"Big\" Al\t1", nil, `a STRING, b LONG / "Big" Al|1`},
		{"a,b\n'tis,1\nrockin',2", nil, "a STRING, b LONG / 'tis|1 / rockin'|2"},
		{"tags\nx|y\nz|w", nil, "tags STRING / x|y / z|w"},
		{"a,b\n1/2/2024,13/2/2024", nil, "a DATE, b DATE / 2024-02-01|2024-02-13"},
		{"a b\n1 \"x y\"", opts{"sep": " "}, "a LONG, b STRING / 1|x y"},
		{"a,b\n\"1,2", opts{"quote": ""}, `a STRING, b LONG / "1|2`},
		{"a,b\n1,2", opts{"header": false}, "column0 STRING, column1 STRING / a|b / 1|2"},
		{"1,2\n3,4", opts{"header": true}, "1 LONG, 2 LONG / 3|4"},
		{"\"junk\r\nx,y\na\n1", opts{"skip": 2}, "a LONG / 1"},
		{"a,b\n-9,\n1,NA", opts{"nullstr": []string{"NA", "-9"}}, "a LONG, b STRING / NULL| / 1|NULL"},
		{"a,b\n\"\",", opts{"allow_quoted_nulls": false}, "a STRING, b STRING / |NULL"},
		{"a,b\n1\n2,3", opts{"null_padding": true}, "a LONG, b LONG / 1|NULL / 2|3"},
		{"a,b\n1,2", opts{"names": []string{"x"}, "all_varchar": true}, "x STRING, b STRING / 1|2"},
		{"a,b\n007,2.5", opts{"types": [][2]string{{"A", "int"}, {"b", "decimal(4, 2)"}}}, "a INT, b DECIMAL(4,2) / 7|2.50"},
		{"a,b\n1,2", opts{"types": []string{"VARCHAR"}}, "a STRING, b LONG / 1|2"},
		{"x,y\nz,w", opts{"columns": [][2]string{{"a", "TEXT"}, {"b", "TEXT"}}}, "a STRING, b STRING / x|y / z|w"},
		{"a,b\n1/2/24,2024-03-04", opts{"dateformat": "%m/%d/%y"}, "a DATE, b DATE / 2024-01-02|2024-03-04"},
		{"a\n20240102", opts{"dateformat": "%Y%m%d"}, "a DATE / 2024-01-02"},
		{"a\n1/2/2024 3:04 PM", opts{"timestampformat": "%d/%m/%Y %I:%M %p"}, "a TIMESTAMP / 2024-02-01 15:04:00"},
		{"a;b\n1.234,5;1,250", opts{"decimal_separator": ",", "thousands": "."}, "a DOUBLE, b DOUBLE / 1234.5|1.25"},
		{"a,b\n\x80\xe9,1", opts{"encoding": "Windows-1252"}, "a STRING, b LONG / €é|1"},
	} {
		if got, err := dump(t, c.opts, c.text); got != c.want || err != nil {
			t.Errorf("%q %v: got %q, %v; want %q", c.text, c.opts, got, err, c.want)
		}
	}
}

func TestBadInput(t *testing.T) {
	rows := "a,b\n" + strings.Repeat("1,\"x\r\ny\"\n", 50_000)
	late := func(row string) string { return gzipped(rows + row) } // Compressed, so that no probe sees it.
	small := opts{"sample_size": 10}
	for _, c := range []struct {
		text string
		opts opts
		want []string
	}{
		{late("1.6,x"), small, []string{"f0.csv, line 100002", `"1.6" of column "a"`, "LONG", "sample_size=-1", "types={'a': 'STRING'}"}},
		{late("007,x"), small, []string{`"007"`}},
		{late("9223372036854775808,x"), small, []string{"does not fit LONG"}},
		{rows + "1\n", nil, []string{"line 100002", "expected 2 fields", "found 1", "null_padding"}},
		{rows + "1,2,\n", nil, []string{"line 100002", "found 3"}},
		{rows + "1" + strings.Repeat(",", 90000), nil, []string{"line 100002", "2 fields"}},
		{rows + "1,\"open\n2,x\n", nil, []string{"line 100002", "field 2", "never closed"}},
		{"a,b\n1,\"open\n2,\"x\"\n", nil, []string{"line 2", "field 2", "after its closing quote"}},
		{"sep=,\na,b\r1,caf\xe9\r", nil, []string{"line 3", "field 2", `caf\xe9`, "encoding='windows-1252'"}},
		{"a,b\n1,01/02/2024\n", nil, []string{"line 2", "01/02/2024", "dateformat='%d/%m/%Y'"}},
		{"a\tb\n1.200\t1.234,75\n", nil, []string{"line 2", "1.200", "thousands='.'"}},
		{"\xff\xfea\x00\n\x00\x00\xd8\n\x00", nil, []string{"line 2", "not valid UTF-16"}},
		{"\xff\xfea\x00\n\x00b", nil, []string{"line 2", "not valid UTF-16"}},
		{"a,b\n1,\"open\n2,3\n4,5\n", opts{"ignore_errors": true}, []string{"line 2", "never closed"}},
		{"a;b\n12;x\n1.234;y\n", nil, []string{"line 3", "1.234", "thousands='.'"}},
		{"a,b,c\n1,2\n3,4\n", nil, []string{"line 2", "expected 3"}},
		{"a,b\n1,2,3\n4,5,6\n", nil, []string{"line 2", "expected 2"}},
		{"a\n1.5\n", opts{"types": []string{"INT"}}, []string{"not a valid INT"}},
		{"a\n3000000000\n", opts{"types": []string{"INT"}}, []string{"not a valid INT"}},
		{"a\n" + strings.Repeat("x", 2000), opts{"max_line_size": 1000}, []string{"line 2", "max_line_size"}},
		{"a\n\"" + strings.Repeat("x\n", 1<<20), opts{"max_line_size": 1000}, []string{"line 2", "max_line_size"}},
		{strings.Repeat("a,", MaxColumns) + "a\n", nil, []string{"columns"}},
		{"", nil, []string{"is empty"}},
		{"\uFEFF\n \n", nil, []string{"is empty"}},
		{gzipped(rows)[:60], nil, []string{"truncated"}},
		{zstded(rows)[:30], nil, []string{"truncated"}},
		{"PK\x03\x04", nil, []string{"spreadsheet"}},
		{rows, opts{"columns": [][2]string{{"a", "INT"}}}, []string{"header", "has 2"}},
		{rows, opts{"delimm": ","}, []string{`did you mean "delim"`}},
		{rows, opts{"store_rejects": true}, []string{"not supported"}},
		{rows, opts{"delim": "::"}, []string{"one ASCII character"}},
		{rows, opts{"delim": ",", "sep": ","}, []string{"not both"}},
		{rows, opts{"encoding": "ebcdic"}, []string{"code page"}},
		{rows, opts{"types": [][2]string{{"aa", "INT"}}}, []string{`did you mean "a"`}},
		{rows, opts{"types": []string{"INTEGR"}}, []string{"INTEGR", "did you mean"}},
	} {
		_, err := dump(t, c.opts, c.text)
		wantError(t, err, c.want...)
	}
}

func TestSampleLooksBeyondTheStart(t *testing.T) {
	text := "a\n" + strings.Repeat("1234567\n", 2*sampleBytes/8) + "1.6"
	for _, c := range []struct {
		text string
		opts opts
	}{{text, nil}, {zstded(text), opts{"sample_size": -1}}} {
		table, err := openTexts(t, c.opts, c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got, rows := sourcetest.Schema(table), table.Rows(); got != "a DOUBLE" || rows < 500_000 || rows > 550_000 {
			t.Errorf("got %s and about %d rows", got, rows)
		}
	}
}

func TestSeveralFiles(t *testing.T) {
	got, err := dump(t, nil, "a,b\n1,x", gzipped("\uFEFFB,a\r\ny,2.5\r\n"), "a,b\n")
	if want := "a DOUBLE, b STRING / 1.0|x / 2.5|y"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	_, err = dump(t, nil, "a,b\n1,x", "2,y\n")
	wantError(t, err, "f1.csv, line 1", `lacks the column "a"`)
	_, err = dump(t, nil, "a,b\n1,x", "a,b,c\n1,x,y\n")
	wantError(t, err, "f1.csv", `column "c"`)
}

func TestPublicFilesHaveDuckDBsTypes(t *testing.T) {
	const dir = "../../../../shared/data/public"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public data files are absent")
	}
	for name, want := range map[string]struct {
		types string
		rows  int
	}{
		"airports.csv":        {"STRING STRING STRING STRING STRING DOUBLE DOUBLE ", 3376},
		"birdstrikes.csv":     {"STRING STRING STRING DATE STRING STRING STRING STRING STRING STRING LONG LONG LONG LONG ", 10000},
		"seattle-weather.csv": {"DATE DOUBLE DOUBLE DOUBLE DOUBLE STRING ", 1461},
	} {
		table, err := Open(source.Env{Context: t.Context()}, sourcetest.Find(t, filepath.Join(dir, name)), nil)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for _, f := range table.Fields() {
			got.WriteString(f.Type.String() + " ")
		}
		if rows, err := sourcetest.Rows(table, nil); got.String() != want.types || len(rows) != want.rows || err != nil {
			t.Errorf("%s: got %s, %d rows, %v", name, &got, len(rows), err)
		}
	}
}
