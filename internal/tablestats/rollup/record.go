package rollup

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
)

// Format names the encoding of a Record. A segment's CRC must depend on it, so that another release collects afresh.
const Format = 1

// Unknown stands for a count or a width that was not measured.
const Unknown = -1

// Record is what is known of one column in one segment.
type Record struct {
	Type     string // Of Min and Max, as SQL spells it. Empty if unknown.
	Rows     int64  // That the rest describe.
	Deleted  int64  // Of those rows.
	Nulls    int64
	Width    float64
	Min, Max []byte // Raw forms. Nil if there is no bound.
	Sketch   []byte // For a Merger. Nil if there is none.
}

// ErrDamaged says that a store gave back something other than it was given.
var ErrDamaged = errors.New("a column's record is damaged")

// Encode returns the record as a store keeps it.
func (r *Record) Encode() []byte {
	b := make([]byte, crc32.Size, 32+len(r.Type)+len(r.Min)+len(r.Max)+len(r.Sketch))
	for _, n := range []int64{r.Rows, r.Deleted, r.Nulls, int64(math.Float32bits(float32(r.Width)))} {
		b = binary.AppendVarint(b, n)
	}
	for _, field := range [][]byte{[]byte(r.Type), r.Min, r.Max, r.Sketch} {
		if field == nil {
			b = binary.AppendVarint(b, Unknown)
		} else {
			b = append(binary.AppendVarint(b, int64(len(field))), field...)
		}
	}
	binary.LittleEndian.PutUint32(b, crc32.ChecksumIEEE(b[crc32.Size:]))
	return b
}

// decode shares the bytes of b.
func decode(b []byte) (Record, error) {
	if len(b) <= crc32.Size || binary.LittleEndian.Uint32(b) != crc32.ChecksumIEEE(b[crc32.Size:]) {
		return Record{}, ErrDamaged
	}
	b = b[crc32.Size:]
	var err error
	number := func() int64 {
		n, size := binary.Varint(b)
		if size <= 0 {
			err = ErrDamaged
			return Unknown
		}
		b = b[size:]
		return n
	}
	field := func() (bytes []byte) {
		if n := number(); n > int64(len(b)) {
			err = ErrDamaged
		} else if n >= 0 {
			bytes, b = b[:n:n], b[n:]
		}
		return bytes
	}
	r := Record{
		Rows: number(), Deleted: number(), Nulls: number(), Width: float64(math.Float32frombits(uint32(number()))),
		Type: string(field()), Min: field(), Max: field(), Sketch: field(),
	}
	return r, err
}
