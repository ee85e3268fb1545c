// Package timeline places a table's rows in time, and owns the boundary of a hybrid table.
//
// An instant is milliseconds since the epoch. A time column's value stands for the
// instant at which its period starts, whatever the column's type and format.
package timeline

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// Column is a table's time column.
type Column struct {
	Field int // Its place in the table.
	Name  string
	Format
}

// Format turns the values of one type into instants and back.
type Format struct {
	Type types.Type
	function.TimeFormat
}

// NewFormat reads a format of a Pinot schema. A TIMESTAMP or a DATE needs none.
func NewFormat(t types.Type, text string) (Format, bool) {
	f := Format{Type: t}
	var err error
	switch t.Kind {
	case types.KindTimestamp:
		f.Unit = time.Microsecond
	case types.KindDate:
		f.Unit = day
	case types.KindInt, types.KindLong, types.KindString:
		f.TimeFormat, err = function.ParseTimeFormat(text)
	default:
		return f, false
	}
	return f, err == nil
}

const day = 24 * time.Hour

// tableConfig is what a Pinot table config says of time.
type tableConfig struct {
	SegmentsConfig  struct{ TimeColumnName, TimeType, SegmentPushFrequency string }
	IngestionConfig struct {
		BatchIngestionConfig struct{ SegmentIngestionFrequency string }
	}
}

func configOf(table *catalog.Relation) (config tableConfig) {
	_ = json.Unmarshal([]byte(table.PinotConfig), &config) // What cannot be read is left empty.
	return config
}

// ColumnOf returns a table's time column, if its config names one and its format is known.
func ColumnOf(tables *catalog.Catalog, table *catalog.Relation) (Column, bool) {
	config := configOf(table).SegmentsConfig
	named := func(name string) bool { return strings.EqualFold(name, config.TimeColumnName) }
	place := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return named(c.Name) })
	if place < 0 {
		return Column{}, false
	}
	var schema struct {
		DateTimeFieldSpecs []struct{ Name, Format string }
	}
	stored, _ := tables.PinotSchema(table.RawName())
	_ = json.Unmarshal([]byte(stored.JSON), &schema) // A table that SQL made has none.
	text := ""
	if config.TimeType != "" {
		text = "EPOCH|" + config.TimeType
	}
	for _, spec := range schema.DateTimeFieldSpecs {
		if named(spec.Name) {
			text = spec.Format
		}
	}
	f, ok := NewFormat(table.Columns[place].Type, text)
	return Column{Field: place, Name: table.Columns[place].Name, Format: f}, ok
}

// Instant returns the instant that a value stands for. NULL stands for none, and nor does text that does not fit the format.
func (f Format) Instant(v types.Value) (millis int64, ok bool) {
	if v.Null {
		return 0, false
	}
	if f.Pattern != nil {
		micros, ok := f.Pattern.Parse(v.String(), f.Zone)
		return floorDiv(types.Widen(micros), 1000), ok
	}
	var count int64
	if f.Type.Kind != types.KindString {
		count = v.Int64()
	} else if count, ok = types.ParseInt64(v.Raw); !ok {
		return 0, false
	}
	return floorDiv(types.Mul64(count, int64(f.Unit)), int64(time.Millisecond)), true
}

// floorDiv rounds down, and stops at the ends of an int64.
func floorDiv(n types.Int128, by int64) int64 {
	quotient, rest := n.QuoRem(types.Widen(by))
	if rest.Hi < 0 {
		quotient = quotient.Sub(types.Widen(1))
	}
	switch fitted, ok := quotient.Int64(); {
	case ok:
		return fitted
	case quotient.Hi < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

// Ordered reports whether values sort as their instants do. Text must go from the year down, in fixed widths.
func (f Format) Ordered() bool {
	if f.Pattern != nil {
		return f.Pattern.Sorts()
	}
	return f.Type.Kind != types.KindString
}

// ValueAt returns the greatest value of an Ordered format whose instant is no later than the given one.
func (f Format) ValueAt(millis int64) types.Value {
	lastNano := types.Mul64(millis, int64(time.Millisecond)).Add(types.Widen(int64(time.Millisecond - 1)))
	var count int64
	if f.Pattern == nil {
		count = floorDiv(lastNano, int64(f.Unit))
	} else if text := f.Pattern.Append(nil, floorDiv(lastNano, int64(time.Microsecond)), f.Zone); f.Type.Kind == types.KindString {
		return types.Value{Type: f.Type, Raw: text}
	} else {
		count, _ = strconv.ParseInt(string(text), 10, 64) // The column's own values were written so.
	}
	if f.Type.Storage() == types.StoreInt32 {
		return types.FixedValue(f.Type, int32(min(max(count, math.MinInt32), math.MaxInt32)))
	}
	return types.FixedValue(f.Type, count)
}

// Range returns instants between which all the times of some stored rows lie, if their statistics tell.
func (c Column) Range(rows format.Table) (first, last int64, ok bool) {
	bounds := rows.Estimate(c.Field).Bounds
	if !c.Ordered() || bounds.Min == nil || bounds.Max == nil {
		return 0, 0, false
	}
	first, hasFirst := c.Instant(*bounds.Min)
	last, hasLast := c.Instant(*bounds.Max)
	return first, last, hasFirst && hasLast
}
