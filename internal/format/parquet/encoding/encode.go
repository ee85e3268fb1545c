package encoding

import "encoding/binary"

// minRun is the shortest repeated run worth breaking a packed one for.
const minRun = 64

// MaxHybridBytes returns the most that AppendHybrid appends for n values.
func MaxHybridBytes(n, width int) int { return (n+7)/8*width + (n/minRun+1)*16 }

// AppendHybrid appends values of width bits as repeated and bit-packed runs.
func AppendHybrid[T uint8 | uint16](dst []byte, values []T, width int) []byte {
	packed := 0 // Where the values that are not yet written start.
	for at := 0; at < len(values); {
		end := at + 1
		for end < len(values) && values[end] == values[at] {
			end++
		}
		if end-at < minRun && end < len(values) {
			at += (end - at + 7) &^ 7 // A packed run holds whole groups of eight.
			continue
		}
		dst = appendPackedRun(dst, values[packed:at], width)
		dst = append(binary.AppendUvarint(dst, uint64(end-at)<<1), byte(values[at]))
		if width > 8 {
			dst = append(dst, byte(uint16(values[at])>>8))
		}
		at, packed = end, end
	}
	return appendPackedRun(dst, values[packed:], width)
}

func appendPackedRun[T uint8 | uint16](dst []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	return AppendPacked(binary.AppendUvarint(dst, uint64(len(values)+7)/8<<1|1), values, width)
}

// AppendPacked appends values of width bits, lowest bit first, padded to a group of eight.
func AppendPacked[T uint8 | uint16](dst []byte, values []T, width int) []byte {
	end := len(dst) + (len(values)+7)/8*width
	var word uint64
	filled := 0
	for _, value := range values {
		word |= uint64(value) << (filled & 63)
		if filled += width; filled >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
			word, filled = word>>32, filled-32
		}
	}
	for ; len(dst) < end; word >>= 8 {
		dst = append(dst, byte(word))
	}
	return dst
}
