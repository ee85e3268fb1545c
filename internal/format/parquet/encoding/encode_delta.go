package encoding

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const (
	deltaMiniblocks = 4
	deltaBlock      = deltaMiniblocks * deltaStep
)

// DeltaSlack is how many more bytes than the plain values AppendDeltas may need.
const DeltaSlack = deltaBlock*8 + 64

// AppendDeltas appends values as DELTA_BINARY_PACKED. It reports false, and adds
// nothing, if some would take over three quarters of their plain size.
func AppendDeltas[T int32 | int64](dst []byte, values []T) ([]byte, bool) {
	const headerBytes = 32
	size := int(unsafe.Sizeof(T(0)))
	if len(values)*size < headerBytes {
		return dst, false
	}
	out := binary.AppendUvarint(binary.AppendUvarint(dst, deltaBlock), deltaMiniblocks)
	out = binary.AppendVarint(binary.AppendUvarint(out, uint64(len(values))), int64(values[0]))
	var block [deltaBlock]uint64
	for ; len(values) > 1; values = values[min(deltaBlock, len(values)-1):] {
		deltas, least := block[:min(deltaBlock, len(values)-1)], values[1]-values[0]
		for i := range deltas {
			delta := values[i+1] - values[i] // It may wrap, as the reader's sum will.
			deltas[i], least = uint64(delta), min(least, delta)
		}
		clear(block[len(deltas):])
		out = binary.AppendVarint(out, int64(least))
		widths := len(out)
		out = append(out, make([]byte, deltaMiniblocks)...)
		for from := 0; from < len(deltas); from += deltaStep {
			mini, all := deltas[from:min(from+deltaStep, len(deltas))], uint64(0)
			for i := range mini {
				mini[i] -= uint64(least)
				all |= mini[i]
			}
			width := bits.Len64(all)
			if width > 6*size {
				return dst, false
			}
			out[widths+from/deltaStep] = byte(width)
			out = appendWide(out, mini[:deltaStep], uint(width))
		}
	}
	return out, true
}

// appendWide packs a multiple of 64 values of under 64 bits.
func appendWide(dst []byte, values []uint64, width uint) []byte {
	var word uint64
	var filled uint
	for _, value := range values {
		word |= value << (filled & 63)
		if filled += width; filled >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, word)
			filled -= 64
			word = value >> ((width - filled) & 63)
		}
	}
	return dst
}
