package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

const (
	// probeLimit bounds the first of two tries to read the head; the second gets twice as long.
	// There are two because a process that was paused sees the first run out whatever the store does.
	probeLimit = time.Second

	// watchLimit is how long the watch may lag before the records are listed instead.
	watchLimit = time.Second

	// rejoinTime is how long commits wait after an outage, for the other processes to notice its end and check their snapshots again.
	rejoinTime = 500 * time.Millisecond

	retryPause = 50 * time.Millisecond
	beat       = time.Second
)

// refresh makes every acknowledged commit visible, unless the store is unreachable.
func (c *Catalog) refresh() {
	if s := c.shared; s != nil && !s.down.Load() {
		_ = s.catchUp() // What is known will have to do.
	}
}

func (s *sharing) readyToWrite() error {
	if err := s.catchUp(); err != nil {
		return err
	}
	if at := s.recovered.Load(); at != nil && time.Since(*at) < rejoinTime {
		pause(s.ctx, rejoinTime-time.Since(*at))
	}
	return nil
}

func (s *sharing) progress() (_ head, revision int64, advanced <-chan struct{}) {
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	return s.head, s.revision, s.advanced
}

// catchUp returns once every commit that was acknowledged before the call is visible.
func (s *sharing) catchUp() error {
	target, err := s.probe()
	if err != nil {
		return err
	}
	var lagging <-chan time.Time
	for {
		_, revision, advanced := s.progress()
		if revision >= target {
			return nil
		} else if lagging == nil {
			lagging = time.After(watchLimit)
		}
		select {
		case <-advanced:
		case <-lagging:
			s.reloading.Lock()
			if _, revision, _ := s.progress(); revision < target {
				err = s.reload()
			}
			s.reloading.Unlock()
			return s.noteReach(err)
		}
	}
}

var errForeign = errors.New("etcd has lost commits that this process has seen, or holds another cluster's; restart the process")

// probe returns the revision of the store's head.
func (s *sharing) probe() (int64, error) {
	if s.ctx.Err() != nil {
		return 0, kv.ErrClosed
	}
	known, _, _ := s.progress()
	get := func(limit time.Duration) (kv.Entry, error) {
		ctx, cancel := context.WithTimeout(s.ctx, limit)
		defer cancel()
		return s.catalog.durable.records.Get(ctx, headKey)
	}
	entry, err := get(probeLimit)
	if err != nil {
		entry, err = get(2 * probeLimit)
	}
	if err == nil {
		var h head
		if h, err = readHead(entry); entry.Revision == 0 || err == nil && (h.Cluster != known.Cluster || h.Commits < known.Commits) {
			err = errForeign
		}
	}
	return entry.Revision, s.noteReach(err)
}

// noteReach notes how a call to the store went, and returns its error.
func (s *sharing) noteReach(err error) error {
	if s.ctx.Err() != nil || s.down.Load() == (err != nil) {
		return err
	}
	message := "the catalog is reachable again"
	if err == nil {
		s.recovered.Store(new(time.Now()))
	} else {
		message = "queries go on with the tables as they last were, and writes fail: " + err.Error()
	}
	if s.down.CompareAndSwap(err == nil, err != nil) {
		if signal(s.wentDown); s.Warn != nil {
			s.Warn(message)
		}
	}
	return err
}

// stayInTouch keeps the process known to the collector, and finds out when an outage begins and ends.
func (s *sharing) stayInTouch() {
	for s.ctx.Err() == nil {
		if start := time.Now(); s.down.Load() || s.announce() != nil {
			_ = s.catchUp() // It notes how that went.
		} else if time.Since(start) > probeLimit { // Others may have taken that for an outage.
			s.recovered.Store(new(time.Now()))
		}
		wait := beat
		if s.down.Load() {
			wait = retryPause
		}
		select {
		case <-s.ctx.Done():
		case <-s.wentDown:
		case <-time.After(wait):
		}
	}
}

func (s *sharing) reload() error {
	entries, err := s.catalog.durable.records.List("")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(entries, func(e kv.Entry) bool { return e.Key == headKey })
	if i < 0 {
		return errForeign
	}
	s.apply(kv.Update{Reset: true, Entries: entries})
	if _, revision, _ := s.progress(); revision < entries[i].Revision {
		return errForeign
	}
	return nil
}

