// Package kv is the small key-value store that holds a catalog's records.
//
// It offers only what etcd can do too, and every store enforces etcd's limits,
// so that nothing which works in one process fails in a cluster.
package kv

import (
	"errors"
	"fmt"
)

// Limits of one Swap.
const (
	MaxOperations = 128
	MaxBytes      = 3 << 19 // 1.5 MiB of keys and values.
)

// After these errors, a Swap has certainly changed nothing. After any other, it may have.
var (
	ErrConflict = errors.New("the record was changed by another writer")
	ErrTooLarge = errors.New("the change is too large for the catalog")
)

// Store is safe for concurrent use.
type Store interface {
	// List returns the entries whose keys begin with prefix, in order, as of one instant.
	List(prefix string) ([]Entry, error)

	// Swap applies all of the operations durably, or none, and returns the revision of those that put.
	Swap(ops ...Op) (revision int64, err error)

	Close() error
}

// Entry is a key and its value. Revision grows with each Swap, and is never zero.
type Entry struct {
	Key      string
	Value    []byte
	Revision int64
}

// Op requires that Key is at Revision, or absent if that is zero. It then puts
// Value unless that is nil, or deletes the key if Delete is set.
type Op struct {
	Key      string
	Revision int64
	Value    []byte
	Delete   bool
}

func checkLimits(ops []Op) error {
	size := 0
	for _, op := range ops {
		size += len(op.Key) + len(op.Value)
	}
	if len(ops) > MaxOperations || size > MaxBytes {
		return fmt.Errorf("%w: it has %d records of %d bytes, and the limits are %d and %d", ErrTooLarge, len(ops), size, MaxOperations, MaxBytes)
	}
	return nil
}
