package json

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// reading is a type, and how JSON is read as it.
type reading struct {
	types.Type
	stated bool   // The options gave the type: other keys are not wanted, and strings may spell any value.
	layout string // The stated layout of a DATE or TIMESTAMP.

	parent *reading
	key    string     // In the parent, if that is a STRUCT.
	start  string     // How that key is usually written, up to its colon; empty if it needs escapes.
	items  []*reading // A STRUCT's fields, an ARRAY's element or a MAP's value.
	byKey  map[string]int

	anyCase map[string]int // The stated fields whose keys may be in any case, by their lower case.
}

// structOf returns the STRUCT of readings that have their keys.
func structOf(items []*reading) *reading {
	r, names := &reading{items: items, byKey: map[string]int{}}, make([]string, len(items))
	for i, item := range items {
		item.parent, r.byKey[item.key] = r, i
		if plainEnd([]byte(item.key), 0) == len(item.key) {
			item.start = `"` + item.key + `":`
		}
		if names[i] = item.key; item.key == "" {
			names[i] = fmt.Sprintf("C%d", i)
		}
	}
	r.Kind = types.KindStruct
	for i, name := range source.UniqueNames(names) {
		r.Fields = append(r.Fields, types.Field{Name: name, Type: items[i].Type})
	}
	return r
}

// collectionOf returns the ARRAY or MAP of item.
func collectionOf(kind types.Kind, item *reading) *reading {
	if item.parent = (&reading{Type: types.Array(item.Type), items: []*reading{item}}); kind == types.KindMap {
		item.parent.Type = types.Map(types.String, item.Type)
	}
	return item.parent
}

func statedReading(t types.Type, o *options) (r *reading) {
	switch r = (&reading{Type: t}); t.Kind {
	case types.KindStruct:
		items := make([]*reading, len(t.Fields))
		for i, f := range t.Fields {
			items[i] = statedReading(f.Type, o)
			items[i].key = f.Name
		}
		r = structOf(items)
		r.anyCase = map[string]int{}
		for i, item := range items {
			r.anyCase[strings.ToLower(item.key)] = i
		}
	case types.KindArray, types.KindMap:
		r = collectionOf(t.Kind, statedReading(t.Fields[len(t.Fields)-1].Type, o))
	case types.KindDate:
		r.layout = o.dateLayout
	case types.KindTimestamp:
		r.layout = o.timestampLayout
	default:
	}
	r.stated = true
	return r
}

// pinKeys makes each stated key that the sample has in that very spelling match no other, so that "e" is not "E".
func (r *reading) pinKeys(sampled *shape) {
	switch {
	case sampled == nil:
	case r.Kind == types.KindArray:
		r.items[0].pinKeys(sampled.element)
	case r.Kind == types.KindMap:
		r.items[0].pinKeys(sampled.values)
		for _, member := range sampled.members {
			r.items[0].pinKeys(member)
		}
	case r.Kind == types.KindStruct:
		for _, member := range sampled.members {
			if field, ok := r.byKey[member.key]; ok {
				delete(r.anyCase, strings.ToLower(member.key))
				r.items[field].pinKeys(member)
			} else if field, ok := r.anyCase[strings.ToLower(member.key)]; ok {
				r.items[field].pinKeys(member)
			}
		}
	}
}

// fieldInAnyCase returns the stated field that key is another spelling of, or -1.
func (r *reading) fieldInAnyCase(key []byte) int {
	const longest = 1 << 10
	if len(r.anyCase) == 0 || len(key) > longest {
		return -1
	}
	lower := make([]byte, 0, 64)
	for _, c := range string(key) {
		lower = utf8.AppendRune(lower, unicode.ToLower(c))
	}
	if field, ok := r.anyCase[string(lower)]; ok {
		return field
	}
	return -1
}

func (r *reading) takesAll() bool { return r.Kind == types.KindString || r.Kind == types.KindJSON }

// path names the value within its record.
func (r *reading) path() string {
	switch {
	case r.parent == nil:
		return ""
	case r.parent.Kind != types.KindStruct:
		return r.parent.path() + "[]"
	}
	return strings.TrimPrefix(r.parent.path()+"."+r.key, ".")
}

// decoder turns checked text into raw values.
type decoder struct {
	parser
	out       source.Builder
	unescaped memory.Buffer[byte]
	hashes    memory.Buffer[uint64]
}

// content returns what a checked string holds, given what is between its quotes. It is good until the next call.
func (d *decoder) content(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted
	}
	return unescape(d.unescaped.Resize(d.out.Mem, len(quoted)), quoted)
}

const sampleAdvice = "set sample_size=-1 to detect from every record"

// findKey returns which field of a STRUCT the key at i is, or -1 if it is not wanted, and where its value starts.
func (d *decoder) findKey(of *reading, i, likely int) (field, value int) {
	if likely < len(of.items) {
		start := of.items[likely].start
		if end := i + len(start); end > i && end <= len(d.text) && string(d.text[i:end]) == start {
			_, value = d.next(end)
			return likely, value
		}
	}
	quoted, value := d.skipKey(i)
	if value == failed {
		return -1, failed
	}
	key := d.content(quoted)
	field, known := of.byKey[string(key)]
	switch {
	case known:
		return field, value
	case of.stated:
		return of.fieldInAnyCase(key), value
	}
	within := ""
	if of.parent != nil {
		within = fmt.Sprintf(" of %q", of.path())
	}
	return -1, d.fail(i, "the key %s%s is not among those detected from a sample; %s, or name the keys to keep in columns", source.Show(key), within, sampleAdvice)
}

