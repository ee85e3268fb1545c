package segment

// When neighbouring segments are merged.
const (
	leastMerged, mostMerged = 8, 64

	// growth is how many times the rows of its largest input a merge must make, so a row is rewritten only a few times.
	growth = 4

	// A merge stays within these sizes, and so delays its statement by little.
	mergedRows  = 8 * GroupRows
	mergedBytes = 64 << 20
)

// Mergeable returns neighbours among the table's segments that are worth
// rewriting, as a table, or nil: many small ones, or one that is mostly deleted.
// A full segment is never small, however few its rows and bytes: it would come out as it went in.
func (t *Table) Mergeable() *Table {
	if segments := t.MergeableSegments(); segments != nil {
		return NewTable(t.dir, t.schema, segments)
	}
	return nil
}

// MergeableSegments returns the segments of Mergeable.
func (t *Table) MergeableSegments() []*Segment {
	for end := len(t.segments); end > 0; end-- {
		from := end
		if last := t.segments[end-1]; last.Deletes.Rows > last.Live() {
			from = end - 1
		}
		var rows, bytes, largest int64
		for i := end - 1; i >= max(end-mostMerged, 0); i-- {
			s := t.segments[i]
			rows, bytes, largest = rows+s.Live(), bytes+s.Bytes, max(largest, s.Live())
			if s.Full || rows > min(mergedRows, t.dir.maxRows()) || bytes > mergedBytes {
				break
			}
			if end-i >= leastMerged && rows >= growth*largest {
				from = i
			}
		}
		if from < end {
			return t.segments[from:end]
		}
	}
	return nil
}
