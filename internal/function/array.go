package function

import (
	"bytes"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Arrays", arrayFunctions)

func arrayFunctions() []Def {
	return []Def{
		{Name: "array_value", Aliases: named("list_value", "list_pack", "array_value_constructor"), Help: "An array of the arguments.",
			Overloads: one(perRow("T?... -> T[]", argumentsAsItems).seesNulls())},
		{Name: "array_length", Aliases: named("list_length"), Help: "The number of items; the dimension, if given, must be 1.", Overloads: []Overload{
			on("ARRAY -> LONG", countItems).total(), onBind("ARRAY, LONG -> LONG", bindDimension),
		}},
		{Name: "slice", Aliases: named("array_slice", "list_slice"), Help: "x[from:to]: items or characters, counted from 1 or back from -1, with both ends.",
			Overloads: []Overload{perRow("T[], LONG, LONG -> T[]", sliceArray), perRow("STRING, LONG, LONG -> STRING", sliceText)}},
		{Name: "range", Help: "The array from a start, or 0, up to but without an end, in steps.", Overloads: seriesOverloads(false)},
		{Name: "generate_series", Help: "The array from a start, or 0, up to and with an end, in steps.", Overloads: seriesOverloads(true)},
		{Name: "array_contains", Aliases: named("list_contains", "array_has", "list_has", "array_contains_int", "array_contains_long", "array_contains_string"),
			Help: "Whether an array has an item.", Overloads: one(perRow("T[], T -> BOOLEAN", arrayContains))},
		{Name: "array_position", Aliases: named("list_position", "list_indexof", "array_indexof"), Help: "The place, from 1, of an item, or NULL.",
			Overloads: one(perRow("T[], T -> INT", func(w *sink, r row) error {
				if at := findItem(w, r, 1); at >= 0 {
					return w.int(int32(at + 1))
				}
				return errNull
			}).seesNulls())},
		{Name: "array_concat", Help: "The arrays end to end.", Overloads: one(perRow("T[]... -> T[]", concatenateArrays).seesNulls()),
			Aliases: append(typedNames("arrayConcat"), "list_concat", "array_cat", "list_cat")},
		{Name: "array_append", Aliases: named("list_append", "array_push_back"), Help: "An array with an item after its last.",
			Overloads: one(perRow("T[], T -> T[]", func(w *sink, r row) error {
				w.itemsOf(r.items(0), 0, r.items(0).Len())
				w.item(r.raw(1), r.isNull(1))
				return nil
			}).seesNulls())},
		{Name: "array_prepend", Aliases: named("list_prepend"), Help: "An array with an item before its first.",
			Overloads: one(perRow("T, T[] -> T[]", func(w *sink, r row) error {
				w.item(r.raw(0), r.isNull(0))
				w.itemsOf(r.items(1), 0, r.items(1).Len())
				return nil
			}).seesNulls())},
		{Name: "array_reverse", Aliases: append(typedNames("arrayReverse"), "list_reverse"), Help: "The items from last to first.",
			Overloads: one(perRow("T[] -> T[]", func(w *sink, r row) error {
				for items, i := r.items(0), r.items(0).Len()-1; i >= 0; i-- {
					w.item(items.At(i))
				}
				return nil
			}))},
		{Name: "array_sort", Aliases: append(typedNames("arraySort"), "list_sort"), Help: "The items in order, as 'ASC' or 'DESC' and 'NULLS FIRST' or 'NULLS LAST' say.",
			Overloads: one(from(parseItemOrder, 1, 2).perRow("T[], STRING?, STRING? -> T[]", sortArray))},
		{Name: "array_reverse_sort", Aliases: named("list_reverse_sort"), Help: "The items in descending order.",
			Overloads: one(from(func(texts []string) (itemOrder, error) {
				return parseItemOrder(append([]string{"DESC"}, texts...))
			}, 1).perRow("T[], STRING? -> T[]", sortArray))},
		{Name: "array_distinct", Aliases: append(typedNames("arrayDistinct"), "list_distinct"), Help: "The first of each item, without NULLs.",
			Overloads: one(perRow("T[] -> T[]", distinctItems))},
		{Name: "array_union", Aliases: typedNames("arrayUnion"), Help: "The distinct items of two arrays, without NULLs.",
			Overloads: one(perRow("T[], T[] -> T[]", distinctItems))},
		{Name: "array_unique", Aliases: named("list_unique"), Help: "The number of distinct items that are not NULL.",
			Overloads: one(perRow("ARRAY -> LONG", countDistinctItems))},
		{Name: "array_intersect", Aliases: named("list_intersect"), Help: "The distinct items that two arrays share.",
			Overloads: one(perRow("T[], T[] -> T[]", sharedItems))},
		{Name: "array_has_any", Aliases: named("list_has_any", "arrays_overlap", "&&"), Help: "Whether two arrays share an item.",
			Overloads: one(perRow("T[], T[] -> BOOLEAN", func(w *sink, r row) error { return w.bool(anyItemOfSecond(w, r, true)) }))},
		{Name: "array_has_all", Aliases: named("list_has_all", "@>"), Help: "Whether the first array has every item of the second.",
			Overloads: one(perRow("T[], T[] -> BOOLEAN", func(w *sink, r row) error { return w.bool(!anyItemOfSecond(w, r, false)) }))},
		{Name: "flatten", Help: "The items of an array's arrays.", Overloads: one(perRow("T[][] -> T[]", func(w *sink, r row) error {
			for outer, i := r.items(0), 0; i < outer.Len(); i++ {
				inner, _ := outer.At(i)
				w.itemsOf(inner, 0, types.Items(inner).Len())
			}
			return nil
		}))},
		{Name: "array_to_string", Aliases: named("list_to_string", "array_join"), Help: "The items as text with a separator; NULLs are left out, or written as a third argument.",
			Overloads: one(perRow("ARRAY, STRING, STRING? -> STRING", joinItems))},
		{Name: "list_first", Aliases: named("array_first"), Help: "The first item.",
			Overloads: one(perRow("T[] -> T", func(w *sink, r row) error { return itemAt(w, r.items(0), 1) }))},
		{Name: "list_last", Aliases: named("array_last"), Help: "The last item.",
			Overloads: one(perRow("T[] -> T", func(w *sink, r row) error { return itemAt(w, r.items(0), -1) }))},
		{Name: "array_min", Aliases: named("list_min"), Help: "The least item.", Overloads: one(perRow("T[] -> T", extremeItem(-1)))},
		{Name: "array_max", Aliases: named("list_max"), Help: "The greatest item.", Overloads: one(perRow("T[] -> T", extremeItem(1)))},
		{Name: "array_sum", Aliases: named("list_sum", "array_sum_int", "array_sum_long"), Help: "The sum of the items.", Overloads: []Overload{
			perRow("LONG[] -> LONG", sumLongItems).failing(), onBind("ARRAY -> DECIMAL", bindDecimalItemSum).failing(),
			perRow("DOUBLE[] -> DOUBLE", sumDoubleItems(false)),
		}},
		{Name: "array_average", Aliases: named("list_avg", "array_avg"), Help: "The mean of the items.",
			Overloads: one(perRow("DOUBLE[] -> DOUBLE", sumDoubleItems(true)))},
	}
}

// typedNames returns the names that Pinot has for a function, one for each type of item.
func typedNames(name string) []string {
	return []string{name + "Int", name + "Long", name + "Float", name + "Double", name + "String"}
}

func countItems(out *vector.Vector, args []*vector.Vector) error {
	arrays, results := valuesOf[vector.View, int64](out, args)
	for i := range results {
		results[i] = int64(types.Items(arrays[i].Bytes()).Len())
	}
	return nil
}

func bindDimension(_ Env, args []Arg, b *Bound) error {
	if d := args[1].Const; d != nil && !d.Null && d.Type.IsInteger() && d.Int64() == 1 {
		b.Nulls = StrictTotal
		return b.use(countItems)
	}
	b.CanFail = true
	return b.use(try2(func(items []byte, dimension int64) (int64, error) {
		if dimension != 1 {
			return 0, badValue("array_length counts along dimension 1, not %d", dimension)
		}
		return int64(types.Items(items).Len()), nil
	}))
}

func arrayItem(w *sink, r row) error { return itemAt(w, r.items(0), r.long(1)) }

func itemAt(w *sink, items types.Items, place int64) error {
	if place < 0 {
		place += int64(items.Len()) + 1
	}
	if place < 1 || place > int64(items.Len()) {
		return errNull
	}
	return w.borrowItem(items.At(int(place - 1)))
}

// sliceBounds returns the range, from zero and without its end, that x[from:to] takes of n.
func sliceBounds(r row, n int) (start, end int64) {
	bound := func(place int64) int64 {
		if place < 0 {
			return clampPlace(place) + int64(n) + 1
		}
		return place
	}
	return max(bound(r.long(1))-1, 0), min(bound(r.long(2)), int64(n))
}

func sliceArray(w *sink, r row) error {
	start, end := sliceBounds(r, r.items(0).Len())
	w.itemsOf(r.items(0), int(start), int(end))
	return nil
}

func sliceText(w *sink, r row) error {
	start, end := sliceBounds(r, charCount(r.raw(0)))
	return w.borrow(charRange(r.raw(0), start, end))
}

func arrayContains(w *sink, r row) error { return w.bool(findItem(w, r, 1) >= 0) }

func concatenateArrays(w *sink, r row) error {
	err := errNull
	for k := range r.args {
		if !r.isNull(k) {
			w.itemsOf(r.items(k), 0, r.items(k).Len())
			err = nil
		}
	}
	return err
}

// present yields the items that are not NULL.
func present(items types.Items) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		for i := range items.Len() {
			if raw, null := items.At(i); !null && !yield(raw) {
				return
			}
		}
	}
}

