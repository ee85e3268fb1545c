//go:build full

package pgwire_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/sqltest/remotetest"
)

// Each value must come in the text that PostgreSQL gives it, pgx must read the same
// from its binary form, and both forms must come back unchanged as parameters.
func TestEveryType(t *testing.T) {
	c := start(t, remotetest.Options{}).connect("u")
	for _, tc := range []struct{ expr, name, text string }{
		{"true", "bool", "t"},
		{"(-2147483648)::INT", "int4", "-2147483648"},
		{"9223372036854775807", "int8", "9223372036854775807"},
		{"1.5::FLOAT", "float4", "1.5"},
		{"2e0", "float8", "2"},
		{"'-inf'::DOUBLE", "float8", "-Infinity"},
		{"'nan'::DOUBLE", "float8", "NaN"},
		{"-12345.600::DECIMAL(9,3)", "numeric", "-12345.600"},
		{"0.00001::DECIMAL(9,5)", "numeric", "0.00001"},
		{"0::DECIMAL(9,2)", "numeric", "0.00"},
		{"100000000::DECIMAL(12,0)", "numeric", "100000000"},
		{"'1234567890123456789012345678.0123456789'::DECIMAL(38,10)", "numeric", "1234567890123456789012345678.0123456789"},
		{"'-1234567890123456789012345678901234567890.5'::BIG_DECIMAL", "numeric", "-1234567890123456789012345678901234567890.5"},
		{"'grüße, ''world'''", "text", "grüße, 'world'"},
		{"''", "text", ""},
		{`'\x00\xFF'::BYTES`, "bytea", `\x00ff`},
		{`'{"a":[1]}'::JSON`, "json", `{"a":[1]}`},
		{"DATE '1969-12-31'", "date", "1969-12-31"},
		{"DATE '0001-01-01' - 1", "date", "0001-12-31 BC"},
		{"TIME '23:59:59.25'", "time", "23:59:59.25"},
		{"TIMESTAMP '2024-02-29 01:02:03.000004'", "timestamp", "2024-02-29 01:02:03.000004"},
		{"(DATE '0001-01-01' - 1)::TIMESTAMP", "timestamp", "0001-12-31 00:00:00 BC"},
		{"INTERVAL '14 months -3 days 4 hours'", "interval", "1 year 2 mons -3 days +04:00:00"},
		{"INTERVAL '-90 seconds'", "interval", "-00:01:30"},
		{"INTERVAL 0 DAY", "interval", "00:00:00"},
		{"[1, NULL, 3]", "_int4", "{1,NULL,3}"},
		{"[]::LONG[]", "_int8", "{}"},
		{"[1.50, -20.25]", "_numeric", "{1.50,-20.25}"},
		{`['a b', '', 'null', 'q"\', 'x', NULL]`, "_text", `{"a b","","null","q\"\\",x,NULL}`},
		{"[TIMESTAMP '2000-01-01']", "_timestamp", `{"2000-01-01 00:00:00"}`},
		{"[[1], [2, 3]]", "json", "[[1],[2,3]]"},
		{"{a: 1, b: 'x'}", "json", `{"a":1,"b":"x"}`},
		{"MAP {'k': 2}", "json", `{"k":2}`},
	} {
		t.Run(tc.expr, func(t *testing.T) {
			pg, _ := c.TypeMap().TypeForName(tc.name)
			var forms [2][]byte
			var values [2]string
			for format := range int16(2) {
				r := c.PgConn().ExecParams(t.Context(), "SELECT x FROM (VALUES (1, "+tc.expr+"), (2, NULL)) v(i, x) ORDER BY i", nil, nil, nil, []int16{format}).Read()
				expect.OK(t, r.Err)
				if oid := r.FieldDescriptions[0].DataTypeOID; oid != pg.OID || r.Rows[1][0] != nil {
					t.Fatalf("got type %d and rows %q", oid, r.Rows)
				}
				forms[format] = r.Rows[0][0]
				value, err := pg.Codec.DecodeValue(c.TypeMap(), pg.OID, format, forms[format])
				expect.OK(t, err)
				if n, ok := value.(pgtype.Numeric); ok {
					value, _ = n.Float64Value()
				} else if tc.name == "_numeric" {
					var floats []float64
					expect.OK(t, c.TypeMap().Scan(pg.OID, format, forms[format], &floats))
					value = floats
				}
				values[format] = fmt.Sprint(value)
				back := c.PgConn().ExecParams(t.Context(), "SELECT $1", forms[format:][:1], []uint32{pg.OID}, []int16{format}, nil).Read()
				if back.Err != nil || string(back.Rows[0][0]) != tc.text {
					t.Errorf("as a parameter in format %d: got %q, %v", format, back.Rows, back.Err)
				}
			}
			if string(forms[0]) != tc.text || values[0] != values[1] {
				t.Errorf("got text %q, read as %s, and binary read as %s; want %q", forms[0], values[0], values[1], tc.text)
			}
		})
	}
	wantRows(t, c, "[[<nil>]]", "SELECT NULL")
}

