package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format/json"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// decoderBytes is about what a decoder's vectors take.
const decoderBytes = 1 << 20

// decoder makes rows of records. It lasts for one fetch, so idle partitions hold none.
type decoder struct {
	spec    *consuming.Spec
	fields  []types.Field
	mem     *memory.Account
	records *json.Records
	steps   []step
	maxRows int
}

type step struct {
	keep    *expr.Predicate // May be nil.
	kept    *vector.Batch
	compute *expr.Program
}

func newDecoder(spec *consuming.Spec, fields []types.Field, now time.Time, mem *memory.Account) (*decoder, error) {
	steps, err := spec.Steps(now)
	if err != nil {
		return nil, err
	}
	const bytesEach = 32 // A value, and where its text is.
	d := &decoder{spec: spec, fields: fields, mem: mem, maxRows: min(decoderBytes/(bytesEach*len(spec.Inputs))+1, vector.MaxRows)}
	converters := make([]json.Converter, len(spec.Inputs))
	for i, input := range spec.Inputs {
		converters[i] = function.FieldFromJSON(input.Type)
	}
	d.records = json.NewRecords(spec.Inputs, converters, mem)
	for _, s := range steps {
		next := step{compute: expr.NewProgram(s.Outputs, s.Input, mem)}
		if len(s.Conditions) > 0 {
			next.keep, next.kept = expr.NewPredicate(s.Conditions, s.Input, mem), vector.NewBatch(expr.TypesOf(s.Input), mem)
		}
		d.steps = append(d.steps, next)
	}
	return d, nil
}

// decode returns the rows of the records that pass the filter, or nil, or else what is wrong with one of them.
func (d *decoder) decode(records [][]byte) (b *vector.Batch, err error) {
	defer memory.Catch(&err)
	if b, err = d.records.Decode(records); err != nil {
		return nil, err
	}
	for _, s := range d.steps {
		if s.keep != nil {
			sel, err := s.keep.Select(b)
			if len(sel) == 0 || err != nil {
				return nil, err
			}
			b = s.kept.Select(b, sel)
		}
		if b, err = s.compute.Eval(b); err != nil {
			return nil, err
		}
	}
	for _, place := range d.spec.Required {
		for row, v := 0, b.Cols[place]; v.MayHaveNulls() && row < b.Rows; row++ {
			if v.IsNull(row) {
				return nil, fmt.Errorf("column %q cannot be NULL", d.fields[place].Name)
			}
		}
	}
	return b, nil
}

// sift gives take the rows of the records and gives reject each bad one, in their order, until either fails.
// Both are told where in the records they are. Bad records are found by halving, so good ones pay nothing.
func (d *decoder) sift(records [][]byte, from, to int, take func(rows *vector.Batch, end int) error, reject func(at int, why error) error) error {
	rows, err := d.decode(records[from:to])
	switch {
	case err == nil:
		return take(rows, to)
	case to-from > 1:
		middle := (from + to) / 2
		if err := d.sift(records, from, middle, take, reject); err != nil {
			return err
		}
		return d.sift(records, middle, to, take, reject)
	case errors.Is(err, memory.ErrRefused): // The record is not to blame.
		return err
	}
	return reject(from, err)
}