type itemOrder struct{ descending, nullsFirst bool }

func parseItemOrder(texts []string) (order itemOrder, err error) {
	for _, text := range texts {
		switch strings.ToUpper(text) {
		case "ASC":
		case "DESC":
			order = itemOrder{true, true}
		case "NULLS FIRST":
			order.nullsFirst = true
		case "NULLS LAST":
			order.nullsFirst = false
		default:
			return order, badValue("%s is not 'ASC', 'DESC', 'NULLS FIRST' or 'NULLS LAST'", quoted(text))
		}
	}
	return order, nil
}

// compareValues orders two values of type t as ORDER BY does.
func compareValues(w *sink, t types.Type, a, b []byte) int {
	if t.Storage() == types.StoreView && !t.ComparesByKey() {
		return bytes.Compare(a, b)
	}
	w.scratch = types.AppendKey(w.scratch[:0], t, a)
	n := len(w.scratch)
	w.scratch = types.AppendKey(w.scratch, t, b)
	return bytes.Compare(w.scratch[:n], w.scratch[n:])
}

func sortArray(w *sink, r row, order itemOrder) error {
	items, t := r.items(0), r.typeOf(0).Item(0)
	places := make([]int32, items.Len())
	for i := range places {
		places[i] = int32(i)
	}
	slices.SortFunc(places, func(i, j int32) int {
		a, aNull := items.At(int(i))
		b, bNull := items.At(int(j))
		switch {
		case aNull || bNull:
			return int(bit(aNull != order.nullsFirst)) - int(bit(bNull != order.nullsFirst))
		case order.descending:
			return compareValues(w, t, b, a)
		}
		return compareValues(w, t, a, b)
	})
	for _, i := range places {
		w.item(items.At(int(i)))
	}
	return nil
}

