package kv

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"
)

func TestStoresSwapAllOrNothing(t *testing.T) {
	disk, err := OpenSQLite(filepath.Join(t.TempDir(), "a b#%41.sqlite"), true)
	if err != nil {
		t.Fatal(err)
	}
	for name, s := range map[string]Store{"memory": NewMemory(), "sqlite": disk} {
		t.Run(name, func(t *testing.T) {
			defer s.Close()
			swap := func(want error, ops ...Op) int64 {
				t.Helper()
				revision, err := s.Swap(ops...)
				if !errors.Is(err, want) {
					t.Fatalf("got %v, want %v", err, want)
				}
				return revision
			}
			one, two := []byte("1"), []byte("2")
			first := swap(nil, Op{Key: "a/y", Value: one}, Op{Key: "a/x\x00", Value: one}, Op{Key: "b", Value: one}, Op{Key: "a/z", Value: one})
			swap(ErrConflict, Op{Key: "a/new", Value: two}, Op{Key: "b", Value: two})
			second := swap(nil, Op{Key: "a/y", Revision: first, Value: two}, Op{Key: "b", Revision: first}, Op{Key: "a/z", Revision: first, Delete: true})
			swap(ErrConflict, Op{Key: "a/y", Revision: first, Delete: true})
			swap(ErrTooLarge, Op{Key: "a/big", Value: make([]byte, MaxBytes)})
			var many []Op
			for i := range MaxOperations + 1 {
				many = append(many, Op{Key: "c" + strconv.Itoa(i), Value: one})
			}
			swap(ErrTooLarge, many...)
			swap(nil, many[1:]...)
			got, err := s.List("a/")
			if want := []Entry{{"a/x\x00", one, first}, {"a/y", two, second}}; err != nil || !reflect.DeepEqual(got, want) || second <= first {
				t.Errorf("got %v, %v; want %v", got, err, want)
			}
			if all, _ := s.List(""); len(all) != 3+MaxOperations {
				t.Errorf("there are %d entries", len(all))
			}
		})
	}
}

func TestLostFileIsNoEmptyStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store")
	if _, err := OpenSQLite(path, false); err == nil {
		t.Error("opened a missing file")
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenSQLite(path, false); err == nil {
		t.Error("opened an empty file")
	}
}
