// Package source is what the readers of files share: their surroundings, their
// options, a file's decompressed text cut into blocks, and the wording and
// counting of bad records.
package source

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// Env is what a table is opened in.
type Env struct {
	// Context ends the opening, and every scan of the table.
	Context context.Context

	// Mem lends what opening needs. The table keeps none of it.
	Mem *memory.Account

	// Skipped hears of the records that ignore_errors leaves out. It may be nil.
	Skipped *Skipped
}

// Table is a table of some files.
type Table interface {
	format.Table

	// Only returns the rows of one of the files, with the same fields. It is good only for scanning.
	Only(file int) format.Table
}

// Untyped is a table whose files hold only text, so that its types are guesses.
type Untyped interface {
	// Blank reports whether a field's type was guessed from no value at all.
	Blank(field int) bool

	// Widen makes a field read as a wider type, if it can do so better than a cast.
	Widen(field int, to types.Type)
}

// UniqueNames changes names, in place, so that they differ in more than case.
func UniqueNames(names []string) []string {
	taken := map[string]int{}
	for i, base := range names {
		name, key := base, strings.ToLower(base)
		for taken[strings.ToLower(name)] > 0 {
			name = base + "_" + strconv.Itoa(taken[key])
			taken[key]++
		}
		names[i], taken[strings.ToLower(name)] = name, 1
	}
	return names
}

// MaxShown is the most bytes of a value that an error shows.
const MaxShown = 60

// Show returns a value as an error quotes it.
func Show(text []byte) string {
	if len(text) > MaxShown {
		return fmt.Sprintf("%q...", text[:MaxShown])
	}
	return fmt.Sprintf("%q", text)
}

// Spread returns that many of the items, or all if there are fewer, evenly from the first to the last.
func Spread[T any](items []T, most int) []T {
	picked := make([]T, min(most, len(items)))
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/max(len(picked)-1, 1)]
	}
	return picked
}
