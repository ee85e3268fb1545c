package catalog

import (
	"os"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxSegmentValues ends a segment, and so bounds the footer that its writer and its readers hold.
const maxSegmentValues = 1 << 27

// write adds Parquet segments to a table of a Temporary.
type write struct {
	catalog *Temporary
	table   entry
	ownsDir bool
	base    func() (*entry, error) // The version that the segments join. Called under the catalog's lock.

	mem    *memory.Account
	budget int64

	written []string
	file    *os.File // The segment being written, if any.
	encoder *parquet.Writer
	values  int
}

func (w *write) Begin(mem *memory.Account, budget int64) { w.mem, w.budget = mem, budget }

func (w *write) Append(b *vector.Batch) error {
	for c, column := range w.table.Columns {
		if column.NotNull && hasNull(b.Cols[c]) {
			return fault.New(fault.Runtime, "column %q of table %q is NOT NULL, and a row has NULL there", column.Name, w.table.Name)
		}
	}
	if w.file == nil {
		if err := w.startSegment(); err != nil {
			return w.failure(err)
		}
	}
	if err := w.encoder.Write(b); err != nil {
		return w.failure(err)
	}
	if w.values += b.Rows * len(b.Cols); w.values >= maxSegmentValues {
		return w.Finish()
	}
	return nil
}

func hasNull(v *vector.Vector) bool {
	for row := 0; v.MayHaveNulls() && row < v.Len(); row++ {
		if v.IsNull(row) {
			return true
		}
	}
	return false
}

func (w *write) startSegment() (err error) {
	if w.file, err = w.table.dir.newSegment(w.catalog.tempDir); err != nil {
		return err
	}
	w.written, w.values = append(w.written, w.file.Name()), 0
	w.encoder, err = parquet.NewWriter(w.file, fieldsOf(w.table.Columns), w.mem, w.budget)
	return err
}

func (w *write) Finish() error {
	if w.file == nil {
		return nil
	}
	if err := w.encoder.Close(); err != nil {
		return w.failure(err)
	}
	err := w.file.Close()
	w.file = nil
	return w.failure(err)
}

func (w *write) failure(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.CodeOf(err), "cannot write table %q to disk: %w", w.table.Name, err)
}

func (w *write) Commit() error {
	w.catalog.mu.Lock()
	defer w.catalog.mu.Unlock()
	base, err := w.base()
	if err != nil {
		return err
	}
	next := *base
	next.segments = slices.Concat(base.segments, w.written)
	next.Open = opener(fieldsOf(next.Columns), next.segments)
	w.catalog.put(next.Name, &next)
	w.written, w.ownsDir = nil, false
	return nil
}

// Close ignores failures: whatever stays goes with the table's directory, or the one above.
func (w *write) Close() {
	if w.file != nil {
		_ = w.file.Close()
	}
	for _, path := range w.written {
		_ = os.Remove(path)
	}
	if w.ownsDir {
		w.table.dir.remove()
	}
	w.file, w.written, w.ownsDir = nil, nil, false
}

func fieldsOf(columns []Column) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = column.Field
	}
	return fields
}
