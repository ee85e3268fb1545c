// Package kv is the small key-value store that holds a catalog's records.
//
// It offers only what etcd can do too, and every store enforces etcd's limits,
// so that nothing which works in one process fails in a cluster.
package kv

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Limits of one Swap.
const (
	MaxOperations = 128
	MaxBytes      = 3 << 19 // 1.5 MiB of keys and values.
)

// After these errors, a Swap has certainly changed nothing. After any other, it may have.
var (
	ErrConflict  = errors.New("the record was changed by another writer")
	ErrTooLarge  = errors.New("the change is too large for the catalog")
	ErrLeaseGone = errors.New("the lease has ended")
)

// ErrUnreachable is in the chain of the error of a call that got no answer in time.
var ErrUnreachable = errors.New("the cluster's metadata store is unreachable")

// ErrClosed ends the watches of a store that is closed.
var ErrClosed = errors.New("the store is closed")

// Store is safe for concurrent use. Reads see every Swap that returned before
// they began. Every call but Watch ends within seconds, whatever its context.
type Store interface {
	// Get returns a key's entry, whose revision is zero if the key is absent.
	Get(ctx context.Context, key string) (Entry, error)

	// List returns the entries whose keys begin with prefix, in order, as of one instant.
	List(prefix string) ([]Entry, error)

	// Swap applies all of the operations durably, or none, and returns the revision
	// of those that put. No two may have the same key.
	Swap(ops ...Op) (revision int64, err error)

	// Watch calls apply with the entries under prefix, and then with each change to
	// them, in order. It outlasts outages, and returns once ctx ends or the store closes.
	Watch(ctx context.Context, prefix string, apply func(Update)) error

	// Grant starts a lease. It ends, and its keys are deleted, once it has gone
	// unrenewed for ttl, which a store may round up to a few seconds.
	Grant(ctx context.Context, ttl time.Duration) (Lease, error)

	// Renew gives a lease its whole time again, or fails with ErrLeaseGone.
	Renew(ctx context.Context, lease Lease) error

	// Revoke ends a lease, unless it has ended.
	Revoke(ctx context.Context, lease Lease) error

	Close() error
}

// Entry is a key and its value. Revision grows with each Swap, and is never zero.
type Entry struct {
	Key      string
	Value    []byte
	Revision int64
}

// Update is what one Swap, or the end of one lease, did. Its receiver must not change it.
type Update struct {
	// Reset means that Entries are all there are. The first update is such a one,
	// and so is the next for a watcher that has fallen too far behind.
	Reset bool

	Entries []Entry
	Deleted []string
}

// Lease names a lease. Zero is none.
type Lease int64

// Any is the revision of an Op that requires nothing.
const Any = -1

// Op requires that Key is at Revision, or absent if that is zero. It then puts
// Value unless that is nil, or deletes the key if Delete is set.
type Op struct {
	Key      string
	Revision int64
	Value    []byte
	Delete   bool
	Lease    Lease // What is put lasts only as long as this.
}

// Holds reports whether the operation's requirement is met by a key at that revision.
func (op Op) Holds(revision int64) bool { return op.Revision == Any || op.Revision == revision }

// Outcome returns what a Swap of ops did, given its revision.
func Outcome(ops []Op, revision int64) (u Update) {
	for _, op := range ops {
		if op.Delete {
			u.Deleted = append(u.Deleted, op.Key)
		} else if op.Value != nil {
			u.Entries = append(u.Entries, Entry{op.Key, op.Value, revision})
		}
	}
	return u
}

// CheckLimits returns the error of a Swap that is too large for any store.
func CheckLimits(ops []Op) error {
	size := 0
	for _, op := range ops {
		size += len(op.Key) + len(op.Value)
	}
	if len(ops) > MaxOperations || size > MaxBytes {
		return fmt.Errorf("%w: it has %d records of %d bytes, and the limits are %d and %d", ErrTooLarge, len(ops), size, MaxOperations, MaxBytes)
	}
	return nil
}
