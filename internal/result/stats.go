package result

import (
	"encoding/json"
	"strings"

	"github.com/spillway-db/spillway/internal/opstats"
)

// mostDetailBytes bounds an operator's description, which may be as long as the statement.
const mostDetailBytes = 300

// StageStats returns a tree as a response's stageStats has it, with what Printer.Detailed adds.
func StageStats(root *opstats.Node) json.RawMessage {
	if root == nil {
		return nil
	}
	p := Printer{Detailed: true}
	p.appendStats(root, 1)
	return p.buf
}

func (p *Printer) appendDetails(n *opstats.Node) {
	p.put(`,"detail":` + quote(Shorten(n.Detail, mostDetailBytes)))
	p.number("memoryBytes", n.Get(opstats.Memory))
	p.number("selfExecutionTimeUs", n.Get(opstats.SelfNanos)/1000)
}

// Shorten returns text, or if that has more than most bytes, its start and an ellipsis in about that many.
func Shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most-len("...")], "") + "..."
}
