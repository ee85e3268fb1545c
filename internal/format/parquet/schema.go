package parquet

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/types"
)

// maxDepth is the deepest nesting of groups in a schema. A list or map takes two.
const maxDepth = 200

// schema is a file's columns. Files with the same footer schema share one.
type schema struct {
	elements []meta.Element
	exact    string // See meta.TypesKey.
	fields   []types.Field
	columns  []*node // By field.
	leaves   []*leaf
}

// node is a field or a part of one: a scalar, or a nested type with a child for each of its fields.
type node struct {
	typ      types.Type
	children []*node
	from, to int    // Its leaves.
	defined  uint32 // The definition level from which it is not NULL.
	repeats  uint32 // For an ARRAY or MAP, the repetition level of its items.
}

// leaf is a column as it is stored.
type leaf struct {
	meta.Element
	index   int
	levels  levels // The highest.
	typ     types.Type
	width   int        // Of a value that is decoded but not converted.
	convert conversion // Nil if such a value is already the raw form.
	order   ordering
}

type levels struct{ definition, repetition uint32 }

func (l levels) below(e *meta.Element) levels {
	if e.Repetition != meta.Required {
		l.definition++
	}
	if e.Repetition == meta.Repeated {
		l.repetition++
	}
	return l
}

type schemaBuilder struct {
	*schema
	binaryAsString bool
	exactKinds     map[int]string
	next, depth    int
}

func newSchema(elements []meta.Element, exact string, binaryAsString bool) *schema {
	b := schemaBuilder{schema: &schema{elements: elements, exact: exact}, binaryAsString: binaryAsString, exactKinds: map[int]string{}}
	for entry := range strings.FieldsSeq(exact) {
		index, kind, _ := strings.Cut(entry, ":")
		if i, err := strconv.Atoi(index); err == nil {
			b.exactKinds[i] = kind
		}
	}
	root := b.take()
	if root.Children <= 0 {
		damage.Refuse("the file has no columns")
	}
	record := b.record(root, levels{})
	if b.next != len(elements) {
		damage.Fail("the schema has fields that belong to no group")
	}
	b.fields, b.columns = record.typ.Fields, record.children
	return b.schema
}

func (b *schemaBuilder) peek() *meta.Element {
	if b.next == len(b.elements) {
		damage.Fail("the schema ends inside a group")
	}
	return &b.elements[b.next]
}

func (b *schemaBuilder) take() *meta.Element {
	e := b.peek()
	if b.next++; b.next > 1 && (e.Repetition < meta.Required || e.Repetition > meta.Repeated) {
		damage.Fail("field %q has an unknown repetition", e.Name)
	}
	return e
}

// field builds the next element, whose parent has the given levels.
func (b *schemaBuilder) field(parent levels) *node {
	e := b.take()
	at := parent.below(e)
	value := b.value(e, at)
	if e.Repetition == meta.Repeated {
		return container(types.Array(value.typ), parent, value)
	}
	return value
}

func container(t types.Type, at levels, children ...*node) *node {
	return &node{
		typ: t, children: children, from: children[0].from, to: children[len(children)-1].to,
		defined: at.definition, repeats: at.repetition + 1,
	}
}

// value builds one occurrence of e.
func (b *schemaBuilder) value(e *meta.Element, at levels) *node {
	if e.Physical != meta.Group {
		l := &leaf{Element: *e, index: len(b.leaves), levels: at}
		l.resolve(b.exactKinds[l.index], b.binaryAsString)
		b.leaves = append(b.leaves, l)
		return &node{typ: l.typ, from: l.index, to: l.index + 1, defined: at.definition}
	}
	if e.Children <= 0 {
		damage.Fail("field %q has neither a type nor members", e.Name)
	}
	if at.definition > maxDepth || b.depth > maxDepth {
		damage.Refuse("the schema nests more than %d groups deep", maxDepth)
	}
	b.depth++
	defer func() { b.depth-- }()
	isMap := e.Logical == meta.Map || e.Logical == meta.MapKeyValue
	if e.Children != 1 || b.peek().Repetition != meta.Repeated || !isMap && e.Logical != meta.List {
		return b.record(e, at)
	}
	item := b.take()
	inner := at.below(item)
	if isMap && item.Children == 2 {
		key, value := b.field(inner), b.field(inner)
		return container(types.Map(key.typ, value.typ), at, key, value)
	}
	// Older writers made the repeated field itself the element.
	var elem *node
	if item.Children != 1 || item.Name == "array" || item.Name == e.Name+"_tuple" || b.peek().Repetition == meta.Repeated && item.Name != "list" {
		elem = b.value(item, inner)
	} else {
		elem = b.field(inner)
	}
	return container(types.Array(elem.typ), at, elem)
}

func (b *schemaBuilder) record(e *meta.Element, at levels) *node {
	var children []*node
	var fields []types.Field
	taken := map[string]int{}
	for range e.Children {
		given := b.peek().Name
		given = cmp.Or(given, "C"+strconv.Itoa(len(fields)))
		name := given
		// Names match in any case, so those that clash get a number.
		for key := strings.ToLower(given); taken[strings.ToLower(name)] > 0; taken[key]++ {
			name = fmt.Sprintf("%s_%d", given, taken[key])
		}
		taken[strings.ToLower(name)]++
		child := b.field(at)
		children, fields = append(children, child), append(fields, types.Field{Name: name, Type: child.typ})
	}
	return container(types.Struct(fields...), at, children...)
}
