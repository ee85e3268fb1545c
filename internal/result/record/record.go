// Package record copies batches into Arrow record batches on the Go heap.
//
// Nothing that it returns points into a vector or a page. It is apart from
// package result so that only the programs that want Arrow link it.
package record

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// typeKey names the metadata in which each column has its SQL type.
const typeKey = "spillway.type"

// Schema returns the schema of a result's record batches.
func Schema(columns []types.Field) *arrow.Schema {
	fields := fieldsOf(columns)
	for i, column := range columns {
		fields[i].Metadata = arrow.NewMetadata([]string{typeKey}, []string{column.Type.String()})
	}
	return arrow.NewSchema(fields, nil)
}

func fieldsOf(columns []types.Field) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: typeOf(column.Type), Nullable: true}
	}
	return fields
}

var scalarTypes = map[types.Kind]arrow.DataType{
	types.KindNull:       arrow.Null,
	types.KindBoolean:    arrow.FixedWidthTypes.Boolean,
	types.KindInt:        arrow.PrimitiveTypes.Int32,
	types.KindLong:       arrow.PrimitiveTypes.Int64,
	types.KindFloat:      arrow.PrimitiveTypes.Float32,
	types.KindDouble:     arrow.PrimitiveTypes.Float64,
	types.KindBigDecimal: arrow.BinaryTypes.String,
	types.KindString:     arrow.BinaryTypes.String,
	types.KindBytes:      arrow.BinaryTypes.Binary,
	types.KindJSON:       arrow.BinaryTypes.String,
	types.KindDate:       arrow.FixedWidthTypes.Date32,
	types.KindTime:       arrow.FixedWidthTypes.Time64us,
	types.KindTimestamp:  arrow.FixedWidthTypes.Timestamp_us,
	types.KindInterval:   arrow.FixedWidthTypes.MonthDayNanoInterval,
}

func typeOf(t types.Type) arrow.DataType {
	switch t.Kind {
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.KindArray:
		return arrow.ListOf(typeOf(t.Item(0)))
	case types.KindStruct:
		return arrow.StructOf(fieldsOf(t.Fields)...)
	case types.KindMap:
		return arrow.MapOf(typeOf(t.Item(0)), typeOf(t.Item(1)))
	}
	return scalarTypes[t.Kind]
}

// Copy returns b as a record batch of the schema of its columns.
func Copy(schema *arrow.Schema, b *vector.Batch) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(b.Cols))
	for i, col := range b.Cols {
		field := schema.Field(i)
		column, err := copyColumn(field.Type, col.Flat())
		if err != nil {
			return nil, fault.New(fault.Runtime, "column %q: %w", field.Name, err)
		}
		defer column.Release()
		columns[i] = column
	}
	return array.NewRecordBatch(schema, columns, int64(b.Rows)), nil
}

func copyColumn(to arrow.DataType, flat *vector.Vector) (arrow.Array, error) {
	t := flat.Type()
	switch t.Kind {
	case types.KindInt, types.KindLong, types.KindFloat, types.KindDouble, types.KindDate, types.KindTime, types.KindTimestamp:
		return assemble(to, flat, bytes.Clone(flat.Data())), nil
	case types.KindString, types.KindBytes, types.KindJSON, types.KindBigDecimal:
		return copyStrings(to, flat)
	}
	builder := array.NewBuilder(memory.NewGoAllocator(), to)
	defer builder.Release()
	builder.Reserve(flat.Len())
	for row := range flat.Len() {
		if err := appendValue(builder, t, flat.Raw(row), flat.IsNull(row)); err != nil {
			return nil, err
		}
	}
	return builder.NewArray(), nil
}

func copyStrings(to arrow.DataType, flat *vector.Vector) (arrow.Array, error) {
	views := vector.Values[vector.View](flat)[:flat.Len()]
	offsets, size := make([]int32, len(views)+1), 0
	for i := range views {
		size += views[i].Len()
		offsets[i+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return nil, fault.New(fault.Runtime, "one batch has %d bytes, which is more than an Arrow array holds", size)
	}
	data := make([]byte, size)
	for i := range views {
		copy(data[offsets[i]:], views[i].Bytes())
	}
	return assemble(to, flat, arrow.GetBytes(offsets), data), nil
}

// assemble makes an array of the given buffers, with the NULLs of flat.
func assemble(to arrow.DataType, flat *vector.Vector, contents ...[]byte) arrow.Array {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if valid := flat.Validity(); valid != nil {
		buffers[0], nulls = memory.NewBufferBytes(bytes.Clone(arrow.GetBytes([]uint64(valid)))), array.UnknownNullCount
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	data := array.NewData(to, flat.Len(), buffers, nil, nulls, 0)
	defer data.Release()
	column := array.MakeFromData(data)
	column.NullN() // It counts on first use, which readers on several goroutines would race to do.
	return column
}

func appendValue(builder array.Builder, t types.Type, raw []byte, null bool) error {
	if null || t.Kind == types.KindNull {
		builder.AppendNull()
		return nil
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(raw[0] != 0)
	case *array.Int32Builder:
		b.Append(types.Load[int32](raw))
	case *array.Int64Builder:
		b.Append(types.Load[int64](raw))
	case *array.Float32Builder:
		b.Append(types.Load[float32](raw))
	case *array.Float64Builder:
		b.Append(types.Load[float64](raw))
	case *array.Decimal128Builder:
		if t.Storage() == types.StoreInt64 {
			b.Append(decimal128.FromI64(types.Load[int64](raw)))
		} else {
			wide := types.Load[types.Int128](raw)
			b.Append(decimal128.New(wide.Hi, wide.Lo))
		}
	case *array.StringBuilder:
		b.BinaryBuilder.Append(raw)
	case *array.BinaryBuilder:
		b.Append(raw)
	case *array.Date32Builder:
		b.Append(arrow.Date32(types.Load[int32](raw)))
	case *array.Time64Builder:
		b.Append(arrow.Time64(types.Load[int64](raw)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(types.Load[int64](raw)))
	case *array.MonthDayNanoIntervalBuilder:
		span := types.Load[types.Span](raw)
		if span.Micros*1000/1000 != span.Micros {
			return fault.New(fault.Runtime, "the interval %s is too long for Arrow's nanoseconds; cast it to STRING", types.AppendText(nil, t, raw))
		}
		b.Append(arrow.MonthDayNanoInterval{Months: span.Months, Days: span.Days, Nanoseconds: span.Micros * 1000})
	case *array.ListBuilder:
		b.Append(true)
		return appendItems(t, raw, func(int) array.Builder { return b.ValueBuilder() })
	case *array.StructBuilder:
		b.Append(true)
		return appendItems(t, raw, b.FieldBuilder)
	case *array.MapBuilder:
		b.Append(true)
		pair := [2]array.Builder{b.KeyBuilder(), b.ItemBuilder()}
		return appendItems(t, raw, func(i int) array.Builder { return pair[i%2] })
	default:
		return fault.New(fault.Internal, "%s has no Arrow form", t)
	}
	return nil
}

func appendItems(t types.Type, items types.Items, builderOf func(item int) array.Builder) error {
	for i := range items.Len() {
		raw, null := items.At(i)
		if null && t.Kind == types.KindMap && i%2 == 0 {
			return fault.New(fault.Runtime, "an Arrow map cannot have a NULL key")
		}
		if err := appendValue(builderOf(i), t.Item(i), raw, null); err != nil {
			return err
		}
	}
	return nil
}