func joinItems(w *sink, r row) error {
	items, t := r.items(0), r.typeOf(0).Item(0)
	var separator []byte
	for i := range items.Len() {
		raw, null := items.At(i)
		switch {
		case null && !r.has(2):
			continue
		case null:
			raw = r.raw(2)
		case t.Kind != types.KindString:
			w.scratch = types.AppendText(w.scratch[:0], t, raw)
			raw = w.scratch
		}
		w.write(separator)
		w.write(raw)
		separator = r.raw(1)
	}
	return nil
}

func extremeItem(sign int) rowWriter {
	return func(w *sink, r row) error {
		best, none, t := []byte(nil), true, r.typeOf(0).Item(0)
		for raw := range present(r.items(0)) {
			if none || compareValues(w, t, raw, best) == sign {
				best, none = raw, false
			}
		}
		return w.borrowItem(best, none)
	}
}

func sumLongItems(w *sink, r row) error {
	sum, none := types.Int128{}, true
	for raw := range present(r.items(0)) {
		sum, none = sum.Add(types.Widen(types.Load[int64](raw))), false
	}
	if none {
		return errNull
	}
	if x, ok := sum.Int64(); ok {
		return w.long(x)
	}
	return badValue("the sum of %s overflows LONG", shown(r.typeOf(0), r.raw(0)))
}

func bindDecimalItemSum(_ Env, _ []Arg, b *Bound) error {
	item := b.Args[0].Item(0)
	if item.Kind != types.KindDecimal {
		return errNoMatch
	}
	b.Result = types.Decimal(types.MaxPrecision, item.Scale)
	b.Args[0] = types.Array(b.Result)
	return b.useRows(func(w *sink, r row) error {
		sum, err := types.Int128{}, errNull
		for raw := range present(r.items(0)) {
			// A sum of two such numbers that wraps around still has too many digits.
			if sum, err = sum.Add(types.Load[types.Int128](raw)), nil; !sum.FitsPrecision(types.MaxPrecision) {
				return badValue("the sum of %s overflows DECIMAL", shown(r.typeOf(0), r.raw(0)))
			}
		}
		w.write(types.RawOf(&sum))
		return err
	})
}

func sumDoubleItems(mean bool) rowWriter {
	return func(w *sink, r row) error {
		sum, count := 0.0, 0.0
		for raw := range present(r.items(0)) {
			sum, count = sum+types.Load[float64](raw), count+1
		}
		if count == 0 {
			return errNull
		}
		if mean {
			sum /= count
		}
		return w.double(sum)
	}
}
