// Package monitor tells the operator what a server does: a line in the log for
// each statement from the network, and Prometheus metrics on a registry of its own.
//
// No label holds a user's text, but for the names of realtime tables, so the number of series is bounded.
package monitor

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/session"
)

type monitor struct {
	log           *slog.Logger
	queries       *prometheus.CounterVec
	seconds       *prometheus.HistogramVec
	rows, spilled prometheus.Counter
}

// Watch observes b, which must not have run a statement yet, and returns the handler of /metrics and its registry.
func Watch(b *broker.Broker, governor *memory.Governor, disk *scratch.Store, listeners map[string]*listen.Listener, log *slog.Logger) (http.Handler, prometheus.Registerer) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("spillway_", registry))
	m := &monitor{
		log: log,
		queries: add.NewCounterVec(prometheus.CounterOpts{
			Name: "queries_total", Help: "Statements that have ended, by error code. Success is 0.",
		}, []string{"protocol", "code"}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "query_duration_seconds", Help: "From a statement's arrival to its last row.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 11),
		}, []string{"protocol"}),
		rows:    add.NewCounter(prometheus.CounterOpts{Name: "result_rows_total", Help: "Rows in results."}),
		spilled: add.NewCounter(prometheus.CounterOpts{Name: "spilled_bytes_total", Help: "Bytes that operators and results wrote to disk."}),
	}
	gauge := func(name, help string, labels prometheus.Labels, value func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	gauge("queries_running", "Statements that have not ended, those that wait included.", nil, func() int64 { return int64(b.RunningCount()) })
	gauge("admission_waiting", "Requests that wait for memory.", nil, func() int64 { return int64(governor.Load().Waiting) })
	gauge("admission_grants", "Grants of memory that are held.", nil, func() int64 { return int64(governor.Load().Admitted) })
	gauge("memory_pool_bytes", "The memory that queries share.", nil, func() int64 { return governor.Load().Pool })
	gauge("memory_used_bytes", "The part of the pool that is in use.", nil, func() int64 { return governor.Load().Used })
	gauge("memory_promised_bytes", "The part of the pool that is granted.", nil, func() int64 { return governor.Load().Promised })
	gauge("spill_used_bytes", "The disk that spill files take now.", nil, disk.Used)
	add.NewCounterFunc(prometheus.CounterOpts{Name: "statistics_segments_collected_total", Help: "Segments written to the statistics store."},
		func() float64 { return float64(b.Statistics.Collected()) })
	for name, l := range listeners {
		labels := prometheus.Labels{"listener": name}
		gauge("connections", "Open connections.", labels, func() int64 { open, _ := l.Connections(); return open })
		add.NewCounterFunc(prometheus.CounterOpts{Name: "connections_refused_total", Help: "Connections past the limit.", ConstLabels: labels},
			func() float64 { _, refused := l.Connections(); return float64(refused) })
	}
	b.Observe = m.observe
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 4}), registry
}

func (m *monitor) observe(sess *session.Session, text string, r *result.Result) {
	elapsed, spilled := time.Since(r.Started), r.Stats.Total(opstats.SpilledBytes)
	level, code := slog.LevelInfo, fault.Code(0)
	line := []slog.Attr{
		slog.Uint64("id", r.ID), slog.String("protocol", sess.Protocol), slog.String("user", sess.User.Name()),
		slog.Float64("ms", float64(elapsed.Microseconds())/1000), slog.Int64("rows", r.Rows()), slog.Int64("spilled_bytes", spilled),
	}
	if err := r.Err(); err != nil {
		if level, code = slog.LevelWarn, fault.CodeOf(err); code == fault.Internal {
			level = slog.LevelError
		}
		line = append(line, slog.Int("code", int(code)), slog.String("error", shortened(err.Error())))
	}
	m.queries.WithLabelValues(sess.Protocol, strconv.Itoa(int(code))).Inc()
	m.seconds.WithLabelValues(sess.Protocol).Observe(elapsed.Seconds())
	m.rows.Add(float64(r.Rows()))
	m.spilled.Add(float64(spilled))
	m.log.LogAttrs(context.Background(), level, "query", append(line, slog.String("sql", shortened(text)))...)
}

func shortened(text string) string {
	const mostBytes = 1000
	if len(text) <= mostBytes {
		return text
	}
	return strings.ToValidUTF8(text[:mostBytes], "") + "..."
}
