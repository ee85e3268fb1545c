package segment

import (
	"slices"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// statsColumns is how many of a table's first columns have statistics in its
// manifest, beside its sort key. Every column has them in the segment's footer.
const statsColumns = 64

// stats describe one column of a segment, with its deleted rows.
type stats struct {
	Column   int    `json:"column"`
	Min      []byte `json:"min,omitzero"` // A raw form, or nil if there is no bound.
	Max      []byte `json:"max,omitzero"`
	NoNulls  bool   `json:"noNulls,omitzero"`
	AllNulls bool   `json:"allNulls,omitzero"`
	Distinct int64  `json:"distinct,omitzero"` // These two are estimates.
	Width    int    `json:"width,omitzero"`
}

// gatherStats sums up the footer of a file that has the schema's columns.
func gatherStats(file format.Table, schema *Schema, mem *memory.Account) (all []stats, _ error) {
	var places []int
	for i := range schema.Columns {
		if i < statsColumns && !schema.Columns[i].Type.IsNested() || slices.Contains(schema.SortKey, i) {
			places = append(places, i)
		}
	}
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
		b, e := bounds[i], file.Estimate(place)
		all = append(all, stats{schema.Columns[place].ID, rawOf(b.Min), rawOf(b.Max), b.NoNulls, b.AllNulls, e.Distinct, e.Width})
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
		return format.Estimate{Bounds: b, Distinct: 1, Width: len(c.Fill)}
	}
	st := s.statsOf(c.ID)
	if st == nil {
		return format.Estimate{}
	}
	b := types.Bounds{Min: valueOf(c.Type, st.Min), Max: valueOf(c.Type, st.Max), NoNulls: st.NoNulls, AllNulls: st.AllNulls}
	return format.Estimate{Bounds: b, Distinct: st.Distinct, Width: st.Width}
}

// estimateAll combines the segments' estimates of a column.
func estimateAll(segments []*Segment, c *Column) format.Estimate {
	if len(segments) == 0 {
		return format.Estimate{}
	}
	all := format.Estimate{Bounds: noValues}
	var rows, bytes, sum, most, spans float64
	counted, repeats := true, true
	for _, s := range segments {
		e := s.estimate(c)
		all.Bounds = union(all.Bounds, e.Bounds)
		rows, bytes = rows+float64(s.Rows), bytes+float64(s.Rows)*float64(e.Width)
		if !e.AllNulls {
			if float64(e.Distinct) > most {
				most, repeats = float64(e.Distinct), e.Distinct <= s.Rows/2
			}
			counted, sum, spans = counted && e.Distinct > 0, sum+float64(e.Distinct), spans+span(e.Bounds)
		}
	}
	all.Width = int(bytes / rows)
	switch whole := span(all.Bounds); {
	case !counted:
	case whole > 0 && repeats: // Segments whose ranges hardly overlap hold different values.
		all.Distinct = int64(max(most, sum*min(whole/spans, 1)))
	case whole > 0:
		all.Distinct = int64(min(sum, whole))
	case repeats:
		all.Distinct = int64(most)
	default:
		all.Distinct = int64(sum)
	}
	return all
}

// span returns how many integers lie within b, or zero if it does not bound integers.
func span(b types.Bounds) float64 {
	if b.Min == nil || b.Max == nil || b.Min.Type.Storage() != types.StoreInt32 && b.Min.Type.Storage() != types.StoreInt64 {
		return 0
	}
	return float64(b.Max.Int64()) - float64(b.Min.Int64()) + 1
}
