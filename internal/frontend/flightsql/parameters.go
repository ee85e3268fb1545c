package flightsql

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Limits of one call's parameters.
const (
	MaxParameterRows = 10_000
	MaxElements      = 100_000 // Of a list.
	maxListBytes     = 4 << 20
)

// readParameters returns each row of a stream as a copy of blanks with values. Columns match by their place.
func readParameters(reader flight.MessageReader, blanks []sql.Argument, charge *remote.Charge) (rows [][]sql.Argument, err error) {
	if len(blanks) == 0 {
		for reader.Next() {
			if columns := reader.RecordBatch().NumCols(); columns > 0 {
				return nil, fault.New(fault.Validation, "the statement has no parameters, and %d were given", columns)
			}
		}
		return [][]sql.Argument{nil}, nil // Clients may send no schema, which the reader takes for an error.
	}
	defer func() {
		if cause := recover(); cause != nil { // Arrow checks a batch's offsets only as they are used.
			err = fault.New(fault.Validation, "the parameters are malformed: %v", cause)
		}
	}()
	var size int64
	for reader.Next() {
		batch := reader.RecordBatch()
		if int(batch.NumCols()) != len(blanks) {
			return nil, fault.New(fault.Validation, "the statement has %d parameters, and %d were given", len(blanks), batch.NumCols())
		}
		if batch.NumRows() > int64(MaxParameterRows-len(rows)) {
			return nil, fault.New(fault.ResourceLimit, "a call may have at most %d rows of parameters", MaxParameterRows)
		}
		for row := range int(batch.NumRows()) {
			args := slices.Clone(blanks)
			for i, column := range batch.Columns() {
				if args[i].Value, err = valueAt(column, row); err != nil {
					return nil, fault.New(fault.Validation, "parameter %d: %w", i+1, err)
				}
				size += remote.Footprint("", args[i:i+1], nil) - remote.Footprint("", nil, nil)
				if err := charge.Resize(size); err != nil {
					return nil, err
				}
			}
			rows = append(rows, args)
		}
	}
	if err := reader.Err(); err != nil && !errors.Is(err, io.EOF) {
		return nil, fault.New(fault.Validation, "cannot read the parameters: %w", err)
	}
	if reader.Schema() == nil || reader.Schema().NumFields() == 0 {
		return nil, fault.New(fault.Validation, "the statement has %d parameters, and none were given", len(blanks))
	}
	return rows, nil
}

var typeOfID = map[arrow.Type]types.Type{
	arrow.NULL: types.Null, arrow.BOOL: types.Boolean,
	arrow.INT8: types.Int, arrow.INT16: types.Int, arrow.INT32: types.Int, arrow.UINT8: types.Int, arrow.UINT16: types.Int,
	arrow.INT64: types.Long, arrow.UINT32: types.Long, arrow.UINT64: types.Decimal(20, 0),
	arrow.FLOAT32: types.Float, arrow.FLOAT64: types.Double,
	arrow.STRING: types.String, arrow.LARGE_STRING: types.String, arrow.STRING_VIEW: types.String,
	arrow.BINARY: types.Bytes, arrow.LARGE_BINARY: types.Bytes, arrow.BINARY_VIEW: types.Bytes, arrow.FIXED_SIZE_BINARY: types.Bytes,
	arrow.DATE32: types.Date, arrow.DATE64: types.Date, arrow.TIME32: types.Time, arrow.TIME64: types.Time,
	arrow.TIMESTAMP: types.Timestamp, arrow.DURATION: types.Interval, arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
}

func typeOf(given arrow.DataType) (types.Type, error) {
	switch t := given.(type) {
	case *arrow.Decimal128Type:
		if 0 <= t.Scale && t.Scale <= t.Precision && 0 < t.Precision && t.Precision <= types.MaxPrecision {
			return types.Decimal(int(t.Precision), int(t.Scale)), nil
		}
	case *arrow.ListType, *arrow.LargeListType:
		if element := t.(arrow.ListLikeType).Elem(); !arrow.IsNested(element.ID()) {
			of, err := typeOf(element)
			return types.Array(of), err
		}
	}
	if t, ok := typeOfID[given.ID()]; ok {
		return t, nil
	}
	return types.Null, fmt.Errorf("the type %.200s is not supported; send a string, and cast it", given)
}

