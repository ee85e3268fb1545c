package main

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/spillway-db/spillway/internal/querygen"
)

// duckResponse runs a statement on DuckDB and gives its outcome the form of Spillway's.
func duckResponse(ctx context.Context, db *sql.DB, statement string) querygen.Response {
	result, err := queryDuck(ctx, db, statement)
	if err != nil {
		return querygen.Response{Failure: err}
	}
	var response querygen.Response
	for _, row := range result.rows {
		for i, value := range row {
			if row[i], err = fromDuck(value, strings.HasPrefix(result.types[i], "DATE")); err != nil {
				return querygen.Response{Failure: err}
			}
		}
		response.Rows = append(response.Rows, row)
	}
	return response
}

func fromDuck(value any, date bool) (_ any, err error) {
	switch value := value.(type) {
	case nil, bool, string, float64:
	case int8, int16, int32, int64, uint64, *big.Int, duckdb.Decimal:
		return querygen.ParseNumber(fmt.Sprint(value))
	case []byte:
		return hex.EncodeToString(value), nil
	case time.Time:
		if date {
			return value.Format(time.DateOnly), nil
		}
		return querygen.FormatTimestamp(value), nil
	case []any:
		for i := range value {
			if value[i], err = fromDuck(value[i], date); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for name := range value {
			if value[name], err = fromDuck(value[name], date); err != nil {
				return nil, err
			}
		}
	default:
		return nil, fmt.Errorf("cannot compare a value of Go type %T", value)
	}
	return value, nil
}
