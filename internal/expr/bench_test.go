package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// uniformBatch has a LONG-sized column of values below each limit, flat or dictionary-coded.
func uniformBatch(t types.Type, coded bool, limits ...int) ([]*Column, *vector.Batch) {
	var columns []*Column
	b := &vector.Batch{Rows: vector.MaxRows}
	for id, limit := range limits {
		entries, v := vector.New(t, nil), vector.New(t, nil)
		entries.Reset(limit)
		for i := range limit {
			vector.Values[int64](entries)[i] = int64(i)
		}
		entries.Freeze()
		codes := v.SetDictionary(entries, b.Rows)
		for i := range codes {
			codes[i] = uint32(rand.IntN(limit))
		}
		columns, b.Cols = append(columns, &Column{ID: ColumnID(id), Of: t}), append(b.Cols, either(coded, v, v.Flat()))
	}
	return columns, b
}

func perRow(b *testing.B, run func() error) {
	for b.Loop() {
		if err := run(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.MaxRows), "ns/row")
}

func BenchmarkDecimalArithmetic(b *testing.B) {
	c, batch := uniformBatch(types.Decimal(15, 2), false, 100_000, 11, 9)
	net := call("*", c[0], call("-", number(1), c[1]))
	p := NewProgram([]Expr{net, call("*", net, call("+", number(1), c[2]))}, c, nil)
	perRow(b, func() error { _, err := p.Eval(batch); return err })
}

func BenchmarkRanges(b *testing.B) {
	for name, coded := range map[string]bool{"flat": false, "dictionary": true} {
		c, batch := uniformBatch(types.Long, coded, 2500, 11, 50)
		p := NewPredicate([]Expr{
			compare(c[0], Ge, number(700)), compare(c[0], Lt, number(1065)),
			compare(c[1], Ge, number(5)), compare(c[1], Le, number(7)), compare(c[2], Lt, number(24)),
		}, c, nil)
		b.Run(name, func(b *testing.B) { perRow(b, func() error { _, err := p.Select(batch); return err }) })
	}
}
