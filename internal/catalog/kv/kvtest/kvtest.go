// Package kvtest holds the tests that every kv.Store must pass.
package kvtest

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

const patience = time.Minute

var one, two = []byte("1"), []byte("2")

// Run tests an empty store.
func Run(t *testing.T, s kv.Store) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, kv.Store){"swaps": swaps, "watches": watches, "slow watcher": slowWatcher, "leases": leases} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kv.Within(s, name+"/"))
		})
	}
}

// Swap requires the given outcome of a swap, and returns its revision.
func Swap(t *testing.T, s kv.Store, want error, ops ...kv.Op) int64 {
	t.Helper()
	revision, err := s.Swap(ops...)
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	return revision
}

// Watch watches until the test ends, and returns a function that awaits the next update.
func Watch(t *testing.T, s kv.Store, prefix string) (next func() kv.Update) {
	t.Helper()
	updates, ended := make(chan kv.Update), make(chan error, 1)
	go func() {
		ended <- s.Watch(t.Context(), prefix, func(u kv.Update) {
			select {
			case updates <- u:
			case <-t.Context().Done():
			}
		})
	}()
	t.Cleanup(func() {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the watch ended with %v", err)
		}
	})
	return func() (u kv.Update) {
		t.Helper()
		select {
		case u = <-updates:
		case <-time.After(patience):
			t.Fatal("no update came")
		}
		return u
	}
}

func entry(key string, value []byte, revision int64) kv.Entry {
	return kv.Entry{Key: key, Value: value, Revision: revision}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func swaps(t *testing.T, s kv.Store) {
	first := Swap(t, s, nil, kv.Op{Key: "a/y", Value: one}, kv.Op{Key: "a/x\x00", Value: one}, kv.Op{Key: "b", Value: one}, kv.Op{Key: "a/z", Value: one})
	Swap(t, s, kv.ErrConflict, kv.Op{Key: "a/new", Value: two}, kv.Op{Key: "b", Value: two})
	second := Swap(t, s, nil, kv.Op{Key: "a/y", Revision: kv.Any, Value: two}, kv.Op{Key: "b", Revision: first}, kv.Op{Key: "a/z", Revision: first, Delete: true})
	Swap(t, s, kv.ErrConflict, kv.Op{Key: "a/y", Revision: first, Delete: true})
	Swap(t, s, kv.ErrTooLarge, kv.Op{Key: "a/big", Value: make([]byte, kv.MaxBytes)})
	var many []kv.Op
	for i := range kv.MaxOperations + 1 {
		many = append(many, kv.Op{Key: "c" + strconv.Itoa(i), Value: one})
	}
	Swap(t, s, kv.ErrTooLarge, many...)
	Swap(t, s, nil, many[1:]...)
	listed, err := s.List("a/")
	equal(t, []any{listed, err, second > first}, []any{[]kv.Entry{entry("a/x\x00", one, first), entry("a/y", two, second)}, nil, true})
	all, _ := s.List("")
	equal(t, len(all), 3+kv.MaxOperations)
	for _, want := range []kv.Entry{entry("b", one, first), {Key: "a/z"}, {Key: "a"}} {
		got, err := s.Get(t.Context(), want.Key)
		equal(t, []any{got, err}, []any{want, nil})
	}
}

func watches(t *testing.T, s kv.Store) {
	first := Swap(t, s, nil, kv.Op{Key: "a/x", Value: one}, kv.Op{Key: "b", Value: one})
	next := Watch(t, s, "a/")
	equal(t, next(), kv.Update{Reset: true, Entries: []kv.Entry{entry("a/x", one, first)}})
	Swap(t, s, nil, kv.Op{Key: "b", Revision: first, Value: two}, kv.Op{Key: "a/absent", Delete: true})
	second := Swap(t, s, nil, kv.Op{Key: "a/x", Revision: first, Delete: true}, kv.Op{Key: "a/y", Value: two}, kv.Op{Key: "c", Value: two})
	third := Swap(t, s, nil, kv.Op{Key: "a/y", Revision: second, Value: one})
	equal(t, next(), kv.Update{Entries: []kv.Entry{entry("a/y", two, second)}, Deleted: []string{"a/x"}})
	equal(t, next(), kv.Update{Entries: []kv.Entry{entry("a/y", one, third)}})
}

// slowWatcher leaves more updates unread than any store keeps. The watcher must still end up with the last.
func slowWatcher(t *testing.T, s kv.Store) {
	next := Watch(t, s, "")
	next()
	var last int64
	for range 24 {
		last = Swap(t, s, nil, kv.Op{Key: "k", Revision: last, Value: make([]byte, 256<<10)})
	}
	for seen := int64(0); seen != last; {
		u := next()
		if len(u.Entries) != 1 || u.Entries[0].Revision <= seen {
			t.Fatalf("after revision %d came an update of %d entries, or an older one", seen, len(u.Entries))
		}
		seen = u.Entries[0].Revision
	}
}

func leases(t *testing.T, s kv.Store) {
	ctx := t.Context()
	grant := func(ttl time.Duration) kv.Lease {
		lease, err := s.Grant(ctx, ttl)
		equal(t, err, nil)
		return lease
	}
	long := grant(time.Hour)
	first := Swap(t, s, nil, kv.Op{Key: "long", Value: one, Lease: long}, kv.Op{Key: "freed", Value: one, Lease: long})
	second := Swap(t, s, nil, kv.Op{Key: "freed", Revision: first, Value: two})
	Swap(t, s, kv.ErrConflict, kv.Op{Key: "long", Value: two})
	next := Watch(t, s, "")
	equal(t, next().Entries, []kv.Entry{entry("freed", two, second), entry("long", one, first)})

	short := grant(time.Second)
	if _, err := s.Swap(kv.Op{Key: "short", Value: one, Lease: short}); !errors.Is(err, kv.ErrLeaseGone) { // A busy machine may take that long.
		equal(t, []any{err, len(next().Entries)}, []any{nil, 1})
		equal(t, next(), kv.Update{Deleted: []string{"short"}})
	}
	equal(t, s.Renew(ctx, short), kv.ErrLeaseGone)
	Swap(t, s, kv.ErrLeaseGone, kv.Op{Key: "late", Value: one, Lease: short})

	equal(t, []error{s.Renew(ctx, long), s.Revoke(ctx, long), s.Revoke(ctx, long)}, []error{nil, nil, nil})
	equal(t, next(), kv.Update{Deleted: []string{"long"}})
	left, _ := s.List("")
	equal(t, left, []kv.Entry{entry("freed", two, second)})
}
