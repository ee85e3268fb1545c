package rollup

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
	. "github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/store"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/stats"
)

// letters takes each byte of a sketch for a value.
type letters map[byte]bool

func (l letters) Add(sketch []byte, _ int64) error {
	for _, b := range sketch {
		l[b] = true
	}
	return nil
}
func (l letters) Distinct() (int64, bool, bool) { return int64(len(l)), true, len(l) > 0 }
func (letters) Frequent(types.Type) []Frequency { return nil }

func newCache() *Cache { return NewCache(func() Merger { return letters{} }) }

func estimated[T any](value T) Stat[T] { return exact(value).AtMost(Estimated) }
func from(first, last int64) Range     { return Range{First: first, Last: last} }

func onEachStore(t *testing.T, check func(*testing.T, stats.Store)) {
	file, err := store.OpenSQLite(t.TempDir())
	expect.OK(t, err)
	defer file.Close()
	t.Run("sqlite", func(t *testing.T) { check(t, file) })
	t.Run("memory", func(t *testing.T) { check(t, store.NewMemory()) })
}

func fill(t *testing.T, s stats.Store, segments []stats.Segment) {
	for i := range segments {
		segments[i].Name = fmt.Sprint(i)
	}
	expect.OK(t, s.Purge("t"))
	expect.OK(t, s.Put("t", segments))
}

func totalsOf(t *testing.T, s stats.Store, segments ...stats.Segment) *Totals {
	fill(t, s, segments)
	totals, _, err := newCache().Totals(s, "t")
	expect.OK(t, err)
	return totals
}

func timed(rows, first, last int64) stats.Segment {
	return stats.Segment{Rows: rows, Bytes: 10 * rows, Timed: true, First: first, Last: last}
}

func TestTotals(t *testing.T) {
	onEachStore(t, func(t *testing.T, s stats.Store) {
		consuming := timed(999, -5, 5000)
		consuming.Consuming = true
		for what, none := range map[string]*Totals{"no segment": totalsOf(t, s), "only a consuming one": totalsOf(t, s, consuming)} {
			expect.Equal(t, what, none.Summary, Summary{})
			expect.Equal(t, what, none.RowsIn(from(0, 9)), Stat[int64]{})
			expect.Equal(t, what+", in an empty range", none.RowsIn(from(9, 0)), exact[int64](0))
		}

		all := totalsOf(t, s, timed(100, 0, 99), timed(1000, 50, 149), timed(7, 500, 500), consuming)
		expect.Equal(t, "summary", all.Summary, Summary{Rows: exact[int64](1107), Bytes: exact[int64](11070), Time: exact(from(0, 500))})
		expect.Equal(t, "segments", []int{all.Sealed, all.Consuming}, []int{3, 1})
		for r, want := range map[Range]Stat[int64]{
			from(0, 49): estimated[int64](50), from(40, 59): estimated[int64](120), from(149, 499): estimated[int64](10),
			from(500, 500): estimated[int64](7), from(math.MinInt64, math.MaxInt64): estimated[int64](1107),
			from(150, 499): exact[int64](0), from(501, math.MaxInt64): exact[int64](0), from(math.MinInt64, -1): exact[int64](0),
		} {
			expect.Equal(t, fmt.Sprint(r), all.RowsIn(r), want)
		}

		expect.Equal(t, "no times", totalsOf(t, s, stats.Segment{Rows: 5}).RowsIn(from(0, 9)), Stat[int64]{})
		some := totalsOf(t, s, timed(100, 0, 99), stats.Segment{Rows: 100})
		expect.Equal(t, "some times", some.Time, estimated(from(0, 99)))
		expect.Equal(t, "some times", []Stat[int64]{some.RowsIn(from(0, 9)), some.RowsIn(from(200, 300))}, []Stat[int64]{estimated[int64](20), estimated[int64](0)})

		widest := totalsOf(t, s, timed(1000, math.MinInt64, math.MaxInt64))
		expect.Equal(t, "half of all time", widest.RowsIn(from(0, math.MaxInt64)), estimated[int64](500))
		expect.Equal(t, "a sliver is not nothing", widest.RowsIn(from(0, 0)), estimated[int64](1))
		expect.Equal(t, "the last instant", totalsOf(t, s, timed(3, math.MaxInt64, math.MaxInt64)).RowsIn(from(0, math.MaxInt64)), estimated[int64](3))
	})
}

