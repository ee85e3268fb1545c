package csv

import (
	"fmt"
	"slices"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// skip reports a record that ignore_errors leaves out. A stray quote can make one of many lines.
func (r *reader) skip(flaw *source.Flaw, text []byte) {
	if r.scan.tally == nil {
		return
	}
	if lines := source.CountLines(text); lines > 1 {
		flaw.Reason += fmt.Sprintf(" (the record takes %d lines)", lines)
	}
	r.scan.tally.Add(flaw)
}

// skipFlawed ends the window before the record that holds the offset bad or,
// if that is the first, makes the window that record and no rows. It returns the window's length.
func (r *reader) skipFlawed(bad int, flaw *source.Flaw) (int, error) {
	if i := slices.IndexFunc(r.records, func(rec record) bool { return r.offset(rec, int(rec.fields)) > bad }); i > 0 {
		size := r.offset(r.records[i], 0)
		r.records = r.records[:i]
		return size, nil
	}
	size := r.firstRecord(r.scan.dialect, r.block.Data)
	if size == 0 {
		// A quote that is never closed hides where the records after it start.
		if size = len(r.block.Data); source.CountLines(r.block.Data) > 1 {
			return 0, flaw
		}
	}
	r.skip(flaw, r.block.Data[:size])
	r.records = r.records[:0]
	return size, nil
}

// skipMisfits drops the rows that hold a value that its column cannot, whether that column is read or not.
func (r *reader) skipMisfits() {
	if r.trials == nil {
		r.trials = map[types.Storage]*vector.Vector{}
	}
	for field := range r.scan.columns {
		c := &r.scan.columns[field]
		if c.Type.Kind == types.KindString {
			continue
		}
		v := r.trials[c.Type.Storage()]
		if v == nil {
			v = vector.New(c.Type, r.mem)
			r.trials[c.Type.Storage()] = v
		}
		r.keepEscapes = true
		spans := r.gather(field, nil)
		r.keepEscapes = false
		v.Reset(len(spans))
		kept := r.records[:0]
		for row := 0; row < len(spans); {
			bad, text := r.convert(c, v, spans, row)
			if kept = append(kept, r.records[row:bad]...); bad < len(spans) {
				r.skip(r.misfit(c, int(spans[bad].from), text), nil)
			}
			row = bad + 1
		}
		r.records = kept
	}
}
