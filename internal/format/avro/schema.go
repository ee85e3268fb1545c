package avro

import (
	"encoding/json"
	"strings"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

// MaxNodes is the most types in a schema, counting a named one each time it is used.
const MaxNodes = 100_000

// kind is how a value is stored.
type kind uint8

const (
	null kind = iota
	boolean
	integer // Both int and long.
	sized   // fixed, float and double.
	counted // bytes and string.
	enum
	record
	array
	mapping
	union
)

// node is a type of a schema.
type node struct {
	kind    kind
	typ     types.Type
	name    string // What a union calls this branch.
	size    int    // Of a sized value.
	items   []*node
	symbols []string

	micros int64 // In the unit of a TIME or TIMESTAMP; zero for nanoseconds.
	scale  int   // Of a BIG_DECIMAL.
	tagged bool  // A union that is a STRUCT of its branches.
	nodes  int
	depth  int
}

var primitives = map[string]node{
	"null": {kind: null, typ: types.String}, "boolean": {kind: boolean, typ: types.Boolean},
	"int": {kind: integer, typ: types.Int}, "long": {kind: integer, typ: types.Long},
	"float": {kind: sized, size: 4, typ: types.Float}, "double": {kind: sized, size: 8, typ: types.Double},
	"bytes": {kind: counted, typ: types.Bytes}, "string": {kind: counted, typ: types.String},
}

// definitions holds the named types by their full names. One that is still being parsed is nil.
type definitions map[string]*node

func parseSchema(text string) (*node, error) {
	var schema any
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, damage("its schema is not JSON: %v", err)
	}
	return definitions{}.parse(schema, "")
}

func (d definitions) parse(schema any, namespace string) (n *node, err error) {
	switch schema := schema.(type) {
	case string:
		return d.lookUp(schema, namespace)
	case []any:
		n, err = d.parseUnion(schema, namespace)
	case map[string]any:
		n, err = d.parseObject(schema, namespace)
	default:
		return nil, damage("its schema has %v for a type", schema)
	}
	if err != nil || n.nodes > 0 {
		return n, err
	}
	n.nodes = 1
	for _, item := range n.items {
		n.nodes, n.depth = n.nodes+item.nodes, max(n.depth, item.depth+1)
	}
	if n.nodes > MaxNodes || n.depth > source.MaxDepth {
		return nil, refusal("its schema has more than %d types, or nests more than %d deep", MaxNodes, source.MaxDepth)
	}
	return n, nil
}

func (d definitions) lookUp(name, namespace string) (*node, error) {
	if n, ok := primitives[name]; ok {
		n.name, n.nodes = name, 1
		return &n, nil
	}
	for _, full := range []string{namespace + "." + name, name, "." + name} {
		if n, ok := d[full]; ok && n == nil {
			return nil, refusal("its type %q contains itself, which no SQL type can", name)
		} else if ok {
			return n, nil
		}
	}
	return nil, damage("its schema uses the undefined type %q", name)
}

func (d definitions) parseUnion(branches []any, namespace string) (*node, error) {
	n := &node{kind: union, name: "union", typ: types.String}
	var present []*node
	var names []string
	for _, branch := range branches {
		item, err := d.parse(branch, namespace)
		if err != nil {
			return nil, err
		}
		if n.items = append(n.items, item); item.kind != null {
			present, names, n.typ = append(present, item), append(names, item.name), item.typ
		}
	}
	if n.tagged = len(present) > 1; n.tagged {
		n.typ = structOf(names, present)
	}
	return n, nil
}

func structOf(names []string, items []*node) types.Type {
	fields := make([]types.Field, len(items))
	for i, name := range source.UniqueNames(names) {
		fields[i] = types.Field{Name: name, Type: items[i].typ}
	}
	return types.Struct(fields...)
}

func (d definitions) parseObject(schema map[string]any, namespace string) (*node, error) {
	switch form, _ := schema["type"].(string); form {
	case "record", "error", "enum", "fixed":
		return d.define(form, schema, namespace)
	case "array":
		item, err := d.parse(schema["items"], namespace)
		if err != nil {
			return nil, err
		}
		return &node{kind: array, name: form, typ: types.Array(item.typ), items: []*node{item}}, nil
	case "map":
		item, err := d.parse(schema["values"], namespace)
		if err != nil {
			return nil, err
		}
		return &node{kind: mapping, name: form, typ: types.Map(types.String, item.typ), items: []*node{item}}, nil
	default:
		n, err := d.parse(schema["type"], namespace)
		if _, fresh := primitives[form]; fresh {
			n.applyLogical(schema)
		}
		return n, err
	}
}

func (d definitions) define(form string, schema map[string]any, namespace string) (*node, error) {
	name, _ := schema["name"].(string)
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	} else if own, ok := schema["namespace"].(string); ok {
		namespace = own
	}
	n := &node{name: name}
	d[namespace+"."+name] = nil
	switch form {
	case "fixed":
		if n.kind, n.typ, n.size = sized, types.Bytes, number(schema["size"], -1); n.size < 0 {
			return nil, damage("its type %q has no valid size", name)
		}
		n.applyLogical(schema)
	case "enum":
		n.kind, n.typ = enum, types.String
		symbols, _ := schema["symbols"].([]any)
		for _, symbol := range symbols {
			text, _ := symbol.(string)
			n.symbols = append(n.symbols, text)
		}
	default:
		fields, _ := schema["fields"].([]any)
		var names []string
		for _, field := range fields {
			field, _ := field.(map[string]any)
			item, err := d.parse(field["type"], namespace)
			if err != nil {
				return nil, err
			}
			name, _ := field["name"].(string)
			n.items, names = append(n.items, item), append(names, name)
		}
		n.kind, n.typ = record, structOf(names, n.items)
	}
	d[namespace+"."+name] = n
	return n, nil
}

// number returns an attribute that is a count, or else absent.
func number(attribute any, absent int) int {
	if x, ok := attribute.(float64); ok && x >= 0 && x <= MaxBlockBytes && x == float64(int(x)) {
		return int(x)
	}
	return absent
}

// maxBigDigits bounds the precision of a decimal, whose text is as long.
const maxBigDigits = 1000

// applyLogical gives a value its logical type. As the specification says, one that is unknown or misplaced changes nothing.
func (n *node) applyLogical(schema map[string]any) {
	logical, _ := schema["logicalType"].(string)
	sort, unit, _ := strings.Cut(strings.TrimPrefix(logical, "local-"), "-")
	micros, timed := map[string]int64{"millis": 1000, "micros": 1, "nanos": 0}[unit]
	precision, scale := number(schema["precision"], 0), number(schema["scale"], 0)
	switch stored := n.typ.Kind; {
	case logical == "date" && stored == types.KindInt:
		n.typ = types.Date
	case sort == "time" && timed && n.kind == integer:
		n.typ, n.micros = types.Time, micros
	case sort == "timestamp" && timed && stored == types.KindLong:
		n.typ, n.micros = types.Timestamp, micros
	case stored != types.KindBytes:
	case logical == "decimal" && precision > 0 && scale <= precision && precision <= types.MaxPrecision:
		n.typ = types.Decimal(precision, scale)
	case logical == "decimal" && precision > 0 && scale <= precision && precision <= maxBigDigits:
		n.typ, n.scale = types.BigDecimal, scale
	case logical == "uuid" && n.size == 16:
		n.typ = types.String
	case logical == "duration" && n.size == 12:
		n.typ = types.Interval
	}
}