func TestManySegmentsKeepTheirShapeInBoundedMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	segments := []stats.Segment{timed(1, -1e15, -1e15)} // It must not stretch the timeline.
	for range 20_000 {
		first := int64(random.ExpFloat64() * 1e9)
		segments = append(segments, timed(1+random.Int64N(1000), first, first+random.Int64N(1e7)))
	}
	totals := totalsOf(t, store.NewMemory(), segments...)
	if knots := cap(totals.timeline.knots); knots > 2*maxKnots {
		t.Errorf("%d knots", knots)
	}
	for range 50 {
		first := random.Int64N(3e9)
		r, want := from(first, first+random.Int64N(1e9)), 0.0
		for _, s := range segments {
			want += float64(s.Rows) * float64(max(min(s.Last, r.Last)-max(s.First, r.First)+1, 0)) / float64(s.Last-s.First+1)
		}
		if got := float64(totals.RowsIn(r).Value); math.Abs(got-want) > float64(totals.Rows.Value)/500 {
			t.Errorf("%v: got %v, want %v", r, got, want)
		}
	}
}

// columnOf sums up a segment for each record. One with no rows stands for ten of which nothing is recorded.
func columnOf(t *testing.T, s stats.Store, of types.Type, records ...Record) Column {
	var segments []stats.Segment
	for _, r := range records {
		if r.Rows == 0 {
			segments = append(segments, stats.Segment{Rows: 10})
		} else {
			segments = append(segments, stats.Segment{Rows: r.Rows - r.Deleted, Columns: map[string][]byte{"c": r.Encode()}})
		}
	}
	fill(t, s, segments)
	c, _, err := newCache().Column(s, []string{"t"}, "c", of)
	expect.OK(t, err)
	return c
}

func long(n int64) types.Value { return types.FixedValue(types.Long, n) }

func between(low, high types.Value) Record {
	return Record{Type: low.Type.String(), Rows: 10, Width: 8, Min: low.Raw, Max: high.Raw}
}

func TestBoundsFoldUnderTheirType(t *testing.T) {
	onEachStore(t, func(t *testing.T, s stats.Store) {
		type bounds = [2]Stat[types.Value]
		boundsOf := func(of types.Type, records ...Record) bounds {
			c := columnOf(t, s, of, records...)
			return bounds{c.Min, c.Max}
		}
		nine, ten, empty := types.StringValue("9"), types.StringValue("10"), types.Value{Type: types.String, Raw: []byte{}}
		expect.Equal(t, "strings", boundsOf(types.String, between(nine, nine), between(ten, ten)), bounds{exact(ten), exact(nine)})
		expect.Equal(t, "the empty string", boundsOf(types.String, between(nine, nine), between(empty, ten)), bounds{exact(empty), exact(nine)})
		const big = 1 << 53
		expect.Equal(t, "longs", boundsOf(types.Long, between(long(-big), long(big)), between(long(-big-1), long(big+1))), bounds{exact(long(-big - 1)), exact(long(big + 1))})

		good := between(long(9), long(10))
		untyped, unbounded, allNull, deleted := good, good, Record{Type: "LONG", Rows: 4, Nulls: 4}, good
		untyped.Type, unbounded.Max, deleted.Deleted = "", nil, 1
		expect.Equal(t, "an unknown type", boundsOf(types.Long, untyped), bounds{})
		expect.Equal(t, "one unknown type", boundsOf(types.Long, good, untyped), bounds{})
		expect.Equal(t, "types that disagree", boundsOf(types.Long, good, between(ten, nine)), bounds{})
		expect.Equal(t, "a segment without a record", boundsOf(types.Long, good, Record{}), bounds{})
		expect.Equal(t, "a segment without a bound", boundsOf(types.Long, good, unbounded), bounds{exact(long(9))})
		expect.Equal(t, "a segment of NULLs", boundsOf(types.Long, allNull, good), bounds{exact(long(9)), exact(long(10))})
		expect.Equal(t, "only NULLs", boundsOf(types.Long, allNull), bounds{})
		expect.Equal(t, "deleted rows", boundsOf(types.Long, deleted), bounds{estimated(long(9)), estimated(long(10))})
	})
}

