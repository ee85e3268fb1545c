package consuming

import (
	"cmp"
	"time"
)

// Activity is what is being done with a partition.
type Activity string

// The activities.
const (
	Reading    Activity = "consuming"
	CatchingUp Activity = "catching up" // With what an earlier owner may have shown. Queries wait.
	Retrying   Activity = "retrying"
	Paused     Activity = "paused"
	Stopped    Activity = "stopped"
	Unowned    Activity = "unowned"
)

// Status is what the server to which a partition is assigned says of it. It is advice, and shapes no answer.
type Status struct {
	Partition     int      `json:"partition"`
	Server        string   `json:"server"`
	Activity      Activity `json:"state"`
	Offset        int64    `json:"offset"`    // Queries see the records before it.
	EndOffset     int64    `json:"endOffset"` // Kafka's, when last heard.
	ConsumingRows int64    `json:"consumingRows"`
	LastRecordMs  int64    `json:"lastRecordMs"` // The timestamp of the last record that was read, or zero.
	Error         string   `json:"error"`
}

// Progress is a partition's status together with what is committed of it.
type Progress struct {
	Status
	CommittedOffset int64 `json:"committedOffset"`
	Commits         int64 `json:"commits"`
	LagRecords      int64 `json:"lagRecords"` // Offsets, of which some may be no records.
	LagMs           int64 `json:"lagMs"`      // The age of the last record that was read, while others wait.
	BadRecords      int64 `json:"badRecords"`
	LostOffsets     int64 `json:"lostOffsets"`
}

// WholeTable is the partition of a status that concerns the topic.
const WholeTable = -1

// Progress describes each partition, and says what is wrong with the topic, if anything.
func (s *State) Progress(statuses []Status, now time.Time) (all []Progress, trouble string) {
	all = make([]Progress, len(s.Partitions))
	for _, status := range statuses {
		switch n := status.Partition; {
		case n == WholeTable:
			trouble = status.Error
		case n < len(all) && (all[n].Server == "" || status.Server == s.Partitions[n].Owner):
			all[n].Status = status
		}
	}
	for n, p := range s.Partitions {
		g := &all[n]
		switch g.Partition, g.Activity = n, cmp.Or(g.Activity, Unowned); {
		case p.Consuming():
		case p.Stopped != "":
			g.Activity, g.Error, g.Offset, g.ConsumingRows = Stopped, p.Stopped, p.Offset, 0
		case s.Paused:
			g.Activity, g.Offset, g.ConsumingRows = Paused, p.Offset, 0
		}
		g.Offset = max(g.Offset, p.Offset)
		g.EndOffset = max(g.EndOffset, g.Offset)
		g.CommittedOffset, g.Commits, g.BadRecords, g.LostOffsets = p.Offset, p.Commits, p.Bad, p.Lost
		if g.LagRecords = g.EndOffset - g.Offset; g.LagRecords > 0 && g.LastRecordMs > 0 {
			g.LagMs = max(now.UnixMilli()-g.LastRecordMs, 0)
		}
	}
	return all, trouble
}
