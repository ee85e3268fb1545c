package monitor

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
)

// streamMetrics have a series for each partition of each realtime table.
var streamMetrics = []struct {
	*prometheus.Desc
	kind  prometheus.ValueType
	value func(p consuming.Progress) float64
}{
	{streamDesc("offset", "Queries see the records before this offset."), prometheus.GaugeValue, func(p consuming.Progress) float64 { return float64(p.Offset) }},
	{streamDesc("lag_records", "Offsets that Kafka has and queries do not see yet."), prometheus.GaugeValue, func(p consuming.Progress) float64 { return float64(p.LagRecords) }},
	{streamDesc("lag_seconds", "The age of the last record that was read, while others wait."), prometheus.GaugeValue, func(p consuming.Progress) float64 { return float64(p.LagMs) / 1000 }},
	{streamDesc("last_record_timestamp_seconds", "The timestamp of the last record that was read."), prometheus.GaugeValue, func(p consuming.Progress) float64 { return float64(p.LastRecordMs) / 1000 }},
	{streamDesc("consuming_rows", "Rows that are not sealed."), prometheus.GaugeValue, func(p consuming.Progress) float64 { return float64(p.ConsumingRows) }},
	{streamDesc("commits_total", "Consuming segments that were sealed."), prometheus.CounterValue, func(p consuming.Progress) float64 { return float64(p.Commits) }},
	{streamDesc("bad_records_total", "Records that made no row."), prometheus.CounterValue, func(p consuming.Progress) float64 { return float64(p.BadRecords) }},
	{streamDesc("lost_offsets_total", "Offsets that Kafka dropped before they were read."), prometheus.CounterValue, func(p consuming.Progress) float64 { return float64(p.LostOffsets) }},
	{streamDesc("consuming", "1 while records are being read, and 0 when paused, stopped, retrying or unowned."), prometheus.GaugeValue, func(p consuming.Progress) float64 {
		if p.Activity == consuming.Reading || p.Activity == consuming.CatchingUp {
			return 1
		}
		return 0
	}},
}

func streamDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("spillway_stream_"+name, help, []string{"table", "partition"}, nil)
}

// Streams collects the progress of realtime tables.
type Streams struct {
	Catalog   *catalog.Catalog
	Consumers consuming.Consumers
	Server    string // If set, only its partitions are shown.
}

// Describe implements prometheus.Collector.
func (Streams) Describe(out chan<- *prometheus.Desc) {
	for _, m := range streamMetrics {
		out <- m.Desc
	}
}

// Collect implements prometheus.Collector.
func (s Streams) Collect(out chan<- prometheus.Metric) {
	snapshot := s.Catalog.Snapshot()
	defer snapshot.Close()
	for _, name := range snapshot.Names() {
		table, _ := snapshot.Lookup(name)
		state, ok := consuming.StateOf(table)
		if !ok {
			continue
		}
		all, _ := state.Progress(s.Consumers.Statuses(table.ID()), time.Now())
		for _, p := range all {
			if s.Server != "" && p.Server != s.Server {
				continue
			}
			for _, m := range streamMetrics {
				out <- prometheus.MustNewConstMetric(m.Desc, m.kind, m.value(p), table.RawName(), strconv.Itoa(p.Partition))
			}
		}
	}
}
