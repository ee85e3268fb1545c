package served

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/collect"
	"github.com/spillway-db/spillway/internal/timeline"
	"github.com/spillway-db/spillway/internal/types"
)

// Inquiry is one statement's use of statistics. A nil *Inquiry knows nothing. It is not safe for concurrent use.
type Inquiry struct {
	source  *source
	inquiry *collect.Inquiry
	views   map[*catalog.Relation]tablestats.Table
}

// Of returns the statistics of one stored table, without regard to a hybrid table that it may be half of.
func (q *Inquiry) Of(table *catalog.Relation) tablestats.Table {
	if q == nil {
		return collect.Unknown()
	}
	if q.views == nil {
		q.views = map[*catalog.Relation]tablestats.Table{}
	}
	if q.views[table] == nil {
		if v := q.source.versionOf(table); v.isEmpty() {
			q.views[table] = empty{collect.Unknown()}
		} else {
			q.views[table] = q.inquiry.View(v.alone())
		}
	}
	return q.views[table]
}

// isEmpty reports whether the manifest proves that there are no rows, as a store's lack of records never does.
func (v *version) isEmpty() bool {
	rows, err := v.table.Open()
	return err == nil && rows.Rows() == 0 && v.stream == nil
}

// empty is a table that certainly has no rows.
type empty struct{ tablestats.Table }

func (empty) Summary() tablestats.Summary {
	return tablestats.Summary{Rows: tablestats.Stat[int64]{Confidence: tablestats.Exact}}
}

// Report is everything that is known of a table.
type Report struct {
	tablestats.Summary
	Table      string
	TimeColumn string             // Empty if it has none.
	Boundary   *timeline.Boundary // Of a hybrid table that has one.
	Columns    []ColumnReport
}

// ColumnReport is everything that is known of a column.
type ColumnReport struct {
	types.Field
	tablestats.Column
}

// Report waits for the current statistics of a table. realtime is nil, unless the two are the sides of a hybrid table.
func (s *Statistics) Report(ctx context.Context, table, realtime *catalog.Relation) (*Report, error) {
	if _, err := table.Open(); err != nil {
		return nil, err
	}
	report, logical := &Report{Table: table.RawName()}, s.source.versionOf(table).alone()
	if realtime != nil {
		var err error
		if logical, report.Boundary, err = s.source.hybrid(table, realtime); err != nil {
			return nil, err
		}
	}
	view := s.collector.ForShowing(ctx).View(logical)
	if report.Summary = view.Summary(); logical.Instant != nil {
		report.TimeColumn = logical.Fields[logical.TimeField].Name
	}
	for i, field := range logical.Fields {
		report.Columns = append(report.Columns, ColumnReport{field, view.Column(i)})
	}
	return report, context.Cause(ctx)
}

// hybrid splits two tables at the boundary that its owner gives. With none, the offline side has no rows with a time.
func (s *source) hybrid(offline, realtime *catalog.Relation) (l collect.Logical, _ *timeline.Boundary, _ error) {
	h, err := timeline.NewHybrid(s.catalog, offline, realtime)
	if err != nil {
		return l, nil, err
	}
	boundary, split, err := h.Boundary(h.Sealed())
	if err != nil || !split {
		return s.versionOf(realtime).alone(), nil, err
	}
	early, late := s.versionOf(offline).side(), s.versionOf(realtime).side()
	early.Answers.Last, late.Answers.First = boundary.Millis, min(boundary.Millis, math.MaxInt64-1)+1
	l = collect.Logical{Fields: offline.Fields(), Sides: []collect.Side{early, late}, TimeField: h.Field, Instant: h.Instant}
	for _, field := range realtime.Fields() {
		if !slices.ContainsFunc(l.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, field.Name) }) {
			l.Fields = append(l.Fields, field)
		}
	}
	return l, &boundary, nil
}