// valueAt copies one value.
func valueAt(column arrow.Array, row int) (types.Value, error) {
	t, err := typeOf(column.DataType())
	if err != nil || t.Kind == types.KindNull || column.IsNull(row) {
		return types.NullOf(t), err
	}
	switch column := column.(type) {
	case *array.Boolean:
		return types.BoolValue(column.Value(row)), nil
	case *array.Int8:
		return types.FixedValue(t, int32(column.Value(row))), nil
	case *array.Int16:
		return types.FixedValue(t, int32(column.Value(row))), nil
	case *array.Int32:
		return types.FixedValue(t, column.Value(row)), nil
	case *array.Int64:
		return types.FixedValue(t, column.Value(row)), nil
	case *array.Uint8:
		return types.FixedValue(t, int32(column.Value(row))), nil
	case *array.Uint16:
		return types.FixedValue(t, int32(column.Value(row))), nil
	case *array.Uint32:
		return types.FixedValue(t, int64(column.Value(row))), nil
	case *array.Uint64:
		return types.FixedValue(t, types.Int128{Lo: column.Value(row)}), nil
	case *array.Float32:
		return types.FixedValue(t, column.Value(row)), nil
	case *array.Float64:
		return types.FixedValue(t, column.Value(row)), nil
	case *array.Decimal128:
		return decimalOf(t, types.Int128{Lo: column.Value(row).LowBits(), Hi: column.Value(row).HighBits()})
	case interface{ Value(int) string }:
		if text := column.Value(row); utf8.ValidString(text) {
			return types.StringValue(text), nil
		}
		return types.Value{}, errors.New("it is not UTF-8")
	case interface{ Value(int) []byte }:
		return types.Value{Type: t, Raw: bytes.Clone(column.Value(row))}, nil
	case array.ListLike:
		return listAt(t, column, row)
	}
	return timeAt(t, column, row)
}

var errRange = errors.New("it is out of range")

func decimalOf(t types.Type, x types.Int128) (types.Value, error) {
	if !x.FitsPrecision(t.Precision) {
		return types.Value{}, errRange
	}
	if t.Storage() == types.StoreInt64 {
		return types.FixedValue(t, int64(x.Lo)), nil
	}
	return types.FixedValue(t, x), nil
}

func listAt(t types.Type, column array.ListLike, row int) (types.Value, error) {
	start, end := column.ValueOffsets(row)
	if start < 0 || end-start > MaxElements {
		return types.Value{}, fmt.Errorf("a list may have at most %d elements", MaxElements)
	}
	var items types.ItemsBuilder
	size := 0
	for i := start; i < end; i++ {
		item, err := valueAt(column.ListValues(), int(i))
		if size += len(item.Raw); err == nil && size > maxListBytes {
			err = fmt.Errorf("a list may have at most %d bytes", maxListBytes)
		}
		if err != nil {
			return item, err
		}
		items.Add(item.Raw, item.Null)
	}
	return types.Value{Type: t, Raw: items.Finish()}, nil
}

func timeAt(t types.Type, column arrow.Array, row int) (types.Value, error) {
	var count int64
	switch column := column.(type) {
	case *array.Date32:
		return types.FixedValue(t, int32(column.Value(row))), nil
	case *array.MonthDayNanoInterval:
		span := column.Value(row)
		return types.FixedValue(t, types.Span{Months: span.Months, Days: span.Days, Micros: span.Nanoseconds / 1000}), nil
	case *array.Date64:
		micros, err := microsOf(int64(column.Value(row)), arrow.Millisecond)
		days, _ := types.SplitTimestamp(micros)
		return types.FixedValue(t, days), err
	case *array.Time32:
		count = int64(column.Value(row))
	case *array.Time64:
		count = int64(column.Value(row))
	case *array.Timestamp:
		count = int64(column.Value(row))
	case *array.Duration:
		count = int64(column.Value(row))
	}
	micros, err := microsOf(count, column.DataType().(arrow.TemporalWithUnit).TimeUnit())
	switch {
	case t.Kind == types.KindInterval:
		return types.FixedValue(t, types.Span{Micros: micros}), err
	case t.Kind == types.KindTime && (micros < 0 || micros > types.MicrosPerDay):
		err = errRange
	}
	return types.FixedValue(t, micros), err
}

// microsOf cuts off what is finer than a microsecond.
func microsOf(count int64, unit arrow.TimeUnit) (int64, error) {
	if unit == arrow.Nanosecond {
		return count / 1000, nil
	}
	each := unit.Multiplier().Microseconds()
	if count > math.MaxInt64/each || count < math.MinInt64/each {
		return 0, errRange
	}
	return count * each, nil
}
