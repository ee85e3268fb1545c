package result

import (
	"fmt"
	"time"
)

// TimeBoundary is where a statement split a hybrid table.
type TimeBoundary struct {
	Table  string `json:"table"`
	Column string `json:"timeColumn"`
	Value  string `json:"timeValue"` // The offline side answered up to this value of the column.
	Millis int64  `json:"timeMs"`
	Pinned bool   `json:"pinned"`
}

// String returns the line that EXPLAIN shows.
func (b TimeBoundary) String() string {
	instant := time.UnixMilli(b.Millis).UTC().Format("2006-01-02 15:04:05.000 UTC")
	if b.Pinned {
		instant += ", pinned"
	}
	return fmt.Sprintf("Time boundary of %s: offline has %s <= %s (%s)", b.Table, b.Column, b.Value, instant)
}
