package collect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/rollup"
	"github.com/spillway-db/spillway/internal/tablestats/store"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/stats"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type count = tablestats.Stat[int64]

func exactly(n int64) count { return count{Value: n, Confidence: tablestats.Exact} }
func about(n int64) count   { return count{Value: n, Confidence: tablestats.Estimated} }

func from(first, last int64) tablestats.Range { return tablestats.Range{First: first, Last: last} }

// list is segments with one column, c, in which a tenth of the rows are NULL.
type list []stats.Segment

func (l list) Len() int                     { return len(l) }
func (l list) Name(i int) string            { return l[i].Name }
func (l list) Describe(i int) stats.Segment { return l[i] }
func (l list) Columns(i int, add func(string, rollup.Record)) {
	add("c", rollup.Record{Type: "LONG", Rows: l[i].Rows, Nulls: l[i].Rows / 10, Width: 8})
}

func sealed(name string, rows, first, last int64) stats.Segment {
	return stats.Segment{Name: name, CRC: uint32(rows), Rows: rows, Bytes: 2 * rows, Timed: true, First: first, Last: last}
}

// world is a source, and a store that calls before ahead of some of its calls.
type world struct {
	stats.Store
	before atomic.Pointer[func(call string) error]

	mu       sync.Mutex
	tables   map[string]Table
	warnings []string
}

func newWorld() *world { return &world{Store: store.NewMemory(), tables: map[string]Table{}} }

func (w *world) on(before func(call string) error) { w.before.Store(&before) }

func (w *world) call(name string, work func() error) error {
	if before := w.before.Load(); before != nil && *before != nil {
		if err := (*before)(name); err != nil {
			return err
		}
	}
	return work()
}

func (w *world) Put(table string, segments []stats.Segment) error {
	return w.call("Put", func() error { return w.Store.Put(table, segments) })
}

func (w *world) Purge(table string) error {
	return w.call("Purge", func() error { return w.Store.Purge(table) })
}

func (w *world) Segments(table string, visit func(stats.Segment)) error {
	return w.call("Segments", func() error { return w.Store.Segments(table, visit) })
}

func (w *world) Column(table, key string, visit func([]byte)) error {
	return w.call("Column", func() error { return w.Store.Column(table, key, visit) })
}

func (w *world) Table(name string) (Table, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	table, ok := w.tables[name]
	return table, ok
}

func (*world) NewMerger() rollup.Merger { return noSketches{} }

type noSketches struct{}

func (noSketches) Add([]byte, int64) error                    { return nil }
func (noSketches) Distinct() (int64, bool, bool)              { return 0, false, false }
func (noSketches) Frequent(types.Type) []tablestats.Frequency { return nil }

func (w *world) serve(name string, segments ...stats.Segment) Table {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tables[name] = Table{Name: name, Version: new(int), Segments: func() Segments { return list(segments) }}
	return w.tables[name]
}

func (w *world) drop(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.tables, name)
}

func (w *world) stored() string {
	var all []string
	tables, _ := w.Tables()
	for _, table := range tables {
		_ = w.Store.Segments(table, func(s stats.Segment) { all = append(all, table+"."+s.Name) })
	}
	return strings.Join(all, " ")
}

func (w *world) start(t *testing.T, cfg Config) *Collector {
	if cfg.Source = w; cfg.Open == nil {
		cfg.Open = func() (stats.Store, error) { return w, nil }
	}
	if cfg.Patience == 0 {
		cfg.Patience = time.Minute
	}
	cfg.Warn = func(message string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.warnings = append(w.warnings, message)
	}
	c := New(cfg)
	t.Cleanup(c.Close)
	return c
}

func logical(sides ...Side) Logical {
	return Logical{Fields: []types.Field{{Name: "C", Type: types.Long}}, Sides: sides}
}

func planning(c *Collector, sides ...Side) tablestats.Table {
	return c.ForPlanning(context.Background(), 0).View(logical(sides...))
}

func whole(c *Collector, table Table) tablestats.Table {
	return planning(c, Side{Table: table, Answers: Always})
}

