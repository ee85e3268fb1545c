// Package parquet reads Parquet files as tables, and writes them.
//
// A morsel is a row group. Pages are decompressed through a window for each
// column and decoded straight into vectors; dictionary pages keep their codes.
// A table remembers only where each row group's metadata lies, and a reader
// parses that when it claims the group.
//
// A reader keeps to its budget but for what cannot be read in pieces: a chunk's
// dictionary, a page's levels, a BYTE_STREAM_SPLIT or Hadoop LZ4 page, one row,
// and the history that a codec refers to (80 KiB a column for Snappy and LZ4, and
// what the stream declares for Zstandard and Brotli).
//
// A file that is damaged gives an error that names it. Text is passed on as it
// is stored, valid UTF-8 or not.
package parquet

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	footerBuffer = 32 << 10
	tailBytes    = 8       // The footer's length, then the magic.
	maxGroupRows = 1 << 40 // Keeps sums of rows from overflowing.

	// footerReadAhead is what is fetched at once of a remote file's end.
	footerReadAhead = 256 << 10

	unionAdvice = "; set union_by_name=true to combine files with different columns"
)

type table struct {
	ctx            context.Context
	binaryAsString bool
	first          *file
	groups         []rowGroup
	rows           int64
	summaries      []summary // By field.
}

// file is what is remembered of a footer.
type file struct {
	blob.Object
	index   int
	dataEnd int64
	schema  *schema
	columns []*node // By the table's field.
	trust   trust
}

type rowGroup struct {
	file     *file
	from, to int64 // Its metadata.
	rows     int64
}

var optionTable = source.Options[table]{
	Function:    "read_parquet",
	Setters:     map[string]func(*table, *source.Setting){"binary_as_string": func(t *table, s *source.Setting) { t.binaryAsString = s.Flag() }},
	Unsupported: []string{"file_row_number", "encryption_config", "schema"},
}

// Open is OpenObjects for local files, in a table that outlives any one statement.
func Open(paths []string, options map[string]types.Value) (format.Table, error) {
	env, objects := source.Env{Context: context.Background()}, make([]blob.Object, len(paths))
	for i, path := range paths {
		var local *blob.Store
		var err error
		if objects[i], err = local.Stat(env.Context, path); err != nil {
			return nil, fault.New(fault.Execution, "%w", err)
		}
	}
	return OpenObjects(env, objects, options)
}

