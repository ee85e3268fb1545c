// Package upsert keeps one row for each primary key of a stream's partition: the
// latest, a merger of them all, or for dedup the first.
//
// Every row that is kept gets the partition's next number, and the key index maps a
// key to that. Records wait, unseen, until enough have come or they are flushed. They are
// then settled together: the rows that win are appended to the consuming segment, and
// those that they replace are hidden. Both only ever grow, so a view is their lengths at
// one instant, and has each key once. A seal commits the rows, the hidden ones as new
// versions of delete bitmaps, the rewriting of mostly deleted segments, and the index.
package upsert

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/keyindex"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// The parts of a keeper's budget.
const (
	fixedBytes   = 640 << 10 // Open pages, their readers, and the index's buffers.
	pendingShare = 2
	hiddenShare  = 6 // For each of two consuming segments.
	movesShare   = 8
)

// state is the value of a partition's attachment, whose files are the index's runs, oldest first.
type state struct {
	Seed uint64 `json:"seed,string"`
	Next int64  `json:"nextRow"`
}

func attachmentName(partition int) string { return "keys/" + strconv.Itoa(partition) }

// placeOf returns a row's place. A place is the first value of a key's entry: twice its row's number, or an odd
// number if the key was deleted. The values after it are the comparison columns'.
func placeOf(row int64) uint64 { return uint64(row) << 1 }

// rowAt returns the number of the row at a place, or zero if there is none.
func rowAt(place uint64) int64 { return int64(place>>1) & (int64(place&1) - 1) }

type keeper struct {
	consuming.Site
	fields []types.Field
	seed   uint64

	index *keyindex.Index
	files []segment.File
	runs  []*keyindex.Run // Of files.

	pending *pending
	records int64 // Since the last cut.
	open    *generation
	cut     *cut // Nil but during a seal.
}

// Open returns the keeper of a partition of an upsert or a dedup table.
func Open(site consuming.Site) (consuming.Keeper, error) {
	stored, committed := site.Table.Attachment(attachmentName(site.Partition)), state{Seed: rand.Uint64(), Next: 1}
	if !stored.IsZero() {
		if err := json.Unmarshal(stored.Value, &committed); err != nil {
			return nil, fault.New(fault.Execution, "the key index of partition %d of table %q is damaged: %w", site.Partition, site.Table.Name, err)
		}
	}
	k := &keeper{Site: site, fields: site.Table.Fields(), seed: committed.Seed}
	sealed, err := k.sealedIn(site.Table)
	if err != nil {
		return nil, err
	}
	k.pending = newPending(site.Spec.Keys, k.fields, k.seed, site.Mem, (site.Budget-fixedBytes)/pendingShare)
	for _, file := range stored.Files {
		if err := k.openRun(site.Table, file); err != nil {
			keyindex.CloseAll(k.runs)
			return nil, err
		}
	}
	k.index = keyindex.New(k.pending.values(), k.runs, site.Mem)
	k.open = newGeneration(spansOf(sealed), committed.Next, k.fields, site.Mem)
	return k, nil
}

func (k *keeper) openRun(table *catalog.Relation, file segment.File) error {
	source, err := table.Dir().OpenFile(file)
	if err != nil {
		return err
	}
	run, err := keyindex.Open(file.Name, source, file.Bytes, k.pending.values())
	if err == nil {
		k.files, k.runs = append(k.files, file), append(k.runs, run)
	}
	return err
}

// sealedIn returns the partition's segments. A manifest that cannot be read must not pass for none, or their keys would be forgotten.
func (k *keeper) sealedIn(table *catalog.Relation) ([]*segment.Segment, error) {
	_, err := table.Open()
	return consuming.Sealed(table, k.Partition, 0), err
}

func (k *keeper) Add(b *vector.Batch) error {
	k.records += int64(b.Rows)
	if err := k.pending.add(b); err != nil || !k.pending.full() {
		return err
	}
	return k.Flush()
}

func (k *keeper) Size() (rows, bytes int64, full bool) {
	return k.records, k.open.rows.Bytes() + k.pending.bytes(), int64(k.open.lists.Size()) > k.Budget/hiddenShare
}

func (k *keeper) View(now *catalog.Relation, sealed []*segment.Segment) (format.Table, func(), error) {
	unsealed := []*generation{k.open}
	if k.cut != nil {
		unsealed = []*generation{k.cut.generation, k.open}
	}
	hiddenFrom := func(first int64) (hidden segment.Hidden) {
		for _, g := range unsealed {
			if at := g.spans.find(first); at >= 0 {
				hidden = append(hidden, g.spans[at].hidden...)
			}
		}
		return hidden
	}
	hidden := make([]segment.Hidden, len(sealed))
	for i, s := range sealed {
		hidden[i] = hiddenFrom(s.Origin.Row)
	}
	tables := []format.Table{now.Part(sealed...).Hiding(hidden)}
	var releases []func()
	for _, g := range unsealed {
		rows, release := g.rows.Table(hiddenFrom(g.first))
		tables, releases = append(tables, rows), append(releases, release, g.lists.hold())
	}
	return consuming.Concat(k.fields, tables...), func() {
		for _, release := range releases {
			release()
		}
	}, nil
}

func (k *keeper) Close() {
	if k.cut != nil {
		k.cut.close()
	}
	keyindex.CloseAll(k.index.Freeze())
	k.pending.reset()
	k.open.close()
}

// Flush settles the pending records.
func (k *keeper) Flush() (err error) {
	p := k.pending
	if p.len() == 0 {
		return nil
	}
	entries := p.sort()
	if err := k.index.Find(entries); err != nil {
		return err
	}
	entries = p.decide(entries, k.open)
	if k.Spec.Keys.Strategies != nil {
		err = k.appendMerged(entries)
	} else {
		err = p.appendWinners(entries, k.open)
	}
	if p.reset(); err != nil {
		return err
	}
	return k.index.Put(entries)
}
