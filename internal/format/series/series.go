// Package series is the table of generate_series and range: evenly spaced
// integers or timestamps, computed from their row numbers, so that any morsel
// can be read or skipped without the ones before it.
package series

import (
	"math"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	// morselRows is the least size of a morsel; maxMorsels keeps their numbers small.
	morselRows = 1 << 16
	maxMorsels = 1 << 30

	// maxMonthSteps is the most rows of a series that steps by months. Such steps
	// differ in length, so its values are listed in advance.
	maxMonthSteps = 200_000
)

type table struct {
	field       types.Field
	start, step int64
	rows        int64
	listed      []int64 // The values, if they are not evenly spaced.
}

// New returns a table of one column, from start towards stop, which it includes if
// inclusive is set. The values are three LONGs, or two TIMESTAMPs and an INTERVAL.
// If any is NULL the table is empty.
func New(name string, start, stop, step types.Value, inclusive bool) (format.Table, error) {
	t := &table{field: types.Field{Name: name, Type: start.Type}}
	if start.Null || stop.Null || step.Null {
		return t, nil
	}
	t.start = start.Int64()
	if step.Type.Kind != types.KindInterval {
		t.step = step.Int64()
		return t, t.count(stop.Int64(), inclusive)
	}
	span := types.Load[types.Span](step.Raw)
	if min(int64(span.Months), int64(span.Days), span.Micros) < 0 && max(int64(span.Months), int64(span.Days), span.Micros) > 0 {
		return nil, fault.New(fault.Validation, "the step of %s cannot mix positive and negative parts", name)
	}
	var fits bool
	if t.step, fits = types.Mul64(int64(span.Days), types.MicrosPerDay).Add(types.Widen(span.Micros)).Int64(); !fits {
		return nil, fault.New(fault.Validation, "the step of %s is too long", name)
	}
	if span.Months != 0 {
		return t, t.list(stop.Int64(), int(span.Months), inclusive)
	}
	return t, t.count(stop.Int64(), inclusive)
}

// count works out the rows. Unsigned differences are exact for any two int64s.
func (t *table) count(stop int64, inclusive bool) error {
	distance, stride := uint64(stop)-uint64(t.start), uint64(t.step)
	switch {
	case t.step == 0:
		return fault.New(fault.Validation, "the step of %s cannot be zero", t.field.Name)
	case t.step > 0 && stop < t.start, t.step < 0 && stop > t.start, stop == t.start && !inclusive:
		return nil
	case t.step < 0:
		distance, stride = -distance, -stride
	}
	if !inclusive {
		distance--
	}
	if distance/stride >= math.MaxInt64 {
		return fault.New(fault.ResourceLimit, "%s would have more than %d rows", t.field.Name, int64(math.MaxInt64))
	}
	t.rows = int64(distance/stride) + 1
	return nil
}

// list adds the step to each value in turn, so a day that a short month cut stays cut.
func (t *table) list(stop int64, months int, inclusive bool) error {
	for at, ok := t.start, true; ok; at, ok = advance(at, months, t.step) {
		if months > 0 && at > stop || months < 0 && at < stop || at == stop && !inclusive {
			break
		}
		if len(t.listed) == maxMonthSteps {
			return fault.New(fault.ResourceLimit, "%s by months would have more than %d rows", t.field.Name, maxMonthSteps)
		}
		t.listed = append(t.listed, at)
	}
	t.rows = int64(len(t.listed))
	return nil
}

// advance adds months and then microseconds to a timestamp, and reports whether the result is one.
func advance(at int64, months int, micros int64) (int64, bool) {
	days, clock := types.SplitTimestamp(at)
	year, month, day := types.CivilOf(days)
	month += months - 1
	year, month = year+month/12, month%12
	if month < 0 {
		year, month = year-1, month+12
	}
	days, isDate := types.MakeDate(year, month+1, min(day, types.DaysInMonth(year, month+1)))
	next, fits := types.Mul64(int64(days), types.MicrosPerDay).Add(types.Widen(clock)).Add(types.Widen(micros)).Int64()
	return next, isDate && fits
}

// value returns the value of a row. The product may wrap, but the sum is exact.
func (t *table) value(row int64) int64 {
	if t.listed != nil {
		return t.listed[row]
	}
	return t.start + row*t.step
}

func (t *table) bounds(from, to int64) format.Bounds {
	if from == to {
		return format.Bounds{NoNulls: true}
	}
	first, last := t.value(from), t.value(to-1)
	least, most := types.FixedValue(t.field.Type, min(first, last)), types.FixedValue(t.field.Type, max(first, last))
	return format.Bounds{Min: &least, Max: &most, NoNulls: true}
}

func (t *table) Fields() []types.Field { return []types.Field{t.field} }
func (t *table) Rows() int64           { return t.rows }

func (t *table) Estimate(int) format.Estimate {
	return format.Estimate{Bounds: t.bounds(0, t.rows), Distinct: t.rows, Width: t.field.Type.Width()}
}

func (t *table) Scan(spec format.ScanSpec, _ *memory.Account) (format.Scan, error) {
	return &scan{table: t, spec: spec, size: max(morselRows, t.rows/maxMorsels+1)}, nil
}

type scan struct {
	*table
	spec format.ScanSpec
	size int64 // Rows in a morsel.
	next atomic.Int64
}

func (s *scan) Morsels() int { return int(s.rows/s.size + min(1, s.rows%s.size)) }
func (s *scan) Close() error { return nil }

func (s *scan) NewReader(mem *memory.Account, _ int64) (format.Reader, error) {
	return &reader{scan: s, out: vector.New(s.field.Type, mem)}, nil
}

type reader struct {
	scan          *scan
	from, to, end int64 // The window, and the end of the morsel.
	out           *vector.Vector
}

func (r *reader) Claim() (int, bool, error) {
	s := r.scan
	morsel := s.next.Add(1) - 1
	if morsel >= int64(s.Morsels()) {
		return 0, false, nil
	}
	r.to = morsel * s.size
	r.end = r.to + min(s.size, s.rows-r.to)
	if s.spec.Skip != nil && s.spec.Skip(func(int) format.Bounds { return s.bounds(r.to, r.end) }) {
		r.end = r.to
	}
	return int(morsel), true, nil
}

func (r *reader) Advance() (int, error) {
	rows := min(int64(r.scan.spec.BatchRows), r.end-r.to)
	r.from, r.to = r.to, r.to+rows
	return int(rows), nil
}

func (r *reader) Column(_ int, sel []uint32) (*vector.Vector, error) {
	t := r.scan.table
	if sel != nil {
		r.out.Reset(len(sel))
		values := vector.Values[int64](r.out)
		for i, row := range sel {
			values[i] = t.value(r.from + int64(row))
		}
		return r.out, nil
	}
	r.out.Reset(int(r.to - r.from))
	values := vector.Values[int64](r.out)
	if t.listed != nil {
		copy(values, t.listed[r.from:])
		return r.out, nil
	}
	next, step := t.value(r.from), t.step
	for i := range values {
		values[i] = next
		next += step
	}
	return r.out, nil
}

func (r *reader) Close() error {
	r.out.Free()
	return nil
}