// OpenObjects reads the footers of the files, which must have the same columns, in any order.
func OpenObjects(env source.Env, objects []blob.Object, options map[string]types.Value) (source.Table, error) {
	t := &table{ctx: env.Context}
	if err := optionTable.Parse(options, t); err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fault.New(fault.Validation, "read_parquet needs at least one file")
	}
	decoder := meta.NewDecoder(footerBuffer)
	for i, object := range objects {
		if err := t.addFile(&file{Object: object, index: i}, decoder, env.Mem); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// locateFooter checks the ends of a file, and returns where its footer starts.
func locateFooter(handle io.ReaderAt, size int64) int64 {
	if size == 0 {
		damage.Refuse("the file is empty")
	}
	var tail [tailBytes]byte
	if size >= int64(len(meta.Magic)+tailBytes) {
		damage.ReadAt(handle, tail[:], size-tailBytes)
	}
	switch string(tail[4:]) {
	case meta.Magic:
	case "PARE":
		damage.Refuse("the file is encrypted, which is not supported")
	default:
		head := tail[:min(size, 4)]
		if damage.ReadAt(handle, head, 0); string(head) == meta.Magic {
			damage.Refuse("the file is truncated: it has no footer")
		}
		damage.Refuse("it is not a Parquet file: it neither starts nor ends with %s", meta.Magic)
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if length > size-tailBytes-int64(len(meta.Magic)) {
		damage.Fail("its footer of %d bytes is larger than the file", length)
	}
	return size - tailBytes - length
}

func (t *table) addFile(f *file, d *meta.Decoder, mem *memory.Account) (err error) {
	defer (&damage.Place{Path: f.Path}).Catch(&err)
	handle, err := f.Open(t.ctx, blob.Access{Mem: mem, Bytes: 2 * footerReadAhead})
	damage.Check(err)
	defer handle.Close()
	f.dataEnd = locateFooter(handle, f.Size)
	d.Open(handle, f.dataEnd, f.Size-tailBytes)

	// What a footer says of types and orders follows its row groups. They are read
	// on the assumption that it changes nothing, and the estimates then corrected.
	var footer meta.Footer
	d.Footer(&footer, func(count int) {
		f.schema = t.schemaOf(footer.Schema, "")
		t.addGroups(f, d, count)
	})
	if f.trust = trustOf(&footer); footer.Types != f.schema.exact {
		f.schema = t.schemaOf(footer.Schema, footer.Types)
	}
	if t.first == nil {
		t.first = f
	} else if slices.Equal(f.trust.orders, t.first.trust.orders) {
		f.trust.orders = t.first.trust.orders
	}
	f.columns = t.match(f)
	for i, column := range f.columns {
		if !f.trust.allows(f.schema.leaves[column.from], false) {
			t.summaries[i].unbounded = true
		}
	}
	return nil
}

func (t *table) schemaOf(elements []meta.Element, exact string) *schema {
	if t.first != nil && t.first.schema.exact == exact && slices.Equal(t.first.schema.elements, elements) {
		return t.first.schema
	}
	return newSchema(elements, exact, t.binaryAsString)
}

// places returns where each of the table's fields is among a file's, or -1.
func (t *table) places(s *schema) []int {
	fields := s.fields
	if t.first != nil {
		fields = t.Fields()
	}
	places := make([]int, len(fields))
	for i, field := range fields {
		if places[i] = i; i >= len(s.fields) || s.fields[i].Name != field.Name {
			places[i] = slices.IndexFunc(s.fields, func(f types.Field) bool { return strings.EqualFold(f.Name, field.Name) })
		}
	}
	return places
}

// match returns the file's columns in the table's order.
func (t *table) match(f *file) []*node {
	if f.schema == t.first.schema {
		return f.schema.columns
	}
	var columns []*node
	for i, place := range t.places(f.schema) {
		want := t.Fields()[i]
		if place < 0 {
			damage.Refuse("it has no column %q, which %q has"+unionAdvice, want.Name, t.first.Path)
		}
		if got := f.schema.fields[place].Type; !got.Equal(want.Type) {
			damage.Refuse("its column %q is %s, but in %q it is %s"+unionAdvice, want.Name, got, t.first.Path, want.Type)
		}
		columns = append(columns, f.schema.columns[place])
	}
	for place, column := range f.schema.columns {
		if len(columns) < len(f.schema.columns) && !slices.Contains(columns, column) {
			damage.Refuse("it has a column %q, which %q does not have"+unionAdvice, f.schema.fields[place].Name, t.first.Path)
		}
	}
	if slices.Equal(f.schema.elements, t.first.schema.elements) {
		f.schema = t.first.schema
		return f.schema.columns
	}
	return columns
}

func (t *table) addGroups(f *file, d *meta.Decoder, count int) {
	leaves, places := f.schema.leaves, t.places(f.schema)
	if t.summaries == nil {
		t.summaries = make([]summary, len(places))
	}
	summaries, assumed := make([]*summary, len(leaves)), trust{orders: make([]meta.Order, len(leaves))}
	for i, place := range places {
		if place >= 0 && f.schema.columns[place].children == nil {
			l := leaves[f.schema.columns[place].from]
			summaries[l.index], assumed.orders[l.index] = &t.summaries[i], meta.TypeOrder
			if t.first != nil {
				// A range is kept as it is stored, so it means nothing across units.
				other := t.first.schema.leaves[t.first.columns[i].from]
				t.summaries[i].unbounded = t.summaries[i].unbounded || l.Physical != other.Physical || l.Unit != other.Unit
			}
		}
	}
	var chunk meta.Chunk
	for range count {
		group := rowGroup{file: f, from: d.Offset()}
		least, mostFlat := int64(maxGroupRows), int64(0)
		group.rows = d.RowGroup(len(leaves), func(i int) {
			if d.Chunk(&chunk); chunk.Physical != leaves[i].Physical {
				damage.Fail("field %q has one type in the schema and another in a row group", leaves[i].Name)
			}
			if least = min(least, chunk.Values); leaves[i].levels.repetition == 0 {
				mostFlat = max(mostFlat, chunk.Values)
			}
			if summaries[i] != nil {
				summaries[i].add(leaves[i], &chunk, assumed)
			}
		})
		if least < group.rows || mostFlat > group.rows {
			damage.Fail("a row group of %d rows has a column of another length", group.rows)
		}
		if group.to = d.Offset(); group.rows > 0 {
			t.groups, t.rows = append(t.groups, group), t.rows+group.rows
		}
	}
}

func (t *table) Only(file int) format.Table {
	find := func(index int) int {
		at, _ := slices.BinarySearchFunc(t.groups, index, func(g rowGroup, index int) int { return cmp.Compare(g.file.index, index) })
		return at
	}
	one := *t
	one.groups = t.groups[find(file):find(file+1)]
	return &one
}

func (t *table) Fields() []types.Field { return t.first.schema.fields }

func (t *table) Rows() int64 { return t.rows }

func (t *table) Estimate(field int) format.Estimate {
	column := t.first.columns[field]
	if column.children != nil {
		return format.Estimate{}
	}
	return t.summaries[field].estimate(t.first.schema.leaves[column.from])
}
