package kv

import (
	"context"
	"slices"
)

// Within returns the part of a store whose keys begin with prefix, which it leaves out of them. Closing it closes the store.
func Within(store Store, prefix string) Store { return within{store, prefix} }

type within struct {
	Store
	prefix string
}

func (w within) Get(ctx context.Context, key string) (Entry, error) {
	entry, err := w.Store.Get(ctx, w.prefix+key)
	entry.Key = key
	return entry, err
}

func (w within) List(prefix string) ([]Entry, error) {
	entries, err := w.Store.List(w.prefix + prefix)
	return w.trimmed(entries), err
}

func (w within) trimmed(entries []Entry) []Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Key = entries[i].Key[len(w.prefix):]
	}
	return entries
}

func (w within) Swap(ops ...Op) (int64, error) {
	ops = slices.Clone(ops)
	for i := range ops {
		ops[i].Key = w.prefix + ops[i].Key
	}
	return w.Store.Swap(ops...)
}

func (w within) Watch(ctx context.Context, prefix string, apply func(Update)) error {
	return w.Store.Watch(ctx, w.prefix+prefix, func(u Update) {
		u.Entries, u.Deleted = w.trimmed(u.Entries), slices.Clone(u.Deleted)
		for i, key := range u.Deleted {
			u.Deleted[i] = key[len(w.prefix):]
		}
		apply(u)
	})
}
