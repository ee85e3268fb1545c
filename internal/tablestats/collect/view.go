package collect

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/rollup"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/stats"
)

// Logical is a table as a query names it.
type Logical struct {
	Fields []types.Field
	Sides  []Side // One, or for a hybrid table two.

	TimeField int
	Instant   func(types.Value) (millis int64, ok bool) // Nil if there is no time column.
}

// Side is a physical table's part in a logical one.
type Side struct {
	Table
	Answers tablestats.Range // The times whose rows come from it.
	Keyed   bool             // It upserts or deduplicates, so its segments are no measure of its rows.
}

// Always is what the only side of a table answers.
var Always = tablestats.Range{First: math.MinInt64, Last: math.MaxInt64}

// ColumnKey returns the key of a column's records.
func ColumnKey(name string) string { return strings.ToLower(name) }

// View returns a table's statistics. It does no work until it is asked for one, and then keeps to its answer.
func (q *Inquiry) View(l Logical) tablestats.Table {
	v := &view{inquiry: q, Logical: l}
	v.sides = sync.OnceValue(v.sumUp)
	return v
}

// Unknown returns a table of which nothing is known.
func Unknown() tablestats.Table { return new(Inquiry).View(Logical{}) }

type view struct {
	Logical
	inquiry *Inquiry
	sides   func() []side

	mu      sync.Mutex
	columns map[int]tablestats.Column
}

// side is a Side that answers for some time, summed up.
type side struct {
	Side
	totals *rollup.Totals
	trust  tablestats.Confidence // The most that any of its statistics deserves.
}

func trustIn(state rollup.State) tablestats.Confidence {
	return [...]tablestats.Confidence{rollup.Missing: tablestats.Absent, rollup.Stale: tablestats.Estimated, rollup.Fresh: tablestats.Exact}[state]
}

func isEmpty(r tablestats.Range) bool { return r.Last < r.First }

func within(a, b tablestats.Range) tablestats.Range {
	return tablestats.Range{First: max(a.First, b.First), Last: min(a.Last, b.Last)}
}

func (v *view) sumUp() (sides []side) {
	for _, s := range v.Sides {
		if isEmpty(s.Answers) {
			continue
		}
		cache, name := v.inquiry.collector.cache, s.Name
		totals, state := obtain(v.inquiry, demand[*rollup.Totals]{
			tables:  []Table{s.Table},
			last:    func() (*rollup.Totals, rollup.State) { return cache.LastTotals(name) },
			compute: func(store stats.Store) (*rollup.Totals, rollup.State, error) { return cache.Totals(store, name) },
		})
		trust := trustIn(state)
		switch {
		case state == rollup.Missing:
			totals = new(rollup.Totals)
		case s.Keyed:
			trust = tablestats.Low
		case totals.Consuming > 0:
			trust = tablestats.Estimated
		}
		sides = append(sides, side{s, totals, trust})
	}
	return sides
}

// rowsIn is a certain zero for times that the side does not answer, whatever is known of it.
func (s side) rowsIn(r tablestats.Range) tablestats.Stat[int64] {
	switch r = within(r, s.Answers); {
	case isEmpty(r):
		return tablestats.Stat[int64]{Confidence: tablestats.Exact}
	case r == Always:
		return s.totals.Rows.AtMost(s.trust)
	}
	return s.totals.RowsIn(r).AtMost(s.trust)
}

func (s side) bytes() tablestats.Stat[int64] {
	if s.Answers == Always {
		return s.totals.Bytes.AtMost(s.trust)
	}
	rows := s.rowsIn(Always)
	return scaled(s.totals.Bytes, rows.Value, s.totals.Rows.Value).AtMost(rows.Confidence)
}

func scaled(s tablestats.Stat[int64], part, whole int64) tablestats.Stat[int64] {
	if part != whole && whole > 0 {
		s.Value = int64(math.Round(float64(s.Value) * float64(part) / float64(whole)))
	}
	return s
}

