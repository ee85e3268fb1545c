package upsert

import (
	"bytes"
	"math/big"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxItemsBytes is the largest array that APPEND or UNION makes.
const maxItemsBytes = 1 << 20

// Suits reports whether a strategy can join values of a type.
func Suits(s consuming.Strategy, t types.Type) bool {
	switch s {
	case consuming.Increment:
		return t.IsNumeric() && t.Kind != types.KindDecimal
	case consuming.AppendItems, consuming.Union:
		return t.Kind == types.KindArray
	case consuming.Min, consuming.Max:
		return !t.IsNested()
	}
	return true
}

// row is one that partial upserts are applied to. Its values are borrowed, or made on the Go heap.
type row struct {
	fields       []types.Field
	strategies   []consuming.Strategy
	values, next []types.Value
	numbers      []byte // Where the sums of one record lie...
	spare        []byte // ...and those of the one before.
}

func newRow(fields []types.Field, strategies []consuming.Strategy) row {
	n := len(fields)
	return row{fields, strategies, make([]types.Value, n), make([]types.Value, n), make([]byte, 8*n), make([]byte, 8*n)}
}

func (r *row) clear() {
	for c := range r.values {
		r.values[c].Null = true
	}
}

func valueAt(b *vector.Batch, column, row int) types.Value {
	return types.Value{Type: b.Cols[column].Type(), Null: b.Cols[column].IsNull(row), Raw: b.Cols[column].Raw(row)}
}

func (r *row) set(b *vector.Batch, at int) {
	for c := range r.values {
		r.values[c] = valueAt(b, c, at)
	}
}

func (r *row) write(b *vector.Batch, at int) {
	for c := range r.values {
		b.Cols[c].SetValue(at, r.values[c])
	}
}

// apply joins a record to the row, wholly or not at all.
func (r *row) apply(b *vector.Batch, at int) error {
	for c, old := range r.values {
		given, strategy := valueAt(b, c, at), r.strategies[c]
		switch {
		case old.Null || strategy == consuming.ForceOverwrite:
			r.next[c] = given
		case given.Null && strategy != consuming.Increment, strategy == consuming.Ignore:
			r.next[c] = old
		default:
			var ok bool
			if r.next[c], ok = join(strategy, old, given, r.spare[8*c:][:8]); !ok {
				return fault.New(fault.Runtime, "%s would make column %q too large", strategy, r.fields[c].Name)
			}
		}
	}
	r.values, r.next, r.numbers, r.spare = r.next, r.values, r.spare, r.numbers
	return nil
}

// blame adds the row's key to an error.
func (r *row) blame(err error, primary []int) error {
	var key []string
	for _, c := range primary {
		key = append(key, r.values[c].String())
	}
	return fault.New(fault.CodeOf(err), "%w, for the key %.200q", err, strings.Join(key, ", "))
}

// join returns what a strategy makes of two values. A number of fixed width goes into room.
func join(strategy consuming.Strategy, old, given types.Value, room []byte) (_ types.Value, ok bool) {
	switch strategy {
	case consuming.Min, consuming.Max:
		if order := types.Compare(old, given); order < 0 == (strategy == consuming.Min) {
			return old, true
		}
	case consuming.Increment:
		old.Raw, ok = add(old, given, room)
		return old, ok
	case consuming.AppendItems, consuming.Union:
		old.Raw = joinItems(old.Type.Item(0), old.Raw, given.Raw, strategy == consuming.Union)
		return old, len(old.Raw) <= maxItemsBytes
	}
	return given, true
}

// add takes NULL for zero.
func add(a, b types.Value, room []byte) (sum []byte, ok bool) {
	put := func(raw []byte) []byte { return room[:copy(room, raw)] }
	switch a.Type.Kind {
	case types.KindInt:
		total := a.Int64() + b.Int64()
		return put(types.RawOf(new(int32(total)))), total == int64(int32(total))
	case types.KindLong:
		total, ok := types.Widen(a.Int64()).Add(types.Widen(b.Int64())).Int64()
		return put(types.RawOf(&total)), ok
	case types.KindFloat:
		return put(types.RawOf(new(types.Load[float32](a.Raw) + types.Load[float32](b.Raw)))), true
	case types.KindDouble:
		return put(types.RawOf(new(types.Load[float64](a.Raw) + types.Load[float64](b.Raw)))), true
	}
	total, scale := new(big.Rat), 0
	for _, text := range [][]byte{a.Raw, b.Raw} {
		if term, ok := new(big.Rat).SetString(string(text)); ok {
			_, fraction, _ := bytes.Cut(text, []byte("."))
			total, scale = total.Add(total, term), max(scale, len(fraction))
		}
	}
	return []byte(total.FloatString(scale)), true
}

// joinItems returns the items of two arrays or, for a union, the different ones in order.
func joinItems(t types.Type, a, b types.Items, union bool) types.Items {
	type item struct {
		raw  []byte
		null bool
	}
	items, size := make([]item, 0, a.Len()+b.Len()), 0
	for _, array := range []types.Items{a, b} {
		for i := range array.Len() {
			raw, null := array.At(i)
			items = append(items, item{raw, null})
		}
	}
	if union {
		order := func(x, y item) int {
			switch {
			case x.null && y.null:
				return 0
			case x.null:
				return 1
			case y.null:
				return -1
			}
			return types.Compare(types.Value{Type: t, Raw: x.raw}, types.Value{Type: t, Raw: y.raw})
		}
		slices.SortFunc(items, order)
		items = slices.CompactFunc(items, func(x, y item) bool { return order(x, y) == 0 })
	}
	for _, item := range items {
		size += len(item.raw)
	}
	joined := make([]byte, types.ItemsSize(len(items), size))
	w := types.WriteItems(joined, len(items))
	for _, item := range items {
		w.Add(item.raw, item.null)
	}
	return joined
}
