package store

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/stats"
)

func segmentsOf(t *testing.T, s stats.Store, table string) (all []stats.Segment) {
	t.Helper()
	expect.OK(t, s.Segments(table, func(g stats.Segment) { g.Columns = nil; all = append(all, g) }))
	return all
}

func columnOf(t *testing.T, s stats.Store, table, key string) (all []string) {
	t.Helper()
	expect.OK(t, s.Column(table, key, func(value []byte) { all = append(all, string(value)) }))
	return all
}

func tablesOf(t *testing.T, s stats.Store) []string {
	t.Helper()
	tables, err := s.Tables()
	expect.OK(t, err)
	return tables
}

// with returns a segment that has the keys and values of columns.
func with(name string, columns ...string) stats.Segment {
	g := stats.Segment{Name: name, Columns: map[string][]byte{}}
	for pair := range slices.Chunk(columns, 2) {
		g.Columns[pair[0]] = []byte(pair[1])
	}
	return g
}

var contract = map[string]func(*testing.T, stats.Store){
	"an unknown table is empty": func(t *testing.T, s stats.Store) {
		expect.OK(t, s.Remove("t", []string{"a"}))
		expect.OK(t, s.Purge("t"))
		expect.OK(t, s.Put("t", nil))
		expect.Equal(t, "segments", segmentsOf(t, s, "t"), nil)
		expect.Equal(t, "column", columnOf(t, s, "t", "x"), nil)
		expect.Equal(t, "tables", tablesOf(t, s), nil)
	},
	"every field comes back whole": func(t *testing.T, s stats.Store) {
		want := []stats.Segment{
			{Name: "a", CRC: math.MaxUint32, Rows: 1<<53 + 1, Bytes: math.MaxInt64, Timed: true, First: math.MinInt64, Last: math.MaxInt64 - 1},
			{Name: "b", CRC: 7, Consuming: true},
		}
		expect.OK(t, s.Put("t", want))
		expect.Equal(t, "segments", segmentsOf(t, s, "t"), want)
	},
	"names are text, in bytewise order": func(t *testing.T, s stats.Store) {
		names := []string{"9", "10", "1e1", "010", "a", "B", "é", "a\x00b", "'; DROP TABLE segments; --", "\xff"}
		for _, name := range names {
			expect.OK(t, s.Put("t", []stats.Segment{with(name, "x", name)}))
			expect.OK(t, s.Put(name, []stats.Segment{with("s", name, "\x00\xff")}))
			expect.Equal(t, "column "+name, columnOf(t, s, name, name), []string{"\x00\xff"})
		}
		slices.Sort(names)
		var got []string
		for _, g := range segmentsOf(t, s, "t") {
			got = append(got, g.Name)
		}
		expect.Equal(t, "names", got, names)
		expect.Equal(t, "values", columnOf(t, s, "t", "x"), names)
		expect.Equal(t, "tables", tablesOf(t, s), slices.Sorted(slices.Values(append(names, "t"))))
	},
	"a segment is replaced whole": func(t *testing.T, s stats.Store) {
		expect.OK(t, s.Put("t", []stats.Segment{with("a", "x", "1", "y", "2"), with("b", "y", "3")}))
		next := with("a", "x", "4", "z", "5")
		next.CRC = 1
		expect.OK(t, s.Put("t", []stats.Segment{next}))
		expect.Equal(t, "segments", segmentsOf(t, s, "t"), []stats.Segment{{Name: "a", CRC: 1}, {Name: "b"}})
		expect.Equal(t, "columns", [][]string{columnOf(t, s, "t", "x"), columnOf(t, s, "t", "y"), columnOf(t, s, "t", "z")}, [][]string{{"4"}, {"3"}, {"5"}})
	},
	"removing and purging take the columns, and spare other tables": func(t *testing.T, s stats.Store) {
		for _, table := range []string{"t", "u", "v"} {
			expect.OK(t, s.Put(table, []stats.Segment{with("a", "x", table+"a"), with("b", "x", table+"b")}))
		}
		expect.OK(t, s.Remove("t", []string{"a", "unknown"}))
		expect.Equal(t, "after a removal", columnOf(t, s, "t", "x"), []string{"tb"})
		expect.OK(t, s.Remove("t", []string{"b"}))
		expect.OK(t, s.Purge("u"))
		expect.Equal(t, "tables", tablesOf(t, s), []string{"v"})
		expect.Equal(t, "columns", [][]string{columnOf(t, s, "t", "x"), columnOf(t, s, "u", "x"), columnOf(t, s, "v", "x")}, [][]string{nil, nil, {"va", "vb"}})
	},
	"readers run beside writers": func(t *testing.T, s stats.Store) {
		const writers, each = 6, 20
		var all sync.WaitGroup
		for w := range writers {
			all.Go(func() {
				for i := range each {
					seen := 0
					if err := s.Put("t", []stats.Segment{with(fmt.Sprint(w, "/", i), "x", "1")}); err != nil {
						t.Error(err)
					} else if err := s.Column("t", "x", func([]byte) { seen++ }); err != nil || seen <= i {
						t.Errorf("saw %d values after writing %d: %v", seen, i+1, err)
					}
				}
			})
		}
		all.Wait()
		expect.Equal(t, "segments", len(segmentsOf(t, s, "t")), writers*each)
	},
}

func TestContract(t *testing.T) {
	for _, name := range []string{Memory, SQLite} {
		provider, err := stats.Lookup(name)
		expect.OK(t, err)
		for rule, check := range contract {
			t.Run(name+"/"+rule, func(t *testing.T) {
				s, err := provider(map[string]string{config.KeyStatsDir: t.TempDir()})
				expect.OK(t, err)
				defer func() { expect.OK(t, s.Close()) }()
				check(t, s)
			})
		}
	}
}

func TestMemoryStartsEmpty(t *testing.T) {
	provider, err := stats.Lookup("MEMORY")
	expect.OK(t, err)
	for range 2 {
		s, err := provider(nil)
		expect.OK(t, err)
		expect.Equal(t, "tables", tablesOf(t, s), nil)
		expect.OK(t, s.Put("t", []stats.Segment{with("a")}))
	}
}
