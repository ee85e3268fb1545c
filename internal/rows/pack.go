package rows

import (
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// shortString is the length up to which a loop over words beats a call.
const shortString = 64

// Pack copies each row with its long strings to Size bytes at to, where it needs nothing else. It may
// overwrite Slack bytes past each, so of two places that are that close, the lower must come first.
func (l *Layout) Pack(to, from []Ref) {
	simd.ScatterRows(to, from, l.Width)
	if len(l.views) > 0 {
		l.packStrings(to, from)
	}
}

func (l *Layout) packStrings(to, from []Ref) {
	views, width := l.views, l.Width
	for i, at := range to[:len(from)] {
		row, end := from[i], width
		for _, offset := range views {
			n := int(*At[uint32](row, offset))
			if n <= vector.MaxInline {
				continue
			}
			*At[uint64](at, offset+8) = relative | uint64(end-offset)
			if n > shortString {
				copy(at.Bytes(end, n), row.Long(offset))
			} else {
				copyShort(at+Ref(end), row.longAt(offset), n)
			}
			end += n
		}
	}
}

// CopyLong copies the string at offset in a row, which must not be inline.
func CopyLong(to, row Ref, offset int) {
	if n := int(*At[uint32](row, offset)); n > shortString {
		copy(to.Bytes(0, n), row.Long(offset))
	} else {
		copyShort(to, row.longAt(offset), n)
	}
}

// copyShort copies exactly n bytes, which must be at least 8.
func copyShort(to, from Ref, n int) {
	for at := 0; at < n-8; at += 8 {
		*At[uint64](to, at) = *At[uint64](from, at)
	}
	*At[uint64](to, n-8) = *At[uint64](from, n-8)
}
