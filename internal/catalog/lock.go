package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/fault"
)

// lockTime is how long the lock of a process that has died or hung keeps others waiting.
const lockTime = 10 * time.Second

// Lock waits until no other statement, in any process, may delete or rewrite the table's rows.
//
// It only makes them take turns. Should a process lose it unawares, a commit of
// rows that another has changed still fails.
func (r *Relation) Lock(ctx context.Context) error {
	select {
	case r.writer <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		err := r.lockShared(ctx)
		if err == nil {
			return nil
		}
		if errors.Is(err, kv.ErrConflict) || errors.Is(err, kv.ErrLeaseGone) {
			r.home.shared.awaitAbsence(ctx, lockPrefix+r.id)
		} else {
			<-r.writer
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fault.New(fault.Execution, "cannot change table %q, and nothing was done: %w", r.Name, err)
		}
	}
}

// TryLock is Lock that does not wait for another statement, nor for a store that is known to be unreachable.
func (r *Relation) TryLock() bool {
	if s := r.home.shared; s != nil && s.down.Load() {
		return false
	}
	select {
	case r.writer <- struct{}{}:
	default:
		return false
	}
	if r.lockShared(context.Background()) != nil {
		<-r.writer
		return false
	}
	return true
}

// Unlock undoes Lock.
func (r *Relation) Unlock() {
	if unlock := r.unlock; unlock != nil {
		r.unlock = nil
		unlock()
	}
	<-r.writer
}

// lockShared keeps other processes out, or fails with kv.ErrConflict. It ends with all that they did visible.
func (r *Relation) lockShared(ctx context.Context) error {
	s, key := r.home.shared, lockPrefix+r.id
	if s == nil {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The lock has a lease of its own, so that it goes even if Unlock cannot reach the store.
	lease, err := s.store.Grant(ctx, lockTime)
	if err != nil {
		return err
	}
	held, release := context.WithCancel(s.ctx)
	go func() {
		for pause(held, lockTime/5) && !errors.Is(s.store.Renew(held, lease), kv.ErrLeaseGone) {
		}
	}()
	unlock := func() {
		release()
		s.revoke(lease)
	}
	if _, err = s.store.Swap(kv.Op{Key: key, Value: []byte(s.id), Lease: lease}); err == nil {
		err = s.catchUp()
	}
	if err != nil {
		unlock()
		return err
	}
	r.unlock = unlock
	return nil
}

// awaitAbsence waits for a key to go, but not so long that an outage would go unnoticed.
func (s *sharing) awaitAbsence(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(ctx, lockTime/2)
	defer cancel()
	_ = s.store.Watch(ctx, key, func(u kv.Update) { // However it ends, the caller tries again.
		if len(u.Entries) == 0 {
			cancel()
		}
	})
}
