package pgwire

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/types"
)

// A pgType is one of PostgreSQL's scalar types.
type pgType struct {
	name       string
	oid, array uint32
	size       int16      // Of its binary form; -1 if that varies.
	sql        types.Type // What a parameter of this type becomes.
}

var (
	pgBool      = &pgType{"boolean", 16, 1000, 1, types.Boolean}
	pgInt2      = &pgType{"smallint", 21, 1005, 2, types.Int}
	pgInt4      = &pgType{"integer", 23, 1007, 4, types.Int}
	pgInt8      = &pgType{"bigint", 20, 1016, 8, types.Long}
	pgFloat4    = &pgType{"real", 700, 1021, 4, types.Float}
	pgFloat8    = &pgType{"double precision", 701, 1022, 8, types.Double}
	pgNumeric   = &pgType{"numeric", 1700, 1231, -1, types.BigDecimal}
	pgText      = &pgType{"text", 25, 1009, -1, types.String}
	pgBytea     = &pgType{"bytea", 17, 1001, -1, types.Bytes}
	pgJSON      = &pgType{"json", 114, 199, -1, types.JSON}
	pgJSONB     = &pgType{"jsonb", 3802, 3807, -1, types.JSON}
	pgUUID      = &pgType{"uuid", 2950, 2951, 16, types.String}
	pgDate      = &pgType{"date", 1082, 1182, 4, types.Date}
	pgTime      = &pgType{"time without time zone", 1083, 1183, 8, types.Time}
	pgTimestamp = &pgType{"timestamp without time zone", 1114, 1115, 8, types.Timestamp}
	pgInterval  = &pgType{"interval", 1186, 1187, 16, types.Interval}

	parameterTypes = []*pgType{
		pgBool, pgInt2, pgInt4, pgInt8, pgFloat4, pgFloat8, pgNumeric, pgText, pgBytea, pgJSON, pgJSONB, pgUUID,
		pgDate, pgTime, pgTimestamp, pgInterval,
		{"character varying", 1043, 1015, -1, types.String},
		{"character", 1042, 1014, -1, types.String},
		{"name", 19, 1003, -1, types.String},
		{"timestamp with time zone", 1184, 1185, 8, types.Timestamp},
	}

	typeOfKind = map[types.Kind]*pgType{
		types.KindNull: pgText, types.KindBoolean: pgBool, types.KindInt: pgInt4, types.KindLong: pgInt8,
		types.KindFloat: pgFloat4, types.KindDouble: pgFloat8, types.KindDecimal: pgNumeric, types.KindBigDecimal: pgNumeric,
		types.KindString: pgText, types.KindBytes: pgBytea, types.KindJSON: pgJSON, types.KindDate: pgDate,
		types.KindTime: pgTime, types.KindTimestamp: pgTimestamp, types.KindInterval: pgInterval,
		types.KindArray: pgJSON, types.KindStruct: pgJSON, types.KindMap: pgJSON,
	}
)

// unknownOID, like zero, leaves a parameter's type to the server.
const unknownOID = 705

// PostgreSQL counts from 2000-01-01.
const (
	epochDays   = 10957
	epochMicros = epochDays * types.MicrosPerDay
)

// isArray reports whether t travels as an array. Arrays of arrays need not be rectangular, so they travel as JSON.
func isArray(t types.Type) bool { return t.Kind == types.KindArray && !t.Item(0).IsNested() }

func oidOf(t types.Type) uint32 {
	if isArray(t) {
		return typeOfKind[t.Item(0).Kind].array
	}
	return typeOfKind[t.Kind].oid
}

func nameOf(t types.Type) string {
	switch {
	case isArray(t):
		return nameOf(t.Item(0)) + "[]"
	case t.Kind == types.KindDecimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return typeOfKind[t.Kind].name
}

// parameterType returns the type with an OID, or the type of its elements.
func parameterType(oid uint32) (t *pgType, array bool, err error) {
	for _, t := range parameterTypes {
		if oid == t.oid || oid == t.array {
			return t, oid == t.array, nil
		}
	}
	return nil, false, refuse(notSupported, "parameters of the type with OID %d are not supported; send text", oid)
}

// formats are the format codes of a Bind message: none, one for all, or one each.
type formats []int16

func (f formats) binary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == pgproto3.BinaryFormat
}

func (f formats) check(count int, what string) error {
	for _, code := range f {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return refuse(protocolViolation, "there is no format %d", code)
		}
	}
	if len(f) > 1 && len(f) != count {
		return refuse(protocolViolation, "there are %d formats for %d %s", len(f), count, what)
	}
	return nil
}

// maxColumns is the most that the protocol can count.
const maxColumns = 1<<15 - 1

func describeRows(columns []types.Field, f formats) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		t := column.Type
		fields[i] = pgproto3.FieldDescription{Name: []byte(cString(column.Name)), DataTypeOID: oidOf(t), DataTypeSize: typeOfKind[t.Kind].size, TypeModifier: -1}
		if t.Kind == types.KindDecimal {
			fields[i].TypeModifier = int32(t.Precision<<16|t.Scale) + 4
		}
		if f.binary(i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
