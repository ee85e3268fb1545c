package function

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spillway-db/spillway/internal/function/jsonpath"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register("JSON", jsonFunctions)

func jsonFunctions() []Def {
	return []Def{
		{Name: "json_extract", Aliases: named("->", "json_extract_path", "json_query"), Overloads: extractors(types.JSON, writeJSON),
			Help: "The JSON at a key, an index from 0, a pointer such as '/a/0' or a path such as '$.a[0]'; an array if the path has wildcards."},
		{Name: "json_extract_string", Aliases: named("->>", "json_extract_path_text"), Overloads: extractors(types.String, writeJSONText),
			Help: "json_extract as text: strings lose their quotes, and null is NULL."},
		{Name: "subscript", Help: "x[key]: a member or item of JSON.", Overloads: onlyForJSON(extractors(types.JSON, writeJSON))},
		{Name: "json_value", Help: "The scalar at a path, or NULL.", Overloads: extractors(types.String, func(w *sink, value gjson.Result) error {
			if value.Type == gjson.JSON || value.Type == gjson.Null {
				return errNull
			}
			return writeJSON(w, value)
		})},
		{Name: "json_exists", Help: "Whether a path finds a value.",
			Overloads: one(standardPaths.perRow("JSON, STRING -> BOOLEAN", func(w *sink, r row, p *jsonpath.Path) error {
				value, err := firstAt(p, r.json(0))
				w.writeByte(bit(value.Exists()))
				return err
			}).failing())},
		{Name: "json_type", Help: "The type of a value, or of the one at a path.", Overloads: inspectors(types.String, func(w *sink, value gjson.Result) error {
			return w.borrow(asBytes(jsonTypeName(value)))
		})},
		{Name: "json_array_length", Help: "The number of an array's items, or 0.", Overloads: inspectors(types.Long, func(w *sink, value gjson.Result) error {
			return w.long(int64(jsonpath.Len(value) * int(bit(value.IsArray()))))
		})},
		{Name: "json_keys", Help: "The names of an object's members.", Overloads: inspectors(types.Array(types.String), func(w *sink, value gjson.Result) error {
			if value.IsObject() {
				value.ForEach(func(key, _ gjson.Result) bool { w.item(asBytes(key.Str), false); return true })
			}
			return nil
		})},
		{Name: "json_valid", Aliases: named("is_json"), Help: "Whether a text is JSON.", Overloads: one(on("STRING -> BOOLEAN", map1(json.Valid)))},
		{Name: "json", Help: "JSON without needless spaces.",
			Overloads: one(perRow("JSON -> JSON", func(w *sink, r row) error { return writeJSON(w, r.json(0)) }))},
		{Name: "to_json", Aliases: named("json_quote", "array_to_json", "row_to_json", "json_format", "to_json_map_str"), Help: "Any value as JSON.",
			Overloads: one(perRow("ANY -> JSON", func(w *sink, r row) error { return writeArgumentAsJSON(w, r, 0) }))},
		{Name: "json_array", Help: "A JSON array of the arguments.", Overloads: one(perRow("ANY?... -> JSON", jsonArray).seesNulls())},
		{Name: "json_object", Help: "A JSON object of names and values in turn.",
			Overloads: one(onBind("ANY?... -> JSON", bindJSONObject).seesNulls().failing())},
	}
}

func (r row) json(k int) gjson.Result { return gjson.Parse(asString(r.raw(k))) }

func compilePath(text string, anyChild bool) (*jsonpath.Path, error) {
	p, err := jsonpath.Compile(text, anyChild)
	if err != nil {
		return nil, badValue("bad JSON path %s: %v", quoted(text), err)
	}
	return p, nil
}

var standardPaths = from(func(texts []string) (*jsonpath.Path, error) {
	switch text := texts[0]; {
	case strings.HasPrefix(text, "$"):
		return compilePath(text, false)
	case strings.HasPrefix(text, "/"):
		return jsonpath.Pointer(text), nil
	default:
		return jsonpath.Key(text), nil
	}
}, 1)

func firstAt(p *jsonpath.Path, root gjson.Result) (gjson.Result, error) {
	value, err := p.First(root)
	return value, searchFailure(err)
}

func searchFailure(err error) error {
	if err != nil {
		return badValue("%v", err)
	}
	return nil
}

// jsonWriter writes the result for a value that exists.
type jsonWriter func(w *sink, value gjson.Result) error

func (write jsonWriter) ifExists(w *sink, value gjson.Result) error {
	if !value.Exists() {
		return errNull
	}
	return write(w, value)
}

// asItem adds what write makes of value, which is not nested, as an item of w.
func (write jsonWriter) asItem(w *sink, value gjson.Result) {
	w.scratch = append(w.scratch[:0], make([]byte, max(len(value.Raw), types.Long.Width()))...) // No result is longer.
	inner := sink{buf: w.scratch}
	if err := write.ifExists(&inner, value); inner.borrows {
		w.item(inner.borrowed, false)
	} else {
		w.item(inner.buf[:inner.size], err != nil)
	}
}

