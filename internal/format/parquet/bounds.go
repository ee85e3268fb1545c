package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// trust is what a footer says about how its statistics were found.
type trust struct {
	orders        []meta.Order
	wrongDecimals bool // The writer compared decimals in byte arrays wrongly.
}

func trustOf(footer *meta.Footer) trust {
	t := trust{orders: footer.Orders}
	for _, writer := range []string{"parquet-cpp version ", "parquet-cpp-arrow version 2.", "parquet-cpp-arrow version 3."} {
		t.wrongDecimals = t.wrongDecimals || strings.HasPrefix(footer.CreatedBy, writer)
	}
	return t
}

func (t trust) allows(l *leaf, legacy bool) bool {
	order := meta.NoOrder
	if l.index < len(t.orders) {
		order = t.orders[l.index]
	}
	known := order == meta.TypeOrder || order == meta.TotalFloatOrder && l.typ.IsFloating()
	switch l.order {
	case signedOrder:
		return known || order == meta.NoOrder
	case definedOrder:
		return known && !legacy && (!t.wrongDecimals || l.Logical != meta.Decimal)
	}
	return false
}

// bounds returns what is certain about a top-level scalar column of that many values.
func (t trust) bounds(l *leaf, s *meta.Statistics, values int64) format.Bounds {
	required := l.levels.definition == 0
	b := format.Bounds{NoNulls: required || s.Nulls == 0, AllNulls: !required && s.Nulls == values && values > 0}
	if !s.HasMin || !s.HasMax || b.AllNulls || !t.allows(l, s.Legacy) {
		return b
	}
	// A writer that cuts a long string short rounds its maximum up, so both still bound the values.
	least, minErr := l.boundValue(s.Min)
	most, maxErr := l.boundValue(s.Max)
	if minErr != nil || maxErr != nil || types.Compare(least, most) > 0 {
		return b
	}
	if b.Min, b.Max = &least, &most; l.typ.IsFloating() {
		if isNaN(least) || isNaN(most) {
			b.Min, b.Max = nil, nil
		} else if s.NaNs != 0 {
			b.Max = nil // Writers leave NaN out, and it is the largest value.
		}
	}
	return b
}

func isNaN(v types.Value) bool {
	if v.Type.Kind == types.KindFloat {
		return math.IsNaN(float64(types.Load[float32](v.Raw)))
	}
	return math.IsNaN(types.Load[float64](v.Raw))
}

// boundValue converts a minimum or maximum.
func (l *leaf) boundValue(stored []byte) (_ types.Value, err error) {
	defer new(damage.Place).Catch(&err)
	raw := bytes.Clone(stored)
	switch {
	case l.Physical != meta.ByteArray && len(raw) != l.width, l.Physical == meta.Boolean && raw[0] > 1:
		damage.Fail("a bound does not fit its type")
	case l.convert == nil:
		return types.Value{Type: l.typ, Raw: raw}, nil
	}
	src := raw
	if l.Physical == meta.ByteArray {
		src = make([]byte, 16)
		memory.As[vector.View](src)[0] = vector.Borrow(stored)
	}
	out := vector.New(l.typ, nil)
	out.Reset(1)
	l.convert(l, out, src)
	return out.Value(0), nil
}

// summary gathers one column's chunks into an estimate, without keeping them.
type summary struct {
	values, bytes int64
	measured      int64 // The values that bytes counts, with four bytes of length each.
	nulls         int64 // Or meta.Unknown.
	distinct      int64 // The most in one chunk.
	distinctSum   int64
	dictionary    int64 // The largest, in stored bytes.
	uncounted     bool  // Some chunk gives no count of distinct values.
	plain         bool  // Some chunk has no dictionary.
	ranged        bool  // least and most are set.
	unbounded     bool
	least, most   int64
	spans         float64  // The sum of the chunks' ranges.
	last          [2]int64 // The latest chunk's range.
	changes       int      // Chunks whose range is not that of the one before, less those whose range is.
}

