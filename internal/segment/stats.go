package segment

import (
	"slices"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// So many of a table's first columns have statistics in its manifest, as do its sort key and
// its last ones, where Pinot's schemas put times. Every column has them in the segment's footer.
const (
	firstDescribed = 64
	lastDescribed  = 8
)

// stats describe one column of a segment, with its deleted rows.
type stats struct {
	Column   int    `json:"column"`
	Min      []byte `json:"min,omitzero"` // A raw form, or nil if there is no bound.
	Max      []byte `json:"max,omitzero"`
	NoNulls  bool   `json:"noNulls,omitzero"`
	AllNulls bool   `json:"allNulls,omitzero"`
	Nulls    int64  `json:"nulls,omitzero"` // Zero, without NoNulls, if they were not counted.
	Width    int    `json:"width,omitzero"` // An average.
	Sketch   []byte `json:"sketch,omitzero"`
}

// describedColumns returns the places of the columns that have stats.
func (s *Schema) describedColumns() (places []int) {
	for i := range s.Columns {
		if (i < firstDescribed || i >= len(s.Columns)-lastDescribed) && !s.Columns[i].Type.IsNested() || slices.Contains(s.SortKey, i) {
			places = append(places, i)
		}
	}
	return places
}

// gatherStats sums up the footer of a file that has the schema's columns, and the totals of those described.
func gatherStats(file format.Table, schema *Schema, totals []total, mem *memory.Account) (all []stats, _ error) {
	places := schema.describedColumns()
	bounds := slices.Repeat([]types.Bounds{noValues}, len(places))
	pass, err := file.Scan(format.ScanSpec{Fields: places, Skip: func(group func(int) types.Bounds) bool {
		for i := range bounds {
			bounds[i] = union(bounds[i], group(i))
		}
		return true
	}}, mem)
	if err != nil {
		return nil, err
	}
	defer pass.Close()
	reader, err := pass.NewReader(mem, 0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for more := true; more; {
		if _, more, err = reader.Claim(); err != nil {
			return nil, err
		}
	}
	for i, place := range places {
		b, c, t := bounds[i], &schema.Columns[place], &totals[i]
		st := stats{Column: c.ID, Min: rawOf(b.Min), Max: rawOf(b.Max), NoNulls: b.NoNulls, AllNulls: b.AllNulls, Width: file.Estimate(place).Width}
		if isTallied(c.Type) {
			st.Nulls, st.Sketch = t.nulls, t.encode()
			if values := t.rows - t.nulls; c.Type.Storage() == types.StoreView && values > 0 {
				st.Width = int(max((t.bytes+values/2)/values, 1))
			}
		}
		all = append(all, st)
	}
	return all, nil
}

func rawOf(v *types.Value) []byte {
	if v == nil {
		return nil
	}
	return append([]byte{}, v.Raw...)
}

func valueOf(t types.Type, raw []byte) *types.Value {
	if raw == nil {
		return nil
	}
	return &types.Value{Type: t, Raw: raw}
}

// noValues is the bounds of no rows at all.
var noValues = types.Bounds{NoNulls: true, AllNulls: true}

func union(a, b types.Bounds) types.Bounds {
	u := types.Bounds{NoNulls: a.NoNulls && b.NoNulls, AllNulls: a.AllNulls && b.AllNulls}
	switch {
	case a.AllNulls:
		u.Min, u.Max = b.Min, b.Max
	case b.AllNulls:
		u.Min, u.Max = a.Min, a.Max
	default:
		u.Min, u.Max = further(a.Min, b.Min, -1), further(a.Max, b.Max, 1)
	}
	return u
}

func further(a, b *types.Value, direction int) *types.Value {
	switch {
	case a == nil || b == nil:
		return nil
	case types.Compare(*a, *b)*direction >= 0:
		return a
	}
	return b
}

// estimate returns what the manifest says of a column. Its bounds are certain.
func (s *Segment) estimate(c *Column) format.Estimate {
	if s.place(c.ID) < 0 {
		b := types.Bounds{NoNulls: c.Fill != nil, AllNulls: c.Fill == nil}
		if !c.Type.ComparesByKey() {
			b.Min, b.Max = valueOf(c.Type, c.Fill), valueOf(c.Type, c.Fill)
		}
		return format.Estimate{Bounds: b, Width: len(c.Fill)}
	}
	st := s.statsOf(c.ID)
	if st == nil {
		return format.Estimate{}
	}
	b := types.Bounds{Min: valueOf(c.Type, st.Min), Max: valueOf(c.Type, st.Max), NoNulls: st.NoNulls, AllNulls: st.AllNulls}
	return format.Estimate{Bounds: b, Width: st.Width}
}

// estimateAll combines the segments' estimates of a column.
func estimateAll(segments []*Segment, c *Column) format.Estimate {
	if len(segments) == 0 {
		return format.Estimate{}
	}
	all := format.Estimate{Bounds: noValues}
	var rows, bytes float64
	for _, s := range segments {
		e := s.estimate(c)
		all.Bounds = union(all.Bounds, e.Bounds)
		rows, bytes = rows+float64(s.Rows), bytes+float64(s.Rows)*float64(e.Width)
	}
	all.Width = int(bytes / rows)
	return all
}

// ColumnStats is what a manifest says of one column of a segment, with its deleted rows.
type ColumnStats struct {
	Nulls    int64        // Or -1 if unknown.
	Min, Max *types.Value // No value lies outside them, though long strings are cut short. Nil if unknown.
	Width    float64      // The average bytes of a value, or -1 if unknown.
	Sketch   []byte       // For Sketches, or nil if unknown. Never modified.
}

// ColumnStats describes a column without reading a file. It reports false if nothing is known.
func (s *Segment) ColumnStats(c *Column) (_ ColumnStats, ok bool) {
	e := s.estimate(c)
	known := ColumnStats{Nulls: -1, Min: e.Min, Max: e.Max, Width: -1}
	switch st := s.statsOf(c.ID); {
	case s.place(c.ID) < 0 && isTallied(c.Type):
		known.Sketch = sketchOf(types.Value{Type: c.Type, Raw: c.Fill, Null: c.Fill == nil}, s.Rows)
	case s.place(c.ID) < 0:
	case st == nil:
		return known, false
	default:
		if known.Sketch = st.Sketch; st.Nulls > 0 {
			known.Nulls = st.Nulls
		}
	}
	if e.NoNulls {
		known.Nulls = 0
	} else if e.AllNulls {
		known.Nulls = s.Rows
	}
	if e.Width > 0 && !e.AllNulls {
		known.Width = float64(e.Width)
	}
	return known, true
}
