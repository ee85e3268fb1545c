package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

// cursor reads values. After its first error it is at the end, where it reads zeros.
type cursor struct {
	data []byte
	at   int
	err  error
	out  source.Builder
}

func (c *cursor) fail(format string, args ...any) {
	if c.at = len(c.data); c.err == nil {
		c.err = damage(format, args...)
	}
}

func (c *cursor) long() int64 {
	if c.at < len(c.data) && c.data[c.at] < 0x80 {
		x := int64(c.data[c.at])
		c.at++
		return x>>1 ^ -(x & 1)
	}
	x, n := binary.Varint(c.data[c.at:])
	if c.at += max(n, 0); n <= 0 {
		c.fail("a number runs past the end of its block")
	}
	return x
}

func (c *cursor) take(n int64) []byte {
	if n < 0 || n > int64(len(c.data)-c.at) {
		c.fail("a value runs past the end of its block")
		return nil
	}
	c.at += int(n)
	return c.data[c.at-int(n) : c.at]
}

// choice reads the number of a union's branch or an enum's symbol, or returns -1.
func (c *cursor) choice(of int) int {
	i := c.long()
	if i < 0 || i >= int64(of) {
		c.fail("a value picks number %d of %d choices", i, of)
		return -1
	}
	return int(i)
}

// run returns how many items of an array or map follow, or zero after the last.
func (c *cursor) run() int64 {
	count := c.long()
	if count < 0 {
		count = -count
		c.long() // Their size.
	}
	if count < 0 || count > int64(len(c.data)) {
		c.fail("a collection claims %d items", count)
		return 0
	}
	return count
}

// skip checks the structure of a value, and moves past it.
func (c *cursor) skip(n *node) {
	switch n.kind {
	case null:
	case boolean:
		c.take(1)
	case integer:
		c.long()
	case enum:
		c.choice(len(n.symbols))
	case sized:
		c.take(int64(n.size))
	case counted:
		c.take(c.long())
	case union:
		if i := c.choice(len(n.items)); i >= 0 {
			c.skip(n.items[i])
		}
	case record:
		for _, item := range n.items {
			c.skip(item)
		}
	case array, mapping:
		for count := c.run(); count > 0; count = c.run() {
			for ; count > 0 && c.err == nil; count-- {
				if n.kind == mapping {
					c.take(c.long())
				}
				c.skip(n.items[0])
			}
		}
	}
}

// decode appends the raw form of a value that skip has checked, or nothing if it is null.
func (c *cursor) decode(n *node) (isNull bool) {
	switch n.kind {
	case null:
		return true
	case boolean:
		if value := c.take(1); len(value) == 1 && value[0] <= 1 {
			c.out.Append(value)
		} else {
			c.fail("a boolean is neither true nor false")
		}
	case integer:
		x := c.integer(n)
		c.out.Append(types.RawOf(&x)[:n.typ.Width()])
	case enum:
		if i := c.choice(len(n.symbols)); i >= 0 {
			copy(c.out.Extend(len(n.symbols[i])), n.symbols[i])
		}
	case sized:
		c.decodeBytes(n, c.take(int64(n.size)))
	case counted:
		c.decodeBytes(n, c.take(c.long()))
	case union:
		return c.decodeUnion(n)
	case record:
		mark := c.out.Begin()
		for _, item := range n.items {
			c.out.Item(mark, c.decode(item))
		}
		c.out.End(mark)
	case array, mapping:
		mark := c.out.Begin()
		for count := c.run(); count > 0; count = c.run() {
			for ; count > 0 && c.err == nil; count-- {
				if n.kind == mapping {
					c.out.Append(c.text(c.take(c.long())))
					c.out.Item(mark, false)
				}
				c.out.Item(mark, c.decode(n.items[0]))
			}
		}
		c.out.End(mark)
	}
	return false
}

func (c *cursor) decodeUnion(n *node) (isNull bool) {
	chosen := c.choice(len(n.items))
	if chosen < 0 || n.items[chosen].kind == null {
		return true
	}
	if !n.tagged {
		return c.decode(n.items[chosen])
	}
	mark := c.out.Begin()
	for i, item := range n.items {
		if item.kind != null {
			c.out.Item(mark, i != chosen || c.decode(item))
		}
	}
	c.out.End(mark)
	return false
}

func (c *cursor) text(b []byte) []byte {
	if !utf8.Valid(b) {
		c.fail("the string %s is not valid UTF-8", source.Show(b))
	}
	return b
}

func (c *cursor) integer(n *node) int64 {
	stored := c.long()
	x, ok := stored, true
	switch kind := n.typ.Kind; {
	case kind == types.KindInt || kind == types.KindDate:
		ok = x == int64(int32(x))
	case kind == types.KindLong:
	case n.micros == 0:
		if x /= 1000; stored%1000 < 0 {
			x--
		}
	default:
		x *= n.micros
		ok = x/n.micros == stored
	}
	if !ok || n.typ.Kind == types.KindTime && (x < 0 || x > types.MicrosPerDay) {
		c.fail("%d is out of the range of %s", stored, n.typ)
	}
	return x
}

func (c *cursor) decodeBytes(n *node, b []byte) {
	switch kind := n.typ.Kind; {
	case c.err != nil:
	case kind == types.KindString && n.kind == sized:
		c.out.Append(fmt.Appendf(nil, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
	case kind == types.KindString:
		c.out.Append(c.text(b))
	case kind == types.KindDecimal:
		c.decodeDecimal(n.typ, b)
	case kind == types.KindBigDecimal:
		c.decodeBigDecimal(n.scale, b)
	case kind == types.KindInterval:
		months, days, millis := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])
		if max(months, days) > math.MaxInt32 {
			c.fail("a duration is out of the range of INTERVAL")
		}
		c.out.Append(types.RawOf(&types.Span{Months: int32(months), Days: int32(days), Micros: 1000 * int64(millis)}))
	default:
		c.out.Append(b)
	}
}

// decodeDecimal reads two's complement, with the high byte first.
func (c *cursor) decodeDecimal(t types.Type, b []byte) {
	var hi, lo uint64
	if len(b) > 0 && b[0] >= 0x80 {
		hi, lo = math.MaxUint64, math.MaxUint64
	}
	sign, fits := hi, true
	for _, next := range b {
		hi, lo = hi<<8|lo>>56, lo<<8|uint64(next)
		fits = fits && uint64(int64(hi)>>63) == sign
	}
	for _, extra := range b[:max(len(b)-16, 0)] {
		fits = fits && extra == byte(sign)
	}
	x := types.Int128{Hi: int64(hi), Lo: lo}
	if !fits || !x.FitsPrecision(t.Precision) {
		c.fail("a value has more digits than its %s", t)
	}
	c.out.Append(types.RawOf(&x)[:t.Width()])
}

func (c *cursor) decodeBigDecimal(scale int, b []byte) {
	if len(b) > maxBigDigits {
		c.fail("a decimal has more than %d digits", maxBigDigits)
		return
	}
	x := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		x.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))), x)
		c.out.Append([]byte("-"))
	}
	digits := x.String()
	if digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits; scale > 0 {
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	c.out.Append([]byte(digits))
}