// apply makes a commit visible, or after a reset, all of them. It may be told of one more than once.
func (s *sharing) apply(u kv.Update) {
	s.applying.Lock()
	defer s.applying.Unlock()
	i := slices.IndexFunc(u.Entries, func(e kv.Entry) bool { return e.Key == headKey })
	if i < 0 || u.Entries[i].Revision <= s.revision {
		return
	}
	h, err := readHead(u.Entries[i])
	follows := h.Commits == s.head.Commits+1
	if err != nil || s.revision > 0 && (h.Cluster != s.head.Cluster || h.Commits <= s.head.Commits || !follows && !u.Reset) {
		return // The next probe says what is wrong, or has the records listed.
	}
	if !follows {
		clear(s.marks) // A version that this process never saw may list a marked file.
	}
	changed := s.mirror(u)
	relations := s.loadChanged(changed)

	c := s.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	s.install(relations)
	for key := range changed {
		if name, ok := strings.CutPrefix(key, schemaPrefix); ok {
			if delete(c.schemas, name); s.records[key].Revision != 0 {
				c.loadSchema(name, s.records[key])
			}
		}
	}
	close(s.advanced)
	s.head, s.revision, s.advanced = h, u.Entries[i].Revision, make(chan struct{})
}

// mirror brings the records up to date, and returns the keys of those that changed.
func (s *sharing) mirror(u kv.Update) map[string]bool {
	changed, gone := map[string]bool{}, map[string]kv.Entry{}
	if u.Reset {
		gone = maps.Clone(s.records)
	}
	for _, key := range u.Deleted {
		gone[key] = kv.Entry{}
	}
	for _, entry := range u.Entries {
		if delete(gone, entry.Key); s.records[entry.Key].Revision != entry.Revision {
			s.records[entry.Key], changed[entry.Key] = entry, true
		}
	}
	for key := range gone {
		delete(s.records, key)
		changed[key] = true
	}
	return changed
}

// loadChanged returns, by key, the relations whose records changed. One that is gone is nil.
func (s *sharing) loadChanged(changed map[string]bool) map[string]*Relation {
	relations := map[string]*Relation{}
	for key := range changed {
		if name, ok := strings.CutPrefix(key, definitionPrefix); ok {
			relations[name] = nil
		}
	}
	for key, r := range s.stored {
		if r.table != nil && changed[rootPrefix+r.id] {
			relations[key] = nil
		}
	}
	for key := range relations {
		if entry, ok := s.records[definitionPrefix+key]; ok {
			relations[key] = s.catalog.durable.load(entry, s.records, s.stored[key], s.proposed.Load())
			s.marks.spare(s.stored[key], relations[key])
		}
	}
	return relations
}

// install makes relations visible at once. The caller holds applying and the catalog's mu.
func (s *sharing) install(relations map[string]*Relation) {
	c := s.catalog
	for key, r := range relations {
		if s.stored[key] = r; r == nil {
			delete(s.stored, key)
		}
		if now := c.relations[key]; now == nil || !now.Temporary {
			c.set(key, r)
		}
	}
	c.version++
}

// mend keeps trying to read the manifests that could not be, as while the deep store was out of reach.
func (s *sharing) mend() {
	for pause(s.ctx, beat) {
		s.applying.Lock()
		broken := map[*Relation]map[string]kv.Entry{}
		for key, r := range s.stored {
			if r.damage != nil && !errors.Is(r.damage, errSharedRecord) {
				definition, root := definitionPrefix+key, rootPrefix+r.id
				broken[r] = map[string]kv.Entry{definition: s.records[definition], root: s.records[root]}
			}
		}
		s.applying.Unlock()
		for old, records := range broken {
			key := keyOf(old.Name)
			r := s.catalog.durable.load(records[definitionPrefix+key], records, old)
			s.applying.Lock()
			s.catalog.mu.Lock()
			if r.damage == nil && s.stored[key] == old {
				s.install(map[string]*Relation{key: r})
			}
			s.catalog.mu.Unlock()
			s.applying.Unlock()
		}
	}
}