func TestAveragesAndCountsLeaveOutTheUnknown(t *testing.T) {
	onEachStore(t, func(t *testing.T, s stats.Store) {
		few := Record{Type: "STRING", Rows: 100, Width: 10, Sketch: []byte("abc")}
		many := Record{Type: "STRING", Rows: 400, Nulls: 100, Width: 30, Sketch: []byte("cd")}
		unknown := Record{Type: "STRING", Rows: 500, Nulls: Unknown, Width: Unknown}
		c := columnOf(t, s, types.String, few, many)
		expect.Equal(t, "known", []any{c.Width, c.Nulls, c.Distinct}, []any{estimated(25.0), exact[int64](100), exact[int64](4)})
		c = columnOf(t, s, types.String, few, unknown, many)
		expect.Equal(t, "partly known", []any{c.Width, c.Nulls, c.Distinct}, []any{estimated(25.0), estimated[int64](200), exact[int64](4).AtMost(Low)})
		if n, ok := c.Distinct.Get(); ok || n != 0 {
			t.Errorf("low confidence was not taken as absent: %d", n)
		}
		expect.Equal(t, "unknown", columnOf(t, s, types.String, unknown), Column{})
		expect.Equal(t, "no record", columnOf(t, s, types.String, Record{}), Column{})
	})
}

func TestADamagedRecordIsAnError(t *testing.T) {
	r := between(long(1), long(2))
	whole := r.Encode()
	for i := range whole {
		flipped := append([]byte{}, whole...)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			if _, err := decode(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%x: %v", damaged, err)
			}
		}
	}
}

// watched calls during while it reads.
type watched struct {
	stats.Store
	reads  int
	during func()
}

func (w *watched) Segments(table string, visit func(stats.Segment)) error {
	err := w.Store.Segments(table, visit)
	if w.reads++; w.during != nil {
		w.during()
	}
	return err
}

func TestARollUpOfRowsThatChangedIsNeverPublished(t *testing.T) {
	onEachStore(t, func(t *testing.T, inner stats.Store) {
		s, cache := &watched{Store: inner}, newCache()
		add := func(name string) {
			defer cache.Write("t")()
			expect.OK(t, s.Put("t", []stats.Segment{{Name: name, Rows: 1}}))
		}
		check := func(what string, rows int64, state State, reads int) {
			t.Helper()
			totals, got, err := cache.Totals(s, "t")
			expect.OK(t, err)
			expect.Equal(t, what, []any{totals.Rows.Value, got, s.reads}, []any{rows, state, reads})
		}
		add("a")
		s.during = func() { add("b") }
		check("changed underneath", 1, Stale, 1)
		_, state := cache.LastTotals("t")
		expect.Equal(t, "published", state, Missing)
		s.during = nil
		check("at rest", 2, Fresh, 2)
		check("again", 2, Fresh, 2)
		cache.Write("other")()
		check("after another table's write", 2, Fresh, 2)

		done := cache.Write("t")
		expect.OK(t, s.Remove("t", []string{"a"}))
		check("halfway through a write", 1, Stale, 3)
		done()
		totals, state := cache.LastTotals("t")
		expect.Equal(t, "the last published", []any{totals.Rows.Value, state}, []any{int64(2), Stale})
		s.during = func() { cache.Forget("t") }
		check("forgotten underneath", 1, Stale, 4)
	})
}
