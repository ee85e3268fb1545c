package runs

import (
	"context"
	"sync"

	"github.com/spillway-db/spillway/internal/rows"
)

const (
	// A range has this many pages for each run, so that few of them straddle its ends.
	rangePagesPerRun = 2
	minRangePages    = 16

	// minSharedRanges is the fewest ranges that are worth a second worker.
	minSharedRanges = 4

	// maxHelpers is about how many one reader can keep up with.
	maxHelpers = 5
)

// Worker is what a merge needs of the worker that it runs on.
type Worker interface {
	// Check fails if the worker must stop.
	Check() error

	// Wait calls wait, which must return once its context ends, while others compute.
	Wait(wait func(ctx context.Context) error) error
}

func rangePages(list []*run) int { return max(rangePagesPerRun*len(list), minRangePages) }

// Helpers returns how many workers can help the reader to merge, if all have about that much memory between them.
// Every sorter must have flushed.
func (r *Runs) Helpers(memory int64) int {
	pages, pinned := 0, 0
	for _, run := range r.list {
		pages, pinned = pages+len(run.fences), pinned+run.largest
	}
	if r.Limit > 0 || r.unfenced.Load() || pages < minSharedRanges*rangePages(r.list) {
		return 0
	}
	return int(min(max(memory/int64(pinned)-1, 0), maxHelpers))
}

// team is a merge that is cut into ranges of keys. One worker reads them in
// order. The others merge those that it will soon come to, each into a run.
type team struct {
	mu      sync.Mutex
	changed chan struct{} // Closed and replaced at each change.
	helpers int
	ended   bool

	list    []*run
	ranges  []keyRange      // Nil until the reader has cut them.
	claimed int             // The ranges before this one have been looked at.
	reading int             // The reader's range.
	merged  map[int]outcome // Of the ranges that were claimed ahead, until they are read.
}

// outcome is a range's run. It is zero while that is being made.
type outcome struct {
	run *run
	err error
}

// change calls f under the lock, and wakes all who wait.
func (t *team) change(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f(); t.changed != nil {
		close(t.changed)
	}
	t.changed = make(chan struct{})
}

// Help has a fresh sorter merge for another's ReadWithHelp, until that returns.
func (s *Sorter) Help(w Worker) error {
	t := &s.runs.team
	t.change(func() { t.helpers++ })
	return s.workUntil(w, func() bool { return t.ended })
}

// ReadWithHelp is Read for a fresh sorter, which any number of others may Help.
func (s *Sorter) ReadWithHelp(w Worker, read func(*Reader) error) error {
	t := &s.runs.team
	defer t.change(func() { t.ended = true })
	if s.runs.Helpers(1<<62) == 0 {
		reader, err := s.Read(w.Check)
		if err != nil {
			return err
		}
		return read(reader)
	}
	reader := s.ownReader()
	list, err := s.reduce(s.runs.list, w.Check)
	if err != nil {
		return err
	}
	ranges := []keyRange{everything}
	if !s.runs.unfenced.Load() {
		ranges = cut(list, rangePages(list))
	}
	t.change(func() { t.list, t.ranges, t.merged, t.claimed, t.reading = list, ranges, map[int]outcome{}, 1, -1 })
	reader.merger = &relay{sorter: s, worker: w, dropped: make([]int, len(list))}
	return read(reader)
}

// workUntil merges ranges ahead of the reader, or else waits, until done is true under the lock.
func (s *Sorter) workUntil(w Worker, done func() bool) error {
	for t := &s.runs.team; ; {
		t.mu.Lock()
		if done() {
			t.mu.Unlock()
			return nil
		}
		n, ok := t.claimAhead()
		changed := t.changed
		t.mu.Unlock()
		var err error
		if ok {
			var merged *run
			merged, err = s.mergeToRun(t.list, t.ranges[n], w.Check)
			t.change(func() { t.merged[n] = outcome{merged, err} })
		} else {
			err = w.Wait(func(ctx context.Context) error {
				select {
				case <-changed:
					return nil
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			})
		}
		if err != nil {
			return err
		}
	}
}

// claimAhead takes a range that the reader is near. One that equal prefixes have made large is left to the reader.
func (t *team) claimAhead() (n int, ok bool) {
	for n = max(t.claimed, t.reading+1); n < min(len(t.ranges), t.reading+t.helpers+3); n++ {
		pages := 0
		for _, r := range t.list {
			first, end := r.pagesOf(t.ranges[n])
			pages += end - first
		}
		if t.claimed = n + 1; pages <= 4*rangePages(t.list) {
			t.merged[n] = outcome{}
			return n, true
		}
	}
	return 0, false
}

// relay is the reader's side of a team.
type relay struct {
	sorter  *Sorter
	worker  Worker
	current *merger
	dropped []int // How many first pages of each run are gone.
}

func (r *relay) next(records []rows.Ref) ([]rows.Ref, error) {
	for t := &r.sorter.runs.team; ; {
		if r.current != nil {
			if got, err := r.current.next(records); len(got) > 0 || err != nil {
				return got, err
			}
			r.close()
		}
		if t.reading+1 == len(t.ranges) {
			return nil, nil
		}
		if err := r.advance(t); err != nil {
			return nil, err
		}
	}
}

func (r *relay) advance(t *team) (err error) {
	t.change(func() { t.reading++ })
	keys := t.ranges[t.reading]
	for i, run := range t.list {
		for first, _ := run.pagesOf(keys); r.dropped[i] < first; r.dropped[i]++ {
			run.pages.Drop(r.dropped[i])
		}
	}
	var ahead outcome
	err = r.sorter.workUntil(r.worker, func() bool {
		var claimed bool
		if ahead, claimed = t.merged[t.reading]; claimed && ahead == (outcome{}) {
			return false
		}
		delete(t.merged, t.reading)
		return true
	})
	switch {
	case err != nil:
	case ahead.err != nil:
		err = ahead.err
	case ahead.run != nil:
		r.current, err = newMerger([]*run{ahead.run}, everything, r.sorter.mem, 0)
	default:
		r.current, err = newMerger(t.list, keys, r.sorter.mem, 0)
	}
	return err
}

// close leaves the pages of later ranges, which others may be merging, to the sort's account.
func (r *relay) close() {
	if r.current != nil {
		r.current.close()
	}
	r.current = nil
}
