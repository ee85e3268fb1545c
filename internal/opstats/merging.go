package opstats

// Merging is how a counter of an operator that runs on several servers becomes one.
type Merging uint8

// The ways.
const (
	Summed   Merging = iota
	Greatest         // The limit that it is held to is each server's own.
	Unmerged         // It is the broker's to say.
)

// Merging returns the counter's way.
func (k Key) Merging() Merging {
	switch k {
	case MaxRowsInJoin, MaxRowsInWindow:
		return Greatest
	case Stage, PlanNode, Parallelism, FanOut, FanIn, Streamed, Responded, MergeFailed,
		ServersQueried, ServersResponded, SegmentsQueried, SegmentsPruned, TableRows:
		return Unmerged
	}
	return Summed
}
