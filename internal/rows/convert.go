package rows

import (
	"math"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Stage turns batches into rows, in a buffer that it reuses.
type Stage struct {
	mem  *memory.Account
	data memory.Buffer[byte]
	refs memory.Buffer[Ref]
}

// NewStage returns a stage in mem.
func NewStage(mem *memory.Account) *Stage { return &Stage{mem: mem} }

// Load returns count rows of layout l, good until the next Load, whose first
// columns are cols and whose others are zero. Long strings stay where they are.
func (s *Stage) Load(l *Layout, cols []*vector.Vector, count int) []Ref {
	data := s.data.Resize(s.mem, count*l.Width+Slack)
	clear(data)
	refs, row := s.refs.Resize(s.mem, count), RefOf(data)
	for i := range refs {
		refs[i] = row
		row += Ref(l.Width)
	}
	for c, col := range cols {
		l.scatter(RefOf(data), c, col)
	}
	return refs
}

func (l *Layout) scatter(first Ref, column int, col *vector.Vector) {
	f := l.fields[column]
	at := first + Ref(f.offset)
	switch kind := l.Types[column].Kind; {
	case column < l.keys && kind == types.KindFloat:
		scatterFloatKeys(at, l.Width, vector.Values[float32](col.Flat()))
	case column < l.keys && kind == types.KindDouble:
		scatterFloatKeys(at, l.Width, vector.Values[float64](col.Flat()))
	case col.Width() == 1:
		scatter[uint8](at, l.Width, col)
	case col.Width() == 4:
		scatter[uint32](at, l.Width, col)
	case col.Width() == 8:
		scatter[uint64](at, l.Width, col)
	default:
		scatter[vector.View](at, l.Width, col)
	}
	if !col.MayHaveNulls() {
		return
	}
	if valid := col.Flat().Validity(); valid != nil {
		for i := range col.Len() {
			*At[byte](first, i*l.Width+f.nullAt) |= f.nullBit & byte(valid.Bit(i)-1)
		}
	}
}

func scatter[T any](at Ref, stride int, col *vector.Vector) {
	if col.Form() == vector.Dictionary {
		codes, entries := col.Codes()
		values := vector.Values[T](entries)
		for _, code := range codes {
			*At[T](at, 0) = values[code]
			at += Ref(stride)
		}
		return
	}
	for _, value := range vector.Values[T](col.Flat()) {
		*At[T](at, 0) = value
		at += Ref(stride)
	}
}

// scatterFloatKeys gives equal numbers equal bits.
func scatterFloatKeys[T float32 | float64](at Ref, stride int, values []T) {
	nan := T(math.NaN())
	for _, value := range values {
		if value != value {
			value = nan
		}
		*At[T](at, 0) = value + 0 // Adding zero turns -0.0 into 0.0.
		at += Ref(stride)
	}
}

// Gather makes out a column of the given rows. Long strings stay where they are.
func (l *Layout) Gather(rows []Ref, column int, out *vector.Vector) {
	f := l.fields[column]
	out.Reset(len(rows))
	var nulls byte
	switch {
	case out.HasViews():
		views := vector.Values[vector.View](out)[:len(rows)]
		for i, row := range rows {
			views[i] = row.View(f.offset)
			nulls |= *At[byte](row, f.nullAt)
		}
	case out.Width() == 1:
		nulls = gather(vector.Values[uint8](out), rows, f)
	case out.Width() == 4:
		nulls = gather(vector.Values[uint32](out), rows, f)
	case out.Width() == 8:
		nulls = gather(vector.Values[uint64](out), rows, f)
	default:
		nulls = gather(vector.Values[types.Int128](out), rows, f)
	}
	if nulls&f.nullBit == 0 {
		return
	}
	valid := out.WritableValidity()
	for i, row := range rows {
		var null uint64
		if *At[byte](row, f.nullAt)&f.nullBit != 0 {
			null = 1
		}
		valid[i>>6] &^= null << (i & 63)
	}
}

// gather returns the OR of the bytes that hold the field's NULL bit.
func gather[T any](out []T, rows []Ref, f field) (nulls byte) {
	out = out[:len(rows)]
	for i, row := range rows {
		out[i] = *At[T](row, f.offset)
		nulls |= *At[byte](row, f.nullAt)
	}
	return nulls
}

// GatherAll makes the columns of out those of the rows, from column first on.
func (l *Layout) GatherAll(rows []Ref, first int, out []*vector.Vector) {
	for c, col := range out {
		l.Gather(rows, first+c, col)
	}
}
