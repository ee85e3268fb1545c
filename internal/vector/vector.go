// Package vector holds the columns and batches that flow between operators.
//
// A vector is flat, constant or dictionary-coded. A filter copies nothing: it
// makes dictionary vectors whose codes are the selection. Kernels see dense
// values through Flat, which gathers a column at most once, when it is needed.
//
// A NULL row's value is all zero bytes. Every writer keeps that true (SetNull
// does), so that loops may run over NULLs without looking.
//
// A batch is lent for the length of one call. Its vectors may share memory with
// their producer's, so a receiver neither changes nor keeps them. A vector is
// not safe for concurrent use, not even for reading.
//
// Vectors draw on a memory.Account and fail as its Must does. They need no
// freeing: closing the account does that.
package vector

import (
	"bytes"
	"sync/atomic"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// Form is how a vector holds its rows.
type Form uint8

// The forms.
const (
	Flat       Form = iota // A value for each row.
	Constant               // One value for all rows.
	Dictionary             // A code for each row, which picks a row of a flat vector, NULL or not.
)

// Vector is one column of a batch.
type Vector struct {
	typ   types.Type
	width int
	views bool
	mem   *memory.Account

	form  Form
	rows  int
	data  []byte   // Flat and Constant.
	valid Bitmap   // Flat and Constant; nil if no row is NULL.
	codes []uint32 // Dictionary.
	dict  *Vector  // Dictionary.
	id    uint64   // See Freeze.

	lastIsOnlyNull bool // As in a file's dictionary. It means nothing unless id is set.

	ownData  memory.Buffer[byte]
	ownValid memory.Buffer[uint64]
	ownCodes memory.Buffer[uint32]
	arena    memory.Arena
	flat     *Vector // The result of Flat, current if hasFlat.
	hasFlat  bool
}

// New returns an empty vector of type t in mem.
func New(t types.Type, mem *memory.Account) *Vector {
	return &Vector{typ: t, width: t.Width(), views: t.Storage() == types.StoreView, mem: mem, arena: memory.NewArena(mem)}
}

// Type returns the type of the values.
func (v *Vector) Type() types.Type { return v.typ }

// Width returns the bytes that each value takes.
func (v *Vector) Width() int { return v.width }

// HasViews reports whether the values are Views.
func (v *Vector) HasViews() bool { return v.views }

// Len returns the number of rows.
func (v *Vector) Len() int { return v.rows }

// Form returns how the rows are held.
func (v *Vector) Form() Form { return v.form }

// Values returns the values of a flat vector, or the one value of a constant.
// T must be as wide as the type's storage.
func Values[T any](v *Vector) []T {
	if v.form == Dictionary || int(unsafe.Sizeof(*new(T))) != v.width {
		panic("vector: Values does not fit a vector of " + v.typ.String())
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.data))), len(v.data)/int(unsafe.Sizeof(*new(T))))
}

// Data returns the bytes of Values.
func (v *Vector) Data() []byte { return v.data }

// Codes returns the codes and entries of a dictionary vector.
func (v *Vector) Codes() (codes []uint32, entries *Vector) { return v.codes, v.dict }

func (v *Vector) become(form Form, rows int) {
	v.form, v.rows = form, rows
	v.data, v.valid, v.codes, v.dict, v.id, v.hasFlat = nil, nil, nil, nil, 0, false
}

// Reset makes v flat, with that many rows of arbitrary content and no NULLs.
// The caller must then write every row. Strings that v had copied are dead.
func (v *Vector) Reset(rows int) {
	v.become(Flat, rows)
	v.data = v.ownData.Resize(v.mem, rows*v.width)
	if v.views {
		v.arena.Reset()
	}
}

// Truncate keeps only the first rows of a vector that is being written.
func (v *Vector) Truncate(rows int) {
	v.rows, v.hasFlat = rows, false
	switch v.form {
	case Flat:
		v.data = v.data[:rows*v.width]
	case Dictionary:
		v.codes = v.codes[:rows]
	case Constant:
	}
}

