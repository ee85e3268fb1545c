package join

import (
	"errors"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// errTruncated ends the output once maxRowsInJoin has cut it short.
var errTruncated = errors.New("join: row limit reached")

// origin is where a column comes from: its place on one side, and -1 for the other. The mark has -1 for both.
type origin struct{ probe, build int }

// assembler makes batches of some columns of both sides.
type assembler struct {
	layout  *rows.Layout
	origins []origin
	own     *vector.Batch
	out     vector.Batch
	mark    *vector.Vector
}

func (r *run) newAssembler(columns []*expr.Column, mem *memory.Account) *assembler {
	a := &assembler{layout: r.buildLayout, own: vector.NewBatch(expr.TypesOf(columns), mem), mark: vector.New(types.Boolean, mem)}
	for _, column := range columns {
		is := func(c *expr.Column) bool { return c.ID == column.ID }
		a.origins = append(a.origins, origin{slices.IndexFunc(r.Probe.Columns, is), slices.IndexFunc(r.Build.Columns, is)})
	}
	a.out.Cols = make([]*vector.Vector, len(columns))
	return a
}

// assemble returns count rows, each of a row of batch and a build row. A side whose list is nil is all NULL.
func (a *assembler) assemble(batch *vector.Batch, probes []uint32, builds []rows.Ref, count int) *vector.Batch {
	whole := probes != nil && count == batch.Rows && isIdentity(probes)
	for c, from := range a.origins {
		col := a.own.Cols[c]
		switch {
		case from.probe >= 0 && whole:
			col = batch.Cols[from.probe]
		case from.probe >= 0 && probes != nil:
			col.Select(batch.Cols[from.probe], probes)
		case from.build >= 0 && builds != nil:
			a.layout.Gather(builds, from.build, col)
		case from.probe >= 0 || from.build >= 0:
			col.SetConstant(types.NullOf(col.Type()), count)
		default:
			col = a.mark
		}
		a.out.Cols[c] = col
	}
	a.out.Rows = count
	return &a.out
}

func isIdentity(sel []uint32) bool {
	for i, row := range sel {
		if row != uint32(i) {
			return false
		}
	}
	return true
}

func (p *prober) emit(probes []uint32, builds []rows.Ref, count int) error {
	allowed, err := p.admit(&p.emitted, count)
	if err != nil {
		return err
	}
	if allowed > 0 {
		p.output.mark.Truncate(min(allowed, p.output.mark.Len()))
		err = p.next.Push(p.output.assemble(p.batch, probes[:min(allowed, len(probes))], builds[:min(allowed, len(builds))], allowed))
	}
	if err == nil && allowed < count {
		return errTruncated
	}
	return err
}

// emitProbes emits what the marks of the batch call for, once it has met every build row.
func (p *prober) emitProbes() error {
	if !p.marksProbes() {
		return nil
	}
	sel, n := p.active, 0
	for row, mark := range p.marks {
		sel[n] = uint32(row)
		switch p.Kind {
		case plan.Mark:
			n++
		case plan.Semi:
			n += int(mark & matched)
		default:
			n += int(^mark & matched)
		}
	}
	if p.Kind == plan.Mark {
		p.fillMark()
	}
	return p.emit(sel[:n], nil, n)
}

func (p *prober) fillMark() {
	out := p.output.mark
	out.Reset(len(p.marks))
	values := vector.Values[uint8](out)
	// x IN (...) is NULL without a match if the list has a NULL, or if x is NULL and the list is not empty.
	listHasNull := p.KeyIsTest && p.built.nulls.Load()
	nullsAreUnknown := p.KeyIsTest && p.built.seen.Load() > 0 && p.batch.Cols[0].MayHaveNulls()
	for row, mark := range p.marks {
		values[row] = mark & matched
		if mark == unknown || mark == 0 && (listHasNull || nullsAreUnknown && p.batch.Cols[0].IsNull(row)) {
			out.SetNull(row)
		}
	}
}

// emitBuilds emits the rows of a page that their marks call for, once they have met every probe row.
func (p *prober) emitBuilds(pg page) error {
	wanted := p.Kind == plan.RightSemi
	return p.buildLayout.EachRows(pg.rows, pg.count, p.chains, func(input []rows.Ref) error {
		input = slices.DeleteFunc(input, func(row rows.Ref) bool { return p.index.isMarked(row) != wanted })
		return p.emit(nil, input, len(input))
	})
}

// untilTruncated returns err, or what stands for it if it only says that the output was cut short.
func untilTruncated(err, instead error) error {
	if errors.Is(err, errTruncated) {
		return instead
	}
	return err
}
