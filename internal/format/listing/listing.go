// Package listing is a small table on the Go heap, such as one that describes the catalog.
package listing

import (
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Table is filled, and then read.
type Table struct {
	fields []types.Field
	rows   [][]any
}

// New returns a table with no rows, whose fields are STRING, INT or LONG.
func New(fields []types.Field) *Table { return &Table{fields: fields} }

// Add adds a row that has nil, or a string, int32 or int64, for each field.
func (t *Table) Add(row []any) { t.rows = append(t.rows, row) }

// Fields implements format.Table.
func (t *Table) Fields() []types.Field { return t.fields }

// Rows implements format.Table.
func (t *Table) Rows() int64 { return int64(len(t.rows)) }

// Estimate implements format.Table.
func (*Table) Estimate(int) format.Estimate { return format.Estimate{} }

// Scan implements format.Table. It has one morsel.
func (t *Table) Scan(spec format.ScanSpec, _ *memory.Account) (format.Scan, error) {
	return &scan{Table: t, spec: spec}, nil
}

type scan struct {
	*Table
	spec    format.ScanSpec
	claimed atomic.Bool
}

func (*scan) Morsels() int { return 1 }
func (*scan) Close() error { return nil }

func (s *scan) NewReader(mem *memory.Account, _ int64) (format.Reader, error) {
	r := &reader{scan: s}
	for _, field := range s.spec.Fields {
		r.columns = append(r.columns, vector.New(s.fields[field].Type, mem))
	}
	return r, nil
}

type reader struct {
	*scan
	columns  []*vector.Vector
	from, to int
}

func (r *reader) Claim() (int, bool, error) { return 0, !r.claimed.Swap(true), nil }

func (r *reader) Advance() (int, error) {
	r.from, r.to = r.to, min(r.to+r.spec.BatchRows, len(r.rows))
	return r.to - r.from, nil
}

func (r *reader) Column(column int, sel []uint32) (_ *vector.Vector, err error) {
	defer memory.Catch(&err)
	window, v := r.rows[r.from:r.to], r.columns[column]
	if sel != nil {
		window = make([][]any, len(sel))
		for i, row := range sel {
			window[i] = r.rows[r.from+int(row)]
		}
	}
	v.Reset(len(window))
	for i, row := range window {
		switch value := row[r.spec.Fields[column]].(type) {
		case string:
			v.SetRaw(i, []byte(value))
		case int32:
			vector.Values[int32](v)[i] = value
		case int64:
			vector.Values[int64](v)[i] = value
		default:
			v.SetNull(i)
		}
	}
	return v, nil
}
