package result

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/vector"
)

const spillSkippedReason = scratch.KeyEnabled + "=false"

// PlanLines draws a tree of operators, a line for each with its estimate, and if they have run, a second with what each did.
func PlanLines(root *opstats.Node, analyzed bool) []string {
	var lines []string
	var draw func(n *opstats.Node, branch, indent string)
	draw = func(n *opstats.Node, branch, indent string) {
		lines = append(lines, branch+string(appendVisible(nil, []byte(strings.TrimSpace(n.Name+" "+n.Detail)))))
		switch {
		case !analyzed:
			lines[len(lines)-1] += estimate(n)
		case len(n.Children) > 0:
			lines = append(lines, indent+"│    "+measurements(n))
		default:
			lines = append(lines, indent+"     "+measurements(n))
		}
		for i, child := range n.Children {
			if i < len(n.Children)-1 {
				draw(child, indent+"├─ ", indent+"│  ")
			} else {
				draw(child, indent+"└─ ", indent+"   ")
			}
		}
	}
	draw(root, "", "")
	return lines
}

func estimate(n *opstats.Node) string {
	if n.Confidence == "" {
		return ""
	}
	return fmt.Sprintf("  estimate=%d (%s)", n.EstimatedRows, n.Confidence)
}

func measurements(n *opstats.Node) string {
	parts := []string{
		"rows=" + strconv.FormatInt(n.Get(opstats.EmittedRows), 10) + estimate(n),
		"time=" + Milliseconds(time.Duration(n.Get(opstats.SelfNanos))),
		"peak memory=" + config.FormatSize(n.Get(opstats.PeakMemory)),
		"spilled=" + config.FormatSize(n.Get(opstats.SpilledBytes)),
	}
	add := func(key opstats.Key, format string) {
		if value := n.Get(key); value > 0 {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	add(opstats.SpilledRows, "spilled rows=%d")
	add(opstats.SpillCount, "spilled pages=%d")
	add(opstats.Parallelism, "processes=%d")
	add(opstats.SerializedBytes, "bytes over the network=%d")
	add(opstats.ScannedRows, "scanned rows=%d")
	add(opstats.PrunedBlocks, "row groups pruned=%d")
	if n.Get(opstats.SpillSkipped) > 0 {
		parts = append(parts, "spill skipped: "+spillSkippedReason)
	}
	for _, limit := range limits {
		if n.Get(limit.flag) > 0 {
			parts = append(parts, limit.option+" reached")
		}
	}
	return strings.Join(parts, "  ")
}

// Milliseconds writes a time as plans show it.
func Milliseconds(d time.Duration) string { return fmt.Sprintf("%.1fms", d.Seconds()*1000) }

// proseEncoder writes lines without a frame.
type proseEncoder struct{ *Printer }

func (proseEncoder) begin() {}
func (proseEncoder) end()   {}

func (e proseEncoder) rows(b *vector.Batch) {
	for row := range b.Rows {
		e.buf = append(append(e.buf, b.Cols[0].Raw(row)...), '\n')
	}
}
