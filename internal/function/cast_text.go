package function

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"github.com/spillway-db/spillway/internal/types"
)

func (c caster) toText(from types.Type) converter {
	if c.pinot && from.Kind == types.KindBytes {
		return func(dst, raw []byte) ([]byte, error) { return hex.AppendEncode(dst, raw), nil }
	}
	return func(dst, raw []byte) ([]byte, error) { return types.AppendText(dst, from, raw), nil }
}

// parsedBy makes a converter of one of the parsers in types.
func parsedBy[T types.Fixed](parse func([]byte) (T, bool)) converter {
	return func(dst, text []byte) ([]byte, error) {
		x, ok := parse(text)
		return appendRawIf(dst, x, ok)
	}
}

func (c caster) fromText(to types.Type) converter {
	switch to.Kind {
	case types.KindBoolean:
		return func(dst, text []byte) ([]byte, error) {
			value, ok := types.ParseBool(text)
			return appendRawIf(dst, bit(value), ok)
		}
	case types.KindInt, types.KindLong:
		return func(dst, text []byte) ([]byte, error) {
			x, ok := c.parseInteger(text)
			return appendExact(dst, to, x, ok)
		}
	case types.KindDecimal:
		return func(dst, text []byte) ([]byte, error) {
			x, ok := types.ParseDecimal(text, to.Precision, to.Scale)
			return appendExact(dst, to, x, ok)
		}
	case types.KindBigDecimal:
		return textToBig
	case types.KindFloat:
		return parsedBy(types.ParseFloat32)
	case types.KindDouble:
		return parsedBy(types.ParseFloat64)
	case types.KindDate:
		return parsedBy(types.ParseDate)
	case types.KindTime:
		return parsedBy(types.ParseTime)
	case types.KindTimestamp:
		return parsedBy(c.parseTimestamp)
	case types.KindInterval:
		return parsedBy(types.ParseInterval)
	case types.KindBytes:
		return c.textToBytes
	case types.KindJSON:
		return func(dst, text []byte) ([]byte, error) {
			if !json.Valid(text) {
				return dst, errNoValue
			}
			return append(dst, text...), nil
		}
	case types.KindArray, types.KindStruct, types.KindMap:
		return c.fromMembers(types.String, to, splitNestedText)
	}
	return nil
}

func (c caster) parseInteger(text []byte) (types.Int128, bool) {
	if n, ok := types.ParseInt64(text); ok {
		return types.Widen(n), true
	}
	if text = bytes.TrimSpace(text); len(text) > 2 && text[0] == '0' && (text[1]|0x20 == 'x' || text[1]|0x20 == 'b') {
		n, err := strconv.ParseInt(string(text), 0, 64)
		return types.Widen(n), err == nil
	}
	if !c.pinot {
		return types.ParseDecimal(text, longDigits, 0)
	}
	x, ok := parseBig(text)
	if !ok {
		return types.Int128{}, false
	}
	whole := x.rescale(0, towardZero).unscaled
	return types.Widen(whole.Int64()), whole.IsInt64()
}

// parseTimestamp also reads epoch milliseconds in the pinot dialect.
func (c caster) parseTimestamp(text []byte) (int64, bool) {
	if millis, ok := types.ParseInt64(text); ok && c.pinot {
		return types.Mul64(millis, 1000).Int64()
	}
	return types.ParseTimestamp(text)
}

// textToBytes reads hexadecimal in the pinot dialect, and otherwise text with \xHH escapes.
func (c caster) textToBytes(dst, text []byte) (_ []byte, err error) {
	if c.pinot {
		if dst, err = hex.AppendDecode(dst, text); err != nil {
			return dst, errNoValue
		}
		return dst, nil
	}
	for {
		plain, rest, escaped := bytes.Cut(text, []byte(`\`))
		if dst = append(dst, plain...); !escaped {
			return dst, nil
		}
		if len(rest) < 3 || rest[0] != 'x' {
			return dst, errNoValue
		}
		if dst, err = hex.AppendDecode(dst, rest[1:3]); err != nil {
			return dst, errNoValue
		}
		text = rest[3:]
	}
}
