package parquet

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// boundBytes is the most of a string that statistics keep.
const boundBytes = 64

// extremes are the raw forms of a chunk's least and greatest values. Strings are cut after boundBytes+1.
type extremes struct {
	seen        bool
	least, most []byte
	nans        int64
}

func (e *extremes) add(t types.Type, raws []byte) {
	if len(raws) == 0 || t.ComparesByKey() {
		return
	}
	switch t.Storage() {
	case types.StoreUint8:
		addNumbers(e, raws)
	case types.StoreInt32:
		addNumbers(e, memory.As[int32](raws))
	case types.StoreInt64:
		addNumbers(e, memory.As[int64](raws))
	case types.StoreFloat32:
		addNumbers(e, memory.As[float32](raws))
	case types.StoreFloat64:
		addNumbers(e, memory.As[float64](raws))
	case types.StoreInt128:
		values := memory.As[types.Int128](raws)
		least, most := slices.MinFunc(values, types.Int128.Cmp), slices.MaxFunc(values, types.Int128.Cmp)
		e.merge(types.RawOf(&least), types.RawOf(&most), func(a, b []byte) int {
			return types.Load[types.Int128](a).Cmp(types.Load[types.Int128](b))
		})
	default:
		views := memory.As[vector.View](raws)
		least, most := &views[0], &views[0]
		for i := range views {
			if views[i].Compare(least) < 0 {
				least = &views[i]
			} else if views[i].Compare(most) > 0 {
				most = &views[i]
			}
		}
		e.merge(least.Bytes()[:min(least.Len(), boundBytes+1)], most.Bytes()[:min(most.Len(), boundBytes+1)], bytes.Compare)
	}
}

// include widens e to cover other's values.
func (e *extremes) include(t types.Type, other *extremes) {
	nans := e.nans + other.nans
	switch {
	case !other.seen:
	case t.Storage() == types.StoreView:
		e.merge(other.least, other.most, bytes.Compare)
	default:
		e.add(t, other.least)
		e.add(t, other.most)
	}
	e.nans = nans
}

func (e *extremes) merge(least, most []byte, compare func(a, b []byte) int) {
	if !e.seen || compare(least, e.least) < 0 {
		e.least = append(e.least[:0], least...)
	}
	if !e.seen || compare(most, e.most) > 0 {
		e.most = append(e.most[:0], most...)
	}
	e.seen = true
}

func addNumbers[T uint8 | int32 | int64 | float32 | float64](e *extremes, values []T) {
	least, most := values[0], values[0]
	if e.seen {
		least, most = types.Load[T](e.least), types.Load[T](e.most)
	}
	for _, x := range values {
		switch {
		case x < least:
			least = x
		case x > most:
			most = x
		case x != x:
			e.nans++
		}
	}
	e.seen, e.least, e.most = true, append(e.least[:0], types.RawOf(&least)...), append(e.most[:0], types.RawOf(&most)...)
}

// store writes the extremes as Parquet wants them. A chunk with a NaN gets none,
// because some readers take a maximum to cover NaN and others do not.
func (e *extremes) store(t types.Type, s *meta.Statistics) {
	s.Min, s.Max, s.NaNs = e.least, e.most, meta.Unknown
	if t.IsFloating() {
		s.NaNs = e.nans
	}
	if s.HasMin, s.HasMax = e.seen && e.nans == 0, e.seen && e.nans == 0; !s.HasMin {
		return
	}
	switch t.Storage() {
	case types.StoreFloat32:
		signZeros[float32](s)
	case types.StoreFloat64:
		signZeros[float64](s)
	case types.StoreInt128:
		s.Min, s.Max = appendBigEndian(nil, types.Load[types.Int128](s.Min)), appendBigEndian(nil, types.Load[types.Int128](s.Max))
	case types.StoreView:
		cutBounds(s)
	default:
	}
}

func signZeros[T float32 | float64](s *meta.Statistics) {
	if negative := T(math.Copysign(0, -1)); types.Load[T](s.Min) == 0 {
		copy(s.Min, types.RawOf(&negative))
	}
	if types.Load[T](s.Max) == 0 {
		clear(s.Max)
	}
}

// cutBounds shortens long strings so that they still bound the values, and stay valid text.
func cutBounds(s *meta.Statistics) {
	if n := boundBytes; len(s.Min) > n {
		for n > 0 && !utf8.RuneStart(s.Min[n]) {
			n--
		}
		s.Min = s.Min[:n]
	}
	if n := boundBytes; len(s.Max) > n {
		for n > 0 && s.Max[n-1] >= utf8.RuneSelf-1 {
			n--
		}
		if s.Max, s.HasMax = s.Max[:n], n > 0; n > 0 {
			s.Max[n-1]++
		}
	}
}
