package rollup

import (
	"errors"
	"math"

	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// Merger merges the sketches of one column, whose form only their source knows.
type Merger interface {
	// Add keeps no reference to sketch, which describes that many rows.
	Add(sketch []byte, rows int64) error
	Distinct() (n int64, exact, ok bool)
	Frequent(t types.Type) []tablestats.Frequency
}

// columnFold sums up the records of one column.
type columnFold struct {
	of       types.Type
	typeName string
	merger   Merger
	err      error

	records       int
	rows, deleted int64
	nulls         int64
	nullsRows     int64 // The rows of the records that know their nulls; and so on.
	widthRows     int64
	sketchRows    int64
	unmeasured    int64 // Values of unknown width.
	bytes         float64

	min, max bound
	mistyped bool
}

// bound is the least or the greatest of some values.
type bound struct {
	raw     []byte
	missing bool // A segment that has values gave none.
}

func (b *bound) widen(t types.Type, raw []byte, direction int) {
	switch {
	case raw == nil:
		b.missing = true
	case b.raw == nil || types.Compare(types.Value{Type: t, Raw: raw}, types.Value{Type: t, Raw: b.raw})*direction > 0:
		b.raw = append([]byte{}, raw...)
	}
}

func (b *bound) stat(t types.Type) tablestats.Stat[types.Value] {
	if b.missing || b.raw == nil {
		return tablestats.Stat[types.Value]{}
	}
	s := exact(types.Value{Type: t, Raw: b.raw})
	if len(b.raw) >= perhapsCutShort {
		s.Confidence = tablestats.Estimated
	}
	return s
}

// perhapsCutShort is the length from which a bound may be the start of a string rather than a value.
const perhapsCutShort = 56

func (f *columnFold) add(encoded []byte) {
	r, err := decode(encoded)
	if f.err != nil || err != nil {
		f.err = ErrDamaged
		return
	}
	f.records, f.rows, f.deleted = f.records+1, f.rows+r.Rows, f.deleted+r.Deleted
	values := r.Rows
	if r.Nulls >= 0 {
		f.nulls, f.nullsRows, values = f.nulls+r.Nulls, f.nullsRows+r.Rows, r.Rows-r.Nulls
	}
	if r.Width >= 0 {
		f.bytes, f.widthRows = f.bytes+r.Width*float64(values), f.widthRows+values
	} else {
		f.unmeasured += values
	}
	if r.Type != f.typeName {
		f.mistyped = true
		return
	}
	if values > 0 {
		f.min.widen(f.of, r.Min, -1)
		f.max.widen(f.of, r.Max, 1)
	}
	if r.Sketch != nil {
		if err := f.merger.Add(r.Sketch, r.Rows); err != nil {
			f.err = errors.Join(ErrDamaged, err)
		}
	}
	if r.Sketch != nil || values == 0 {
		f.sketchRows += r.Rows
	}
}

// result describes the column of a table that has so many sealed segments, and rows in them.
func (f *columnFold) result(segments int, rows int64) (c tablestats.Column) {
	if f.records == 0 || rows <= 0 {
		return c
	}
	whole := f.records >= segments
	trust := tablestats.Exact
	if f.deleted > 0 || !whole {
		trust = tablestats.Estimated
	}
	if f.nullsRows > 0 {
		if c.Nulls = exact(f.nulls); f.nullsRows != rows || trust != tablestats.Exact {
			c.Nulls = exact(int64(math.Round(float64(f.nulls) / float64(f.nullsRows) * float64(rows)))).AtMost(tablestats.Estimated)
		}
	}
	if f.widthRows > 0 {
		if c.Width = exact(f.bytes / float64(f.widthRows)).AtMost(trust); f.unmeasured > 0 || f.of.Storage() == types.StoreView {
			c.Width.Confidence = tablestats.Estimated
		}
	}
	if f.mistyped { // What was folded under one order is no bound under another, however little it is trusted.
		return c
	}
	if whole {
		c.Min, c.Max = f.min.stat(f.of).AtMost(trust), f.max.stat(f.of).AtMost(trust)
	}
	if !whole || f.sketchRows < f.rows {
		trust = tablestats.Low // The segments that were left out may hold any number of other values.
	}
	if n, isExact, ok := f.merger.Distinct(); ok {
		if c.Distinct = exact(min(n, rows)).AtMost(trust); !isExact {
			c.Distinct = c.Distinct.AtMost(tablestats.Estimated)
		}
	}
	if frequent := f.merger.Frequent(f.of); len(frequent) > 0 {
		for i := range frequent {
			frequent[i].Rows = int64(math.Round(float64(frequent[i].Rows) * float64(f.rows-f.deleted) / float64(f.rows)))
		}
		c.Frequent = exact(frequent).AtMost(min(trust, tablestats.Estimated))
	}
	return c
}
