// Package rollup turns the records of a table's segments into the table's statistics.
//
// These rules sit above every store, so no two stores can disagree about what the
// same records mean. A roll-up streams over the records, in memory that does not
// grow with their number. Consuming segments are counted, and add to nothing else.
package rollup

import (
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/stats"
)

// Totals is a table's segments summed up. It is immutable, and the zero Totals knows nothing.
type Totals struct {
	tablestats.Summary
	Sealed, Consuming int

	untimedRows int64
	timeline    timeline
}

// sumUp reads the segments once, and again if they have times.
func sumUp(store stats.Store, table string) (*Totals, error) {
	var t Totals
	var rows, bytes int64
	var knots knotSample
	var span tablestats.Range
	timed := false
	err := store.Segments(table, func(s stats.Segment) {
		if s.Consuming {
			t.Consuming++
			return
		}
		t.Sealed, rows, bytes = t.Sealed+1, rows+s.Rows, bytes+s.Bytes
		if !hasTimes(s) {
			t.untimedRows += s.Rows
			return
		}
		if !timed {
			span, timed = tablestats.Range{First: s.First, Last: s.Last}, true
		}
		span = tablestats.Range{First: min(span.First, s.First), Last: max(span.Last, s.Last)}
		knots.add(s.First)
		knots.add(after(s.Last))
	})
	if err != nil || t.Sealed == 0 {
		return &t, err
	}
	t.Rows, t.Bytes = exact(rows), exact(bytes)
	if !timed {
		return &t, nil
	}
	if t.Time = exact(span); t.untimedRows > 0 {
		t.Time.Confidence = tablestats.Estimated
	}
	t.timeline = newTimeline(knots, span)
	return &t, store.Segments(table, func(s stats.Segment) {
		if !s.Consuming && hasTimes(s) {
			t.timeline.spread(s.First, after(s.Last), float64(s.Rows))
		}
	})
}

func hasTimes(s stats.Segment) bool { return s.Timed && s.First <= s.Last && s.Rows > 0 }

func exact[T any](value T) tablestats.Stat[T] {
	return tablestats.Stat[T]{Value: value, Confidence: tablestats.Exact}
}

// RowsIn returns the rows of sealed segments whose time is in r. A segment's rows are taken
// to be spread evenly over its times, and those of a segment without times as the others' are.
func (t *Totals) RowsIn(r tablestats.Range) tablestats.Stat[int64] {
	switch {
	case r.Last < r.First:
		return exact[int64](0)
	case t.Time.Confidence == tablestats.Absent:
		return tablestats.Stat[int64]{}
	}
	rows := t.timeline.between(r.First, after(r.Last))
	if rows == 0 {
		return exact[int64](0).AtMost(t.Time.Confidence)
	}
	all := t.Rows.Value
	rows *= float64(all) / float64(all-t.untimedRows)
	return exact(min(max(int64(rows+0.5), 1), all)).AtMost(tablestats.Estimated)
}
