package pgwire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

var (
	errMalformed = errors.New("its bytes are malformed")
	errInfinite  = errors.New("it is not finite, or is out of range")
	errNested    = errors.New("only arrays of one dimension are supported")
)

// decodeParameter reads a parameter, which is nil for NULL. The value shares no memory with data.
func decodeParameter(oid uint32, data []byte, binary bool) (types.Value, error) {
	t, array, err := parameterType(oid)
	if err != nil {
		return types.Value{}, err
	}
	items := [][]byte{data}
	switch {
	case array && data == nil:
		items = nil
	case array && binary:
		items, err = splitBinaryArray(data)
	case array:
		items, err = splitTextArray(data)
	}
	var values []types.Value
	element := t.sql
	for i := 0; i < len(items) && err == nil; i++ {
		values = append(values, types.Value{})
		values[i], err = decodeScalar(t, items[i], binary)
	}
	if t == pgNumeric && err == nil {
		element, err = narrowDecimals(values)
	}
	switch {
	case err != nil && binary:
		return types.Value{}, refuse(invalidBinary, "it is not a valid %s: %v", t.name, err)
	case err != nil:
		return types.Value{}, refuse(invalidText, "it is not a valid %s: %v", t.name, err)
	case !array:
		return values[0], nil
	case data == nil:
		return types.NullOf(types.Array(element)), nil
	}
	var builder types.ItemsBuilder
	for _, value := range values {
		builder.Add(value.Raw, value.Null)
	}
	return types.Value{Type: types.Array(element), Raw: builder.Finish()}, nil
}

// narrowDecimals casts BIG_DECIMALs to the least DECIMAL that holds them all exactly, if there is one.
func narrowDecimals(values []types.Value) (_ types.Type, err error) {
	whole, scale := 0, 0
	for _, value := range values {
		before, after, _ := bytes.Cut(bytes.TrimLeft(value.Raw, "-0"), []byte("."))
		whole, scale = max(whole, len(before)), max(scale, len(after))
	}
	if whole+scale > types.MaxPrecision {
		return types.BigDecimal, nil
	}
	t := types.Decimal(max(whole+scale, 1), scale)
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = function.CastValue(function.Env{}, values[i], t)
	}
	return t, err
}

func decodeScalar(t *pgType, data []byte, binary bool) (types.Value, error) {
	switch {
	case data == nil:
		return types.NullOf(t.sql), nil
	case t == pgBytea && binary:
		return types.Value{Type: types.Bytes, Raw: bytes.Clone(data)}, nil
	case t == pgBytea:
		raw, err := decodeBytea(data)
		return types.Value{Type: types.Bytes, Raw: raw}, err
	case !binary:
		return parseText(t.sql, string(data))
	case t == pgNumeric:
		text, err := numericText(data)
		if err != nil {
			return types.Value{}, err
		}
		return parseText(t.sql, text)
	case t == pgJSONB:
		return parseText(t.sql, strings.TrimPrefix(string(data), "\x01"))
	case t.size < 0:
		return parseText(t.sql, string(data))
	case len(data) != int(t.size):
		return types.Value{}, errMalformed
	}
	return decodeFixed(t, data)
}

func parseText(t types.Type, text string) (types.Value, error) {
	if !utf8.ValidString(text) {
		return types.Value{}, errors.New("it is not UTF-8")
	}
	switch t.Kind {
	case types.KindString:
		return types.StringValue(text), nil
	case types.KindInt, types.KindLong: // A cast would round a fraction.
		if _, ok := types.ParseInt64([]byte(strings.TrimSpace(text))); !ok {
			return types.Value{}, fmt.Errorf("%.100q", text)
		}
	case types.KindDate, types.KindTimestamp:
		if rest, ok := strings.CutSuffix(text, " BC"); ok {
			date, clock, _ := strings.Cut(rest, " ")
			text = strings.TrimSpace(date + " (BC) " + clock)
		} else if date, zone, _ := strings.Cut(text, " "); t.Kind == types.KindDate && strings.IndexAny(zone, "+-") == 0 {
			text = date // JDBC gives a date a zone.
		}
	}
	return function.CastValue(function.Env{}, types.StringValue(text), t)
}

