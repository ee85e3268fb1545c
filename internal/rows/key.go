package rows

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/vector"
)

func mix(hash, word uint64) uint64 {
	hi, lo := bits.Mul64(hash^word, 0x9E3779B97F4A7C15)
	return hi ^ lo
}

// mixTwo takes two words for one multiplication. Like hash, seed must look random.
func mixTwo(hash, a, b, seed uint64) uint64 {
	hi, lo := bits.Mul64(hash^a, bits.RotateLeft64(seed, 29)^b)
	return hi ^ lo
}

// LastKeyWord returns the offset of the key's last 8-byte word, and a mask of the part of it that is key.
func (l *Layout) LastKeyWord() (offset int, mask uint64) {
	offset = max(l.KeyWidth-1, 0) &^ 7
	return offset, 1<<(8*uint(l.KeyWidth-offset)) - 1
}

// Hash writes the hash of each row's key to hashes. Each level has its own
// function, so rows that fell in one partition at one level part at the next.
// Partitions take the top bits; tables should take others.
func (l *Layout) Hash(rows []Ref, level int, hashes []uint64) {
	hashes = hashes[:len(rows)]
	seed := mix(0x2545F4914F6CDD1D, uint64(level))
	last, mask := l.LastKeyWord()
	// The commonest keys take one pass.
	switch {
	case last == 0:
		for i, row := range rows {
			hashes[i] = mix(mix(seed, *At[uint64](row, 0)&mask), seed)
		}
		return
	case last == 8:
		for i, row := range rows {
			hashes[i] = mix(mixTwo(seed, *At[uint64](row, 0), *At[uint64](row, 8)&mask, seed), seed)
		}
		return
	case last == 16 && l.keyViews == 0:
		for i, row := range rows {
			hashes[i] = mix(mixTwo(mix(seed, *At[uint64](row, 16)&mask), *At[uint64](row, 0), *At[uint64](row, 8), seed), seed)
		}
		return
	case last == viewWidth:
		for i, row := range rows {
			view := At[vector.View](row, 0)
			tail := view.Tail
			if n := view.Len(); n > vector.MaxInline {
				tail = hashLong(row.longAt(0), n, seed)
			}
			hashes[i] = mix(mixTwo(mix(seed, *At[uint64](row, viewWidth)&mask), view.Head, tail, seed), seed)
		}
		return
	}
	for from := 0; from < len(rows); from += FetchStep {
		l.hashWide(rows[from:min(from+FetchStep, len(rows))], seed, hashes[from:])
	}
}

func (l *Layout) hashWide(rows []Ref, seed uint64, hashes []uint64) {
	hashes = hashes[:len(rows)]
	last, mask := l.LastKeyWord()
	clear(hashes)
	for _, offset := range l.KeyViews() {
		for i, row := range rows {
			view := At[vector.View](row, offset)
			tail := view.Tail
			if n := view.Len(); n > vector.MaxInline {
				tail = hashLong(row.longAt(offset), n, seed)
			}
			hashes[i] = mixTwo(hashes[i]^seed, view.Head, tail, seed)
		}
	}
	offset := l.keyViews * viewWidth
	for ; offset+16 <= last; offset += 16 {
		for i, row := range rows {
			hashes[i] = mixTwo(hashes[i]^seed, *At[uint64](row, offset), *At[uint64](row, offset+8), seed)
		}
	}
	// One word may be left before the last. One more round keeps keys that differ in few bits from clustering.
	before := -uint64((last - offset) / 8)
	for i, row := range rows {
		hashes[i] = mix(mixTwo(hashes[i]^seed, *At[uint64](row, offset)&before, *At[uint64](row, last)&mask, seed), seed)
	}
}

// hashLong hashes a string that is not inline. Its length is left to the caller.
func hashLong(text Ref, n int, seed uint64) uint64 {
	if n > shortString {
		return xxh3.HashSeed(text.Bytes(0, n), seed)
	}
	hash := seed
	if n < 16 {
		return mixTwo(hash, *At[uint64](text, 0), *At[uint64](text, n-8), seed)
	}
	for at := 0; at < n-16; at += 16 {
		hash = mixTwo(hash, *At[uint64](text, at), *At[uint64](text, at+8), seed)
	}
	return mixTwo(hash, *At[uint64](text, n-16), *At[uint64](text, n-8), seed)
}

// sameLong compares two strings of n bytes that are not inline.
func sameLong(a, b Ref, n int) bool {
	if n > shortString {
		return bytes.Equal(a.Bytes(0, n), b.Bytes(0, n))
	}
	differ := *At[uint64](a, n-8) ^ *At[uint64](b, n-8)
	for at := 0; at < n-8; at += 8 {
		differ |= *At[uint64](a, at) ^ *At[uint64](b, at)
	}
	return differ == 0
}

