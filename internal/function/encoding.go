package function

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash/adler32"
	"hash/crc32"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/types"
)

var _ = register("Hashes and encodings", encodingFunctions)

const upperHexDigits = "0123456789ABCDEF"

func encodingFunctions() []Def {
	digest := func(name string, sum func(dst, b []byte) []byte, aliases ...string) Def {
		return Def{Name: name, Aliases: aliases, Help: "The " + strings.ToUpper(name) + " digest, in hexadecimal.",
			Overloads: ofTextOrBytes("STRING", func(w *sink, r row) error {
				w.scratch = sum(w.scratch[:0], r.raw(0))
				return writeHex(w, w.scratch)
			})}
	}
	checksum := func(sum func([]byte) uint32) []Overload {
		return ofTextOrBytes("INT", func(w *sink, r row) error { return w.int(int32(sum(r.raw(0)))) })
	}
	castagnoli := func(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }
	inBase := func(base int, spell func(string) string) Overload {
		return perRow("LONG -> STRING", func(w *sink, r row) error {
			w.writeString(spell(strconv.FormatUint(uint64(r.long(0)), base)))
			return nil
		})
	}
	return []Def{
		digest("md5", func(dst, b []byte) []byte { s := md5.Sum(b); return append(dst, s[:]...) }),
		digest("sha1", func(dst, b []byte) []byte { s := sha1.Sum(b); return append(dst, s[:]...) }, "sha"),
		digest("sha224", func(dst, b []byte) []byte { s := sha256.Sum224(b); return append(dst, s[:]...) }),
		digest("sha256", func(dst, b []byte) []byte { s := sha256.Sum256(b); return append(dst, s[:]...) }),
		digest("sha512", func(dst, b []byte) []byte { s := sha512.Sum512(b); return append(dst, s[:]...) }),
		{Name: "crc32", Help: "The CRC-32 checksum, with a sign.", Overloads: checksum(crc32.ChecksumIEEE)},
		{Name: "crc32c", Help: "The CRC-32C checksum, with a sign.", Overloads: checksum(castagnoli)},
		{Name: "adler32", Help: "The Adler-32 checksum, with a sign.", Overloads: checksum(adler32.Checksum)},
		{Name: "hash", Help: "A hash of the arguments that is not negative. Other engines give other numbers.",
			Overloads: one(perRow("ANY... -> LONG", hashArguments).seesNulls())},
		{Name: "uuid", Aliases: named("gen_random_uuid", "uuidv4"), Help: "A random UUID.",
			Overloads: one(perRow("-> STRING", func(w *sink, _ row) error { w.writeString(uuid.NewString()); return nil }).varying())},
		{Name: "hex", Aliases: named("to_hex"), Help: "Bytes or an integer in hexadecimal capitals.",
			Overloads: append(ofTextOrBytes("STRING", func(w *sink, r row) error {
				for _, c := range r.raw(0) {
					writeUpperHex(w, c)
				}
				return nil
			}), inBase(16, strings.ToUpper))},
		{Name: "bytesToHex", Dialect: Pinot, Help: "Bytes in hexadecimal.",
			Overloads: one(perRow("BYTES -> STRING", func(w *sink, r row) error { return writeHex(w, r.raw(0)) }))},
		{Name: "longToHexDecimal", Dialect: Pinot, Help: "An integer in hexadecimal.", Overloads: one(inBase(16, strings.ToLower))},
		{Name: "hexDecimalToLong", Dialect: Pinot, Help: "The integer that is written in hexadecimal.",
			Overloads: one(on("STRING -> LONG", try1(func(s []byte) (int64, error) {
				n, err := strconv.ParseInt(strings.TrimPrefix(asString(s), "0x"), 16, 64)
				if err != nil {
					return 0, badValue("%s is not a LONG in hexadecimal", quoted(s))
				}
				return n, nil
			})).failing())},
		{Name: "unhex", Aliases: named("from_hex", "hex_to_bytes"), Help: "The bytes that are written in hexadecimal.",
			Overloads: one(perRow("STRING -> BYTES", readHex).failing())},
		{Name: "bin", Aliases: named("to_binary"), Help: "An integer in binary.", Overloads: one(inBase(2, strings.ToLower))},
		{Name: "to_base", Help: "An integer in a base from 2 to 36, with at least so many digits.",
			Overloads: one(perRow("LONG, LONG, LONG? -> STRING", toBase).failing())},
		{Name: "to_base64", Aliases: named("base64", "base64_encode"), Help: "Bytes in Base64.", Overloads: ofTextOrBytes("STRING", func(w *sink, r row) error {
			if space := w.reserve(base64.StdEncoding.EncodedLen(len(r.raw(0)))); space != nil {
				base64.StdEncoding.Encode(space, r.raw(0))
			}
			return nil
		})},
		{Name: "from_base64", Aliases: named("base64_decode"), Help: "The bytes that are written in Base64.",
			Overloads: one(perRow("STRING -> BYTES", func(w *sink, r row) error {
				decoded, err := base64.RawStdEncoding.AppendDecode(w.scratch[:0], bytes.TrimRight(r.raw(0), "="))
				if err != nil {
					return badValue("%s is not Base64", quoted(r.raw(0)))
				}
				return w.writeScratch(decoded)
			}).failing())},
		{Name: "encode", Aliases: named("to_utf8", "to_ascii"), Help: "The UTF-8 bytes of a text.",
			Overloads: one(perRow("STRING -> BYTES", func(w *sink, r row) error { return w.borrow(r.raw(0)) }))},
		{Name: "decode", Aliases: named("from_utf8", "from_ascii"), Help: "The text that bytes spell in UTF-8.",
			Overloads: one(perRow("BYTES -> STRING", func(w *sink, r row) error {
				if !utf8.Valid(r.raw(0)) {
					return badValue("%s is not UTF-8", shown(types.Bytes, r.raw(0)))
				}
				return w.borrow(r.raw(0))
			}).failing())},
	}
}

