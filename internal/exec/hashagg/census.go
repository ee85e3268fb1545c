package hashagg

import "github.com/spillway-db/spillway/internal/memory"

// census counts the different hashes that have left a table. There are at least
// that many groups, so a DISTINCT under a LIMIT can stop even after it has spilled.
type census struct {
	seen  []uint64
	count int64
}

// newCensus returns a census that seldom mistakes one of that many groups for another, in at most about budget bytes.
func newCensus(groups, budget int64, mem *memory.Account) *census {
	block := mem.Must(memory.FloorPow2(min(groups, budget/4)*4, 4<<10, 1<<30))
	clear(block)
	return &census{seen: memory.As[uint64](block)}
}

func (c *census) add(hashes []uint64) {
	if c == nil {
		return
	}
	for _, hash := range hashes {
		word := &c.seen[hash>>6&uint64(len(c.seen)-1)]
		c.count += int64(^*word >> (hash & 63) & 1)
		*word |= 1 << (hash & 63)
	}
}
