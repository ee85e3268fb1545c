package served

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/collect"
	"github.com/spillway-db/spillway/internal/tablestats/rollup"
	"github.com/spillway-db/spillway/internal/timeline"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/stats"
)

// source shows a catalog to a collector.
type source struct {
	catalog *catalog.Catalog

	mu       sync.Mutex
	versions map[string]*version // The last that was asked about, which spares a statement parsing its configs.
}

// version is a table as it is at one time.
type version struct {
	table  *catalog.Relation
	fields []types.Field
	time   *timeline.Column // Nil if it has none.
	stream *consuming.State // Nil unless it is a realtime table.
}

func keyOf(table *catalog.Relation) string { return strings.ToLower(table.Name) }

func (s *source) Table(name string) (collect.Table, bool) {
	snapshot := s.catalog.Snapshot()
	defer snapshot.Close()
	table, ok := snapshot.Lookup(name)
	if !ok || table.View != nil {
		s.forget(name)
		return collect.Table{}, false
	}
	now := s.versionOf(table).side().Table
	if _, err := table.Open(); err != nil {
		now.Segments = nil
	}
	return now, true
}

func (s *source) forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.versions, name)
}

func (s *source) versionOf(table *catalog.Relation) *version {
	s.mu.Lock()
	v := s.versions[keyOf(table)]
	s.mu.Unlock()
	if v != nil && v.table == table {
		return v
	}
	v = &version{table: table, fields: table.Fields(), time: timeColumnOf(s.catalog, table)}
	v.stream, _ = consuming.StateOf(table)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.versions[keyOf(table)] = v
	return v
}

// timeColumnOf returns the column that a table's config names, or else the DATE or TIMESTAMP that it is sorted by first.
func timeColumnOf(tables *catalog.Catalog, table *catalog.Relation) *timeline.Column {
	if column, ok := timeline.ColumnOf(tables, table); ok {
		return &column
	}
	if len(table.SortKey) == 0 {
		return nil
	}
	first := table.Columns[table.SortKey[0]]
	if first.Type.Kind != types.KindDate && first.Type.Kind != types.KindTimestamp {
		return nil
	}
	format, _ := timeline.NewFormat(first.Type, "")
	return &timeline.Column{Field: table.SortKey[0], Name: first.Name, Format: format}
}

func (v *version) side() collect.Side {
	return collect.Side{
		Table:   collect.Table{Name: keyOf(v.table), Version: v.table, Temporary: v.table.Temporary, Segments: v.segments},
		Answers: collect.Always, Keyed: v.stream != nil && v.stream.Mode != consuming.Append,
	}
}

func (v *version) alone() collect.Logical {
	l := collect.Logical{Fields: v.fields, Sides: []collect.Side{v.side()}}
	if v.time != nil {
		l.TimeField, l.Instant = v.time.Field, v.time.Instant
	}
	return l
}

// segments is a version's sealed segments, and then one for each partition that is consuming.
type segments struct {
	*version
	sealed          []*segment.Segment
	consuming       []string
	keys, typeNames []string // By column.
	layout          uint32   // The CRC of all that a record depends on beside its segment.
}

func (v *version) segments() collect.Segments {
	s := &segments{version: v, sealed: v.table.Segments()}
	layout := fmt.Append(nil, rollup.Format)
	for _, c := range v.table.Columns {
		s.keys, s.typeNames = append(s.keys, collect.ColumnKey(c.Name)), append(s.typeNames, c.Type.String())
		layout = fmt.Appendf(layout, " %d %q %q %x", c.ID, c.Name, c.Type, c.Fill)
	}
	s.layout = crc32.ChecksumIEEE(layout)
	for i := 0; v.stream != nil && i < len(v.stream.Partitions); i++ {
		if v.stream.Partitions[i].Consuming() {
			s.consuming = append(s.consuming, fmt.Sprint("consuming/", i))
		}
	}
	return s
}

func (s *segments) Len() int { return len(s.sealed) + len(s.consuming) }

func (s *segments) Name(i int) string {
	if i >= len(s.sealed) {
		return s.consuming[i-len(s.sealed)]
	}
	return s.sealed[i].File
}

func (s *segments) Describe(i int) stats.Segment {
	if i >= len(s.sealed) {
		return stats.Segment{Name: s.Name(i), Consuming: true}
	}
	one := s.sealed[i]
	record := stats.Segment{Name: one.File, Rows: one.Live(), Bytes: one.Bytes}
	if s.time != nil {
		record.First, record.Last, record.Timed = s.timesOf(one)
	}
	var content [32]byte
	for at, n := range [...]int64{int64(one.FooterCRC), record.Rows, record.First, record.Last} {
		binary.LittleEndian.PutUint64(content[8*at:], uint64(n))
	}
	record.CRC = crc32.Update(s.layout, crc32.IEEETable, content[:])
	return record
}

func (s *segments) timesOf(one *segment.Segment) (first, last int64, ok bool) {
	known, _ := one.ColumnStats(&s.table.Columns[s.time.Field])
	if known.Min == nil || known.Max == nil || !s.time.Ordered() {
		return 0, 0, false
	}
	first, hasFirst := s.time.Instant(*known.Min)
	last, hasLast := s.time.Instant(*known.Max)
	return first, last, hasFirst && hasLast
}

func (s *segments) Columns(i int, add func(string, rollup.Record)) {
	one := s.sealed[i]
	for place := range s.table.Columns {
		if known, ok := one.ColumnStats(&s.table.Columns[place]); ok {
			add(s.keys[place], rollup.Record{
				Type: s.typeNames[place], Rows: one.Rows, Deleted: one.Deletes.Rows, Nulls: known.Nulls, Width: known.Width,
				Min: rawOf(known.Min), Max: rawOf(known.Max), Sketch: known.Sketch,
			})
		}
	}
}

func rawOf(v *types.Value) []byte {
	if v == nil {
		return nil
	}
	return v.Raw
}

func (*source) NewMerger() rollup.Merger { return new(merger) }

type merger struct{ segment.Sketches }

func (m *merger) Frequent(t types.Type) (all []tablestats.Frequency) {
	for _, f := range m.Sketches.Frequent() {
		all = append(all, tablestats.Frequency{Value: types.Value{Type: t, Raw: f.Raw}, Rows: f.Rows})
	}
	return all
}
