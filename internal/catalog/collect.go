package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/segment/deep"
)

const (
	// processTime is how long a process that has fallen silent holds the collector back.
	processTime = time.Minute

	// maxMarks bounds the collector's memory. Further garbage waits for its turn.
	maxMarks = 50_000

	maxRemoving = 8
)

// process is what each process tells the collector, under a lease.
type process struct {
	Oldest    int64    `json:"oldest"`             // None of its snapshots or writes began, or will begin, before this revision.
	Temporary []string `json:"temporary,omitzero"` // The IDs of its temporary tables.
}

// pin keeps the collector from the files that are in use now, and from those that this process
// writes, until unpin is first called. It returns the catalog's revision. The caller holds mu.
func (c *Catalog) pin() (revision int64, unpin func()) {
	s := c.shared
	if s == nil {
		return 0, func() {}
	}
	revision = s.revision
	s.pins[revision]++
	return revision, sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if s.pins[revision]--; s.pins[revision] == 0 {
			delete(s.pins, revision)
		}
	})
}

func (s *sharing) describeProcess() process {
	c := s.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	p := process{Oldest: s.revision}
	for revision := range s.pins {
		p.Oldest = min(p.Oldest, revision)
	}
	for _, r := range c.relations {
		if r.Temporary && r.table != nil {
			p.Temporary = append(p.Temporary, r.id)
		}
	}
	for _, g := range c.garbage {
		p.Temporary = append(p.Temporary, g.dir.ID())
	}
	slices.Sort(p.Temporary)
	p.Temporary = slices.Compact(p.Temporary)
	return p
}

// announce renews this process's lease, and its record if that has changed.
func (s *sharing) announce() (err error) {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	if s.lease != 0 {
		err = s.store.Renew(s.ctx, s.lease)
	}
	if s.lease == 0 || errors.Is(err, kv.ErrLeaseGone) {
		s.announced = nil
		s.lease, err = s.store.Grant(s.ctx, processTime)
	}
	key := processPrefix + s.id
	record := encode(key, s.describeProcess())
	if err != nil || bytes.Equal(record, s.announced) {
		return err
	}
	if _, err = s.store.Swap(kv.Op{Key: key, Revision: kv.Any, Value: record, Lease: s.lease}); err == nil {
		s.announced = record
	}
	return err
}

// readProcesses returns one record that covers all the live processes.
func (s *sharing) readProcesses() (process, error) {
	if err := s.announce(); err != nil {
		return process{}, err
	}
	entries, err := s.store.List(processPrefix)
	all := process{Oldest: noFiles}
	for _, entry := range entries {
		var p process
		if !decode(entry, &p) {
			return all, fmt.Errorf("the record %s is damaged", entry.Key)
		}
		all.Oldest, all.Temporary = min(all.Oldest, p.Oldest), append(all.Temporary, p.Temporary...)
	}
	return all, err
}

// marks are the files that no table has listed since they were marked, by table and name.
type marks map[string]map[string]mark

type mark struct {
	revision int64 // Whatever needs the file began before this.
	time     time.Time
}

// spare unmarks the files that a table's new version has gained.
func (m marks) spare(old, now *Relation) {
	switch marked := m[now.ID()]; {
	case len(marked) == 0:
	case now.damage != nil:
		delete(m, now.id)
	default:
		for _, name := range now.filesBeyond(old) {
			delete(marked, name)
		}
	}
}

// Collect removes the files of a shared catalog that nobody can need, and returns their number.
// One process should call it now and then; more would only repeat its work.
//
// A file that no table lists is marked. It may have been replaced, or its write may be in progress
// or have crashed. A later call removes it if it is still not listed, Grace has passed, and every
// live process has ended the snapshots and writes that it had begun by the time of the mark.
func (c *Catalog) Collect(ctx context.Context) (removed int, err error) {
	if c.shared == nil {
		return 0, nil
	}
	if removed, err = c.shared.collect(ctx); err != nil {
		err = fmt.Errorf("cannot collect the deep store's garbage: %w", err)
	}
	return removed, err
}

