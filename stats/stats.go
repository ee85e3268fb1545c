// Package stats lets a program that embeds Spillway keep table statistics in a store of its own.
//
// Register a [Provider] under a name, and give that name as the setting
// pinot.broker.stats.store. A store only keeps records, one for each segment of a
// table. Spillway sums them up, so no plan depends on the store.
//
// Every record can be collected again, so a store may start empty. No failure of a
// provider or a store fails a statement, which is then planned without statistics.
package stats

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Segment is the record of one segment of a table.
type Segment struct {
	Name string
	CRC  uint32 // Changes whenever the rest does.

	Rows, Bytes int64

	// If Timed, the rows' times are from First to Last, both included, in milliseconds since the epoch.
	Timed       bool
	First, Last int64

	Consuming bool // It is still taking rows from a stream.

	// Columns holds what is known of each column. Keys and values are Spillway's own, to be kept as they are.
	Columns map[string][]byte

	_ struct{} // Fields may be added. A store need not keep those that it does not know.
}

// Store keeps the records of segments, by table and name. Both are compared bytewise.
//
// Its methods are called from several goroutines at once, but never from a visit
// function. A store may keep the maps and slices that it is given, and a visit
// function neither keeps nor changes those that it is shown. A visit need not see the
// writes that overlap it. A table or a segment that the store does not have is no error.
// A store that has lost records must return an error from some call, after which
// Spillway checks every table again.
//
// No method will be added to Store.
type Store interface {
	// Put adds segments, each of which wholly replaces any of its name. Even if a call fails or the
	// process dies, a segment must be whole or absent, since its CRC vouches for its Columns.
	Put(table string, segments []Segment) error

	// Remove drops the segments of those names.
	Remove(table string, names []string) error

	// Purge drops all of a table's segments.
	Purge(table string) error

	// Tables returns the tables that have a segment, in ascending order.
	Tables() ([]string, error)

	// Segments visits a table's segments in ascending order of name. It may leave out their Columns.
	Segments(table string, visit func(Segment)) error

	// Column visits the value under one key of Columns, for each segment that has it, in the same order.
	Column(table, key string, visit func(value []byte)) error

	// Close is the last call.
	Close() error
}

// Provider builds the store of one engine, which calls it at most once, and perhaps not
// until it needs a statistic. No two engines may share records, as each drops those that
// its own tables lack.
//
// settings holds every setting that begins with "pinot.broker.stats.", by its whole key.
// Among them, pinot.broker.stats.dir names a directory for this engine alone, which may not exist yet.
type Provider func(settings map[string]string) (Store, error)

var (
	mu        sync.Mutex
	providers = map[string]Provider{}
)

// Register gives a provider a name, which matches in any case. It panics if the name
// is empty or taken, as "sqlite" and "memory" are, or if the provider is nil.
func Register(name string, provider Provider) {
	mu.Lock()
	defer mu.Unlock()
	switch name = strings.ToLower(name); {
	case name == "" || provider == nil:
		panic("stats: Register needs a name and a provider")
	case providers[name] != nil:
		panic(fmt.Sprintf("stats: two stores are registered as %q", name))
	}
	providers[name] = provider
}

// Lookup returns the provider of a name, or an error that lists the names there are.
// With it, a store can wrap another.
func Lookup(name string) (Provider, error) {
	mu.Lock()
	defer mu.Unlock()
	if provider := providers[strings.ToLower(name)]; provider != nil {
		return provider, nil
	}
	return nil, fmt.Errorf("no statistics store is named %q; the stores are %s", name, strings.Join(slices.Sorted(maps.Keys(providers)), ", "))
}
