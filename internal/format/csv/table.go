// Package csv reads delimited text as a format.Table.
//
// Open detects what its options leave unsaid: the dialect, title rows and the
// header from the start of the first file, and types from a sample. A scan cuts
// each file into blocks of whole records, one after another, and its readers
// split and convert them in parallel.
//
// A detected type is one that loses nothing of any sampled value, and a later
// value that it cannot hold is an error that says where it is and what to set.
// So is a record with the wrong number of fields, a broken quote or invalid
// UTF-8, whichever columns are read. Blank lines are skipped, except that in a
// file of one column they are NULLs; a row of delimiters is a row of NULLs.
package csv

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// MaxRecordBytes is the length of the longest record, unless max_line_size says otherwise.
	MaxRecordBytes   = 32 << 20
	maxRecordCeiling = 512 << 20

	// MaxColumns is the most fields in a record.
	MaxColumns = 100_000
)

type table struct {
	paths []string
	opts  *options
	layout
	columns []column
	rows    int64
	bytes   int64 // Of text, estimated.
}

// Open returns the table that the files make together. Each has the first
// one's layout, but where there is a header, its columns may come in any order.
func Open(paths []string, given map[string]types.Value) (format.Table, error) {
	opts, err := parseOptions(given)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, fault.New(fault.Validation, "read_csv needs at least one file")
	}
	t := &table{paths: paths, opts: opts}
	if t.layout, err = detectLayout(paths[0], opts); err != nil {
		return nil, err
	}
	if err := t.declareColumns(); err != nil {
		return nil, err
	}
	if err := t.detectTypes(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *table) Fields() []types.Field {
	fields := make([]types.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = c.Field
	}
	return fields
}

func (t *table) Rows() int64 { return t.rows }

func (t *table) Estimate(field int) format.Estimate {
	if c := t.columns[field]; c.Type.Kind != types.KindString {
		return format.Estimate{Width: c.Type.Width()}
	}
	return format.Estimate{Width: t.columns[field].width}
}

func (t *table) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	return &scan{table: t, spec: spec, left: t.paths, mem: mem.Child()}, nil
}
