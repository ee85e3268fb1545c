package broker

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/listing"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/served"
	"github.com/spillway-db/spillway/internal/types"
)

// ErrNoStatistics answers whoever asks for statistics while they are off.
var ErrNoStatistics = fault.New(fault.Unsupported, "table statistics are off (%s)", config.KeyStatsEnabled)

// TableStatistics returns what is known of a table that the user may read.
func (b *Broker) TableStatistics(ctx context.Context, user *auth.User, name string) (*served.Report, error) {
	names := resolver{snapshot: b.catalog.Snapshot(), user: user}
	defer names.snapshot.Close()
	return b.report(ctx, &names, sql.Ident{Name: name, Pos: fault.NoPos})
}

func (b *Broker) report(ctx context.Context, names *resolver, name sql.Ident) (*served.Report, error) {
	table, realtime := names.sides(name.Name)
	if table != nil {
		name.Name = table.RawName()
	}
	switch err := names.user.Check(auth.Read, name.Name); {
	case err != nil:
		return nil, fault.Locate(err, name.Pos)
	case b.Statistics == nil:
		return nil, ErrNoStatistics
	case table == nil:
		return nil, names.missing(name, false)
	case table.View != nil:
		return nil, fault.At(name.Pos, fault.NoTable, "%q is a view, and only tables have statistics; SUMMARIZE computes them", table.Name)
	default:
		return b.Statistics.Report(ctx, table, realtime)
	}
}

// showStats gives a row to each statistic that is not absent.
func (s *statement) showStats(show *sql.ShowStats) error {
	name, err := ownName(show.Table)
	if err != nil {
		return err
	}
	report, err := s.report(s.ctx, &s.names, name)
	if err != nil {
		return err
	}
	fields := fieldsOf(types.String, "column_name", "statistic", "value", "confidence")
	rows := listing.New(fields)
	var column any
	add := func(statistic string, value any, confidence tablestats.Confidence) {
		if confidence != tablestats.Absent {
			rows.Add([]any{column, statistic, fmt.Sprint(value), confidence.String()})
		}
	}
	add("rows", report.Rows.Value, report.Rows.Confidence)
	add("bytes", report.Bytes.Value, report.Bytes.Confidence)
	add("first_time", instant(report.Time.Value.First), report.Time.Confidence)
	add("last_time", instant(report.Time.Value.Last), report.Time.Confidence)
	if b := report.Boundary; b != nil && b.Pinned {
		add("time_boundary", instant(b.Millis), tablestats.Exact)
	} else if b != nil {
		add("time_boundary", instant(b.Millis), tablestats.Estimated)
	}
	for _, c := range report.Columns {
		column = c.Name
		add("nulls", c.Nulls.Value, c.Nulls.Confidence)
		add("distinct", c.Distinct.Value, c.Distinct.Confidence)
		add("min", c.Min.Value, c.Min.Confidence)
		add("max", c.Max.Value, c.Max.Confidence)
		add("width", strconv.FormatFloat(c.Width.Value, 'f', 1, 64), c.Width.Confidence)
		add("frequent", frequencies(c.Frequent.Value), c.Frequent.Confidence)
	}
	s.names.changed = bind.Relation{Name: report.Table, Table: rows}
	body := &sql.Select{From: []sql.TableRef{&sql.Table{Name: []sql.Ident{{Name: changedTable}}}}}
	for _, field := range fields {
		body.Items = append(body.Items, sql.SelectItem{Expr: columnNamed(field.Name)})
	}
	return s.query(&sql.Query{Body: body})
}

// instant returns milliseconds since the epoch as a TIMESTAMP, or as they are if none holds them.
func instant(millis int64) any {
	if micros, ok := types.Mul64(millis, 1000).Int64(); ok {
		return types.FixedValue(types.Timestamp, micros)
	}
	return millis
}

func frequencies(all []tablestats.Frequency) string {
	items := make([]string, len(all))
	for i, f := range all {
		items[i] = fmt.Sprintf("%s (%d)", f.Value, f.Rows)
	}
	return strings.Join(items, ", ")
}
