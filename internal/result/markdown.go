package result

import (
	"strings"

	"github.com/spillway-db/spillway/internal/vector"
)

func newMarkdown(p *Printer) encoder {
	var head, rule []byte
	for _, column := range p.result.Columns {
		head = append(escapeMarkdown(append(head, "| "...), []byte(column.Name)), ' ')
		if column.Type.IsNumeric() {
			rule = append(rule, "|---:"...)
		} else {
			rule = append(rule, "|---"...)
		}
	}
	return &rowEncoder{
		Printer: p, head: string(head) + "|\n" + string(rule) + "|\n", tail: "\n",
		before: separators(len(p.result.Columns), "| ", " | "), after: " |\n", null: "*NULL*",
		newCell: func(flat *vector.Vector) cell {
			return func(row int) { p.putEscaped(p.textOf(flat.Type(), flat.Raw(row)), escapeMarkdown) }
		},
	}
}

// escapeMarkdown keeps text from being read as markup, and within its cell.
func escapeMarkdown(dst, text []byte) []byte {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && ('a' <= text[i]|0x20 && text[i]|0x20 <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	start := 0
	for i, c := range text {
		if c == '\n' {
			dst, start = append(appendVisible(dst, text[start:i]), "<br>"...), i+1
		} else if strings.IndexByte("\\|*`[]<>&~$", c) >= 0 || c == '_' && (!inWord(i-1) || !inWord(i+1)) {
			dst, start = append(appendVisible(dst, text[start:i]), '\\'), i
		}
	}
	return appendVisible(dst, text[start:])
}
