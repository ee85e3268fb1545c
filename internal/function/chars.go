package function

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// A character here is a byte and the continuation bytes that follow it: a code
// point if the text is valid UTF-8, and something harmless if it is not.

const highBits = 0x8080808080808080

func isASCII(s []byte) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= binary.LittleEndian.Uint64(s)
	}
	for _, c := range s {
		seen |= uint64(c)
	}
	return seen&highBits == 0
}

func charCount(s []byte) int {
	n := len(s)
	if n > 0 && !utf8.RuneStart(s[0]) {
		n++
	}
	for le := binary.LittleEndian; len(s) >= 32 && (le.Uint64(s)|le.Uint64(s[8:])|le.Uint64(s[16:])|le.Uint64(s[24:]))&highBits == 0; {
		s = s[32:]
	}
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		n -= bits.OnesCount64(word &^ (word << 1) & highBits)
	}
	for _, c := range s {
		n -= int(bit(!utf8.RuneStart(c)))
	}
	return n
}

// charOffset returns the bytes that the first n characters of s take.
func charOffset(s []byte, n int64) int {
	switch {
	case n <= 0:
		return 0
	case n >= int64(len(s)):
		return len(s)
	case isASCII(s[:n+1]):
		return int(n)
	}
	for at := 1; at < len(s); at++ {
		if utf8.RuneStart(s[at]) {
			if n--; n == 0 {
				return at
			}
		}
	}
	return len(s)
}

// charRange returns those of the characters from from up to to, counted from zero, that s has.
func charRange(s []byte, from, to int64) []byte {
	if from = max(from, 0); to <= from {
		return nil
	}
	s = s[charOffset(s, from):]
	return s[:charOffset(s, to-from)]
}

// beyondAnyValue is more characters or items than a value has, and small enough to add.
const beyondAnyValue = 1 << 61

func clampPlace(n int64) int64 { return min(max(n, -beyondAnyValue), beyondAnyValue) }

// charIndex returns the characters before the first occurrence of part, or -1.
func charIndex(s, part []byte) int {
	at := bytes.Index(s, part)
	if at < 0 {
		return -1
	}
	return charCount(s[:at])
}

// writeMapped writes s with f applied to each code point. Invalid bytes stay as they are.
func writeMapped(w *sink, s []byte, f func(rune) rune) {
	for len(s) > 0 {
		c, n := utf8.DecodeRune(s)
		if c == utf8.RuneError {
			w.write(s[:n])
		} else if c = f(c); c >= 0 {
			w.writeRune(c)
		}
		s = s[n:]
	}
}

// flipCase fills dst from the ASCII text s, with the 26 letters from first in the other case.
func flipCase(dst, s []byte, first byte) {
	const eachByte = highBits >> 7
	// Adding these sets the high bit of each byte that is at least the first letter, or past the last.
	toFirst, pastLast := uint64(0x80-first)*eachByte, uint64(0x80-first-26)*eachByte
	for ; len(dst) >= 8; dst, s = dst[8:], s[8:] {
		word := binary.LittleEndian.Uint64(s)
		binary.LittleEndian.PutUint64(dst, word^((word+toFirst)&^(word+pastLast)&highBits)>>2)
	}
	for i := range dst {
		dst[i] = s[i] ^ bit(s[i]-first < 26)<<5
	}
}
