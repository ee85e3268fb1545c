package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/result"
)

// tableOpener returns what opens stored tables for a statement. A realtime table has the same rows wherever the statement names it.
func (s *statement) tableOpener() func(*catalog.Relation) (format.Table, error) {
	var opened map[*catalog.Relation]format.Table
	return func(table *catalog.Relation) (format.Table, error) {
		if rows, ok := opened[table]; ok {
			return rows, nil
		}
		state, ok := consuming.StateOf(table)
		if !ok {
			return table.Open()
		}
		ctx, cancel := context.WithCancel(s.ctx)
		s.cleanups = append(s.cleanups, cancel)
		rows, err := consuming.Open(ctx, table, state, s.Consumers)
		if err != nil {
			return nil, err
		}
		if opened == nil {
			opened = map[*catalog.Relation]format.Table{}
		}
		opened[table] = rows
		s.noteFreshness(table, state)
		return rows, nil
	}
}

// noteFreshness tells the client how far behind its stream a table is, and why if it cannot go on.
func (s *statement) noteFreshness(table *catalog.Relation, state *consuming.State) {
	warn := func(format string, args ...any) {
		s.result.Warnings = append(s.result.Warnings, fmt.Sprintf("table %q may lack recent rows: ", table.RawName())+fmt.Sprintf(format, args...))
	}
	if s.Consumers == nil {
		if state.Consuming() {
			warn("its server stopped before it had sealed them, and reads them again when it next runs")
		}
		return
	}
	all, trouble := state.Progress(s.Consumers.Statuses(table.ID()), time.Now())
	for _, p := range all {
		if p.Error != "" && (trouble == "" || p.Activity == consuming.Stopped) {
			trouble = fmt.Sprintf("partition %d: %s", p.Partition, p.Error)
		}
		s.result.Freshness.Add(result.Freshness{LastRecordMs: p.LastRecordMs, LagRecords: p.LagRecords, LagMs: p.LagMs})
		if state.Partitions[p.Partition].Consuming() {
			s.result.Freshness.Consuming++
		}
	}
	if trouble != "" {
		warn("%s", trouble)
	}
}
