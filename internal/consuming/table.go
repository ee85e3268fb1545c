package consuming

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
)

// Kind is the kind of a realtime table's shares.
const Kind = "realtime"

// Consumers are the owners of partitions, as a broker or a controller sees them.
type Consumers interface {
	// Open returns rows of the partitions that this process owns. They can be read until ctx ends.
	Open(ctx context.Context, r Request) (format.Table, error)

	// Route returns the server to ask for a partition, given the one that claimed it last.
	Route(tableID string, partition int, owner string) string

	// Statuses returns what a table's consumers last said.
	Statuses(tableID string) []Status
}

// Request asks for the rows that a statement's snapshot does not hold as ordinary segments.
type Request struct {
	Statement string // Requests with the same one are shown the same rows.
	Name, ID  string // Of the table.
	Columns   int
	Tails     []Tail
}

// Tail is the rows of a partition that came after its first so many seals. Any
// later version of the table has the same, whether or not they have been sealed since.
type Tail struct {
	Partition int
	Since     int64

	Fence, Commits int64 // As the snapshot has them. The answer is no older.
}

// Table is a realtime table as one statement reads it: sealed segments that
// any server can read, and then a tail for each partition that is consuming.
type Table struct {
	ctx       context.Context
	consumers Consumers
	state     *State
	sealed    *segment.Table
	request   Request
	rows      int64

	open  sync.Mutex
	tails format.Table
}

// Open returns a table's rows, for a statement that lasts as long as ctx. With
// no consumers, or none at work, they are the sealed segments and nothing else.
func Open(ctx context.Context, table *catalog.Relation, state *State, consumers Consumers) (format.Table, error) {
	sealed, err := table.Open()
	if err != nil {
		return nil, err
	}
	if consumers == nil || !state.Consuming() {
		return sealed, nil
	}
	t := &Table{
		ctx: ctx, consumers: consumers, state: state, sealed: sealed, rows: sealed.Rows(),
		request: Request{Statement: segment.NewID(), Name: table.Name, ID: table.ID(), Columns: len(table.Columns)},
	}
	for number, p := range state.Partitions {
		tail := Tail{Partition: number, Since: p.Commits, Fence: p.Fence, Commits: p.Commits}
		if state.Mode == Upsert { // Only its owner knows which of a partition's sealed rows have been replaced.
			tail.Since = 0
		}
		if p.Consuming() {
			t.request.Tails = append(t.request.Tails, tail)
		}
	}
	if state.Mode == Upsert {
		t.sealed = table.Part(slices.DeleteFunc(slices.Clone(table.Segments()), func(s *segment.Segment) bool {
			return s.Origin != nil && state.Partitions[s.Origin.Partition].Consuming()
		})...)
	}
	for _, status := range consumers.Statuses(table.ID()) {
		t.rows += status.ConsumingRows
	}
	return t, nil
}

// Fields implements format.Table.
func (t *Table) Fields() []types.Field { return t.sealed.Fields() }

// Rows implements format.Table.
func (t *Table) Rows() int64 { return t.rows }

// Estimate implements format.Table. Nothing is certain of rows that are yet to be asked for.
func (t *Table) Estimate(field int) format.Estimate {
	e := t.sealed.Estimate(field)
	return format.Estimate{Distinct: e.Distinct, Width: e.Width}
}

// Scan implements format.Table, for a process that owns every partition.
func (t *Table) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	t.open.Lock()
	defer t.open.Unlock()
	if t.tails == nil {
		tails, err := t.consumers.Open(t.ctx, t.request)
		if err != nil {
			return nil, err
		}
		t.tails = tails
	}
	return Concat(t.Fields(), t.sealed, t.tails).Scan(spec, mem)
}

// Parts implements format.Spread.
func (t *Table) Parts() []format.Part {
	parts, id := t.sealed.Parts(), t.request.ID
	for _, tail := range t.request.Tails {
		parts = append(parts, format.Part{
			Table: id, Name: "partition " + strconv.Itoa(tail.Partition),
			Rows:  (t.rows-t.sealed.Rows())/int64(len(t.request.Tails)) + 1,
			Owner: t.consumers.Route(id, tail.Partition, t.state.Partitions[tail.Partition].Owner),
		})
	}
	return parts
}

type share struct {
	Request
	SealedKind string
	Sealed     []byte
}

// Share implements format.Spread.
func (t *Table) Share(parts []int) (_ string, _ []byte, err error) {
	s := share{Request: t.request}
	split, _ := slices.BinarySearch(parts, t.sealed.Segments())
	if s.SealedKind, s.Sealed, err = t.sealed.Share(parts[:split]); err != nil || split == len(parts) {
		return s.SealedKind, s.Sealed, err
	}
	s.Tails = nil
	for _, part := range parts[split:] {
		s.Tails = append(s.Tails, t.request.Tails[part-t.sealed.Segments()])
	}
	description, err := json.Marshal(s)
	return Kind, description, err
}

// Opener returns the opener of Kind, for a server that has those of the other kinds.
func Opener(consumers Consumers, others map[string]format.Opener) format.Opener {
	return func(ctx context.Context, description []byte) (format.Table, error) {
		var s share
		if err := json.Unmarshal(description, &s); err != nil {
			return nil, err
		}
		sealed, err := others[s.SealedKind](ctx, s.Sealed)
		if err != nil {
			return nil, err
		}
		tails, err := consumers.Open(ctx, s.Request)
		if err != nil {
			return nil, err
		}
		return Concat(sealed.Fields(), sealed, tails), nil
	}
}