func (s *sharing) collect(ctx context.Context) (int, error) {
	if err := s.catchUp(); err != nil {
		return 0, err
	}
	processes, err := s.readProcesses()
	if err != nil {
		return 0, err
	}
	unlisted, err := s.findUnlisted(ctx, processes)
	if err != nil {
		return 0, err
	}
	due, horizon, unmarked := s.sortMarks(unlisted, processes.Oldest)
	if len(due)+len(unmarked) == 0 {
		return 0, nil
	}
	// This commit gives the new marks a revision after that of every write whose files were found. Its
	// horizon keeps a write from committing what is about to go, should its process only seem dead.
	if err := s.commit(proposal{began: noFiles, horizon: horizon}); err != nil {
		return 0, err
	}
	var removing errgroup.Group
	removing.SetLimit(maxRemoving)
	due = s.renewMarks(due, unmarked, processes)
	for _, f := range due {
		removing.Go(func() error { return s.deep.Remove(ctx, f) })
	}
	if err := removing.Wait(); err != nil {
		return 0, err
	}
	return len(due), nil
}

// inUse returns a function that reports whether a table needs a file, as far as can be told now.
func (s *sharing) inUse(processes process) func(deep.File) bool {
	tables, allKnown := map[string]*Relation{}, true
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	for _, r := range s.stored {
		if r.table != nil {
			tables[r.id] = r
		} else if r.View == nil {
			allKnown = false
		}
	}
	var (
		last  *Relation // Files come table by table.
		names map[string]bool
	)
	return func(f deep.File) bool {
		r := tables[f.Table]
		if r == nil {
			return !allKnown || slices.Contains(processes.Temporary, f.Table)
		} else if r != last {
			last, names = r, r.files()
		}
		return r.damage != nil || names[f.Name]
	}
}

func (s *sharing) findUnlisted(ctx context.Context, processes process) (unlisted []deep.File, err error) {
	inUse := s.inUse(processes)
	err = s.deep.List(ctx, func(f deep.File) {
		if len(unlisted) < maxMarks && segment.IsID(f.Table) && segment.IsFile(f.Name) && !inUse(f) {
			unlisted = append(unlisted, f)
		}
	})
	return unlisted, err
}

// sortMarks returns those of the files whose time has come, with the latest of their revisions, and those that have no mark.
// It drops the marks of all others.
func (s *sharing) sortMarks(unlisted []deep.File, oldest int64) (due []deep.File, horizon int64, unmarked []deep.File) {
	s.applying.Lock()
	defer s.applying.Unlock()
	old, now := maps.Clone(s.marks), s.Now()
	clear(s.marks)
	for _, f := range unlisted {
		m, marked := old[f.Table][f.Name]
		if !marked {
			unmarked = append(unmarked, f)
			continue
		}
		if s.marks.put(f, m); m.revision <= oldest && now.Sub(m.time) >= s.Grace {
			due, horizon = append(due, f), max(horizon, m.revision)
		}
	}
	return due, horizon, unmarked
}

func (m marks) put(f deep.File, value mark) {
	if m[f.Table] == nil {
		m[f.Table] = map[string]mark{}
	}
	m[f.Table][f.Name] = value
}

// renewMarks marks the files that are still not listed, and returns those of due that no commit has spared meanwhile.
func (s *sharing) renewMarks(due, unmarked []deep.File, processes process) []deep.File {
	s.applying.Lock()
	defer s.applying.Unlock()
	inUse, now := s.inUse(processes), s.Now()
	due = slices.DeleteFunc(due, func(f deep.File) bool {
		m, marked := s.marks[f.Table][f.Name]
		return !marked || m.revision > s.head.Horizon || inUse(f)
	})
	for _, f := range unmarked {
		if !inUse(f) {
			s.marks.put(f, mark{s.revision, now})
		}
	}
	return due
}