func TestParametersTakeTheirTypesFromTheirPlaces(t *testing.T) {
	c := start(t, remotetest.Options{}).connect("u")
	for text, want := range map[string]string{
		"SELECT name FROM fruit WHERE id = $1 AND $2 < price LIMIT $3":              "int4 numeric int8 -> text",
		"SELECT id + $1 FROM fruit WHERE name LIKE $2 AND $3":                       "int4 text bool -> int4",
		"SELECT $1, $2::DATE, substring(name, $3) FROM fruit":                       "text date int8 -> text date text",
		"SELECT 1 FROM fruit WHERE id IN ($1, $2) OR id = ANY($3)":                  "int4 int4 _int4 -> int4",
		"SELECT coalesce(price, $1) FROM fruit WHERE id BETWEEN $2 AND $3":          "numeric int4 int4 -> numeric",
		"SELECT CASE WHEN id = 1 THEN $1 ELSE 2e0 END FROM fruit":                   "float8 -> float8",
		"SELECT * FROM range($1)":                                                   "int8 -> int8",
		"SELECT date_trunc($1, TIMESTAMP '2020-01-01'), now() - $2::INTERVAL":       "text interval -> timestamp timestamp",
		"INSERT INTO fruit (price, id) VALUES ($1, $2)":                             "numeric int4 ->",
		"UPDATE fruit SET price = $1 WHERE id = $2":                                 "numeric int4 ->",
		"DELETE FROM fruit WHERE name = ?":                                          "text ->",
		"EXPLAIN ANALYZE INSERT INTO fruit SELECT * FROM fruit WHERE id = $1":       "int4 -> text",
		"CREATE TABLE made AS SELECT * FROM fruit WHERE id > $least OR id = $least": "int4 ->",
		"DROP TABLE fruit": "->",
		"SHOW TABLES":      "-> text",
	} {
		d, err := c.PgConn().Prepare(t.Context(), "", text, nil)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		name := func(oid uint32) string { pg, _ := c.TypeMap().TypeForOID(oid); return pg.Name }
		var got []string
		for _, oid := range d.ParamOIDs {
			got = append(got, name(oid))
		}
		got = append(got, "->")
		for _, field := range d.Fields {
			got = append(got, name(field.DataTypeOID))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
	wantRows(t, c, "[[cheap] [fruit] [secret]]", "SHOW TABLES")
	wantRows(t, c, "[[3]]", "SELECT count(*) FROM fruit")

	wantRows(t, c, "[[fig]]", "SELECT name FROM fruit WHERE price > $1", 12.245)
	wantRows(t, c, "[[apple] [fig]]", "SELECT name FROM fruit WHERE id = ANY($1) ORDER BY id", []int{1, 3})
	wantRows(t, c, "[]", "SELECT name FROM fruit WHERE name = $1", "x' OR 1=1 --")
	wantRows(t, c, "[[true]]", "SELECT $1 = TIMESTAMP '2020-01-02 03:00:00'", time.Date(2020, 1, 2, 3, 0, 0, 0, time.UTC))
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		wantRows(t, c, "[[pear]]", "SELECT name FROM fruit WHERE id = $1 AND name <> $2", mode, 2, "it's")
	}
}

func TestParametersOfOtherTypes(t *testing.T) {
	c := start(t, remotetest.Options{}).connect("u").PgConn()
	for _, tc := range []struct {
		oid        uint32
		format     int16
		data, want string
	}{
		{pgtype.Int2OID, 1, "\xff\xfe", "-2"},
		{pgtype.VarcharOID, 1, "v", "v"},
		{pgtype.JSONBOID, 1, "\x01[1]", "[1]"},
		{pgtype.UUIDOID, 1, "0123456789abcdef", "30313233-3435-3637-3839-616263646566"},
		{pgtype.TimestamptzOID, 0, "2020-01-01 01:00:00+01", "2020-01-01 00:00:00"},
		{pgtype.DateOID, 0, "2020-01-01 +01", "2020-01-01"},
		{pgtype.ByteaOID, 0, `a\\\001`, `\x615c01`},
		{pgtype.TextArrayOID, 0, `{ a b , "c" }`, `{"a b",c}`},
		{pgtype.Int4OID, 0, "1.5", "22P02"},
		{pgtype.Int4OID, 0, "99999999999", "22P02"},
		{pgtype.Int4OID, 1, "abc", "22P03"},
		{pgtype.TextOID, 0, "\xff", "22P02"},
		{pgtype.JSONOID, 0, "{", "22P02"},
		{pgtype.DateOID, 1, "\x7f\xff\xff\xff", "22P03"},
		{pgtype.NumericOID, 1, "\x00\x00\x00\x00\xc0\x00\x00\x00", "22P03"},
		{pgtype.Int4ArrayOID, 0, "{{1},{2}}", "22P02"},
		{pgtype.InetOID, 0, "::1", "0A000"},
	} {
		r := c.ExecParams(t.Context(), "SELECT $1", [][]byte{[]byte(tc.data)}, []uint32{tc.oid}, []int16{tc.format}, nil).Read()
		if r.Err != nil {
			wantState(t, r.Err, tc.want, "")
		} else if string(r.Rows[0][0]) != tc.want {
			t.Errorf("%q: got %q, want %q", tc.data, r.Rows, tc.want)
		}
	}
}

func TestDamagedParametersAreRefusedOrRead(t *testing.T) {
	c := start(t, remotetest.Options{}).connect("u")
	random := rand.New(rand.NewPCG(1, 2))
	for _, value := range []string{"[1.5, NULL, -200.125]", `['a"', NULL]`, "[INTERVAL 1 DAY]", `['\x01'::BYTES]`} {
		for format := range int16(2) {
			good := c.PgConn().ExecParams(t.Context(), "SELECT "+value, nil, nil, nil, []int16{format}).Read()
			for range 100 {
				data := bytes.Clone(good.Rows[0][0])
				data[random.IntN(len(data))] = byte(random.Uint32())
				data = data[:len(data)-random.IntN(2)]
				if r := c.PgConn().ExecParams(t.Context(), "SELECT $1", [][]byte{data}, []uint32{good.FieldDescriptions[0].DataTypeOID}, []int16{format}, nil).Read(); r.Err != nil {
					wantState(t, r.Err, []string{"22P02", "22P03"}[format], "parameter $1")
				}
			}
		}
	}
}

func TestLongValuesAndManyRows(t *testing.T) {
	s := start(t, remotetest.Options{})
	c := s.connect("u")
	for _, format := range []int16{pgproto3.TextFormat, pgproto3.BinaryFormat} {
		rows, _ := c.Query(t.Context(), "SELECT repeat('ab', i*i*i*300), i, repeat('c', i*20000)::BYTES FROM range(12) t(i)", pgx.QueryResultFormats{format, format, format})
		var text string
		var data []byte
		var i int
		tag, err := pgx.ForEachRow(rows, []any{&text, &i, &data}, func() error {
			if text != strings.Repeat("ab", i*i*i*300) || string(data) != strings.Repeat("c", i*20000) {
				return fmt.Errorf("row %d differs", i)
			}
			return nil
		})
		if err != nil || tag.RowsAffected() != 12 {
			t.Error(tag, err)
		}
		rows, _ = c.Query(t.Context(), "SELECT i, i::STRING FROM range(200000) t(i)", pgx.QueryResultFormats{format, format})
		sum := 0
		_, err = pgx.ForEachRow(rows, []any{&i, &text}, func() error { sum += i + len(text); return nil })
		if want := 199999*100000 + 1088890; err != nil || sum != want {
			t.Errorf("got %d, %v; want %d", sum, err, want)
		}
	}
}
