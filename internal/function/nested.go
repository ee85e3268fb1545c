package function

import (
	"bytes"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register("Structs and maps", nestedFunctions)

func nestedFunctions() []Def {
	fieldOverloads := []Overload{onBind("STRUCT, STRING -> ANY", bindField), onBind("STRUCT, LONG -> ANY", bindField)}
	return []Def{
		{Name: "struct_pack", Help: "A struct of named arguments, as in struct_pack(a := 1).",
			Overloads: one(onBind("ANY... -> STRUCT", bindStruct(true)).seesNulls())},
		{Name: "row", Help: "A struct whose fields have no names.", Overloads: one(onBind("ANY... -> STRUCT", bindStruct(false)).seesNulls())},
		{Name: "struct_insert", Help: "A struct with named arguments added as fields.",
			Overloads: one(onBind("STRUCT, ANY... -> STRUCT", bindStructInsert).seesNulls())},
		{Name: "struct_extract", Aliases: named("struct_extract_at"), Help: "A struct's field, by name or by place from 1.", Overloads: fieldOverloads},
		{Name: "subscript", Aliases: named("array_extract", "list_extract", "list_element", "item"),
			Help: "x[i]: an item or character, counted from 1 or back from -1; a map's value; a struct's field.",
			Overloads: append([]Overload{
				perRow("T[], LONG -> T", arrayItem), on("STRING, LONG -> STRING", partOf(func(s []byte, i int64) []byte { return substring(s, i, 1) })),
				mapLookup("ANY", mapValue),
			}, fieldOverloads...)},
		{Name: "map", Help: "A map from an array of keys and an array of values.", Overloads: []Overload{
			onBind("ARRAY, ARRAY -> MAP", func(_ Env, _ []Arg, b *Bound) error {
				b.Result = types.Map(b.Args[0].Item(0), b.Args[1].Item(0))
				return b.useRows(mapOfArrays)
			}).failing(),
			onBind("-> MAP", func(_ Env, _ []Arg, b *Bound) error {
				b.Result = types.Map(types.Null, types.Null)
				return b.useRows(argumentsAsItems)
			}),
		}},
		{Name: "map_from_entries", Help: "A map from an array of structs of a key and a value.",
			Overloads: one(onBind("ARRAY -> MAP", bindMapOfEntries).failing())},
		{Name: "map_entries", Help: "A map's entries as an array of structs.", Overloads: one(onBind("MAP -> ARRAY", bindMapEntries))},
		{Name: "map_keys", Help: "A map's keys.", Overloads: one(mapSide(0))},
		{Name: "map_values", Help: "A map's values.", Overloads: one(mapSide(1))},
		{Name: "map_contains", Help: "Whether a map has a key.", Overloads: one(mapLookup("BOOLEAN", mapContains))},
		{Name: "map_extract_value", Aliases: named("map_value"), Help: "The value of a key, or NULL.", Overloads: one(mapLookup("ANY", mapValue))},
		{Name: "map_extract", Aliases: named("element_at"), Help: "An array with the value of a key, or an empty one.",
			Overloads: one(mapLookup("ARRAY", func(w *sink, r row) error {
				if at := findItem(w, r, 2); at >= 0 {
					w.item(r.items(0).At(at + 1))
				}
				return nil
			}))},
		{Name: "cardinality", Help: "The number of a map's entries or an array's items.", Overloads: []Overload{
			on("ARRAY -> LONG", countItems).total(), on("MAP -> LONG", map1(func(m []byte) int64 { return int64(types.Items(m).Len() / 2) })).total(),
		}},
	}
}

func argumentsAsItems(w *sink, r row) error {
	for k := range r.args {
		w.item(r.raw(k), r.isNull(k))
	}
	return nil
}

func withNamedFields(t types.Type, args []Arg) (types.Type, error) {
	for _, arg := range args {
		if arg.Name == "" {
			return t, badCall("each field of a struct needs a name, as in a := 1")
		}
		if fieldNamed(t, arg.Name) >= 0 {
			return t, badCall("the struct has two fields named %q", arg.Name)
		}
		t.Fields = append(slices.Clip(t.Fields), types.Field{Name: arg.Name, Type: arg.Type})
	}
	return t, nil
}

func bindStruct(withNames bool) binder {
	return func(_ Env, args []Arg, b *Bound) (err error) {
		if b.Result = types.Struct(); withNames {
			if b.Result, err = withNamedFields(b.Result, args); err != nil {
				return err
			}
		} else {
			for _, arg := range args {
				b.Result.Fields = append(b.Result.Fields, types.Field{Type: arg.Type})
			}
		}
		return b.useRows(argumentsAsItems)
	}
}

func bindStructInsert(_ Env, args []Arg, b *Bound) (err error) {
	if b.Result, err = withNamedFields(b.Args[0], args[1:]); err != nil {
		return err
	}
	return b.useRows(func(w *sink, r row) error {
		if r.isNull(0) {
			for range r.typeOf(0).Fields {
				w.item(nil, true)
			}
		}
		w.itemsOf(r.items(0), 0, r.items(0).Len())
		return argumentsAsItems(w, row{r.args[1:], r.i})
	})
}

func bindField(_ Env, args []Arg, b *Bound) error {
	t, which := b.Args[0], args[1].Const
	if which == nil || which.Null {
		return badCall("a struct's field must be chosen by a constant")
	}
	at, hint := -1, ""
	if which.Type.Kind == types.KindString {
		names := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			names[i] = f.Name
		}
		at, hint = fieldNamed(t, string(which.Raw)), fault.DidYouMean(string(which.Raw), names)
	} else if which.Type.IsInteger() {
		at = int(clampPlace(which.Int64())) - 1
	}
	if at < 0 || at >= len(t.Fields) {
		return badCall("%s has no field %s%s", t, shown(which.Type, which.Raw), hint)
	}
	b.Result = t.Item(at)
	return b.useRows(func(w *sink, r row) error { return w.borrowItem(r.items(0).At(at)) })
}

