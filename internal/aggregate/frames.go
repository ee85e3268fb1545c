package aggregate

import (
	"math"

	"github.com/spillway-db/spillway/internal/memory"
)

// NewCollector returns a collector for an aggregate of either shape.
func (b *Bound) NewCollector(mem *memory.Account) Collector {
	if b.Gatherer != nil {
		return b.Gatherer.New(mem)
	}
	return b.newFolding(mem)
}

// Skipper is a Collector that looks at few of its rows.
type Skipper interface {
	// Skip returns how many of the group's next rows it has no use for, which may be
	// more than are left. The caller must leave exactly those out.
	Skip() int64
}

func (q *quantileCollector) Skip() int64 {
	skip := int64(math.MaxInt32)
	for i := range q.picks {
		if ahead := q.picks[i].rank - q.seen; ahead >= -1 { // The row after a rank counts too.
			skip = min(skip, max(ahead, 0))
		}
	}
	q.seen += skip
	return skip
}
