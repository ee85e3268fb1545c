// Package avro reads Avro object container files as a format.Table.
//
// A scan takes a file's blocks in turn. Its readers decompress them, check each
// record and note where each wanted value lies, in parallel, and convert a
// column only for the rows that are asked for.
//
// A union of null and one type is that type; any other is a STRUCT with a field
// for each branch. A file that is damaged gives an error that names it.
package avro

import (
	"context"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	minMorsel = 16 << 10
	maxMorsel = 256 << 10
)

type table struct {
	ctx    context.Context
	files  []blob.Object
	first  string // The path of the file that gave the layout.
	layout *layout
	rows   int64
	bytes  int64
}

// layout is a file's schema, and where the table's fields are in it.
type layout struct {
	text    string
	columns []*node
	fields  []types.Field
	places  []int // By the table's field.
}

// Open returns the table that the files make together. They must have the same columns, in any order.
func Open(env source.Env, files []blob.Object, given map[string]types.Value) (source.Table, error) {
	if err := (&source.Options[struct{}]{Function: "read_avro"}).Parse(given, nil); err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.New(fault.Validation, "read_avro needs at least one file")
	}
	t := &table{ctx: env.Context, files: files, first: files[0].Path}
	c, err := t.openContainer(files[0], env.Mem)
	if err != nil {
		return nil, err
	}
	defer c.close()
	t.layout = c.layout
	for _, file := range files {
		t.bytes += file.Size
	}
	if b, ok, _ := c.blockHeader(); ok { // A scan will say what is wrong.
		t.rows = int64(float64(t.bytes) * float64(b.rows) / float64(b.size+syncBytes))
	}
	return t, nil
}

// layoutOf matches a file's schema to the table's.
func (t *table) layoutOf(text string) (*layout, error) {
	if t.layout != nil && text == t.layout.text {
		return t.layout, nil
	}
	root, err := parseSchema(text)
	if err != nil {
		return nil, err
	}
	l := &layout{text: text, columns: []*node{root}, fields: []types.Field{{Name: "value", Type: root.typ}}}
	if root.kind == record && len(root.items) > 0 {
		l.columns, l.fields = root.items, root.typ.Fields
	}
	want := l.fields
	if t.layout != nil {
		want = t.layout.fields
	}
	const advice = "set union_by_name=true to combine files with different columns"
	for i, f := range want {
		place := i
		if i >= len(l.fields) || l.fields[i].Name != f.Name {
			place = slices.IndexFunc(l.fields, func(own types.Field) bool { return strings.EqualFold(own.Name, f.Name) })
		}
		if place < 0 || !l.fields[place].Type.Equal(f.Type) {
			return nil, refusal("it lacks the column %q of type %s, which %s has; %s", f.Name, f.Type, t.first, advice)
		}
		l.places = append(l.places, place)
	}
	for place := 0; len(l.fields) > len(want); place++ {
		if !slices.Contains(l.places, place) {
			return nil, refusal("it has a column %q that is not in %s; %s", l.fields[place].Name, t.first, advice)
		}
	}
	return l, nil
}

func (t *table) Fields() []types.Field { return t.layout.fields }

func (t *table) Rows() int64 { return t.rows }

func (t *table) Estimate(int) format.Estimate { return format.Estimate{} }

func (t *table) Only(file int) format.Table {
	one := *t
	one.files = t.files[file : file+1]
	return &one
}

func (t *table) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	return &scan{table: t, spec: spec, left: t.files, mem: mem.Child()}, nil
}

type scan struct {
	*table
	spec format.ScanSpec
	mem  *memory.Account

	turns   source.Turns
	left    []blob.Object // Files not yet opened.
	current *container    // Nil between files.
}

func (s *scan) Morsels() int { return max(len(s.files), int(s.bytes/maxMorsel)+1) }

func (s *scan) Close() error {
	s.turns.Lock()
	defer s.turns.Unlock()
	s.current.close()
	s.current, s.left = nil, nil
	s.mem.Close()
	return nil
}

// claim gives r the next blocks.
func (s *scan) claim(r *reader) (morsel int, ok bool, err error) {
	return s.turns.Take(func() bool { return s.current != nil || len(s.left) > 0 }, func() error { return s.nextBlocks(r) })
}

func (s *scan) nextBlocks(r *reader) (err error) {
	defer memory.Catch(&err)
	if s.current == nil {
		if s.current, err = s.openContainer(s.left[0], s.mem); err != nil {
			return err
		}
		s.left = s.left[1:]
	}
	c := s.current
	r.enter(c.header)
	for size := 0; size < r.morselBytes; {
		b, ok, err := c.blockHeader()
		if !ok {
			c.close()
			s.current = nil
			return named(c.path, err)
		}
		r.stored = r.storedBuf.Grow(r.mem, len(r.stored)+b.size)
		if err := c.blockBody(r.stored[len(r.stored)-b.size:]); err != nil {
			return named(c.path, err)
		}
		r.blocks, size = append(r.blocks, b), size+b.size+syncBytes
	}
	return nil
}
