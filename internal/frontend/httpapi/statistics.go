package httpapi

import (
	"errors"
	"net/http"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

type object = map[string]any

// statistic returns nil for one that is absent.
func statistic[T, Shown any](s tablestats.Stat[T], show func(T) Shown) object {
	if s.Confidence == tablestats.Absent {
		return nil
	}
	return object{"value": show(s.Value), "confidence": s.Confidence.String()}
}

func asItIs[T any](value T) T { return value }

func showRange(r tablestats.Range) object { return object{"firstMs": r.First, "lastMs": r.Last} }

func showFrequent(all []tablestats.Frequency) (shown []object) {
	for _, f := range all {
		shown = append(shown, object{"value": f.Value.String(), "rows": f.Rows})
	}
	return shown
}

func failStatistics(w http.ResponseWriter, err error) {
	if errors.Is(err, broker.ErrNoStatistics) {
		Fail(w, http.StatusNotFound, err.Error())
	} else {
		FailWith(w, err)
	}
}

func (b *Broker) tableStatistics(w http.ResponseWriter, r *http.Request) {
	report, err := b.broker.TableStatistics(r.Context(), UserOf(r), r.PathValue("name"))
	if err != nil {
		failStatistics(w, err)
		return
	}
	columns := make([]object, len(report.Columns))
	for i, c := range report.Columns {
		columns[i] = object{
			"name": c.Name, "type": c.Type.String(), "nulls": statistic(c.Nulls, asItIs), "distinct": statistic(c.Distinct, asItIs),
			"min": statistic(c.Min, types.Value.String), "max": statistic(c.Max, types.Value.String),
			"width": statistic(c.Width, asItIs), "frequent": statistic(c.Frequent, showFrequent),
		}
	}
	reply := object{
		"table": report.Table, "rows": statistic(report.Rows, asItIs), "bytes": statistic(report.Bytes, asItIs),
		"timeColumn": nil, "timeRange": statistic(report.Time, showRange), "columns": columns,
	}
	if report.TimeColumn != "" {
		reply["timeColumn"] = report.TimeColumn
	}
	if report.Boundary != nil {
		reply["timeBoundaryMs"] = report.Boundary.Millis
	}
	WriteJSON(w, http.StatusOK, reply)
}

func (b *Broker) purgeStatistics(w http.ResponseWriter, r *http.Request) {
	user := UserOf(r)
	err := user.Check(auth.DeleteStatistics, "")
	if err == nil && b.broker.Statistics == nil {
		err = broker.ErrNoStatistics
	}
	var purged []string
	if err == nil {
		purged, err = b.broker.Statistics.PurgeOrphans(r.Context())
	}
	if err != nil {
		failStatistics(w, err)
		return
	}
	seen := []string{}
	for _, table := range purged {
		if user.Sees(catalog.RawName(table)) {
			seen = append(seen, table)
		}
	}
	WriteJSON(w, http.StatusOK, object{"numPurged": len(purged), "purgedTables": seen})
}
