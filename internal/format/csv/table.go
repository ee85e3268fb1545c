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
// UTF-8, whichever columns are read; under ignore_errors all of these are
// skipped and counted instead, again whichever columns are read. Blank lines are skipped, except that in a
// file of one column they are NULLs; a row of delimiters is a row of NULLs.
package csv

import (
	"context"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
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
	first   string // The path of the file that gave the layout.
	ctx     context.Context
	skipped *source.Skipped
	files   []blob.Object
	opts    *options
	layout
	columns []column
	rows    int64
	bytes   int64 // Of text, estimated.
}

// Open returns the table that the files make together. Each has the first
// one's layout, but where there is a header, its columns may come in any order.
func Open(env source.Env, files []blob.Object, given map[string]types.Value) (_ source.Table, err error) {
	defer source.Locate(env.Context, env.Mem, &err)
	defer memory.Catch(&err)
	opts, err := parseOptions(given)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.New(fault.Validation, "read_csv needs at least one file")
	}
	t := &table{ctx: env.Context, skipped: env.Skipped, first: files[0].Path, files: files, opts: opts}
	if t.layout, err = t.detectLayout(env.Mem); err != nil {
		return nil, err
	}
	if err := t.declareColumns(); err != nil {
		return nil, err
	}
	if err := t.detectTypes(env.Mem); err != nil {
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
	return &scan{table: t, spec: spec, left: t.files, mem: mem.Child(), tally: t.skipped.NewTally()}, nil
}

func (t *table) Only(file int) format.Table {
	one := *t
	one.files = t.files[file : file+1]
	return &one
}

func (t *table) Blank(field int) bool { return t.columns[field].blank }

// Widen keeps text as it is written, and refuses integers that a double would round.
func (t *table) Widen(field int, to types.Type) {
	switch c := &t.columns[field]; {
	case to.Kind == types.KindString:
		c.Type, c.guess = to, 0
	case c.blank && to.Storage() != types.StoreView:
		c.Type, c.orders = to, fitEitherOrder
		c.guess = map[types.Kind]fit{
			types.KindBoolean: fitBool, types.KindLong: fitLong, types.KindDouble: fitPoint,
			types.KindTime: fitTime, types.KindDate: fitEitherOrder, types.KindTimestamp: fitEitherOrder,
		}[to.Kind]
		if c.guess == fitPoint && c.point == ',' {
			c.guess = fitComma
		}
	case to.Kind == types.KindDouble && c.guess&(fitLong|fitWide) != 0:
		if c.Type, c.guess = to, fitPoint; c.point == ',' {
			c.guess = fitComma
		}
	}
}
