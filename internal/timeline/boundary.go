package timeline

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
)

// Hybrid is an offline and a realtime table of one name.
type Hybrid struct {
	Offline, Realtime *catalog.Relation
	Column            // Its Field is the offline table's.

	realtimeField int
}

// NewHybrid finds the time column by which two tables are split.
func NewHybrid(tables *catalog.Catalog, offline, realtime *catalog.Relation) (*Hybrid, error) {
	for _, side := range []*catalog.Relation{offline, realtime} {
		if _, err := side.Open(); err != nil {
			return nil, err
		}
	}
	column, ok := ColumnOf(tables, realtime)
	h := &Hybrid{Offline: offline, Realtime: realtime, Column: column, realtimeField: column.Field}
	h.Field = slices.IndexFunc(offline.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, column.Name) })
	if !ok || !column.Ordered() || h.Field < 0 || !offline.Columns[h.Field].Type.Equal(column.Type) {
		return nil, fault.New(fault.Validation, "the two sides of table %[1]q share no time column whose values sort by time; query %[1]s%[2]s or %[1]s%[3]s",
			offline.Name, catalog.OfflineSuffix, catalog.RealtimeSuffix)
	}
	return h, nil
}

// Boundary splits a hybrid table: the offline side answers for the times up to it, and the realtime side for later ones.
type Boundary struct {
	Millis int64
	Value  types.Value // The same, in the time column's format.
	Pinned bool
}

// Rows answers the two questions that a boundary may ask of the rows. Either answer may be NULL, for none.
type Rows interface {
	// LastOffline returns the offline table's greatest time.
	LastOffline() (types.Value, error)

	// FirstRealtime returns the realtime table's least time that is above after and at most upTo.
	FirstRealtime(after, upTo types.Value) (types.Value, error)
}

// Boundary returns the boundary, unless the offline table has no times and so answers for none.
//
// The last offline day, or hour, may be incomplete, so the realtime side answers
// for it, but only from its own first row in it. Before that it has nothing to give.
func (h *Hybrid) Boundary(rows Rows) (_ Boundary, ok bool, _ error) {
	if millis, pinned := h.pinned(); pinned {
		return Boundary{millis, h.ValueAt(millis), true}, true, nil
	}
	end, ok, err := h.OfflineEnd(rows.LastOffline)
	if !ok {
		return Boundary{}, false, err
	}
	start := min(end-h.lastPeriod().Milliseconds(), end) // It does not wrap around.
	first, err := rows.FirstRealtime(h.ValueAt(start), h.ValueAt(end))
	if instant, ok := h.Instant(first); err == nil && ok {
		end = min(max(instant-1, start), end)
	}
	return Boundary{Millis: end, Value: h.ValueAt(end)}, err == nil, err
}

// OfflineEnd returns the instant of the offline table's greatest time, if it has one. It calls greatest if the manifest cannot tell.
func (h *Hybrid) OfflineEnd(greatest func() (types.Value, error)) (millis int64, ok bool, _ error) {
	segments := h.Offline.Segments()
	if len(segments) == 0 {
		return 0, false, nil
	}
	// Statistics cover deleted rows too.
	if !slices.ContainsFunc(segments, func(s *segment.Segment) bool { return s.Deletes.Rows > 0 }) {
		if _, last, ok := h.Range(h.Offline.Part(segments...)); ok {
			return last, true, nil
		}
	}
	last, err := greatest()
	if err != nil || last.Null {
		return 0, false, err
	}
	if millis, ok = h.Instant(last); !ok {
		err = fault.New(fault.Runtime, "table %q has no time boundary: its offline side's greatest %s, %.100q, does not fit the column's format", h.Offline.Name, h.Name, last.String())
	}
	return millis, ok, err
}

func (h *Hybrid) lastPeriod() time.Duration {
	config := configOf(h.Offline)
	frequency := cmp.Or(config.IngestionConfig.BatchIngestionConfig.SegmentIngestionFrequency, config.SegmentsConfig.SegmentPushFrequency)
	if strings.EqualFold(frequency, "HOURLY") && h.Unit < day {
		return time.Hour
	}
	return day
}

// pinName is the attachment of an offline table that holds a pinned boundary.
const pinName = "timeBoundary"

type pin struct {
	Millis int64 `json:"millis"`
}

func (h *Hybrid) pinned() (millis int64, ok bool) {
	var p pin
	err := json.Unmarshal(h.Offline.Attachment(pinName).Value, &p)
	return p.Millis, err == nil
}

// Pin fixes the boundary at an instant or, given nil, lets it follow the rows again.
func (h *Hybrid) Pin(tables *catalog.Catalog, millis *int64) error {
	w := tables.Change(h.Offline, h.Offline.Part())
	defer w.Close()
	w.Attach(pinName, func(*catalog.Relation, catalog.Attachment) (next catalog.Attachment, err error) {
		if millis != nil {
			next.Value, err = json.Marshal(pin{*millis})
		}
		return next, err
	})
	return w.Commit()
}

// Sealed answers from the manifests alone, for those who may not run a query. Its boundary is an estimate.
func (h *Hybrid) Sealed() Rows { return sealedRows{h} }

type sealedRows struct{ *Hybrid }

func (s sealedRows) LastOffline() (types.Value, error) {
	if last := s.Offline.Part(s.Offline.Segments()...).Estimate(s.Field).Max; last != nil {
		return *last, nil
	}
	return types.NullOf(s.Type), nil
}

func (s sealedRows) FirstRealtime(after, upTo types.Value) (types.Value, error) {
	first := types.NullOf(s.Type)
	for _, one := range s.Realtime.Segments() {
		b := s.Realtime.Part(one).Estimate(s.realtimeField)
		overlaps := b.Min != nil && b.Max != nil && types.Compare(*b.Max, after) > 0 && types.Compare(*b.Min, upTo) <= 0
		if overlaps && (first.Null || types.Compare(*b.Min, first) < 0) {
			first = *b.Min
		}
	}
	return first, nil
}
