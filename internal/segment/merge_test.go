package segment

import "testing"

// Wide or long rows that compress well fill segments with few rows and bytes. Merging those would never end.
func TestFullSegmentsAreNotMerged(t *testing.T) {
	var segments []*Segment
	add := func(n int, full bool) {
		for range n {
			segments = append(segments, &Segment{Rows: 500, Bytes: 1 << 20, Groups: 1, Full: full})
		}
	}
	mergeable := func() *Table { return NewTable(nil, new(Schema), segments).Mergeable() }
	add(2*leastMerged, true)
	if add(leastMerged-1, false); mergeable() != nil {
		t.Errorf("%d segments would be merged", mergeable().Segments())
	}
	if add(1, false); mergeable().Segments() != leastMerged {
		t.Errorf("%d segments would be merged, not %d", mergeable().Segments(), leastMerged)
	}
}
