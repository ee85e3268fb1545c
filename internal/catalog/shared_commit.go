package catalog

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/segment"
)

const headKey = "head"

// head is the record that every commit to a shared catalog replaces, on condition that it is the
// one its process has seen. So commits form one line, and its revision says how far that has come.
type head struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Commits int64  `json:"commits"`

	// Recent names the last commits, the latest last, so that a process that got no answer can look its own up.
	Recent []string `json:"recent,omitempty"`

	// Horizon is a revision. A write that began before it may have lost files to the collector.
	Horizon int64 `json:"horizon,omitzero"`
}

const (
	maxRecent     = 64
	maxUnanswered = 3 // Tries of one commit that got no answer, and did not happen.
)

// doubtLimit is how long a commit that got no answer goes on asking what became of it.
var doubtLimit = 5 * time.Second

func readHead(entry kv.Entry) (h head, _ error) {
	if !decode(entry, &h) {
		return h, errors.New("the catalog's head record is missing or damaged")
	}
	if h.Format > FormatVersion {
		return h, fmt.Errorf("the catalog has format version %d, and this release reads up to version %d; use a newer Spillway", h.Format, FormatVersion)
	}
	return h, nil
}

func (h head) op(revision int64) kv.Op {
	return kv.Op{Key: headKey, Revision: revision, Value: encode(headKey, h)}
}

func (h head) next() head {
	h.Commits++
	h.Recent = append(slices.Clone(h.Recent[max(len(h.Recent)+1-maxRecent, 0):]), segment.NewID()[:12])
	return h
}

// descendsFrom reports whether the commit that made earlier was one of those that led to h, if h can tell.
func (h head) descendsFrom(earlier head) (descends, known bool) {
	at := int64(len(h.Recent)) - 1 - (h.Commits - earlier.Commits)
	if at < 0 || h.Commits < earlier.Commits {
		return false, false
	}
	return h.Recent[at] == earlier.Recent[len(earlier.Recent)-1], true
}

// proposal is a commit that has yet to find its place in the line.
type proposal struct {
	ops     []kv.Op
	next    *Relation // What ops store, if that is a relation.
	began   int64     // As from pin.
	horizon int64     // The least that the head must have afterwards.
}

var (
	errOvertaken = errors.New("other processes kept changing the same records first")
	errTooLate   = errors.New("this process was out of touch with the cluster for so long that the statement's new files may have been removed")
)

// commit applies a proposal and makes it visible, or fails with errOvertaken if the records that it depends on have changed.
func (s *sharing) commit(p proposal) error {
	if p.next != nil {
		s.proposed.Store(p.next)
		defer s.proposed.Store(nil)
	}
	cause, unanswered := errOvertaken, 0
	for start := time.Now(); time.Since(start) < contentionLimit && s.ctx.Err() == nil; {
		last, revision, err := s.admit(p)
		if err != nil {
			return err
		}
		next := last.next()
		next.Horizon = max(next.Horizon, p.horizon)
		switch cause = s.swap(append(slices.Clip(p.ops), next.op(revision))); {
		case cause == nil, errors.Is(cause, kv.ErrTooLarge):
			return cause
		case errors.Is(cause, kv.ErrConflict):
			if err := s.catchUp(); err != nil {
				return err
			}
		default:
			switch happened, known := s.settle(last, revision, next); {
			case !known:
				return unknownOutcome(cause)
			case happened:
				return nil
			}
			if unanswered++; unanswered == maxUnanswered {
				return cause
			}
		}
	}
	if s.ctx.Err() != nil {
		return kv.ErrClosed
	}
	return cause
}

// admit checks a proposal against the records as this process has them, and returns their head.
func (s *sharing) admit(p proposal) (_ head, revision int64, err error) {
	s.applying.Lock()
	defer s.applying.Unlock()
	switch {
	case p.began < s.head.Horizon:
		err = errTooLate
	case slices.ContainsFunc(p.ops, func(op kv.Op) bool { return !op.Holds(s.records[op.Key].Revision) }):
		err = errOvertaken
	}
	return s.head, s.revision, err
}

// swap does not wait for the watch, so that this process sees its own commits whatever becomes of the store.
func (s *sharing) swap(ops []kv.Op) error {
	revision, err := s.catalog.durable.records.Swap(ops...)
	if err == nil {
		s.apply(kv.Outcome(ops, revision))
	}
	return err
}

// settle finds out whether a swap that got no answer replaced the head last by ours. That swap
// may still be on its way, so it tries an empty commit in the same place: only one of them can succeed.
func (s *sharing) settle(last head, revision int64, ours head) (happened, known bool) {
	for start := time.Now(); ; {
		err := s.swap([]kv.Op{last.next().op(revision)})
		if errors.Is(err, kv.ErrConflict) {
			err = s.catchUp()
		}
		if now, at, _ := s.admit(proposal{began: noFiles}); at > revision {
			return now.descendsFrom(ours)
		}
		if errors.Is(err, kv.ErrClosed) || time.Since(start) > doubtLimit || !pause(s.ctx, retryPause) {
			return false, false
		}
	}
}
