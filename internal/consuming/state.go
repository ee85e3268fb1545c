package consuming

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// MaxPartitions is the most partitions of a table's topic.
const MaxPartitions = 1024

// Mode is what a table does with rows that share a primary key.
type Mode string

// The modes.
const (
	Append Mode = "append"
	Upsert Mode = "upsert"
	Dedup  Mode = "dedup"
)

// stateName names the attachment that makes a table a realtime one.
const stateName = "stream"

// State is what a realtime table's root says of its stream. Its JSON is part of the format on disk.
type State struct {
	Mode       Mode        `json:"mode"`
	CreatedMs  int64       `json:"createdMs"`
	TopicID    string      `json:"topicId,omitzero"` // Tells the topic from a later one of its name.
	Partitions []Partition `json:"partitions,omitzero"`

	Paused  bool   `json:"paused,omitzero"`
	Comment string `json:"comment,omitzero"`
	Forced  int64  `json:"forced,omitzero"` // Counts the requests to seal every partition.

	// Restart, if set, moves every partition to "smallest" or "largest" once all are settled.
	Restart string `json:"restart,omitzero"`
}

// Partition is what is committed of one partition.
type Partition struct {
	Offset  int64 `json:"offset"`           // Every record before it is sealed, and none from it on.
	Commits int64 `json:"commits,omitzero"` // Counts seals.
	Forced  int64 `json:"forced,omitzero"`  // The last of State.Forced that was obeyed.

	// Fence rises with each claim, and only its latest holder can commit. Settled is the
	// last fence whose holder let go with every row sealed that any query had seen.
	Owner   string `json:"owner,omitzero"`
	Fence   int64  `json:"fence,omitzero"`
	Settled int64  `json:"settled,omitzero"`

	// Horizon is an offset from which on no owner has shown a record. The next one need catch up no further.
	Horizon int64 `json:"horizon,omitzero"`

	Stopped string `json:"stopped,omitzero"` // Why it awaits the operator.

	// Bad records and lost offsets are counted before they are sealed over, and only from Counted on, so once each.
	Bad     int64        `json:"bad,omitzero"`
	Lost    int64        `json:"lost,omitzero"`
	Counted int64        `json:"counted,omitzero"`
	Rejects segment.File `json:"rejects,omitzero"`
}

// Consuming reports whether the partition may have rows that are not sealed.
func (p Partition) Consuming() bool { return p.Settled != p.Fence }

// Consuming reports whether any partition may have rows that are not sealed.
func (s *State) Consuming() bool { return slices.ContainsFunc(s.Partitions, Partition.Consuming) }

// StateOf returns a copy of a table's state, if it is a realtime table.
func StateOf(table *catalog.Relation) (*State, bool) {
	if table == nil {
		return nil, false
	}
	state := new(State)
	if value := table.Attachment(stateName).Value; value == nil || json.Unmarshal(value, state) != nil {
		return nil, false
	}
	return state, true
}

// Begin makes the table that w creates a realtime one.
func Begin(w *catalog.Write, mode Mode) {
	w.Attach(stateName, func(*catalog.Relation, catalog.Attachment) (catalog.Attachment, error) {
		return (&State{Mode: mode, CreatedMs: time.Now().UnixMilli()}).attachment()
	})
}

// Edit makes w change the table's latest state, or fail to commit if edit does. edit may run several times.
func Edit(w *catalog.Write, edit func(*State) error) {
	w.Attach(stateName, func(now *catalog.Relation, _ catalog.Attachment) (catalog.Attachment, error) {
		state, ok := StateOf(now)
		if !ok {
			return catalog.Attachment{}, fault.New(fault.Validation, "table %q is not a realtime table", now.Name)
		}
		if err := edit(state); err != nil {
			return catalog.Attachment{}, err
		}
		return state.attachment()
	})
}

// Update commits a change to a table's state alone.
func Update(tables *catalog.Catalog, table *catalog.Relation, edit func(*State) error) error {
	w := tables.Change(table, table.Part())
	defer w.Close()
	Edit(w, edit)
	return w.Commit()
}

func (s *State) attachment() (a catalog.Attachment, err error) {
	for _, p := range s.Partitions {
		if p.Rejects.Name != "" {
			a.Files = append(a.Files, p.Rejects)
		}
	}
	a.Value, err = json.Marshal(s)
	return a, err
}

// Sealed returns the segments that a partition's seals made after the first so many.
func Sealed(table *catalog.Relation, partition int, commits int64) []*segment.Segment {
	return slices.DeleteFunc(slices.Clone(table.Segments()), func(s *segment.Segment) bool {
		return s.Origin == nil || s.Origin.Partition != partition || s.Origin.Commit <= commits
	})
}

// Latest returns the table's version in a snapshot, with its state.
func Latest(snapshot *catalog.Snapshot, name, id string) (*catalog.Relation, *State, error) {
	if table, ok := snapshot.Lookup(name); ok {
		if state, ok := StateOf(table); ok && table.ID() == id {
			_, err := table.Open() // One whose manifest cannot be read would seem to have no segments.
			return table, state, err
		}
	}
	return nil, nil, fault.New(fault.NoTable, "table %q was dropped", name)
}
