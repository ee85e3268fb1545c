package segment

import (
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// rowBits is the low part of a row's ID, its place in its segment. The rest is the segment's place in the Table.
const rowBits = 32

const deleteBitmap = "delete bitmap"

// readDeletes returns a bit for each row of s, set if it is deleted.
func readDeletes(dir *Dir, s *Segment, into *memory.Buffer[uint64], mem *memory.Account) (vector.Bitmap, error) {
	words := into.Resize(mem, vector.BitmapWords(int(s.Rows)))
	if clear(words); s.Deletes.Version == 0 {
		return words, nil
	}
	content, err := dir.readSealed(deleteBitmap, s.Deletes.File)
	if err != nil {
		return nil, err
	}
	rows := roaring.New()
	if _, err := rows.FromBuffer(content); err != nil {
		return nil, damaged(deleteBitmap, dir.where(s.Deletes.File), err)
	}
	if rows.IsEmpty() || int64(rows.GetCardinality()) != s.Deletes.Rows || int64(rows.Maximum()) >= s.Rows {
		return nil, damaged(deleteBitmap, dir.where(s.Deletes.File), "it does not fit its segment")
	}
	var some [512]uint32
	for each := rows.ManyIterator(); ; {
		n := each.NextMany(some[:])
		if n == 0 {
			return words, nil
		}
		for _, row := range some[:n] {
			words[row/64] |= 1 << (row % 64)
		}
	}
}

// withDeletes returns the next version of s, or nothing if no row is left.
func withDeletes(draft *Draft, s *Segment, deleted vector.Bitmap) ([]*Segment, error) {
	rows := roaring.FromDense(deleted, true)
	next := *s
	next.Deletes = Deletes{Version: s.Deletes.Version + 1, Rows: int64(rows.GetCardinality())}
	if next.Live() == 0 {
		return nil, nil
	}
	rows.RunOptimize()
	content, err := rows.ToBytes()
	if err != nil {
		return nil, err
	}
	next.Deletes.File, err = draft.writeSealed(deletesKind, content)
	return []*Segment{&next}, err
}

// liveRows fills sel with those of the rows from first on that are not deleted, counted from first.
func liveRows(sel []uint32, deleted vector.Bitmap, first int) []uint32 {
	n := 0
	for at := 0; at < len(sel); {
		shift := (first + at) % 64
		width := min(64-shift, len(sel)-at)
		for live := ^deleted[(first+at)/64] >> shift & (^uint64(0) >> (64 - width)); live != 0; live &= live - 1 {
			sel[n] = uint32(at + bits.TrailingZeros64(live))
			n++
		}
		at += width
	}
	return sel[:n]
}
