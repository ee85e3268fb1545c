package result

// Freshness is how far the partitions that a statement read were behind their streams, as their consumers last said.
type Freshness struct {
	Consuming    int64 // Segments.
	LastRecordMs int64 // The earliest among the partitions' last records' timestamps, or zero.
	LagRecords   int64 // The sum.
	LagMs        int64 // The greatest.
}

// Add counts a partition's lag.
func (f *Freshness) Add(p Freshness) {
	if f.LastRecordMs == 0 || 0 < p.LastRecordMs && p.LastRecordMs < f.LastRecordMs {
		f.LastRecordMs = p.LastRecordMs
	}
	f.LagRecords, f.LagMs = f.LagRecords+p.LagRecords, max(f.LagMs, p.LagMs)
}

func (p *Printer) appendFreshness(f Freshness) {
	p.number("numConsumingSegmentsQueried", f.Consuming)
	p.number("numConsumingSegmentsProcessed", f.Consuming)
	p.number("minConsumingFreshnessTimeMs", f.LastRecordMs)
	p.number("consumingLagRecords", f.LagRecords)
	p.number("consumingLagMs", f.LagMs)
}
