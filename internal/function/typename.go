package function

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

var typesByName = sync.OnceValue(func() map[string]types.Type {
	byName := map[string]types.Type{}
	for _, row := range []struct {
		typ   types.Type
		names string
	}{
		{types.Boolean, "BOOLEAN,BOOL,LOGICAL"},
		{types.Int, "INT,INTEGER,INT4,INT32,SIGNED,SMALLINT,INT2,INT16,SHORT,TINYINT,INT1,UTINYINT,USMALLINT,UINT8,UINT16"},
		{types.Long, "LONG,BIGINT,INT8,INT64,UINTEGER,UINT32"},
		{types.Decimal(types.MaxPrecision, 0), "HUGEINT,INT128,UBIGINT,UINT64,UHUGEINT"},
		{types.Float, "FLOAT,REAL,FLOAT4"},
		{types.Double, "DOUBLE,DOUBLE PRECISION,FLOAT8"},
		{defaultDecimal, "DECIMAL,NUMERIC,DEC"},
		{types.BigDecimal, "BIG_DECIMAL,BIGDECIMAL,BIGNUM,VARINT"},
		{types.String, "STRING,VARCHAR,TEXT,CHAR,CHARACTER,CHARACTER VARYING,CHAR VARYING,BPCHAR,NVARCHAR,UUID"},
		{types.Bytes, "BYTES,BLOB,BYTEA,BINARY,VARBINARY,BINARY VARYING"},
		{types.JSON, "JSON"},
		{types.Date, "DATE"},
		{types.Time, "TIME,TIME WITHOUT TIME ZONE"},
		{types.Timestamp, "TIMESTAMP,DATETIME,TIMESTAMP WITHOUT TIME ZONE,TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE,TIMESTAMP_US"},
		{types.Interval, "INTERVAL"},
	} {
		for name := range strings.SplitSeq(row.names, ",") {
			byName[name] = row.typ
		}
	}
	return byName
})

// ParseTypeName returns the scalar type of a name of either dialect, with the
// numbers that followed it in brackets. A length, as in VARCHAR(10), limits nothing.
func ParseTypeName(name string, params []int) (types.Type, error) {
	upper := strings.ToUpper(name)
	t, ok := typesByName()[upper]
	switch {
	case !ok:
		return t, fault.New(fault.Validation, "unknown type %q%s", name, fault.DidYouMean(name, slices.Sorted(maps.Keys(typesByName()))))
	case len(params) == 0:
		return t, nil
	case len(params) <= 2 && (t.Equal(defaultDecimal) || t.Kind == types.KindBigDecimal):
		return decimalType(t, params)
	case len(params) == 1 && upper == "FLOAT" && params[0] > 24:
		return types.Double, nil
	case len(params) == 1 && (upper == "FLOAT" || t.Storage() == types.StoreView || t.Kind == types.KindTimestamp || t.Kind == types.KindTime):
		return t, nil
	}
	return t, fault.New(fault.Validation, "too many numbers follow the type %s", upper)
}

func decimalType(named types.Type, params []int) (types.Type, error) {
	precision, scale := params[0], 0
	if len(params) == 2 {
		scale = params[1]
	}
	switch {
	case scale < 0 || scale > precision:
		return named, fault.New(fault.Validation, "the scale of a DECIMAL must be from 0 to its precision, %d, not %d", precision, scale)
	case named.Kind == types.KindBigDecimal:
		return named, nil
	case precision < 1 || precision > types.MaxPrecision:
		return named, fault.New(fault.Validation, "the precision of a DECIMAL must be from 1 to %d, not %d; BIG_DECIMAL holds more", types.MaxPrecision, precision)
	}
	return types.Decimal(precision, scale), nil
}