func ofTextOrBytes(result string, f rowWriter) []Overload {
	return []Overload{perRow("STRING -> "+result, f), perRow("BYTES -> "+result, f)}
}

func writeHex(w *sink, b []byte) error {
	if space := w.reserve(hex.EncodedLen(len(b))); space != nil {
		hex.Encode(space, b)
	}
	return nil
}

func writeUpperHex(w *sink, c byte) {
	w.writeByte(upperHexDigits[c>>4])
	w.writeByte(upperHexDigits[c&15])
}

func readHex(w *sink, r row) error {
	digits := r.raw(0)
	if len(digits)%2 != 0 {
		digits = append([]byte{'0'}, digits...)
	}
	if space := w.reserve(len(digits) / 2); space != nil {
		if _, err := hex.Decode(space, digits); err != nil {
			return badValue("%s is not hexadecimal", quoted(r.raw(0)))
		}
	}
	return nil
}

func toBase(w *sink, r row) error {
	n, base := r.long(0), r.long(1)
	if n < 0 || base < 2 || base > 36 {
		return badValue("cannot write %d in base %d: it must not be negative, and the base is from 2 to 36", n, base)
	}
	digits := strings.ToUpper(strconv.FormatInt(n, int(base)))
	w.repeat([]byte{'0'}, clampPlace(r.longOr(2, 0))-int64(len(digits)))
	w.writeString(digits)
	return nil
}

func hashArguments(w *sink, r row) error {
	var sum uint64
	for k := range r.args {
		if w.scratch = w.scratch[:0]; r.isNull(k) {
			sum = xxh3.HashSeed(nil, ^sum)
		} else if t := r.typeOf(k); t.Kind == types.KindInt {
			wide := int64(types.Load[int32](r.raw(k))) // Equal integers hash alike.
			sum = xxh3.HashSeed(types.RawOf(&wide), sum)
		} else {
			sum = xxh3.HashSeed(keyOf(w, t, r.raw(k)), sum)
		}
	}
	return w.long(int64(sum >> 1))
}