func TestOnlyWhatChangedIsCollected(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	table := w.serve("t", sealed("b", 10, 0, 9), sealed("a", 20, 0, 9), sealed("d", 30, 0, 9))
	expect.Equal(t, "rows", whole(c, table).Summary().Rows, exactly(60))
	expect.Equal(t, "nulls", whole(c, table).Column(0).Nulls, exactly(6))
	expect.Equal(t, "a field past the last", whole(c, table).Column(1), tablestats.Column{})
	w.on(func(call string) error { t.Errorf("%s was called although nothing had changed", call); return nil })
	expect.Equal(t, "nulls", whole(c, table).Column(0).Nulls, exactly(6))
	w.on(nil)
	c.Close()

	c = w.start(t, Config{})
	expect.Equal(t, "after a restart", []any{whole(c, table).Summary().Rows, c.Collected()}, []any{exactly(60), int64(0)})
	table = w.serve("t", sealed("c", 100, 0, 9), sealed("a", 20, 0, 9), sealed("d", 40, 0, 9))
	expect.Equal(t, "right after a write", []any{whole(c, table).Column(0).Nulls, c.Collected(), w.stored()}, []any{exactly(16), int64(2), "t.a t.c t.d"})
	expect.Equal(t, "no segments", []any{whole(c, w.serve("t")).Summary(), w.stored()}, []any{tablestats.Summary{}, ""})
}

func TestATableThatCannotBeReadKeepsItsRecords(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	expect.Equal(t, "rows", whole(c, w.serve("t", sealed("a", 20, 0, 9))).Summary().Rows, exactly(20))
	w.tables["t"] = Table{Name: "t", Version: new(int)}
	expect.Equal(t, "during the outage", []any{c.follow("t"), w.stored()}, []any{nil, "t.a"})
	rows := whole(c, w.serve("t", sealed("a", 20, 0, 9))).Summary().Rows
	expect.Equal(t, "after it", []any{rows, c.Collected()}, []any{exactly(20), int64(1)})
}

func numbered(n int) (segments []stats.Segment) {
	for i := range n {
		segments = append(segments, sealed(fmt.Sprint(i), 10, 0, 9))
	}
	return segments
}

func TestMoreSegmentsLeaveThanAreHeldAtOnce(t *testing.T) {
	w, segments := newWorld(), numbered(maxDeparted+100)
	c := w.start(t, Config{})
	expect.Equal(t, "rows", whole(c, w.serve("t", segments...)).Summary().Rows, exactly(10*int64(len(segments))))
	rows := c.ForShowing(t.Context()).View(logical(Side{Table: w.serve("t", segments[7], sealed("new", 1, 0, 0)), Answers: Always})).Summary().Rows
	expect.Equal(t, "left", []any{rows, w.stored()}, []any{exactly(11), "t.7 t.new"})
}

func TestALargeTableIsPlannedFromItsLastRollUp(t *testing.T) {
	w, segments := newWorld(), numbered(promptSegments+2)
	c := w.start(t, Config{})
	before := int64(10 * (len(segments) - 1))
	expect.Equal(t, "at first", whole(c, w.serve("t", segments[1:]...)).Summary().Rows, exactly(before))
	release := make(chan struct{})
	w.on(func(string) error { <-release; return nil })
	table := w.serve("t", segments...)
	expect.Equal(t, "meanwhile", whole(c, table).Summary().Rows, about(before))
	close(release)
	expect.Eventually(t, "the new count", func() bool { return whole(c, table).Summary().Rows == exactly(before+10) })
}

func TestTheBackgroundSumsUpALargeTableAgain(t *testing.T) {
	w, segments := newWorld(), numbered(promptSegments+2)
	c := w.start(t, Config{Eager: true})
	whole(c, w.serve("t", segments[1:]...)).Column(0)
	table := w.serve("t", segments...)
	c.Changed("t")
	expect.Eventually(t, "summed up", func() bool {
		column, state := c.cache.LastColumn([]string{"t"}, "c", types.Long)
		return state == rollup.Fresh && column.Nulls == exactly(int64(len(segments)))
	})
	expect.Equal(t, "the first statement", whole(c, table).Column(0).Nulls, exactly(int64(len(segments))))
}

