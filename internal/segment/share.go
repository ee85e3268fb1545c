package segment

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/types"
)

// SharedKind is the kind of Opener for what a Table shares.
const SharedKind = "segments"

// shared is some segments of a table, as a server is told of them.
type shared struct {
	Table    string
	Schema   *Schema
	RowIDs   bool
	Places   []int // In the whole table, which row IDs count in.
	Segments []*Segment
}

// Parts implements format.Spread.
func (t *Table) Parts() []format.Part {
	parts := make([]format.Part, len(t.segments))
	for i, s := range t.segments {
		parts[i] = format.Part{Table: t.dir.id, Name: s.File, Rows: s.Live(), Bounds: func(field int) types.Bounds {
			if t.isRowID(field) {
				return types.Bounds{NoNulls: true}
			}
			return s.estimate(&t.schema.Columns[field]).Bounds
		}}
	}
	return parts
}

func (t *Table) hasRowIDs() bool { return len(t.fields) > len(t.schema.Columns) }

// WithPositions implements format.Numbered.
func (t *Table) WithPositions() format.Spread {
	if t.hasRowIDs() {
		return t
	}
	return t.WithRowIDs("position")
}

// Share implements format.Spread.
func (t *Table) Share(parts []int) (kind string, description []byte, err error) {
	d := shared{Table: t.dir.id, Schema: t.schema, RowIDs: t.hasRowIDs(), Places: parts}
	for _, place := range parts {
		bare := *t.segments[place]
		bare.Stats = nil // The broker has used them, and the file has its own.
		d.Segments = append(d.Segments, &bare)
	}
	description, err = json.Marshal(d)
	return SharedKind, description, err
}

// OpenShared returns the table that Share described. dirOf finds a table's files by its ID.
func OpenShared(description []byte, dirOf func(table string) (*Dir, error)) (*Table, error) {
	var d shared
	if err := json.Unmarshal(description, &d); err != nil {
		return nil, fmt.Errorf("cannot read a list of segments: %w", err)
	}
	dir, err := dirOf(d.Table)
	if err != nil {
		return nil, err
	}
	var segments []*Segment
	elsewhere := new(Segment) // Having no row groups, it only keeps a place.
	for i, s := range d.Segments {
		if invalid(s) {
			return nil, errors.New("a list of segments has an impossible one")
		}
		for len(segments) < d.Places[i] {
			segments = append(segments, elsewhere)
		}
		segments = append(segments, s)
	}
	t := NewTable(dir, d.Schema, segments)
	if d.RowIDs {
		t = t.WithRowIDs("position")
	}
	return t, nil
}
