package scan

import (
	"cmp"
	"slices"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	// columnBytes is about the least in which a column that is compressed on its own can be read.
	columnBytes = 96 << 10

	minBandColumns = 32
)

// readerBytes returns about the least that one reader takes. Only a table that stores its columns apart knows their bounds.
func (s *Scan) readerBytes() int64 {
	if len(s.Fields) > minBandColumns && slices.ContainsFunc(s.Fields, func(field int) bool { return s.Table.Estimate(field).Min != nil }) {
		return int64(len(s.Fields)) * columnBytes
	}
	return 1
}

// banded reads more columns than memory has room to decode side by side. It copies
// each morsel into spools, a band of columns at a time, and reads those together.
type banded struct {
	task  *exec.Task
	width int // Columns in a band.
	bands []*band
	rows  int // In the current window.
}

type band struct {
	pass format.Scan
	mem  *memory.Account // Of the current morsel's copy.

	reader           *spool.Reader
	batch            *vector.Batch
	used             int // Rows of batch that come before the window.
	window, selected *vector.Batch
}

func (s *Scan) runBanded(t *exec.Task, out exec.Consumer) (err error) {
	r := &banded{task: t, width: max(int(t.Budget/columnBytes), minBandColumns)}
	defer func() { err = cmp.Or(err, r.Close()) }()
	for from := 0; from < len(s.Fields); from += r.width {
		to := min(from+r.width, len(s.Fields))
		pass, err := s.Table.Scan(format.ScanSpec{Fields: s.Fields[from:to], BatchRows: t.BatchRows}, t.Mem)
		if err != nil {
			return err
		}
		b := &band{pass: pass}
		r.bands = append(r.bands, b)
		columns := expr.TypesOf(s.Read[from:to])
		b.window, b.selected = vector.NewBatch(columns, t.Mem), vector.NewBatch(columns, t.Mem)
	}
	return newWorker(s, t, r).run(out)
}

// Claim implements format.Reader.
func (r *banded) Claim() (morsel int, ok bool, err error) {
	r.rows = 0
	for _, b := range r.bands {
		b.mem.Close()
	}
	for _, b := range r.bands {
		if morsel, ok, err = b.copyMorsel(r.task); err != nil || !ok {
			break
		}
	}
	return morsel, ok, err
}

func (b *band) copyMorsel(t *exec.Task) (morsel int, ok bool, err error) {
	b.mem, b.batch, b.used = t.Mem.Child(), nil, 0
	decoding := b.mem.Child()
	defer decoding.Close()
	reader, err := newReader(t, b.pass, decoding, minBudget)
	if err != nil {
		return 0, false, err
	}
	defer func() { err = cmp.Or(err, reader.Close()) }()
	if morsel, ok, err = reader.Claim(); err != nil || !ok {
		return 0, false, err
	}
	copied := spool.New(b.window.Types(), b.mem)
	writer, window := copied.NewWriter(decoding), vector.Batch{Cols: make([]*vector.Vector, len(b.window.Cols))}
	for {
		if window.Rows, err = reader.Advance(); err != nil || window.Rows == 0 {
			break
		}
		for c := range window.Cols {
			if window.Cols[c], err = reader.Column(c, nil); err != nil {
				return 0, false, err
			}
		}
		if err := cmp.Or(writer.Write(&window), t.Check()); err != nil {
			return 0, false, err
		}
	}
	err = cmp.Or(err, writer.Flush())
	copied.Close(nil)
	b.reader = copied.Drain(b.mem)
	return morsel, true, err
}

// Advance implements format.Reader.
func (r *banded) Advance() (rows int, err error) {
	rows, ended := vector.MaxRows, 0
	for _, b := range r.bands {
		if b.used += r.rows; b.batch == nil || b.used == b.batch.Rows {
			if b.batch, err = b.reader.Next(r.task.Ctx); err != nil {
				return 0, err
			}
			b.used = 0
		}
		if b.batch == nil {
			rows, ended = 0, ended+1
		} else {
			rows = min(rows, b.batch.Rows-b.used)
		}
	}
	if ended > 0 && ended < len(r.bands) {
		return 0, fault.New(fault.Internal, "two passes over a table gave different numbers of rows")
	}
	r.rows = rows
	return rows, nil
}

// Column implements format.Reader.
func (r *banded) Column(column int, sel []uint32) (*vector.Vector, error) {
	b, c := r.bands[column/r.width], column%r.width
	b.window.Cols[c].Slice(b.batch.Cols[c], b.used, b.used+r.rows)
	if sel == nil {
		return b.window.Cols[c], nil
	}
	b.selected.Cols[c].Select(b.window.Cols[c], sel)
	return b.selected.Cols[c], nil
}

// Close implements format.Reader.
func (r *banded) Close() (err error) {
	for _, b := range r.bands {
		b.mem.Close()
		err = cmp.Or(err, b.pass.Close())
	}
	return err
}