// Wrap makes v flat over values that somebody else owns. valid may be nil.
func (v *Vector) Wrap(data []byte, valid Bitmap) {
	v.become(Flat, len(data)/v.width)
	v.data, v.valid = data, valid
}

// Repeat turns a flat vector of one row, or a constant, into a constant of that many rows.
func (v *Vector) Repeat(rows int) { v.form, v.rows, v.hasFlat = Constant, rows, false }

// SetConstant makes v that many rows of value.
func (v *Vector) SetConstant(value types.Value, rows int) {
	v.Reset(1)
	v.SetValue(0, value)
	v.Repeat(rows)
}

// SetDictionary makes v a dictionary vector over the flat vector entries, and
// returns its codes for the caller to fill.
func (v *Vector) SetDictionary(entries *Vector, rows int) []uint32 {
	v.become(Dictionary, rows)
	v.dict, v.codes = entries, v.ownCodes.Resize(v.mem, rows)
	return v.codes
}

var lastID atomic.Uint64

// Freeze promises that the flat vector v will serve, unchanged, as the entries
// of many batches, so that work done for each entry is worth remembering.
func (v *Vector) Freeze() {
	v.id = lastID.Add(1)
	v.lastIsOnlyNull = v.valid != nil && v.rows > 0 && v.valid.firstClear() == v.rows-1
}

// ID tells one frozen content from every other. It is zero unless v is frozen.
func (v *Vector) ID() uint64 { return v.id }

// locate returns the flat or constant vector, and the place in it, that holds row i.
func (v *Vector) locate(i int) (*Vector, int) {
	switch v.form {
	case Constant:
		return v, 0
	case Dictionary:
		return v.dict, int(v.codes[i])
	}
	return v, i
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool {
	v, i = v.locate(i)
	return v.valid != nil && !v.valid.Has(i)
}

// Raw returns the raw form of row i, sharing the vector's memory. Like the
// other methods that take a row, it is for loops that are not hot.
func (v *Vector) Raw(i int) []byte {
	v, i = v.locate(i)
	raw := v.data[i*v.width:][:v.width]
	if v.views {
		return (*View)(unsafe.Pointer(&raw[0])).Bytes()
	}
	return raw
}

// Value returns a copy of row i on the Go heap.
func (v *Vector) Value(i int) types.Value {
	if v.IsNull(i) {
		return types.NullOf(v.typ)
	}
	return types.Value{Type: v.typ, Raw: bytes.Clone(v.Raw(i))}
}

// SetRaw copies a raw form into row i of a vector that was Reset. The row must not have been set NULL.
func (v *Vector) SetRaw(i int, raw []byte) {
	slot := v.data[i*v.width:][:v.width]
	if v.views {
		*(*View)(unsafe.Pointer(&slot[0])) = v.Copy(raw)
	} else {
		copy(slot, raw)
	}
}

// SetValue copies value into row i of a vector that was Reset.
func (v *Vector) SetValue(i int, value types.Value) {
	if value.Null {
		v.SetNull(i)
	} else {
		v.SetRaw(i, value.Raw)
	}
}

// Copy returns a view of a copy of b that lasts until v's next Reset.
func (v *Vector) Copy(b []byte) View {
	if len(b) <= MaxInline {
		return inline(b)
	}
	kept := v.arena.Alloc(len(b))
	copy(kept, b)
	return Borrow(kept)
}

// Alloc returns n bytes that last until v's next Reset. Fill them, then Borrow them.
func (v *Vector) Alloc(n int) []byte { return v.arena.Alloc(n) }

// CopiedBytes returns the bytes that Copy, Alloc and SetRaw have taken since Reset.
func (v *Vector) CopiedBytes() int { return v.arena.Used() }

// Free empties v and gives its memory back before its account closes. v stays usable.
func (v *Vector) Free() {
	v.become(Flat, 0)
	v.ownData.Free(v.mem)
	v.ownValid.Free(v.mem)
	v.ownCodes.Free(v.mem)
	v.arena.Free()
	if v.flat != nil {
		v.flat.Free()
	}
}
