package aggregate

import (
	"cmp"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var pickDefs = []Def{
	{Name: "any_value", Signatures: []string{"x"}, bind: bindTaker(taker{}),
		Help: "A value that is not NULL; with ORDER BY, the first."},
	{Name: "first", Aliases: []string{"arbitrary"}, Signatures: []string{"x"}, bind: bindTaker(taker{keepsNulls: true}),
		Help: "The first value by ORDER BY, NULL or not; without it, any."},
	{Name: "last", Signatures: []string{"x"}, bind: bindTaker(taker{last: true, keepsNulls: true}),
		Help: "The last value by ORDER BY, NULL or not; without it, any."},
	{Name: "arg_min", Aliases: []string{"min_by"}, Signatures: []string{"x, key"}, bind: bindPicker(picker{}),
		Help: "x from the row with the smallest key, of the rows where neither is NULL."},
	{Name: "arg_max", Aliases: []string{"max_by"}, Signatures: []string{"x, key"}, bind: bindPicker(picker{largest: true}),
		Help: "x from the row with the largest key, of the rows where neither is NULL."},
	{Name: "arg_min_null", Signatures: []string{"x, key"}, bind: bindPicker(picker{keepsNulls: true}),
		Help: "arg_min, where x may be NULL."},
	{Name: "arg_max_null", Signatures: []string{"x, key"}, bind: bindPicker(picker{largest: true, keepsNulls: true}),
		Help: "arg_max, where x may be NULL."},
	{Name: "firstWithTime", Signatures: []string{"x, time", "x, time, type"}, bind: bindPicker(picker{}),
		Help: "x, cast to the type, from the row with the earliest time."},
	{Name: "lastWithTime", Signatures: []string{"x, time", "x, time, type"}, bind: bindPicker(picker{largest: true, lastOfTies: true}),
		Help: "x, cast to the type, from the row with the latest time."},
}

func bindTaker(kind taker) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		f, t := kind, c.args[0].Type
		f.value = newCell(t, 0)
		return c.inOrder(folded(&f, t, t), f.keepsNulls), nil
	}
}

func bindPicker(kind picker) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		f, t, key := kind, c.namedType(2), c.args[1].Type
		f.key = newCell(key, 0)
		f.value = new(newCell(t, f.key.end()))
		return c.inOrder(folded(&f, t, t, key), f.keepsNulls), nil
	}
}

// picker keeps the smallest or largest key, of any type. With a value, the key
// is the second argument, and the result is the first argument from its row.
type picker struct {
	key        cell
	value      *cell
	largest    bool
	lastOfTies bool
	keepsNulls bool // A row whose value is NULL counts.
}

func (f *picker) State() []types.Type {
	if f.value == nil {
		return f.key.state()
	}
	return append(f.key.state(), f.value.state()...)
}

// wins reports whether a new key, in that order to the kept one, replaces it.
func (f *picker) wins(order int) bool {
	if order == 0 {
		return f.lastOfTies
	}
	return order > 0 == f.largest
}

func (f *picker) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	keys, values := args[len(args)-1], args[0]
	validKeys, validValues := keys.Validity(), values.Validity()
	compare := comparer(f.key.typ)
	for i, g := range groups {
		null := isNull(validValues, i)
		if isNull(validKeys, i) || null && !f.keepsNulls {
			continue
		}
		key := keys.Raw(i)
		if *f.key.tag(g, offset) != tagEmpty && !f.wins(compare(key, f.key.get(g, offset))) {
			continue
		}
		f.key.set(g, offset, key, arena)
		if null {
			*f.value.tag(g, offset) = tagNull
		} else if f.value != nil {
			f.value.set(g, offset, values.Raw(i), arena)
		}
	}
	return nil
}

func (f *picker) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	compare := comparer(f.key.typ)
	for i, g := range groups {
		if *f.key.tag(from[i], offset) == tagEmpty {
			continue
		}
		if *f.key.tag(g, offset) == tagEmpty || f.wins(compare(f.key.get(from[i], offset), f.key.get(g, offset))) {
			f.key.copyFrom(g, from[i], offset, arena)
			if f.value != nil {
				f.value.copyFrom(g, from[i], offset, arena)
			}
		}
	}
	return nil
}

func (f *picker) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	cmp.Or(f.value, &f.key).finish(groups, offset, out)
	return nil
}

// taker keeps the first or the last value that it is given.
type taker struct {
	value            cell
	last, keepsNulls bool
}

func (f *taker) State() []types.Type { return f.value.state() }

func (f *taker) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	valid := args[0].Validity()
	for i, g := range groups {
		switch tag := f.value.tag(g, offset); {
		case *tag != tagEmpty && !f.last:
		case !isNull(valid, i):
			f.value.set(g, offset, args[0].Raw(i), arena)
		case f.keepsNulls:
			*tag = tagNull
		}
	}
	return nil
}

func (f *taker) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	for i, g := range groups {
		if *f.value.tag(from[i], offset) != tagEmpty && (f.last || *f.value.tag(g, offset) == tagEmpty) {
			f.value.copyFrom(g, from[i], offset, arena)
		}
	}
	return nil
}

func (f *taker) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	f.value.finish(groups, offset, out)
	return nil
}
