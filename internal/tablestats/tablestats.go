// Package tablestats says what is known about a table, and how far to trust it.
//
// Every single statistic has its own confidence. One that nobody knows is absent,
// never zero, and one of low confidence is only ever shown: Get hides it. Nothing
// here fails, because a statistic that cannot be had is absent.
package tablestats

import "github.com/spillway-db/spillway/internal/types"

// Confidence is how far a statistic may be trusted. More is better, so that of a figure made from several is their min.
type Confidence uint8

const (
	Absent    Confidence = iota // Nothing is known.
	Low                         // Known to be biased, by an unknown amount.
	Estimated                   // Near the truth.
	Exact
)

func (c Confidence) String() string { return [...]string{"absent", "low", "estimated", "exact"}[c] }

// Stat is one statistic. The zero Stat is absent.
type Stat[T any] struct {
	Value      T
	Confidence Confidence
}

// Get returns the value if it may be acted on: it is neither absent nor of low confidence.
func (s Stat[T]) Get() (value T, ok bool) {
	if s.Confidence < Estimated {
		return value, false
	}
	return s.Value, true
}

// AtMost returns s, trusted no further than c.
func (s Stat[T]) AtMost(c Confidence) Stat[T] {
	if c == Absent {
		return Stat[T]{}
	}
	return Stat[T]{s.Value, min(s.Confidence, c)}
}

// Range is the instants from First to Last, both included, in milliseconds since the epoch. It is empty if Last < First.
type Range struct{ First, Last int64 }

// Summary describes a whole table.
type Summary struct {
	Rows  Stat[int64]
	Bytes Stat[int64] // As stored.
	Time  Stat[Range] // Of its time column.
}

// Column describes one column of a whole table.
type Column struct {
	Nulls    Stat[int64]
	Distinct Stat[int64]       // Without NULL.
	Min, Max Stat[types.Value] // Of the column's type.
	Width    Stat[float64]     // The average bytes of a value.
	Frequent Stat[[]Frequency] // The commonest values, commonest first. Shared: never modified.
}

// Frequency is a value and the number of rows that hold it.
type Frequency struct {
	Value types.Value
	Rows  int64
}

// Table is what a statement may ask about one table. Answers are cached, so asking is cheap.
// It is safe for concurrent use.
type Table interface {
	Summary() Summary

	// Column describes the field at that place in the table.
	Column(field int) Column

	// TimeField returns the place of the time column, and what turns one of its values
	// into an instant. ok is false if the table has none.
	TimeField() (field int, instant func(types.Value) (millis int64, ok bool), ok bool)

	// RowsIn returns the rows whose time is in r.
	RowsIn(r Range) Stat[int64]
}