// CopyKeys copies the keys of the rows sel of from to rows that lie end to end at to, and are zero.
// Their long strings are left dangling, for the caller to point at copies.
func (l *Layout) CopyKeys(to Ref, from []Ref, sel []uint32) {
	last, mask := l.LastKeyWord()
	width := Ref(l.Width)
	for _, i := range sel {
		key := from[i]
		for offset := 0; offset < last; offset += 8 {
			*At[uint64](to, offset) = *At[uint64](key, offset)
		}
		*At[uint64](to, last) = *At[uint64](key, last) & mask
		to += width
	}
}

// SetImpossibleKey gives a row a key that equals no other: NULL, yet not zero. The key must have a column.
func (l *Layout) SetImpossibleKey(row Ref) {
	clear(row.Bytes(0, l.KeyWidth))
	f := l.fields[0]
	*At[byte](row, f.offset), *At[byte](row, f.nullAt) = 1, f.nullBit
}

// SameKey reports whether two rows have equal keys.
func (l *Layout) SameKey(a, b Ref) bool {
	last, mask := l.LastKeyWord()
	differ := (*At[uint64](a, last) ^ *At[uint64](b, last)) & mask
	offset := last - 8
	for ; offset >= l.keyViews*viewWidth; offset -= 8 {
		differ |= *At[uint64](a, offset) ^ *At[uint64](b, offset)
	}
	for offset -= 8; offset >= 0 && differ == 0; offset -= viewWidth {
		x, y := At[vector.View](a, offset), At[vector.View](b, offset)
		if x.Head != y.Head || x.Len() <= vector.MaxInline {
			differ = (x.Head ^ y.Head) | (x.Tail ^ y.Tail)
		} else if !sameLong(a.longAt(offset), b.longAt(offset), x.Len()) {
			return false
		}
	}
	return differ == 0
}

// AppendDifferent appends to out, in order, each i for which a[i] and b[i] have different keys.
// out must have room for all of them.
func (l *Layout) AppendDifferent(out []uint32, a, b []Ref) []uint32 {
	n := len(out)
	out, b = out[:n+len(a)], b[:len(a)]
	last, mask := l.LastKeyWord()
	if l.keyViews == 1 && last == viewWidth {
		for i, row := range a {
			other := b[i]
			x, y := At[vector.View](row, 0), At[vector.View](other, 0)
			differ := (x.Head ^ y.Head) | (*At[uint64](row, viewWidth)^*At[uint64](other, viewWidth))&mask
			if x.Len() <= vector.MaxInline {
				differ |= x.Tail ^ y.Tail
			} else if differ == 0 && !sameLong(row.longAt(0), other.longAt(0), x.Len()) {
				differ = 1
			}
			out[n] = uint32(i)
			if differ != 0 {
				n++
			}
		}
		return out[:n]
	}
	if last > 8 {
		for from := 0; from < len(a); from += FetchStep {
			to := min(from+FetchStep, len(a))
			var differences [FetchStep]uint64
			for i, differ := range l.compareWide(a[from:to], b[from:to], differences[:]) {
				if out[n] = uint32(from + i); differ != 0 {
					n++
				}
			}
		}
		return out[:n]
	}
	firstMask := mask
	if last > 0 {
		firstMask = ^uint64(0)
	}
	for i, row := range a {
		other := b[i]
		differ := (*At[uint64](row, 0)^*At[uint64](other, 0))&firstMask | (*At[uint64](row, last)^*At[uint64](other, last))&mask
		out[n] = uint32(i) // Always store, so that only the count depends on the data.
		if differ != 0 {
			n++
		}
	}
	return out[:n]
}

// compareWide returns for each pair of rows a number that is zero if their keys are equal. It goes a column at a time.
func (l *Layout) compareWide(a, b []Ref, differences []uint64) []uint64 {
	b, differences = b[:len(a)], differences[:len(a)]
	last, mask := l.LastKeyWord()
	first := l.keyViews * viewWidth
	for i, row := range a {
		other := b[i]
		differ := (*At[uint64](row, last) ^ *At[uint64](other, last)) & mask
		for offset := first; offset < last; offset += 8 {
			differ |= *At[uint64](row, offset) ^ *At[uint64](other, offset)
		}
		differences[i] = differ
	}
	for _, offset := range l.KeyViews() {
		for i, row := range a {
			x, y := At[vector.View](row, offset), At[vector.View](b[i], offset)
			if x.Len() <= vector.MaxInline {
				differences[i] |= (x.Head ^ y.Head) | (x.Tail ^ y.Tail)
			} else if x.Head != y.Head || differences[i] == 0 && !sameLong(row.longAt(offset), b[i].longAt(offset), x.Len()) {
				differences[i] = 1
			}
		}
	}
	return differences
}
