package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	edgeRows     = 50       // A longer table shows this many rows from each end.
	maxRowBytes  = 32 << 10 // Of text kept for a row, shared among its cells...
	minCellBytes = 48       // ...each of which may have this many.
	narrowest    = 20       // No column is squeezed below this to fit the terminal.
)

// tableEncoder draws a table for people. It must see every row that it shows
// before it can align any, so it shows a bounded number.
type tableEncoder struct {
	*Printer
	first, last [][]string
	cut         bool // A value that is shown lost its end.
}

func (*tableEncoder) begin() {}

func (e *tableEncoder) rows(b *vector.Batch) {
	row := 0
	for ; row < b.Rows && len(e.first) < edgeRows; row++ {
		e.first = append(e.first, e.cells(b, row))
	}
	for row = max(row, b.Rows-edgeRows); row < b.Rows; row++ {
		e.last = append(e.last, e.cells(b, row))
	}
	e.last = slices.Delete(e.last, 0, max(len(e.last)-edgeRows, 0))
}

// cutMark ends a cell that lost its end. appendVisible writes no such byte.
const cutMark = "\x00"

func (e *tableEncoder) cells(b *vector.Batch, row int) []string {
	cells, limit := make([]string, len(b.Cols)), max(maxRowBytes/len(b.Cols), minCellBytes)
	for c, col := range b.Cols {
		if col.IsNull(row) || col.Type().Kind == types.KindNull {
			cells[c] = "NULL"
			continue
		}
		text, mark := e.textOf(col.Type(), col.Raw(row)), ""
		if end := limit; len(text) > end {
			for end > 0 && !utf8.RuneStart(text[end]) {
				end--
			}
			text, mark = text[:end], cutMark
		}
		if cells[c] = string(appendVisible(nil, text)) + mark; cells[c] == "NULL" {
			cells[c] = "'NULL'"
		}
	}
	return cells
}

func (e *tableEncoder) end() {
	var names, typeNames []string
	for _, column := range e.result.Columns {
		names = append(names, string(appendVisible(nil, []byte(column.Name))))
		typeNames = append(typeNames, string(appendVisible(nil, []byte(column.Type.String()))))
	}
	total, shown := e.result.Rows(), int64(len(e.first)+len(e.last))
	if total > shown {
		e.first = append(e.first, slices.Repeat([]string{"⋮"}, len(names)))
	}
	header, body := [][]string{names, typeNames}, slices.Concat(e.first, e.last)
	widths := e.widths(slices.Concat(header, body))
	for from, to := 0, 0; from < len(widths); from = to { // Columns that do not fit go on below.
		to = from + 1
		for to < len(widths) && e.fits(widths[from:to+1]) {
			to++
		}
		part := widths[from:to]
		e.rule(part, "┌", "┬", "┐")
		e.lines(header, from, part)
		if len(body) > 0 {
			e.rule(part, "├", "┼", "┤")
			e.lines(body, from, part)
		}
		e.rule(part, "└", "┴", "┘")
	}

	if e.put(strconv.FormatInt(total, 10) + " row"); total != 1 {
		e.put("s")
	}
	if total > shown {
		e.put(fmt.Sprintf("; only the first and last %d are shown", edgeRows))
	}
	if e.cut {
		e.put("; long values are cut at …")
	}
	if total > shown || e.cut {
		e.put(" (--format csv prints everything)")
	}
	e.put("\n")
}

// widths measures the columns, and squeezes the widest if that makes the table fit the terminal.
func (e *tableEncoder) widths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for c, text := range row {
			widths[c] = max(widths[c], uniseg.StringWidth(text)+strings.Count(text, cutMark))
		}
	}
	if e.fits(widths) {
		return widths
	}
	squeezed := func(most int) []int {
		narrower := slices.Clone(widths)
		for c, column := range e.result.Columns {
			if column.Type.Storage() == types.StoreView && !column.Type.IsNumeric() {
				narrower[c] = min(widths[c], most)
			}
		}
		return narrower
	}
	for most := e.Width; most >= narrowest; most-- {
		if e.fits(squeezed(most)) {
			return squeezed(most)
		}
	}
	return squeezed(max(e.Width-len("|  |"), narrowest))
}

func (e *tableEncoder) fits(widths []int) bool {
	total := len("|")
	for _, width := range widths {
		total += width + len("  |")
	}
	return e.Width == 0 || total <= e.Width
}

func (e *tableEncoder) rule(widths []int, left, middle, right string) {
	for c, before := range separators(len(widths), left, middle) {
		e.put(before + strings.Repeat("─", widths[c]+2))
	}
	e.put(right + "\n")
}

func (e *tableEncoder) lines(rows [][]string, from int, widths []int) {
	for _, row := range rows {
		for c, text := range row[from:][:len(widths)] {
			text = e.fit(text, widths[c])
			padding := strings.Repeat(" ", max(widths[c]-uniseg.StringWidth(text), 0))
			if e.result.Columns[from+c].Type.IsNumeric() {
				e.put("│ " + padding + text + " ")
			} else {
				e.put("│ " + text + padding + " ")
			}
		}
		if e.put("│\n"); len(e.buf) >= flushBytes {
			e.flush()
		}
	}
}

func (e *tableEncoder) fit(text string, width int) string {
	text, wasCut := strings.CutSuffix(text, cutMark)
	if !wasCut && uniseg.StringWidth(text) <= width {
		return text
	}
	e.cut = true
	end := 0
	for clusters := uniseg.NewGraphemes(text); clusters.Next() && clusters.Width() < width; {
		_, end = clusters.Positions()
		width -= clusters.Width()
	}
	return text[:end] + "…"
}

// appendVisible copies text, with escapes for whatever a terminal would obey.
func appendVisible(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unicode.IsControl(r) || r >= utf8.RuneSelf && (size == 1 || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			quoted := strconv.QuoteToASCII(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

// Visible returns a message of one or more lines, with escapes for whatever else a terminal would obey.
func Visible(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = string(appendVisible(nil, []byte(line)))
	}
	return strings.Join(lines, "\n")
}
