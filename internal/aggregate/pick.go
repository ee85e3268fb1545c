package aggregate

import (
	"cmp"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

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
