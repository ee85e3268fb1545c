// Package scan is the pipeline source that reads a table.
//
// It skips the blocks that its filters rule out. Within a window it decodes one
// filter's columns at a time, and each only for the rows that are still left.
package scan

import (
	"cmp"
	"slices"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/types"
)

// minBudget is the least that a reader is asked to work in.
const minBudget = 1 << 20

// Dynamic is a filter on one column of Read, which an operator above publishes.
type Dynamic struct {
	Column int
	Filter *scanfilter.Dynamic
}

// Scan is the operator.
type Scan struct {
	Table   format.Table
	Fields  []int
	Read    []*expr.Column // One for each field.
	Filters []expr.Expr
	Dynamic []Dynamic
	Output  []int // Places in Read.
	Stats   *opstats.Node
}

// Run implements exec.Node.
func (s *Scan) Run(q *exec.Query, out *exec.Pipe) (err error) {
	readers := int(q.Share() / 2 / s.readerBytes())
	if readers == 0 {
		holding := q.Hold(out, s.readerBytes())
		if holding == nil {
			return q.Drive(exec.Source{Stats: s.Stats, Elastic: true, Ordered: true, Produce: s.runBanded}, out)
		}
		defer holding.Release()
		holding.Use()
	}
	mem := q.Account(s.Stats)
	defer mem.Close()
	pass, err := s.Table.Scan(format.ScanSpec{Fields: s.Fields, BatchRows: q.BatchRows, Skip: s.skip, Skipped: s.skipped}, mem)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, pass.Close()) }()
	return q.Drive(exec.Source{
		Stats: s.Stats, Workers: min(pass.Morsels(), readers), Elastic: true, Ordered: true,
		Produce: func(t *exec.Task, out exec.Consumer) (err error) {
			reader, err := newReader(t, pass, t.Mem, max(t.Budget, minBudget))
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(err, reader.Close()) }()
			return newWorker(s, t, reader).run(out)
		},
	}, out)
}

func (s *Scan) placeOf(column *expr.Column) int {
	return slices.IndexFunc(s.Read, func(read *expr.Column) bool { return read.ID == column.ID })
}

func (s *Scan) skip(bounds func(column int) types.Bounds) bool {
	boundsOf := func(column *expr.Column) types.Bounds { return bounds(s.placeOf(column)) }
	skip := slices.ContainsFunc(s.Filters, func(filter expr.Expr) bool { return scanfilter.Excludes(filter, boundsOf) }) ||
		slices.ContainsFunc(s.Dynamic, func(d Dynamic) bool {
			condition := d.Filter.Load()
			return condition != nil && condition.Excludes(bounds(d.Column))
		})
	if skip {
		s.skipped()
	}
	return skip
}

func (s *Scan) skipped() { s.Stats.Add(opstats.PrunedBlocks, 1) }

func newReader(t *exec.Task, pass format.Scan, mem *memory.Account, budget int64) (format.Reader, error) {
	reader, err := pass.NewReader(mem, budget)
	if blocking, ok := reader.(format.Blocking); ok && err == nil {
		blocking.BlockWith(t.Block)
	}
	return reader, err
}
