package result

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// newObjects writes an object for each row: in one array, or a line each.
func newObjects(p *Printer, array bool) encoder {
	e := &rowEncoder{Printer: p, after: "}\n", null: "null", newCell: jsonWriter{Printer: p}.cell}
	if array {
		e.head, e.between, e.after, e.tail = "[", ",\n", "}", "]\n"
	}
	opening := "{"
	for _, name := range UniqueNames(p.names()) {
		e.before, opening = append(e.before, opening+quote(name)+":"), ","
	}
	return e
}

// jsonWriter writes values as JSON: naturally, or as Pinot's response has them.
type jsonWriter struct {
	*Printer
	pinot bool
}

func (w jsonWriter) cell(flat *vector.Vector) cell {
	t := flat.Type()
	if t.Kind == types.KindString {
		views := vector.Values[vector.View](flat)
		return func(row int) { w.quoted(views[row].Bytes()) }
	}
	return func(row int) { w.value(t, flat.Raw(row), false) }
}

func (w jsonWriter) quoted(text []byte) {
	w.buf = append(w.buf, '"')
	w.putEscaped(text, escapeJSON)
	w.buf = append(w.buf, '"')
}

func (w jsonWriter) value(t types.Type, raw []byte, null bool) {
	switch {
	case null || t.Kind == types.KindNull:
		w.put("null")
	case t.IsNested():
		w.nested(t, raw)
	case t.Kind == types.KindFloat:
		w.float(t, raw, float64(types.Load[float32](raw)))
	case t.Kind == types.KindDouble:
		w.float(t, raw, types.Load[float64](raw))
	case t.Kind == types.KindBoolean || t.IsInteger() || t.IsNumeric() && !w.pinot:
		w.buf = types.AppendText(w.buf, t, raw)
	case t.Kind == types.KindJSON && !w.pinot:
		w.putEscaped(raw, oneLine)
	case t.Kind == types.KindBytes && w.pinot:
		w.put(`"`)
		w.putEscaped(raw, hex.AppendEncode)
		w.put(`"`)
	case t.Kind == types.KindTimestamp && w.pinot:
		text := w.textOf(t, raw)
		if bytes.IndexByte(text, '.') < 0 && text[len(text)-1] <= '9' {
			text = append(text, ".0"...)
		}
		w.quoted(text)
	default:
		w.quoted(w.textOf(t, raw))
	}
}

func (w jsonWriter) nested(t types.Type, items types.Items) {
	brackets := "{}"
	if t.Kind == types.KindArray {
		brackets = "[]"
	}
	w.put(brackets[:1])
	for i, n := 0, items.Len(); i < n; i++ {
		if i > 0 {
			w.put(",")
		}
		switch t.Kind {
		case types.KindStruct:
			w.quoted([]byte(t.Fields[i].Name))
			w.put(":")
		case types.KindMap:
			key, _ := items.At(i)
			w.quoted(w.textOf(t.Item(i), key))
			w.put(":")
			i++
		}
		raw, null := items.At(i)
		w.value(t.Item(i), raw, null)
		w.flushIfFull()
	}
	w.put(brackets[1:])
}

func (w jsonWriter) float(t types.Type, raw []byte, x float64) {
	switch {
	case math.IsNaN(x):
		w.put(`"NaN"`)
	case math.IsInf(x, 1):
		w.put(`"Infinity"`)
	case math.IsInf(x, -1):
		w.put(`"-Infinity"`)
	case w.pinot:
		w.buf = appendJavaFloat(w.buf, x, 8*t.Width())
	default:
		w.buf = types.AppendText(w.buf, t, raw)
	}
}

// appendJavaFloat writes a finite number as Java does: 1.0, 0.001, 1.0E7, 1.5E-4.
func appendJavaFloat(dst []byte, x float64, bits int) []byte {
	var room [32]byte
	style := byte('E')
	if size := math.Abs(x); size == 0 || 1e-3 <= size && size < 1e7 {
		style = 'f'
	}
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(room[:0], x, style, -1, bits), []byte("E"))
	if dst = append(dst, digits...); bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if !scientific {
		return dst
	}
	if dst = append(dst, 'E'); exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

// oneLine copies JSON text, in which a line break can only be white space, without any.
func oneLine(dst, text []byte) []byte {
	for _, c := range text {
		if c != '\n' && c != '\r' {
			dst = append(dst, c)
		}
	}
	return dst
}

func quote(s string) string { return `"` + string(escapeJSON(nil, []byte(s))) + `"` }

// escapeJSON writes the inside of a string. It also escapes what some readers take for the end of a line.
func escapeJSON(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	start := 0
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			if r, size = utf8.DecodeRune(text[i:]); size > 1 && r != 0x85 && r != 0x2028 && r != 0x2029 {
				i += size
				continue
			}
		} else if r >= ' ' && r != '"' && r != '\\' {
			i++
			continue
		}
		switch dst = append(dst, text[start:i]...); r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', hexDigits[r>>12], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
		}
		i += size
		start = i
	}
	return append(dst, text[start:]...)
}