func TestTheBackgroundFollowsTheListener(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{Eager: true})
	w.serve("t", sealed("a", 10, 0, 9), stats.Segment{Name: "live", Consuming: true})
	c.Changed("t")
	expect.Eventually(t, "collected", func() bool { return w.stored() == "t.a t.live" })
	w.drop("t")
	c.Removed("t")
	expect.Eventually(t, "released", func() bool { c.mu.Lock(); defer c.mu.Unlock(); return w.stored() == "" && len(c.tables) == 0 })
}

func TestNoStoreIsOpenedUntilItIsNeeded(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{Open: func() (stats.Store, error) { t.Error("opened"); return w, nil }})
	whole(c, w.serve("t", sealed("a", 10, 0, 9)))
	c.Changed("t")
}

func TestClosingReleasesWhatIsGone(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	for _, name := range []string{"dropped", "kept", "temporary"} {
		table := w.serve(name, sealed("a", 10, 0, 9))
		table.Temporary = name == "temporary"
		w.tables[name] = table
		whole(c, table).Summary()
	}
	w.drop("dropped")
	c.Close()
	expect.Equal(t, "stored", w.stored(), "kept.a")
}

func TestHybridTablesMergeAtTheBoundary(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	offline := Side{Table: w.serve("off", sealed("a", 1000, 0, 99)), Answers: from(Always.First, 79)}
	realtime := Side{Table: w.serve("real", sealed("a", 1000, 50, 149)), Answers: from(80, Always.Last)}
	both := planning(c, offline, realtime)
	expect.Equal(t, "summary", both.Summary(), tablestats.Summary{
		Rows: about(1500), Bytes: about(3000), Time: tablestats.Stat[tablestats.Range]{Value: from(0, 149), Confidence: tablestats.Estimated},
	})
	expect.Equal(t, "across the boundary", both.RowsIn(from(70, 89)), about(200))
	expect.Equal(t, "nulls", both.Column(0).Nulls, about(150))

	realtime.Table = w.serve("real", stats.Segment{Name: "live", Consuming: true})
	half := planning(c, offline, realtime)
	expect.Equal(t, "the realtime side is a certain zero", half.RowsIn(from(0, 79)), about(800))
	expect.Equal(t, "the realtime side is unknown", half.RowsIn(from(0, 80)), count{})
	expect.Equal(t, "only the unknown side", half.RowsIn(from(80, 90)), count{})
	expect.Equal(t, "the whole", half.Summary(), tablestats.Summary{})
	expect.Equal(t, "an empty range", half.RowsIn(from(90, 80)), exactly(0))
}

func TestKeyedAndConsumingTablesAreTrustedLess(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	table := w.serve("t", sealed("a", 100, 0, 99), stats.Segment{Name: "live", Rows: 7, Consuming: true})
	expect.Equal(t, "consuming", []count{whole(c, table).Summary().Rows, whole(c, table).Column(0).Nulls, whole(c, table).RowsIn(from(200, 300))}, []count{about(100), about(10), about(0)})
	keyed := planning(c, Side{Table: table, Answers: Always, Keyed: true})
	for _, n := range []count{keyed.Summary().Rows, keyed.RowsIn(from(0, 9)), keyed.Column(0).Nulls} {
		if _, ok := n.Get(); ok || n.Confidence != tablestats.Low || n.Value == 0 {
			t.Errorf("keyed: %+v", n)
		}
	}
}

func TestEveryFailureOfAStoreIsNoStatistics(t *testing.T) {
	for _, call := range []string{"Segments", "Put", "Column"} {
		for how, fail := range map[string]func() error{"error": func() error { return errors.New("broken") }, "panic": func() error { panic("broken") }} {
			t.Run(call+"/"+how, func(t *testing.T) {
				w := newWorld()
				c := w.start(t, Config{Retry: time.Millisecond})
				w.on(func(name string) error {
					if name == call {
						return fail()
					}
					return nil
				})
				table := w.serve("t", sealed("a", 10, 0, 9))
				expect.Equal(t, "while it fails", whole(c, table).Column(0), tablestats.Column{})
				w.on(nil)
				expect.Eventually(t, "mended", func() bool { return whole(c, table).Column(0).Nulls == exactly(1) })
				if len(w.warnings) != 1 || !strings.Contains(w.warnings[0], "broken") {
					t.Errorf("warnings: %q", w.warnings)
				}
			})
		}
	}
}

