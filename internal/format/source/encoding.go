package source

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// Encoding is a way to write text other than UTF-8. Its Transform turns what is
// invalid into a byte that is invalid UTF-8, where the usual decoders would put
// U+FFFD, so that readers refuse it with its line.
type Encoding struct {
	transform.NopResetter
	name string

	// next returns the first character of b, negative if it is invalid, and its size, zero if b is too short.
	next func(b []byte) (rune, int)
}

var (
	utf16Little, utf16Big = newUTF16(binary.LittleEndian), newUTF16(binary.BigEndian)
	utf32Little, utf32Big = newUTF32(binary.LittleEndian), newUTF32(binary.BigEndian)
)

func newUTF16(order binary.ByteOrder) *Encoding {
	return &Encoding{name: "UTF-16", next: func(b []byte) (rune, int) {
		if len(b) < 2 {
			return -1, 0
		}
		r := rune(order.Uint16(b))
		if !utf16.IsSurrogate(r) {
			return r, 2
		}
		if len(b) < 4 {
			return -1, 0
		}
		if r = utf16.DecodeRune(r, rune(order.Uint16(b[2:]))); r == utf8.RuneError {
			return -1, 2
		}
		return r, 4
	}}
}

func newUTF32(order binary.ByteOrder) *Encoding {
	return &Encoding{name: "UTF-32", next: func(b []byte) (rune, int) {
		if len(b) < 4 {
			return -1, 0
		}
		return rune(order.Uint32(b)), 4
	}}
}

func newCodePage(page *charmap.Charmap) *Encoding {
	return &Encoding{name: page.String(), next: func(b []byte) (rune, int) {
		if r := page.DecodeByte(b[0]); r != utf8.RuneError {
			return r, 1
		}
		return -1, 1
	}}
}

// Transform implements transform.Transformer.
func (e *Encoding) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		r, size := e.next(src[read:])
		switch {
		case size == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case len(dst)-written < utf8.UTFMax:
			return written, read, transform.ErrShortDst
		case utf8.ValidRune(r):
			written += utf8.EncodeRune(dst[written:], r)
		default:
			dst[written] = 0xFF
			written++
		}
		if read += size; size == 0 {
			read = len(src)
		}
	}
	return written, read, nil
}

// Invalid ends a sentence about text that is not UTF-8 after being converted from e, which may be nil.
func (e *Encoding) Invalid() string {
	if e == nil {
		return "is not valid UTF-8; name the file's encoding, as in encoding='windows-1252'"
	}
	return fmt.Sprintf("is not valid %s; the file is damaged, or in another encoding", e.name)
}

// FirstInvalid returns the offset of the first byte of b that is not UTF-8, or len(b).
func FirstInvalid(b []byte) (at int) {
	for at < len(b) {
		r, size := utf8.DecodeRune(b[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return at
}

// encodingOf goes by a text's first four bytes.
func encodingOf(start []byte, stated *Encoding) *Encoding {
	has := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	zeros := func(i int) bool {
		return stated == nil && len(start) == 4 && start[i]|start[i+2] == 0 && start[1-i] != 0
	}
	switch {
	case has(byteOrderMark):
		return nil
	case has("\xff\xfe\x00\x00"):
		return utf32Little
	case has("\x00\x00\xfe\xff"):
		return utf32Big
	case has("\xff\xfe"), zeros(1):
		return utf16Little
	case has("\xfe\xff"), zeros(0):
		return utf16Big
	}
	return stated
}

// Encoding returns the encoding that the setting names, or nil for UTF-8.
func (s *Setting) Encoding() *Encoding {
	// Code pages go by their number, whatever comes before it.
	plain := strings.NewReplacer("-", "", "_", "", " ", "", "windows", "", "ibm", "", "codepage", "", "cp", "")
	name := plain.Replace(strings.ToLower(s.String()))
	switch name {
	case "utf8", "ascii":
		return nil
	case "utf16", "utf16le":
		return utf16Little
	case "utf16be":
		return utf16Big
	case "latin1":
		return newCodePage(charmap.ISO8859_1)
	}
	for _, e := range charmap.All {
		if page, ok := e.(*charmap.Charmap); ok && plain.Replace(strings.ToLower(page.String())) == name {
			return newCodePage(page)
		}
	}
	s.Require(false, "must be utf-8, utf-16, latin-1 or a one-byte code page such as windows-1252 or iso-8859-2, not %q", s)
	return nil
}
