package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/consuming"
)

func (p *partition) report() consuming.Status {
	p.statusMu.Lock()
	defer p.statusMu.Unlock()
	status := p.status
	switch o := p.owned.Load(); {
	case status.Error != "":
		status.Activity = consuming.Retrying
	case o == nil:
	case o.ready.Load():
		status.Activity = consuming.Reading
	default:
		status.Activity = consuming.CatchingUp
	}
	return status
}

// Statuses implements consuming.Consumers, for this server's partitions.
func (in *Ingester) Statuses(tableID string) (all []consuming.Status) {
	in.mu.Lock()
	defer in.mu.Unlock()
	t := in.tables[tableID]
	if t == nil || t.definition == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, number := range t.assigned {
		status := t.idle[number]
		if p := t.partitions[number]; p != nil {
			idle := status
			status = p.report()
			status.EndOffset, status.LastRecordMs = max(status.EndOffset, idle.EndOffset), max(status.LastRecordMs, idle.LastRecordMs)
		} else if t.crowded {
			status.Error = errNoRoom.Error()
		}
		status.Partition, status.Server = number, in.ID
		all = append(all, status)
	}
	trouble := t.trouble
	if t.definition.err != nil {
		trouble = shortened(t.definition.err.Error())
	}
	if trouble != "" {
		all = append(all, consuming.Status{Partition: consuming.WholeTable, Server: in.ID, Error: trouble})
	}
	return all
}

// In a cluster each server keeps its statuses under statusPrefix, then a table's ID, a slash and its own.
const (
	statusPrefix = "cluster/consumers/"
	statusLease  = 10 * time.Second
)

// Publish keeps this server's statuses in a cluster's store until ctx ends.
func (in *Ingester) Publish(ctx context.Context, store kv.Store) {
	var (
		lease     kv.Lease
		published map[string][]byte // Nil without a lease.
	)
	for ; ctx.Err() == nil; sleep(ctx, 500*time.Millisecond) {
		in.mu.Lock()
		ids := slices.Collect(maps.Keys(in.tables))
		in.mu.Unlock()
		var err error
		switch {
		case len(ids) == 0:
			published = nil // The lease runs out.
			continue
		case published != nil:
			err = store.Renew(ctx, lease)
		default:
			if lease, err = store.Grant(ctx, statusLease); err == nil {
				published = map[string][]byte{}
			}
		}
		if errors.Is(err, kv.ErrLeaseGone) {
			published = nil
		}
		if err == nil {
			in.publishChanges(store, lease, ids, published)
		}
	}
}

// publishChanges leaves for the next time what it cannot store.
func (in *Ingester) publishChanges(store kv.Store, lease kv.Lease, ids []string, published map[string][]byte) {
	keyOf := func(id string) string { return statusPrefix + id + "/" + in.ID }
	for _, id := range ids {
		value, _ := json.Marshal(in.Statuses(id)) // They hold nothing that JSON cannot.
		if bytes.Equal(value, published[id]) {
			continue
		}
		if _, err := store.Swap(kv.Op{Key: keyOf(id), Value: value, Revision: kv.Any, Lease: lease}); err != nil {
			return
		}
		published[id] = value
	}
	for id := range published {
		if slices.Contains(ids, id) {
			continue
		}
		if _, err := store.Swap(kv.Op{Key: keyOf(id), Delete: true, Revision: kv.Any}); err == nil {
			delete(published, id)
		}
	}
}

// Observer is the consumers of a cluster, as a broker or a controller sees them.
type Observer struct {
	*Ingester // It is not run, so it owns nothing.

	mu       sync.Mutex
	statuses map[string]map[string][]consuming.Status // By table and server.
}

// Follow reads what the servers publish until ctx ends.
func (o *Observer) Follow(ctx context.Context, store kv.Store) {
	split := func(key string) (table, server string) {
		table, server, _ = strings.Cut(strings.TrimPrefix(key, statusPrefix), "/")
		return table, server
	}
	_ = store.Watch(ctx, statusPrefix, func(u kv.Update) { // It ends only with ctx or the store.
		o.mu.Lock()
		defer o.mu.Unlock()
		if u.Reset {
			o.statuses = map[string]map[string][]consuming.Status{}
		}
		for _, entry := range u.Entries {
			var statuses []consuming.Status
			table, server := split(entry.Key)
			if o.statuses[table] == nil {
				o.statuses[table] = map[string][]consuming.Status{}
			}
			if json.Unmarshal(entry.Value, &statuses) == nil {
				o.statuses[table][server] = statuses
			}
		}
		for _, key := range u.Deleted {
			table, server := split(key)
			if delete(o.statuses[table], server); len(o.statuses[table]) == 0 {
				delete(o.statuses, table)
			}
		}
	})
}

// Statuses implements consuming.Consumers.
func (o *Observer) Statuses(tableID string) (all []consuming.Status) {
	servers := o.servers()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, server := range servers {
		all = append(all, o.statuses[tableID][server]...)
	}
	return all
}