func TestAProviderThatFailsIsNoStatistics(t *testing.T) {
	for _, open := range []func() (stats.Store, error){
		func() (stats.Store, error) { return nil, errors.New("no") },
		func() (stats.Store, error) { return nil, nil },
		func() (stats.Store, error) { panic("no") },
	} {
		w := newWorld()
		c := w.start(t, Config{Open: open, Eager: true})
		expect.Equal(t, "summary", whole(c, w.serve("t", sealed("a", 10, 0, 9))).Summary(), tablestats.Summary{})
		expect.Equal(t, "warnings", len(w.warnings), 1)
	}
	expect.Equal(t, "no collector", Unknown().RowsIn(from(0, 1)), count{})
}

func TestAStoreThatHangsDelaysAStatementOnlyBriefly(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	release := make(chan struct{})
	defer close(release)
	w.on(func(string) error { <-release; return nil })
	side := Side{Table: w.serve("t", sealed("a", 10, 0, 9)), Answers: Always}
	expect.Equal(t, "within a time limit", c.ForPlanning(t.Context(), 4*time.Millisecond).View(logical(side)).Summary(), tablestats.Summary{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect.Equal(t, "cancelled", c.ForShowing(ctx).View(logical(side)).Summary(), tablestats.Summary{})
}

func TestLostAndDamagedRecordsAreCollectedAgain(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	a, b := w.serve("a", sealed("s", 10, 0, 9)), w.serve("b", sealed("s", 20, 0, 9))
	whole(c, a).Summary()
	w.on(func(string) error { // As a store that rebuilds its file does.
		w.on(nil)
		return errors.Join(w.Store.Purge("a"), errors.New("rebuilt"))
	})
	expect.Equal(t, "the table that met the failure", whole(c, b).Summary().Rows, exactly(20))
	expect.Equal(t, "another", whole(c, a).Column(0).Nulls, exactly(1))

	damaged := sealed("s", 20, 0, 9)
	damaged.Columns = map[string][]byte{"c": []byte("garbage")}
	expect.Equal(t, "put", w.Put("b", []stats.Segment{damaged}), nil)
	expect.Equal(t, "a damaged record", whole(c, b).Column(0).Nulls, exactly(2))
}

func TestOrphansArePurgedOnlyOnRequest(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{})
	for _, name := range []string{"dropped", "late", "served"} {
		whole(c, w.serve(name, sealed("a", 10, 0, 9))).Summary()
	}
	c.Close()
	w.drop("dropped")
	w.drop("late")

	c = w.start(t, Config{Eager: true})
	c.Changed("served")
	expect.Equal(t, "at start-up", w.stored(), "dropped.a late.a served.a")
	var late Table
	purges := 0
	w.on(func(call string) error {
		if call == "Purge" {
			if purges++; purges == 2 { // It was not served a moment ago, and nothing will say that it is.
				late = w.serve("late", sealed("a", 10, 0, 9), sealed("b", 5, 0, 9))
			}
		}
		return nil
	})
	purged, err := c.PurgeOrphans(t.Context())
	expect.Equal(t, "purged", []any{purged, err, w.stored()}, []any{[]string{"dropped"}, nil, "late.a late.b served.a"})
	expect.Equal(t, "the table that came meanwhile", whole(c, late).Summary().Rows, exactly(15))
}

func TestWritesPurgesAndStatementsAtOnce(t *testing.T) {
	w := newWorld()
	c := w.start(t, Config{Eager: true})
	var all sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		all.Go(func() {
			for i := range 200 {
				table := w.serve(name, numbered(1+i%7)...)
				c.Changed(name)
				if got := whole(c, table).Column(0).Nulls; got != exactly(int64(1+i%7)) {
					t.Errorf("version %d of %s: %+v", i, name, got)
				}
				if i%5 == 0 {
					w.drop(name)
					c.Removed(name)
				}
			}
		})
	}
	all.Go(func() {
		for range 200 {
			if _, err := c.PurgeOrphans(t.Context()); err != nil {
				t.Error(err)
			}
		}
	})
	all.Wait()
	tables, _ := w.Tables()
	expect.Equal(t, "tables", tables, slices.Sorted(maps.Keys(w.tables)))
}
