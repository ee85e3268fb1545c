package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCompareUnordered(t *testing.T) {
	columns := []class{textClass, exactClass, roundedClass, roundedClass}
	var many, manyChanged strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&many, "a,%d,0,0\n", i)
		fmt.Fprintf(&manyChanged, "b,%d,0,0\n", i)
	}
	for _, c := range []struct {
		name, got, want string
		same            bool
	}{
		{"order and spelling", "b,10.0,1e3,NaN\n\"a\",1.50,Infinity,\n", "a,1.5,inf,\nb,10,1000.0,-nan\n", true},
		{"quotes and lines", "\"a,\"\"\nb\",1,1,1\r\n", "\"a,\"\"\nb\",1,1,1\n", true},
		{"rounding reorders", "a,1,1.0000000000001,5\na,1,1,6\n", "a,1,1.0000000000001,6\na,1,1,5\n", true},
		{"NULL and the empty string", ",1,1,1\n", "\"\",1,1,1\n", false},
		{"NULL and zero", "a,1,,1\n", "a,1,0,1\n", false},
		{"zeros in text", "1.0,1,1,1\n", "1,1,1,1\n", false},
		{"whole zeros", "a,10,1,1\n", "a,1,1,1\n", false},
		{"more than rounding", "a,1,1.00001,1\n", "a,1,1,1\n", false},
		{"a doubled row", "a,1,1,1\na,1,1,1\n", "a,1,1,1\n", false},
		{"no rows", "", "a,1,1,1\n", false},
		{"a short row", "a,1,1\n", "a,1,1,1\n", false},
		{"a cut row", "a,1,1,1", "a,1,1,1\n", false},
		{"many differences", manyChanged.String(), many.String(), false},
	} {
		got, want := answer{writeFile(t, "w,x,y,z\n"+c.got), columns}, answer{writeFile(t, "a,b,c,d\n"+c.want), columns}
		for _, err := range []error{compareUnordered(got, want), compareUnordered(want, got)} {
			if (err == nil) != c.same {
				t.Errorf("%s: got %v", c.name, err)
			}
		}
	}
}

func TestOracleAllowsTiesAndNothingMore(t *testing.T) {
	dir := t.TempDir()
	o := oracle{dir: dir, work: dir, views: []string{
		"CREATE VIEW t AS FROM (VALUES ('z', 1), ('a', 2), ('b', 2), ('c', 3), ('d', 3), ('e', 3), ('f', NULL)) v(s, k)",
	}}
	const topFour = "SELECT s FROM t ORDER BY k + 1 LIMIT 4"
	for _, c := range []struct {
		sql, got string
		valid    bool
	}{
		{topFour, "z a b c", true},
		{topFour, "z b a e", true},
		{topFour, "a z b c", false},
		{topFour, "z a c b", false},
		{topFour, "z a a c", false},
		{topFour, "z a b f", false},
		{topFour, "z a b", false},
		{"SELECT s FROM t ORDER BY k DESC", "f e c d b a z", true},
		{"SELECT s FROM t ORDER BY k LIMIT 1 OFFSET 1", "z", false},
		{"SELECT s FROM (SELECT s FROM t ORDER BY s LIMIT 2) WHERE s <> ') order by'", "b a", true},
	} {
		q := query{sql: c.sql}
		want, err := o.answer(t.Context(), q)
		if err != nil {
			t.Fatal(err)
		}
		got := writeFile(t, "s\n"+strings.ReplaceAll(c.got, " ", "\n")+"\n")
		if err := o.check(t.Context(), q, got, want); (err == nil) != c.valid {
			t.Errorf("%s gave %s: %v", c.sql, c.got, err)
		}
	}
}

func TestEveryPressureQueryHasAChecksum(t *testing.T) {
	s, err := findSuite("pressure")
	if err != nil {
		t.Fatal(err)
	}
	o := oracle{work: t.TempDir(), checksums: s.checksums}
	queries := parseQueries(s.queries())
	if len(queries) != 13 {
		t.Fatalf("got %d queries, want 13", len(queries))
	}
	for _, q := range queries {
		if _, err := o.answer(t.Context(), q); err != nil {
			t.Errorf("%s: %v", q.name, err)
		}
	}
}

func TestParseQueries(t *testing.T) {
	got := parseQueries("-- About; them.\n-- name: a\nSELECT ';--' -- it's\n, \"x;\";\n\n-- name: b\nSELECT 2;\n")
	want := []query{{"a", "SELECT ';--' \n, \"x;\""}, {"b", "SELECT 2"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := selectQueries(got, "a,c"); err == nil {
		t.Error("an unknown query was accepted")
	}
}