func (s *summary) add(l *leaf, c *meta.Chunk, t trust) {
	s.values += c.Values
	if s.nulls += c.Nulls; c.Nulls < 0 || s.nulls < c.Nulls {
		s.nulls = meta.Unknown
	}
	if c.Values == c.Nulls {
		return
	}
	s.distinct, s.distinctSum = max(s.distinct, c.Distinct), s.distinctSum+max(c.Distinct, 0)
	s.uncounted = s.uncounted || c.Distinct <= 0
	if dictionary := c.DataOffset - c.Offset(); dictionary > 0 {
		s.dictionary = max(s.dictionary, dictionary)
		// The footer gives only a dictionary's compressed size, so its bounds serve as samples too.
		const header = 16
		width := int64(len(c.Min)+len(c.Max))/2 + 4
		if c.Distinct > 0 {
			width = max(width, (dictionary-header)/c.Distinct)
		}
		if width > 4 {
			s.bytes, s.measured = s.bytes+width*c.Values, s.measured+c.Values
		}
	} else {
		s.plain, s.bytes, s.measured = true, s.bytes+c.Size, s.measured+c.Values
	}
	integers := l.Physical == meta.Int32 || l.Physical == meta.Int64
	if !integers || !c.HasMin || !c.HasMax || len(c.Min) != l.width || len(c.Max) != l.width || !t.allows(l, c.Legacy) {
		s.unbounded = true
		return
	}
	least, most := types.Value{Raw: c.Min}.Int64(), types.Value{Raw: c.Max}.Int64()
	switch {
	case !s.ranged:
		s.ranged, s.least, s.most = true, least, most
	case s.last == [2]int64{least, most}:
		s.changes--
	default:
		s.changes++
	}
	s.last = [2]int64{least, most}
	s.least, s.most, s.spans = min(s.least, least), max(s.most, most), s.spans+float64(most)-float64(least)+1
	s.unbounded = s.unbounded || least > most || l.Unsigned && least < 0
}

func (s *summary) estimate(l *leaf) format.Estimate {
	e := format.Estimate{Width: l.typ.Width()}
	if l.typ.Storage() == types.StoreView {
		if e.Width = 0; l.Physical == meta.FixedBytes {
			e.Width = l.width
		} else if s.measured > 0 {
			e.Width = int(max(s.bytes/s.measured-4, 1))
		}
	}
	stats := meta.Statistics{Nulls: s.nulls}
	var span float64
	if s.ranged && !s.unbounded {
		stats.Min = binary.LittleEndian.AppendUint64(nil, uint64(s.least))[:l.width]
		stats.Max = binary.LittleEndian.AppendUint64(nil, uint64(s.most))[:l.width]
		stats.HasMin, stats.HasMax, span = true, true, float64(s.most)-float64(s.least)+1
	}
	checked := *l // Each chunk's order was checked as it was added.
	checked.order = min(l.order, signedOrder)
	e.Bounds = trust{}.bounds(&checked, &stats, s.values)

	distinct := float64(s.values)
	switch {
	case l.Physical == meta.Boolean:
		distinct = 2
	case !s.uncounted && span > 0:
		// Chunks whose ranges hardly overlap hold different values.
		distinct = max(float64(s.distinct), float64(s.distinctSum)*min(span/s.spans, 1))
		if s.changes > 0 { // A chunk that lacks the extremes lacks other values too, as a sample would.
			distinct = max(distinct, -span*math.Expm1(-float64(s.distinctSum)/span))
		}
	case !s.uncounted:
		distinct = float64(s.distinct)
	case span > 0:
	case !s.plain && s.dictionary < 64<<10:
		distinct = float64(s.dictionary/int64(min(l.width, 8)) + 1)
	default:
		return e
	}
	if span > 0 {
		distinct = min(distinct, span)
	}
	e.Distinct = int64(max(min(distinct, float64(s.values)), 0))
	return e
}
