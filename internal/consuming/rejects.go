package consuming

import (
	"encoding/json"
	"io"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/segment"
)

// A partition keeps its latest rejects, and the start of each one's value.
const (
	KeptRejects     = 100
	KeptRejectBytes = 4 << 10
)

// Reject is a record that made no row, or a range of offsets that Kafka dropped before they were read.
type Reject struct {
	Offset int64     `json:"offset"`
	Lost   int64     `json:"lost,omitzero"` // The length of the range.
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	Value  []byte    `json:"value,omitzero"`
	Bytes  int       `json:"bytes,omitzero"` // Of the whole value.
}

// ReadRejects returns the rejects that a partition keeps, oldest first. A snapshot must hold the table.
func ReadRejects(table *catalog.Relation, p Partition) (rejects []Reject, _ error) {
	if p.Rejects.Name == "" {
		return nil, nil
	}
	file, err := table.Dir().OpenFile(p.Rejects)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = json.NewDecoder(io.NewSectionReader(file, 0, p.Rejects.Bytes)).Decode(&rejects)
	return rejects, err
}

// WriteRejects writes the file for Partition.Rejects.
func WriteRejects(w *catalog.Write, rejects []Reject) (segment.File, error) {
	file, err := w.CreateFile()
	if err != nil {
		return segment.File{}, err
	}
	if err := json.NewEncoder(file).Encode(rejects[max(len(rejects)-KeptRejects, 0):]); err != nil {
		return segment.File{}, err
	}
	return file.Finish()
}