func (write jsonWriter) atPath(result types.Type) Overload {
	return onBind("JSON, STRING -> "+result.String(), func(_ Env, args []Arg, b *Bound) error {
		if p, ok, _ := standardPaths.constant(args); ok && p.Many && !result.IsNested() {
			b.Result, b.CanFail = types.Array(result), true
			return b.useRows(func(w *sink, r row) error {
				return searchFailure(p.Each(r.json(0), false, func(value gjson.Result, _ string) bool {
					write.asItem(w, value)
					return true
				}))
			})
		} else if ok && p.Many {
			b.CanFail = true
		}
		return standardPaths.bind(args, b, func(w *sink, r row, p *jsonpath.Path) error {
			if p.Many {
				return badValue("the JSON path %s cannot have wildcards here", quoted(r.raw(1)))
			}
			value, _ := p.First(r.json(0)) // Only a wildcard can go too deep.
			return write.ifExists(w, value)
		})
	})
}

func extractors(result types.Type, write jsonWriter) []Overload {
	return []Overload{
		write.atPath(result),
		perRow("JSON, LONG -> "+result.String(), func(w *sink, r row) error {
			return write.ifExists(w, jsonpath.Item(r.json(0), int(r.long(1))))
		}),
		perRow("JSON, STRING[] -> "+result.String()+"[]", func(w *sink, r row) error {
			for paths, i := r.items(1), 0; i < paths.Len(); i++ {
				text, null := paths.At(i)
				p, err := standardPaths.compile([]string{string(text)})
				if err != nil {
					return err
				} else if null || p.Many {
					return badValue("the JSON paths %s cannot have NULLs or wildcards", shown(r.typeOf(1), r.raw(1)))
				}
				value, _ := p.First(r.json(0))
				write.asItem(w, value)
			}
			return nil
		}).failing(),
	}
}

func inspectors(result types.Type, write jsonWriter) []Overload {
	return []Overload{
		perRow("JSON -> "+result.String(), func(w *sink, r row) error { return write.ifExists(w, r.json(0)) }), write.atPath(result),
	}
}

// onlyForJSON keeps overloads from taking text as JSON.
func onlyForJSON(overloads []Overload) []Overload {
	return onlyWhen(func(args []Arg, _ *Bound) bool { return args[0].Type.Kind == types.KindJSON }, overloads)
}

func jsonTypeName(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "ARRAY"
	case value.IsObject():
		return "OBJECT"
	case value.IsBool():
		return "BOOLEAN"
	case value.Type == gjson.String:
		return "VARCHAR"
	case value.Type == gjson.Null:
		return "NULL"
	case strings.ContainsAny(value.Raw, ".eE"):
		return "DOUBLE"
	case strings.HasPrefix(value.Raw, "-"):
		return "BIGINT"
	}
	return "UBIGINT"
}

// writeJSON leaves out spaces, and the zeros that end a fraction.
func writeJSON(w *sink, value gjson.Result) error {
	for text := asBytes(value.Raw); len(text) > 0; {
		n := 1
		switch c := text[0]; {
		case c == '"':
			for n < len(text) && text[n] != '"' {
				n += 1 + int(bit(text[n] == '\\'))
			}
			n = min(n+1, len(text))
			w.write(text[:n])
		case c == '.':
			for n < len(text) && text[n]-'0' < 10 {
				n++
			}
			w.write(text[:max(len(bytes.TrimRight(text[:n], "0")), min(n, 2))])
		case c > ' ':
			w.writeByte(c)
		}
		text = text[n:]
	}
	return nil
}

func writeJSONText(w *sink, value gjson.Result) error {
	switch {
	case value.Type == gjson.Null:
		return errNull
	case value.Type != gjson.String:
		return writeJSON(w, value)
	}
	w.writeString(value.Str)
	return nil
}

func writeArgumentAsJSON(w *sink, r row, k int) error {
	if r.isNull(k) {
		w.writeString("null")
		return nil
	}
	return w.writeScratch(types.AppendJSON(w.scratch[:0], r.typeOf(k), r.raw(k)))
}

// writeArgumentsAsJSON puts separators, in turn, between the arguments.
func writeArgumentsAsJSON(w *sink, r row, brackets, separators string) (err error) {
	w.writeByte(brackets[0])
	for k := 0; r.has(k) && err == nil; k++ {
		if k > 0 {
			w.writeByte(separators[(k-1)%len(separators)])
		}
		err = writeArgumentAsJSON(w, r, k)
	}
	w.writeByte(brackets[1])
	return err
}

func jsonArray(w *sink, r row) error { return writeArgumentsAsJSON(w, r, "[]", ",") }

func bindJSONObject(_ Env, args []Arg, b *Bound) error {
	if len(args)%2 != 0 {
		return badCall("json_object takes names and values in pairs, not %d arguments", len(args))
	}
	for k := 0; k < len(args); k += 2 {
		b.Args[k] = types.String
	}
	return b.useRows(func(w *sink, r row) error {
		for k := 0; r.has(k); k += 2 {
			if r.isNull(k) {
				return badValue("the name of a JSON member cannot be NULL")
			}
		}
		return writeArgumentsAsJSON(w, r, "{}", ":,")
	})
}