// sum is unknown if any side's share is.
func (v *view) sum(share func(side) tablestats.Stat[int64]) (total tablestats.Stat[int64]) {
	if len(v.sides()) > 0 {
		total.Confidence = tablestats.Exact
	}
	for _, s := range v.sides() {
		n := share(s)
		total.Value += n.Value
		total = total.AtMost(n.Confidence)
	}
	return total
}

func (v *view) RowsIn(r tablestats.Range) tablestats.Stat[int64] {
	return v.sum(func(s side) tablestats.Stat[int64] { return s.rowsIn(r) })
}

func (v *view) Summary() tablestats.Summary {
	return tablestats.Summary{Rows: v.RowsIn(Always), Bytes: v.sum(side.bytes), Time: v.times()}
}

func (v *view) times() tablestats.Stat[tablestats.Range] {
	all, trust := tablestats.Range{First: math.MaxInt64, Last: math.MinInt64}, tablestats.Exact
	for _, s := range v.sides() {
		own := s.totals.Time.AtMost(s.trust)
		if trust = min(trust, own.Confidence); len(v.sides()) > 1 {
			trust = min(trust, tablestats.Estimated)
		}
		if r := within(own.Value, s.Answers); !isEmpty(r) {
			all = tablestats.Range{First: min(all.First, r.First), Last: max(all.Last, r.Last)}
		}
	}
	if isEmpty(all) {
		trust = tablestats.Absent
	}
	return tablestats.Stat[tablestats.Range]{Value: all, Confidence: tablestats.Exact}.AtMost(trust)
}

func (v *view) TimeField() (int, func(types.Value) (int64, bool), bool) {
	return v.Logical.TimeField, v.Instant, v.Instant != nil
}

func (v *view) Column(field int) tablestats.Column {
	if field < 0 || field >= len(v.Fields) || len(v.sides()) == 0 {
		return tablestats.Column{}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	c, ok := v.columns[field]
	if !ok {
		if v.columns == nil {
			v.columns = map[int]tablestats.Column{}
		}
		c = v.describe(v.Fields[field])
		v.columns[field] = c
	}
	return c
}

func (v *view) describe(f types.Field) tablestats.Column {
	var tables []Table
	var names []string
	trust, stored := tablestats.Exact, int64(0)
	for _, s := range v.sides() {
		tables, names = append(tables, s.Table), append(names, s.Name)
		if trust, stored = min(trust, s.trust), stored+s.totals.Rows.Value; s.Answers != Always {
			trust = min(trust, tablestats.Estimated)
		}
	}
	if trust == tablestats.Absent || stored == 0 {
		return tablestats.Column{}
	}
	cache, key := v.inquiry.collector.cache, ColumnKey(f.Name)
	c, state := obtain(v.inquiry, demand[tablestats.Column]{
		tables: tables, name: strings.Join(append(names, key, f.Type.String()), "\x00"),
		last: func() (tablestats.Column, rollup.State) { return cache.LastColumn(names, key, f.Type) },
		compute: func(store stats.Store) (tablestats.Column, rollup.State, error) {
			return cache.Column(store, names, key, f.Type)
		},
	})
	if rows := v.RowsIn(Always); rows.Confidence != tablestats.Absent && rows.Value < stored { // The sides overlap.
		c.Nulls, c.Distinct.Value = scaled(c.Nulls, rows.Value, stored), min(c.Distinct.Value, rows.Value)
		c.Frequent.Value = slices.Clone(c.Frequent.Value)
		for i, common := range c.Frequent.Value {
			c.Frequent.Value[i].Rows = scaled(tablestats.Stat[int64]{Value: common.Rows}, rows.Value, stored).Value
		}
	}
	trust = min(trust, trustIn(state))
	return tablestats.Column{
		Nulls: c.Nulls.AtMost(trust), Distinct: c.Distinct.AtMost(trust), Min: c.Min.AtMost(trust), Max: c.Max.AtMost(trust),
		Width: c.Width.AtMost(trust), Frequent: c.Frequent.AtMost(trust),
	}
}
