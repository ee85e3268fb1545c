package function

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/types"
)

// itemCaster builds nested values of converted items.
type itemCaster struct {
	converters []converter // For each field of the type.
	items      types.ItemsBuilder
	buf        []byte
	isMap      bool
	added      int
	err        error
}

// newItemCaster returns nil unless each field of to converts from what source returns for it.
func (c caster) newItemCaster(to types.Type, source func(field int) types.Type) *itemCaster {
	ic := &itemCaster{isMap: to.Kind == types.KindMap}
	for i, field := range to.Fields {
		convert := c.converter(source(i), field.Type)
		if convert == nil {
			return nil
		}
		if source(i).Kind == types.KindJSON && field.Type.Kind == types.KindString {
			convert = func(dst, raw []byte) ([]byte, error) { return append(dst, jsonScalarText(raw)...), nil }
		}
		ic.converters = append(ic.converters, convert)
	}
	return ic
}

func (ic *itemCaster) add(raw []byte, null bool) {
	field := ic.added % len(ic.converters)
	if ic.added++; !null && ic.err == nil {
		var err error
		ic.buf, err = ic.converters[field](ic.buf[:0], raw)
		if null = errors.Is(err, errNull); !null {
			ic.err = err
		}
	}
	if null && ic.isMap && field == 0 {
		ic.err = errNoValue
	}
	ic.items.Add(ic.buf, null)
}

func (ic *itemCaster) finish(dst []byte) ([]byte, error) {
	err := ic.err
	ic.added, ic.err = 0, nil
	return append(dst, ic.items.Finish()...), err
}

func (c caster) fromNested(from, to types.Type) converter {
	sources := fieldSources(from, to)
	if from.Kind != to.Kind || sources == nil {
		return nil
	}
	ic := c.newItemCaster(to, func(field int) types.Type {
		if sources[field] < 0 {
			return types.Null
		}
		return from.Item(sources[field])
	})
	if ic == nil {
		return nil
	}
	return func(dst, raw []byte) ([]byte, error) {
		items := types.Items(raw)
		if to.Kind != types.KindStruct {
			for i := range items.Len() {
				ic.add(items.At(i))
			}
			return ic.finish(dst)
		}
		for _, source := range sources {
			if source < 0 {
				ic.add(nil, true)
			} else {
				ic.add(items.At(source))
			}
		}
		return ic.finish(dst)
	}
}

// fieldNamed returns the index of t's field of that name, or -1.
func fieldNamed(t types.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name != "" && strings.EqualFold(f.Name, name) })
}

// writtenMember is an item of a nested value that is written as text.
type writtenMember struct {
	name, value []byte
	null        bool
}

// memberSplitter takes apart the text of a value of a nested kind.
type memberSplitter func(text []byte, kind types.Kind) ([]writtenMember, bool)

// fromMembers converts STRING or JSON to a nested type.
func (c caster) fromMembers(from, to types.Type, split memberSplitter) converter {
	ic := c.newItemCaster(to, func(field int) types.Type {
		if to.Kind == types.KindMap && field == 0 {
			return types.String
		}
		return from
	})
	if ic == nil {
		return nil
	}
	return func(dst, text []byte) ([]byte, error) {
		members, ok := split(bytes.TrimSpace(text), to.Kind)
		if ok && to.Kind == types.KindStruct {
			members, ok = inFieldOrder(members, to)
		}
		if !ok {
			return dst, errNoValue
		}
		for _, m := range members {
			if to.Kind == types.KindMap {
				ic.add(m.name, false)
			}
			ic.add(m.value, m.null)
		}
		return ic.finish(dst)
	}
}

func inFieldOrder(members []writtenMember, t types.Type) ([]writtenMember, bool) {
	fields := slices.Repeat([]writtenMember{{null: true}}, len(t.Fields))
	for _, m := range members {
		i := fieldNamed(t, string(m.name))
		if i < 0 {
			return nil, false
		}
		fields[i] = m
	}
	return fields, true
}

// splitNestedText reads [a, b], {name: a} or {key=a}.
func splitNestedText(text []byte, kind types.Kind) (members []writtenMember, ok bool) {
	marks := [...]string{types.KindArray: "[]", types.KindStruct: "{}:", types.KindMap: "{}="}[kind]
	if len(text) < 2 || text[0] != marks[0] || text[len(text)-1] != marks[1] {
		return nil, false
	}
	for rest := bytes.TrimSpace(text[1 : len(text)-1]); len(rest) > 0; {
		var m writtenMember
		if kind != types.KindArray {
			if m.name, rest, ok = cutOutsideBrackets(rest, marks[2]); !ok || rest == nil {
				return nil, false
			}
			m.name = unquoteMember(m.name)
		}
		if m.value, rest, ok = cutOutsideBrackets(rest, ','); !ok {
			return nil, false
		}
		m.null = bytes.EqualFold(m.value, []byte("null"))
		m.value = unquoteMember(m.value)
		members = append(members, m)
	}
	return members, true
}

// cutOutsideBrackets cuts text at the first separator outside quotes and brackets.
// If there is none, rest is nil. ok is false if they do not balance.
func cutOutsideBrackets(text []byte, separator byte) (before, rest []byte, ok bool) {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '[' || c == '{' || c == '(':
			depth++
		case c == ']' || c == '}' || c == ')':
			depth--
		case c == separator && depth == 0:
			return bytes.TrimSpace(text[:i]), text[i+1:], true
		}
	}
	return bytes.TrimSpace(text), nil, depth == 0 && quote == 0
}

func unquoteMember(text []byte) []byte {
	if len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '\'' && text[0] != '"' {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 1; i < len(text)-1; i++ {
		if text[i] == '\\' {
			i++
		}
		plain = append(plain, text[i])
	}
	return plain
}

func (c caster) fromJSON(to types.Type) converter {
	convert := c.fromText(to)
	if to.IsNested() {
		convert = c.fromMembers(types.JSON, to, splitNestedJSON)
	}
	if convert == nil {
		return nil
	}
	return func(dst, raw []byte) ([]byte, error) {
		switch raw = bytes.TrimSpace(raw); {
		case string(raw) == "null":
			return dst, errNull
		case to.IsNumeric() && (string(raw) == "true" || string(raw) == "false"):
			raw = []byte{'0' + bit(raw[0] == 't')}
		default:
			raw = jsonScalarText(raw)
		}
		return convert(dst, raw)
	}
}

// jsonScalarText returns the content of a JSON string, and any other value as it is.
func jsonScalarText(raw []byte) []byte {
	var text string
	if len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		return raw
	}
	return []byte(text)
}

func splitNestedJSON(text []byte, kind types.Kind) (members []writtenMember, ok bool) {
	decoder, opening := json.NewDecoder(bytes.NewReader(text)), json.Delim('{')
	if kind == types.KindArray {
		opening = '['
	}
	if token, err := decoder.Token(); err != nil || token != opening {
		return nil, false
	}
	for decoder.More() {
		var name string
		if kind != types.KindArray {
			token, err := decoder.Token()
			if name, ok = token.(string); err != nil || !ok {
				return nil, false
			}
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil, false
		}
		members = append(members, writtenMember{[]byte(name), value, string(value) == "null"})
	}
	return members, true
}
