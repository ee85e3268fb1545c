package parquet

import (
	"fmt"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// shape is a field that is being written, or a part of one.
type shape struct {
	kind     types.Kind
	children []*shape
	leaves   []*leafWriter
	required bool
	defined  uint8 // The definition level from which it is not NULL.
	repeats  uint8 // For an ARRAY or MAP, the repetition level of its items.
}

func (w *Writer) describe(fields []types.Field) error {
	if len(fields) == 0 {
		return fault.New(fault.Validation, "a Parquet file needs at least one column")
	}
	w.footer.Schema = []meta.Element{{Name: "schema", Physical: meta.Group, Children: len(fields)}}
	for _, field := range fields {
		w.columns = append(w.columns, w.shapeOf(field, meta.Optional, levels{}, nil))
	}
	if len(w.footer.Schema) > meta.MaxElements {
		w.fail(fault.New(fault.ResourceLimit, "a Parquet file can have at most %d columns and groups", meta.MaxElements))
	}
	return w.err
}

// shapeOf adds a field to the schema, below a parent with the given levels and path.
func (w *Writer) shapeOf(field types.Field, repetition meta.Repetition, at levels, path []string) *shape {
	t, e := field.Type, elementOf(field.Type)
	e.Name, e.Repetition = field.Name, repetition
	at, path = at.below(&e), append(slices.Clip(path), e.Name)
	s := &shape{kind: t.Kind, required: repetition == meta.Required, defined: uint8(at.definition), repeats: uint8(at.repetition + 1)}
	first := len(w.leaves)
	w.footer.Schema = append(w.footer.Schema, e)
	switch {
	case len(path) > maxDepth || len(e.Name) > meta.MaxNameBytes:
		w.fail(fault.New(fault.ResourceLimit, "column %.100q nests more than %d groups deep, or has a name over %d bytes", path[0], maxDepth, meta.MaxNameBytes))
	case t.Kind == types.KindStruct:
		if len(t.Fields) == 0 {
			w.fail(fault.New(fault.Unsupported, "column %q has a STRUCT with no fields, which Parquet cannot hold", path[0]))
		}
		for _, member := range t.Fields {
			s.children = append(s.children, w.shapeOf(member, meta.Optional, at, path))
		}
	case t.IsNested():
		item := meta.Element{Name: "list", Physical: meta.Group, Repetition: meta.Repeated, Children: len(t.Fields)}
		last := types.Field{Name: "element", Type: t.Item(len(t.Fields) - 1)}
		if t.Kind == types.KindMap {
			item.Name, last.Name = "key_value", "value"
		}
		w.footer.Schema, at, path = append(w.footer.Schema, item), at.below(&item), append(path, item.Name)
		if t.Kind == types.KindMap {
			s.children = append(s.children, w.shapeOf(types.Field{Name: "key", Type: t.Item(0)}, meta.Required, at, path))
		}
		s.children = append(s.children, w.shapeOf(last, meta.Optional, at, path))
	default:
		if t.Kind == types.KindInterval || t.Kind == types.KindBigDecimal {
			w.footer.Types += fmt.Sprintf("%d:%s ", len(w.leaves), t.Kind)
		}
		w.footer.Orders = append(w.footer.Orders, meta.TypeOrder)
		w.leaves = append(w.leaves, &leafWriter{w: w, typ: t, physical: e.Physical, path: path, most: at})
	}
	s.leaves = w.leaves[first:]
	return s
}

// elementOf says how a type is stored. Parquet's own INTERVAL has neither a sign
// nor microseconds, so ours is stored as its 16 bytes.
func elementOf(t types.Type) meta.Element {
	stored := func(physical meta.Physical, logical meta.Logical) meta.Element {
		return meta.Element{Physical: physical, Annotation: meta.Annotation{Logical: logical}}
	}
	e := [...]meta.Element{
		types.KindNull:       stored(meta.Int32, meta.Null),
		types.KindBoolean:    stored(meta.Boolean, meta.None),
		types.KindInt:        stored(meta.Int32, meta.None),
		types.KindLong:       stored(meta.Int64, meta.None),
		types.KindFloat:      stored(meta.Float, meta.None),
		types.KindDouble:     stored(meta.Double, meta.None),
		types.KindDecimal:    stored(meta.Int64, meta.Decimal),
		types.KindBigDecimal: stored(meta.ByteArray, meta.String),
		types.KindString:     stored(meta.ByteArray, meta.String),
		types.KindBytes:      stored(meta.ByteArray, meta.None),
		types.KindJSON:       stored(meta.ByteArray, meta.JSON),
		types.KindDate:       stored(meta.Int32, meta.Date),
		types.KindTime:       stored(meta.Int64, meta.Time),
		types.KindTimestamp:  stored(meta.Int64, meta.Timestamp),
		types.KindInterval:   stored(meta.FixedBytes, meta.None),
		types.KindArray:      stored(meta.Group, meta.List),
		types.KindStruct:     stored(meta.Group, meta.None),
		types.KindMap:        stored(meta.Group, meta.Map),
	}[t.Kind]
	e.Precision, e.Scale, e.Length = t.Precision, t.Scale, t.Width()
	switch {
	case t.Storage() == types.StoreInt128:
		e.Physical = meta.FixedBytes
	case t.Kind == types.KindTime || t.Kind == types.KindTimestamp:
		e.Unit = meta.Micros
	case t.Kind == types.KindStruct:
		e.Children = len(t.Fields)
	case t.IsNested():
		e.Children = 1
	}
	return e
}

// addColumn splits nested values among their leaves.
func (s *shape) addColumn(v *vector.Vector) {
	for i := range v.Len() {
		s.shred(v.Raw(i), v.IsNull(i), 0)
	}
	for _, l := range s.leaves {
		l.addQueued()
	}
}

func (s *shape) shred(raw []byte, null bool, repetition uint8) {
	items := types.Items(raw)
	switch {
	case null && s.required:
		s.leaves[0].w.fail(fault.New(fault.Runtime, "column %q has a MAP with a NULL key, which Parquet cannot hold", s.leaves[0].path[0]))
	case null || s.kind == types.KindNull:
		s.queueEmpty(s.defined-1, repetition)
	case s.children == nil:
		s.leaves[0].queue(s.defined, repetition, raw)
	case items.Len() == 0:
		s.queueEmpty(s.defined, repetition)
	default:
		for i, n := 0, items.Len(); i < n; repetition = s.repeats {
			for _, child := range s.children {
				item, itemNull := items.At(i)
				child.shred(item, itemNull, repetition)
				i++
			}
		}
	}
}

func (s *shape) queueEmpty(definition, repetition uint8) {
	for _, l := range s.leaves {
		l.queue(definition, repetition, nil)
	}
}