// findItem returns the first of every step items of the first argument that is the second, or -1. NULL finds NULL.
func findItem(w *sink, r row, step int) int {
	items, t, wantNull := r.items(0), r.typeOf(1), r.isNull(1)
	w.scratch = w.scratch[:0]
	want := keyOf(w, t, r.raw(1))
	kept := len(w.scratch)
	for i := 0; i < items.Len(); i += step {
		w.scratch = w.scratch[:kept]
		if raw, null := items.At(i); null == wantNull && (null || bytes.Equal(keyOf(w, t, raw), want)) {
			return i
		}
	}
	return -1
}

// mapLookup declares a function of a map and a key. A result of ANY is the value, and one of ARRAY holds values.
func mapLookup(result string, f rowWriter) Overload {
	return onBind("MAP, ANY -> "+result, func(env Env, args []Arg, b *Bound) error {
		key, err := Common(env, []Arg{{Type: b.Args[0].Item(0)}, args[1]})
		if err != nil {
			return err
		}
		value := b.Args[0].Item(1)
		switch b.Args = []types.Type{types.Map(key, value), key}; result {
		case "ANY":
			b.Result = value
		case "ARRAY":
			b.Result = types.Array(value)
		}
		return b.useRows(f)
	})
}

func mapContains(w *sink, r row) error { return w.bool(findItem(w, r, 2) >= 0) }

func mapValue(w *sink, r row) error {
	at := findItem(w, r, 2)
	if at < 0 {
		return errNull
	}
	return w.borrowItem(r.items(0).At(at + 1))
}

func mapSide(side int) Overload {
	return onBind("MAP -> ARRAY", func(_ Env, _ []Arg, b *Bound) error {
		b.Result = types.Array(b.Args[0].Item(side))
		return b.useRows(func(w *sink, r row) error {
			for items, i := r.items(0), side; i < items.Len(); i += 2 {
				w.item(items.At(i))
			}
			return nil
		})
	})
}

func writeMap(w *sink, keyType types.Type, count int, keys, values itemSource) error {
	seen := newItemSet(w, keyType, count, keys)
	for i := range count {
		key, null := keys(i)
		if null {
			return badValue("a map's key cannot be NULL")
		}
		if !seen.add(i) {
			return badValue("the map has the key %s twice", shown(keyType, key))
		}
		w.item(key, false)
		w.item(values(i))
	}
	return nil
}

func mapOfArrays(w *sink, r row) error {
	keys, values := r.items(0), r.items(1)
	if keys.Len() != values.Len() {
		return badValue("a map needs as many values as keys, not %d for %d", values.Len(), keys.Len())
	}
	return writeMap(w, r.typeOf(0).Item(0), keys.Len(), keys.At, values.At)
}

func bindMapOfEntries(_ Env, _ []Arg, b *Bound) error {
	t := b.Args[0].Item(0)
	if t.Kind != types.KindStruct || len(t.Fields) != 2 {
		return badCall("map_from_entries takes structs of two fields, not %s", t)
	}
	b.Result = types.Map(t.Item(0), t.Item(1))
	return b.useRows(func(w *sink, r row) error {
		entries := r.items(0)
		field := func(k int) itemSource {
			return func(i int) ([]byte, bool) {
				if entry, null := entries.At(i); !null {
					return types.Items(entry).At(k)
				}
				return nil, true
			}
		}
		return writeMap(w, t.Item(0), entries.Len(), field(0), field(1))
	})
}

func bindMapEntries(_ Env, _ []Arg, b *Bound) error {
	b.Result = types.Array(types.Struct(b.Args[0].Fields...))
	return b.useRows(func(w *sink, r row) error {
		var entry types.ItemsBuilder
		for items, i := r.items(0), 0; i < items.Len(); i += 2 {
			entry.Add(items.At(i))
			entry.Add(items.At(i + 1))
			w.item(entry.Finish(), false)
		}
		return nil
	})
}