func (d *decoder) repeatedKey(at int) int {
	quoted, _ := d.skipKey(at)
	return d.fail(at, "the key %s is twice in one object, so one value would be lost; read_json_objects reads such records whole", source.Show(quoted))
}

// decode appends the raw form of the value at i, or nothing if it is null, and returns its end.
func (d *decoder) decode(as *reading, i int) int {
	switch c := d.text[i]; {
	case c == 'n':
		return i + len("null")
	case c == '{' && as.Kind == types.KindStruct:
		return d.decodeStruct(as, i)
	case c == '{' && as.Kind == types.KindMap:
		return d.decodeMap(as.items[0], i)
	case c == '[' && as.Kind == types.KindArray:
		return d.decodeArray(as.items[0], i)
	}
	end := d.skipValue(i, 0)
	text, quoted := d.text[i:end], d.text[i] == '"'
	if quoted && as.Kind != types.KindJSON {
		text = d.content(text[1 : len(text)-1])
	}
	switch {
	case quoted && (as.takesAll() || as.Kind == types.KindBytes):
		d.out.Append(text)
	case as.takesAll():
		from := d.out.Len()
		d.out.Truncate(from + len(compact(d.out.Extend(len(text)), text)))
	case as.Storage() == types.StoreView || !as.parse(text, quoted, d.out.Extend(as.Width())):
		return d.misfit(as, i, end)
	}
	return end
}

func (d *decoder) misfit(as *reading, from, to int) int {
	value, name := source.Show(d.text[from:to]), as.Type.String()
	if as.IsNested() {
		name = as.Kind.String()
	}
	if d.text[from] == '"' {
		value = source.Show(d.text[from+1 : to-1])
	}
	if as.stated {
		return d.fail(from, "the value %s of %q is not a valid %s; give it a wider type in columns, such as STRING", value, as.path(), name)
	}
	return d.fail(from, "the value %s of %q does not fit %s, the type detected from a sample; %s, or state its type in columns", value, as.path(), name, sampleAdvice)
}

func (d *decoder) decodeStruct(as *reading, i int) int {
	mark, inOrder, last := d.out.BeginFields(len(as.items)), true, -1
	i, more := d.enter(i, '}')
	for more {
		field, value := d.findKey(as, i, last+1)
		if value == failed {
			return failed
		}
		if field < 0 {
			i, more = d.onward(d.skipValue(value, 0), '}')
			continue
		}
		from := d.out.Len()
		end := d.decode(as.items[field], value)
		if end == failed {
			return failed
		}
		if !d.out.Field(mark, field, from, d.text[value] == 'n') {
			return d.repeatedKey(i)
		}
		inOrder, last = inOrder && field > last, field
		i, more = d.onward(end, '}')
	}
	d.out.EndFields(mark, inOrder)
	return i
}

func (d *decoder) decodeArray(element *reading, i int) int {
	mark := d.out.Begin()
	i, more := d.enter(i, ']')
	for more {
		end := d.decode(element, i)
		if end == failed {
			return failed
		}
		d.out.Item(mark, d.text[i] == 'n')
		i, more = d.onward(end, ']')
	}
	d.out.End(mark)
	return i
}

func (d *decoder) decodeMap(value *reading, start int) int {
	mark, from := d.out.Begin(), d.out.Len()
	i, more := d.enter(start, '}')
	for more {
		quoted, at := d.skipKey(i)
		d.out.Append(d.content(quoted))
		d.out.Item(mark, false)
		end := d.decode(value, at)
		if end == failed {
			return failed
		}
		d.out.Item(mark, d.text[at] == 'n')
		i, more = d.onward(end, '}')
	}
	d.out.End(mark)
	if key, ok := d.repeatedIn(d.out.Bytes()[from:]); ok {
		return d.fail(start, "the key %s is twice in one object of %q, which a MAP cannot hold; state its type in columns as JSON", source.Show(key), value.parent.path())
	}
	return i
}

// repeatedIn returns a key that a MAP has twice, if there is one.
func (d *decoder) repeatedIn(entries types.Items) ([]byte, bool) {
	const indexBits = 32
	keyOf := func(hash uint64) []byte {
		key, _ := entries.At(2 * int(uint32(hash)))
		return key
	}
	hashes := d.hashes.Resize(d.out.Mem, entries.Len()/2)
	for i := range hashes {
		hashes[i] = xxh3.Hash(keyOf(uint64(i)))<<indexBits | uint64(i)
	}
	slices.Sort(hashes)
	for i, hash := range hashes {
		for k := i + 1; k < len(hashes) && hashes[k]>>indexBits == hash>>indexBits; k++ {
			if bytes.Equal(keyOf(hash), keyOf(hashes[k])) {
				return keyOf(hash), true
			}
		}
	}
	return nil, false
}
