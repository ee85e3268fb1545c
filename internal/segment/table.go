package segment

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// Table reads segments, in order and without their deleted rows. A morsel is a row group.
type Table struct {
	dir      *Dir
	schema   *Schema
	segments []*Segment
	fields   []types.Field
	ends     []int // By segment: the morsel after its last.
	rows     int64
	hidden   []Hidden // By segment, or nil.
}

// NewTable returns the table of those segments. It reads no file until it is scanned.
func NewTable(dir *Dir, schema *Schema, segments []*Segment) *Table {
	t := &Table{dir: dir, schema: schema, segments: segments, fields: schema.Fields()}
	morsels := 0
	for _, s := range segments {
		morsels += s.Groups
		t.ends, t.rows = append(t.ends, morsels), t.rows+s.Live()
	}
	return t
}

// WithRowIDs returns t with one more field, a LONG that tells each row from all others, for Change.Delete.
func (t *Table) WithRowIDs(name string) *Table {
	with := *t
	with.fields = append(slices.Clip(t.fields), types.Field{Name: name, Type: types.Long})
	return &with
}

// Fields implements format.Table.
func (t *Table) Fields() []types.Field { return t.fields }

// Rows implements format.Table, and is exact.
func (t *Table) Rows() int64 { return t.rows }

// Segments returns the number of segments.
func (t *Table) Segments() int { return len(t.segments) }

// Estimate implements format.Table.
func (t *Table) Estimate(field int) format.Estimate {
	if t.isRowID(field) {
		return format.Estimate{Bounds: types.Bounds{NoNulls: true}, Distinct: t.rows, Width: types.Long.Width()}
	}
	return estimateAll(t.segments, &t.schema.Columns[field])
}

func (t *Table) isRowID(field int) bool { return field == len(t.schema.Columns) }

// Scan implements format.Table.
func (t *Table) Scan(spec format.ScanSpec, _ *memory.Account) (format.Scan, error) {
	return &scan{Table: t, spec: spec}, nil
}

type scan struct {
	*Table
	spec format.ScanSpec
	next atomic.Int64
}

func (s *scan) Morsels() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

// claim returns the next morsel and its segment, which is past the last if there is none.
func (s *scan) claim() (morsel, segment int) {
	morsel = int(s.next.Add(1) - 1)
	return morsel, sort.SearchInts(s.ends, morsel+1)
}

func (s *scan) NewReader(mem *memory.Account, budget int64) (format.Reader, error) {
	return &reader{scan: s, mem: mem.Child(), budget: budget, index: -1, judged: -1, columns: make([]column, len(s.spec.Fields))}, nil
}

func (*scan) Close() error { return nil }
