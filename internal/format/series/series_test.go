package series

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func long(n int64) types.Value { return types.FixedValue(types.Long, n) }

// read returns the values of a table, taking from each window only the rows of sel if it is set.
func read(t *testing.T, table format.Table, spec format.ScanSpec, sel []uint32) (values []int64) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	scan, err := table.Scan(spec, nil)
	check(err)
	r, err := scan.NewReader(nil, 0)
	check(err)
	defer func() { check(errors.Join(r.Close(), scan.Close())) }()
	for {
		_, ok, err := r.Claim()
		if check(err); !ok {
			return values
		}
		for {
			rows, err := r.Advance()
			if check(err); rows == 0 {
				break
			}
			column, err := r.Column(0, sel)
			check(err)
			values = append(values, vector.Values[int64](column)...)
		}
	}
}

func TestValues(t *testing.T) {
	const least, most = math.MinInt64, math.MaxInt64
	day := func(y, m, d int) int64 { return int64(types.DaysOf(y, m, d)) * types.MicrosPerDay }
	at := func(y, m, d int) types.Value { return types.FixedValue(types.Timestamp, day(y, m, d)) }
	every := func(span types.Span) types.Value { return types.FixedValue(types.Interval, span) }
	for i, c := range []struct {
		start, stop, step types.Value
		inclusive         bool
		want              []int64
	}{
		{long(1), long(7), long(2), true, []int64{1, 3, 5, 7}},
		{long(1), long(7), long(2), false, []int64{1, 3, 5}},
		{long(3), long(-2), long(-2), false, []int64{3, 1, -1}},
		{long(3), long(3), long(1), false, nil},
		{long(3), long(2), long(1), true, nil},
		{long(1), types.NullOf(types.Long), long(1), true, nil},
		{long(least), long(most), long(most), true, []int64{least, -1, most - 1}},
		{long(most), long(least), long(least), true, []int64{most, -1}},
		{at(2024, 2, 28), at(2024, 3, 1), every(types.Span{Days: 1}), false, []int64{day(2024, 2, 28), day(2024, 2, 29)}},
		{at(2020, 1, 31), at(2020, 3, 29), every(types.Span{Months: 1}), true, []int64{day(2020, 1, 31), day(2020, 2, 29), day(2020, 3, 29)}},
		{at(2020, 1, 31), at(2019, 11, 30), every(types.Span{Months: -1}), false, []int64{day(2020, 1, 31), day(2019, 12, 31)}},
	} {
		table, err := New("range", c.start, c.stop, c.step, c.inclusive)
		if err != nil {
			t.Fatal(err)
		}
		got := read(t, table, format.ScanSpec{Fields: []int{0}, BatchRows: 3}, nil)
		if !slices.Equal(got, c.want) || table.Rows() != int64(len(got)) {
			t.Errorf("case %d: got %v and %d rows, want %v", i, got, table.Rows(), c.want)
		}
		if b := table.Estimate(0); got != nil && (b.Min.Int64() != slices.Min(got) || b.Max.Int64() != slices.Max(got)) {
			t.Errorf("case %d: bounds are %v to %v", i, b.Min, b.Max)
		}
	}
}

func TestSkipsMorselsAndSelectsRows(t *testing.T) {
	table, err := New("range", long(0), long(3*morselRows), long(1), false)
	if err != nil {
		t.Fatal(err)
	}
	skip := func(bounds func(int) format.Bounds) bool { return bounds(0).Max.Int64() < 2*morselRows }
	got := read(t, table, format.ScanSpec{Fields: []int{0}, BatchRows: vector.MaxRows, Skip: skip}, []uint32{5})
	if len(got) != morselRows/vector.MaxRows || got[1] != 2*morselRows+vector.MaxRows+5 {
		t.Errorf("got %v", got)
	}
}

func TestRefusesWhatCannotBeCounted(t *testing.T) {
	for _, step := range []int64{0, 1} {
		if _, err := New("range", long(math.MinInt64), long(math.MaxInt64), long(step), true); err == nil {
			t.Errorf("step %d was accepted", step)
		}
	}
}
