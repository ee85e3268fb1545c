package consuming

import (
	"context"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/vector"
)

// batches lends visit some rows, batch by batch.
type batches func(visit func(*vector.Batch) error) error

// AddInOrder writes rows as new segments, row for row. They are finished when it returns.
func (s Sealing) AddInOrder(ctx context.Context, rows format.Table) (err error) {
	defer memory.Catch(&err)
	return s.encode(s.read(ctx, rows), s.Budget*3/4)
}

// Add is AddInOrder, but sorts the rows by the table's sort key.
func (s Sealing) Add(ctx context.Context, rows format.Table) (err error) {
	if len(s.Schema.SortKey) == 0 {
		return s.AddInOrder(ctx, rows)
	}
	defer memory.Catch(&err)
	mem := s.Mem.Child()
	defer mem.Close()
	var (
		spec    runs.Spec
		columns []*expr.Column
		values  []expr.Expr
	)
	for i, f := range rows.Fields() {
		columns = append(columns, &expr.Column{ID: expr.ColumnID(i + 1), Name: f.Name, Of: f.Type})
		values, spec.Output = append(values, columns[i]), append(spec.Output, i)
	}
	for _, place := range s.Schema.SortKey {
		if column := columns[place]; column.Of.ComparesByKey() {
			values, place = append(values, expr.KeyOf(column)), len(values)
		}
		spec.Keys = append(spec.Keys, runs.Key{Column: place})
	}
	spec.Types = expr.TypesOf(values)
	withKeys, sorter := expr.NewProgram(values, columns, mem), runs.New(spec, mem).NewSorter(mem.Child(), s.Budget/2)
	err = s.read(ctx, rows)(func(b *vector.Batch) error {
		keyed, err := withKeys.Eval(b)
		if err != nil {
			return err
		}
		return sorter.Add(keyed)
	})
	if err != nil {
		return err
	}
	sorted, err := sorter.Read(ctx.Err)
	if err != nil {
		return err
	}
	defer sorted.Close()
	return s.encode(func(visit func(*vector.Batch) error) error {
		for ctx.Err() == nil {
			b, err := sorted.Next(vector.MaxRows)
			if b == nil {
				return err
			}
			if err := visit(b); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}, s.Budget/2)
}

func (s Sealing) read(ctx context.Context, rows format.Table) batches {
	return func(visit func(*vector.Batch) error) error {
		spec := format.ScanSpec{BatchRows: vector.MaxRows}
		for field := range rows.Fields() {
			spec.Fields = append(spec.Fields, field)
		}
		scan, err := rows.Scan(spec, s.Mem)
		if err != nil {
			return err
		}
		defer scan.Close()
		reader, err := scan.NewReader(s.Mem, s.Budget/4)
		if err != nil {
			return err
		}
		defer reader.Close()
		b := &vector.Batch{Cols: make([]*vector.Vector, len(spec.Fields))}
		for ctx.Err() == nil {
			if _, ok, err := reader.Claim(); !ok {
				return err
			}
			if err := readMorsel(reader, b, visit); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
}

func readMorsel(reader format.Reader, b *vector.Batch, visit func(*vector.Batch) error) (err error) {
	for {
		if b.Rows, err = reader.Advance(); b.Rows == 0 || err != nil {
			return err
		}
		for c := range b.Cols {
			if b.Cols[c], err = reader.Column(c, nil); err != nil {
				return err
			}
		}
		if err := visit(b); err != nil {
			return err
		}
	}
}

func (s Sealing) encode(each batches, budget int64) error {
	mem := s.Mem.Child()
	defer mem.Close()
	s.Begin(mem, 0)
	encoder, err := s.NewEncoder(mem, budget)
	if err != nil {
		return err
	}
	rows, bytes := 0, 0
	err = each(func(b *vector.Batch) error {
		if err := encoder.Write(b); err != nil {
			return err
		}
		rows, bytes = rows+b.Rows, bytes+b.LongBytes()
		for _, column := range b.Cols {
			bytes += b.Rows * column.Width()
		}
		if rows < segment.GroupRows && bytes < segment.GroupBytes {
			return nil
		}
		rows, bytes = 0, 0
		return s.Append(encoder)
	})
	if err == nil && rows > 0 {
		err = s.Append(encoder)
	}
	if err != nil {
		return err
	}
	return s.Finish(func() error { return nil })
}
