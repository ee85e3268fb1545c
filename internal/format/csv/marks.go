package csv

import "encoding/binary"

// wordBytes is how many bytes one marks describes.
const wordBytes = 64

// marks has a bit for each of wordBytes bytes, lowest first.
type marks struct {
	delim, newline, quote uint64 // Both CR and LF are newlines.
}

// markPortable fills dst from data, which has wordBytes bytes for each.
func markPortable(dst []marks, data []byte, delim, quote byte) {
	const ones = 0x0101010101010101
	for i := range dst {
		var m marks
		for at := 0; at < wordBytes; at += 8 {
			x := binary.LittleEndian.Uint64(data[i*wordBytes+at:])
			m.delim |= packHighBits(zeroBytes(x^ones*uint64(delim))) << at
			m.newline |= packHighBits(zeroBytes(x^ones*'\n')|zeroBytes(x^ones*'\r')) << at
			m.quote |= packHighBits(zeroBytes(x^ones*uint64(quote))) << at
		}
		dst[i] = m
	}
}

// zeroBytes sets the high bit of each byte of x that is zero, and no other.
func zeroBytes(x uint64) uint64 {
	const low = 0x7F7F7F7F7F7F7F7F
	return ^(x&low + low | x | low)
}

func packHighBits(x uint64) uint64 { return x * 0x0002040810204081 >> 56 }
