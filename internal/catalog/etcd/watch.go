package etcd

import (
	"context"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

// A watcher that falls this far behind starts afresh. The client alone would buffer without end.
const (
	maxBacklog      = 1024
	maxBacklogBytes = 4 << 20
)

func (s *store) Watch(ctx context.Context, prefix string, apply func(kv.Update)) error {
	for {
		if entries, revision, err := s.read(ctx, prefix, clientv3.WithPrefix()); err == nil {
			apply(kv.Update{Reset: true, Entries: entries})
			s.follow(ctx, prefix, revision, apply)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.client.Ctx().Done():
			return kv.ErrClosed
		case <-time.After(retryPause):
		}
	}
}

// follow applies the changes after a revision, until they can no longer be had.
func (s *store) follow(ctx context.Context, prefix string, after int64, apply func(kv.Update)) {
	// A member that is cut off from the others would otherwise seem to have nothing to tell.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	responses := s.client.Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithRev(after+1))
	waiting := &backlog{updates: make(chan sizedUpdate, maxBacklog)}
	go func() {
		defer close(waiting.updates)
		defer cancel()
		for response := range responses {
			if response.Err() != nil || !waiting.add(response.Events) {
				return
			}
		}
	}()
	for next := range waiting.updates {
		apply(next.Update)
		waiting.bytes.Add(-next.bytes)
	}
}

type backlog struct {
	updates chan sizedUpdate
	bytes   atomic.Int64
}

type sizedUpdate struct {
	kv.Update
	bytes int64
}

// add queues one update for each revision, none of which etcd splits between responses. It reports whether they fit.
func (b *backlog) add(events []*clientv3.Event) bool {
	var next sizedUpdate
	for i, event := range events {
		if event.Type == mvccpb.DELETE {
			next.Deleted = append(next.Deleted, string(event.Kv.Key))
		} else {
			next.Entries = append(next.Entries, entryOf(event.Kv))
		}
		next.bytes += int64(len(event.Kv.Key) + len(event.Kv.Value))
		if i+1 < len(events) && events[i+1].Kv.ModRevision == event.Kv.ModRevision {
			continue
		}
		if len(b.updates) == cap(b.updates) || b.bytes.Add(next.bytes) > maxBacklogBytes {
			return false
		}
		b.updates <- next
		next = sizedUpdate{}
	}
	return true
}
