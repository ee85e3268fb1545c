package spillway

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
)

func openDB(t *testing.T) *sql.DB {
	db := sql.OpenDB(open(t, Options{}).Connector())
	t.Cleanup(func() { db.Close() })
	return db
}

func TestArgumentsComeBackAsTheyWent(t *testing.T) {
	type label string
	db, moment := openDB(t), time.Date(2024, 2, 29, 1, 2, 3, 4000, time.FixedZone("", 3600))
	for _, c := range []struct {
		arg      any
		typeName string
		want     any
	}{
		{nil, "NULL", nil},
		{(*int)(nil), "NULL", nil},
		{sql.NullString{}, "NULL", nil},
		{sql.Null[int64]{V: 3, Valid: true}, "LONG", int64(3)},
		{true, "BOOLEAN", true},
		{int16(-3), "INT", int64(-3)},
		{new(math.MinInt64), "LONG", int64(math.MinInt64)},
		{uint64(math.MaxUint64), "DECIMAL", "18446744073709551615"},
		{float32(1.5), "FLOAT", 1.5},
		{math.Inf(-1), "DOUBLE", math.Inf(-1)},
		{label("'; DROP TABLE t; -- ? $1 \x00"), "STRING", "'; DROP TABLE t; -- ? $1 \x00"},
		{[]byte{0, 255}, "BYTES", []byte{0, 255}},
		{[]byte{}, "BYTES", []byte{}},
		{json.RawMessage(`{"a":1}`), "JSON", []byte(`{"a":1}`)},
		{moment, "TIMESTAMP", moment.UTC()},
		{time.Time{}, "TIMESTAMP", time.Time{}},
		{90 * time.Minute, "INTERVAL", "01:30:00"},
		{[]any{1, nil, 2.5}, "DOUBLE[]", []any{1.0, nil, 2.5}},
		{[][]string{{"a"}, {}}, "STRING[][]", []any{[]any{"a"}, []any{}}},
	} {
		rows, err := db.Query("SELECT ?", c.arg)
		if err != nil {
			t.Fatalf("%#v: %v", c.arg, err)
		}
		columns, _ := rows.ColumnTypes()
		var got any
		rows.Next()
		if err := errors.Join(rows.Scan(&got), rows.Err(), rows.Close()); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%#v: got %#v, %v", c.arg, got, err)
		}
		if columns[0].DatabaseTypeName() != c.typeName || got != nil && columns[0].ScanType() != reflect.TypeOf(got) {
			t.Errorf("%#v: got %s as %v", c.arg, columns[0].DatabaseTypeName(), columns[0].ScanType())
		}
	}
}

func TestParametersStandWhereverValuesDo(t *testing.T) {
	db, path := openDB(t), filepath.Join(t.TempDir(), "it's.csv")
	if result, err := db.Exec("COPY (FROM range(?) t(i)) TO ?", 4, path); err != nil {
		t.Fatal(err)
	} else if n, _ := result.RowsAffected(); n != 4 {
		t.Errorf("COPY wrote %d rows", n)
	}
	for _, c := range []struct {
		text string
		args []any
		want any
	}{
		{"SELECT i FROM read_csv(?) ORDER BY i LIMIT ? OFFSET ?", []any{path, 1, 2}, int64(2)},
		{"SELECT $2 || $1 || $2 || '?'", []any{"a", "b"}, "bab?"},
		{"SELECT $b - $A", []any{sql.Named("a", 1), sql.Named("b", 5)}, int64(4)},
		{"SELECT DATE '2024-02-29' = ?", []any{"2024-02-29"}, true},
		{"SELECT DATE '1969-12-30' + ?", []any{1}, time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC)},
		{"SELECT count(*) FROM range(9) t(i) WHERE i = ANY(?)", []any{[]int{1, 3, 11}}, int64(2)},
		{"SELECT i % $1 FROM range(9) t(i) GROUP BY i % $1 ORDER BY 1 DESC", []any{4}, int64(3)},
		{"SELECT round(1.256, ?)", []any{2}, "1.26"},
		{"SELECT {'m': MAP {[1]: ?}, 'r': (1, 'x')}", []any{true}, map[string]any{"m": map[any]any{"[1]": true}, "r": []any{int64(1), "x"}}},
	} {
		statement, err := db.Prepare(c.text)
		if err != nil {
			t.Fatal(err)
		}
		var got any
		if err := statement.QueryRow(c.args...).Scan(&got); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, %v", c.text, got, err)
		}
	}
}

func TestWrongArguments(t *testing.T) {
	db, cycle := openDB(t), []any{nil}
	cycle[0] = cycle
	for _, c := range []struct {
		text string
		args []any
		says string
	}{
		{"SELECT ?, ?", []any{1}, "parameter 2 has no value"},
		{"SELECT $2", []any{1, 2}, "no parameter for argument 1"},
		{"SELECT $a", []any{1}, "$a"},
		{"SELECT ?", []any{sql.Named("a", 1)}, "has no name"},
		{"CREATE VIEW v AS SELECT ?", []any{1}, "view"},
		{"SELECT ?", []any{"\xff"}, "UTF-8"},
		{"SELECT ?", []any{json.RawMessage("{")}, "JSON"},
		{"SELECT ?", []any{struct{}{}}, "no SQL type"},
		{"SELECT ?", []any{cycle}, "levels deep"},
		{"SELECT ?", []any{time.Date(900_000, 1, 1, 0, 0, 0, 0, time.UTC)}, "out of range"},
	} {
		if _, err := db.Exec(c.text, c.args...); codeOf(err) != CodeValidation || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.says)
		}
	}
	if _, err := db.Begin(); codeOf(err) != CodeUnsupported {
		t.Errorf("a transaction gave %v", err)
	}
}

func TestConnectionsShareAnEngineThatTheDBCloses(t *testing.T) {
	spillDir := t.TempDir()
	db, err := sql.Open("spillway", ":memory:?memory=96MB&threads=2&integerDivision=true&spill_dir="+url.QueryEscape(spillDir))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := db.Exec("CREATE TABLE t AS SELECT i FROM range(300000) t(i)"); err != nil {
		t.Fatal(err)
	}
	var work sync.WaitGroup
	for range 12 {
		work.Go(func() {
			outer, err := db.Query("FROM t")
			if err != nil {
				t.Error(err)
				return
			}
			defer outer.Close()
			var half any
			if err := db.QueryRow("SELECT max(i) / 2 FROM t").Scan(&half); half != int64(149999) || !outer.Next() || outer.Err() != nil {
				t.Errorf("got %v, %v and %v", half, err, outer.Err())
			}
		})
	}
	work.Wait()
	if err := db.Close(); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(spillDir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestRowsEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := openDB(t).QueryContext(ctx, endless)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		cancel()
	}
	if !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("got %v", rows.Err())
	}
}

func TestWrongDataSourceNames(t *testing.T) {
	for dsn, says := range map[string]string{
		"memory=1GB": "question mark", "?memory=much": "memory must be", "?memory=0": "too small", "?threads=0": "threads must be",
		"?dialect=pinot&timeout=1": "timeoutMs", "?spillway.nothing=1": "unknown setting", "?a=%": "escape",
	} {
		if _, err := sql.Open("spillway", dsn); codeOf(err) != CodeValidation || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", dsn, err, says)
		}
	}
}