func decodeFixed(t *pgType, data []byte) (types.Value, error) {
	switch kind := t.sql.Kind; {
	case t == pgBool:
		return types.BoolValue(data[0] != 0), nil
	case t == pgInt2:
		return types.FixedValue(t.sql, int32(int16(be.Uint16(data)))), nil
	case t == pgUUID:
		return types.StringValue(fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])), nil
	case t == pgInterval:
		return types.FixedValue(t.sql, types.Span{Micros: int64(be.Uint64(data)), Days: int32(be.Uint32(data[8:])), Months: int32(be.Uint32(data[12:]))}), nil
	case t == pgTime && be.Uint64(data) > types.MicrosPerDay:
		return types.Value{}, errInfinite
	case t == pgDate:
		days := int32(be.Uint32(data))
		if days == math.MinInt32 || days >= math.MaxInt32-epochDays {
			return types.Value{}, errInfinite
		}
		return types.FixedValue(t.sql, days+epochDays), nil
	case kind == types.KindTimestamp:
		micros := int64(be.Uint64(data))
		if micros == math.MinInt64 || micros >= math.MaxInt64-epochMicros {
			return types.Value{}, errInfinite
		}
		return types.FixedValue(t.sql, micros+epochMicros), nil
	}
	raw := bytes.Clone(data)
	slices.Reverse(raw)
	return types.Value{Type: t.sql, Raw: raw}, nil
}

// maxNumericDigits is the most digits on either side of a binary numeric's point.
const maxNumericDigits = 1000

func numericText(data []byte) (string, error) {
	if len(data) < 8 || len(data) != 8+2*int(be.Uint16(data)) {
		return "", errMalformed
	}
	weight, sign, scale, groups := int(int16(be.Uint16(data[2:]))), be.Uint16(data[4:]), int(be.Uint16(data[6:])), data[8:]
	if sign&^numericNegative != 0 || 4*weight >= maxNumericDigits || scale > maxNumericDigits {
		return "", errInfinite
	}
	text := []byte("0")
	if sign == numericNegative {
		text = []byte("-0")
	}
	for power := max(weight, 0); power >= -(scale+3)/4; power-- {
		var group uint16
		if i := 2 * (weight - power); 0 <= i && i < len(groups) {
			group = be.Uint16(groups[i:])
		}
		if group > 9999 {
			return "", errMalformed
		}
		if power == -1 {
			text = append(text, '.')
		}
		text = fmt.Appendf(text, "%04d", group)
	}
	return string(text[:len(text)-(4-scale%4)%4]), nil
}

func decodeBytea(text []byte) ([]byte, error) {
	raw := []byte{}
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		return hex.AppendDecode(raw, digits)
	}
	for len(text) > 0 {
		c, size := text[0], 1
		if bytes.HasPrefix(text, []byte(`\\`)) {
			size = 2
		} else if c == '\\' {
			octal, err := strconv.ParseUint(string(text[1:min(4, len(text))]), 8, 8)
			if err != nil || len(text) < 4 {
				return nil, errMalformed
			}
			c, size = byte(octal), 4
		}
		raw, text = append(raw, c), text[size:]
	}
	return raw, nil
}

// maxElements is the most elements of an array parameter.
const maxElements = 100_000

var errLongArray = fmt.Errorf("an array may have at most %d elements", maxElements)

func splitBinaryArray(data []byte) (items [][]byte, err error) {
	switch {
	case len(data) == 12 && be.Uint32(data) == 0:
		return nil, nil
	case len(data) < 20:
		return nil, errMalformed
	case be.Uint32(data) != 1:
		return nil, errNested
	case be.Uint32(data[12:]) > maxElements:
		return nil, errLongArray
	}
	count := int(be.Uint32(data[12:]))
	for data = data[20:]; len(data) >= 4 && len(items) < count; {
		switch size := be.Uint32(data); {
		case size == nullLength:
			items, data = append(items, nil), data[4:]
		case int64(size) > int64(len(data)-4):
			return nil, errMalformed
		default:
			items, data = append(items, data[4:4+size]), data[4+size:]
		}
	}
	if len(data) > 0 || len(items) != count {
		return nil, errMalformed
	}
	return items, nil
}

func splitTextArray(text []byte) (items [][]byte, err error) {
	text = bytes.TrimSpace(text)
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return nil, errors.New("an array is written {a,b}")
	}
	if len(bytes.TrimSpace(text[1:len(text)-1])) == 0 {
		return nil, nil
	}
	item, kept, quoting, literal := []byte{}, 0, false, false // Spaces after the kept bytes are dropped.
	for i := 1; i < len(text); i++ {
		switch c, last := text[i], i == len(text)-1; {
		case last && quoting:
			return nil, errMalformed
		case last || c == ',' && !quoting:
			if item = item[:kept]; !literal && kept == 0 {
				return nil, errMalformed
			} else if !literal && bytes.EqualFold(item, []byte("NULL")) {
				item = nil
			}
			if items = append(items, item); len(items) > maxElements {
				return nil, errLongArray
			}
			item, kept, literal = []byte{}, 0, false
		case c == '\\':
			if i++; i == len(text)-1 {
				return nil, errMalformed
			}
			item, kept, literal = append(item, text[i]), len(item)+1, true
		case c == '"':
			quoting, literal = !quoting, true
		case !quoting && (c == '{' || c == '}'):
			return nil, errNested
		case quoting || c > ' ':
			item, kept = append(item, c), len(item)+1
		case len(item) > 0:
			item = append(item, c)
		}
	}
	return items, nil
}
