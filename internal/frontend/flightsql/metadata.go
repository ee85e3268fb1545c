package flightsql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	protocol "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	schemas "github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/result/record"
)

// A command that asks for metadata is its own ticket: it is answered for whoever redeems it.

type chunks = <-chan flight.StreamChunk

func (c *commands) registerInfo(version string) {
	c.Alloc = memory.DefaultAllocator
	c.info = map[protocol.SqlInfo]any{
		protocol.SqlInfoFlightSqlServerName:         "Spillway",
		protocol.SqlInfoFlightSqlServerVersion:      version,
		protocol.SqlInfoFlightSqlServerArrowVersion: arrow.PkgVersion,
		protocol.SqlInfoFlightSqlServerReadOnly:     false,
		protocol.SqlInfoFlightSqlServerSql:          true,
		protocol.SqlInfoFlightSqlServerSubstrait:    false,
		protocol.SqlInfoFlightSqlServerTransaction:  int32(protocol.SqlTransactionNone),
		protocol.SqlInfoFlightSqlServerCancel:       true,
		protocol.SqlInfoDDLCatalog:                  false,
		protocol.SqlInfoDDLSchema:                   false,
		protocol.SqlInfoDDLTable:                    true,
		protocol.SqlInfoIdentifierCase:              int32(protocol.SqlCaseSensitivityCaseInsensitive),
		protocol.SqlInfoQuotedIdentifierCase:        int32(protocol.SqlCaseSensitivityCaseInsensitive),
		protocol.SqlInfoIdentifierQuoteChar:         `"`,
		protocol.SqlInfoSearchStringEscape:          `\`,
		protocol.SqlInfoTransactionsSupported:       false,
	}
	for id, value := range c.info {
		_ = c.RegisterSqlInfo(id, value) // It refuses only values of other types.
	}
}

type infoList []uint32

func (l infoList) GetInfo() []uint32 { return l }

// DoGetSqlInfo passes over what it does not know, which the library would refuse.
func (c *commands) DoGetSqlInfo(ctx context.Context, command protocol.GetSqlInfo) (*arrow.Schema, chunks, error) {
	var known infoList
	for _, id := range command.GetInfo() {
		if c.info[protocol.SqlInfo(id)] != nil && !slices.Contains(known, id) {
			known = append(known, id)
		}
	}
	if len(known) == 0 && len(command.GetInfo()) > 0 {
		return listed(schemas.SqlInfo)
	}
	return c.BaseServer.DoGetSqlInfo(ctx, known)
}

// listed returns rows whose columns are all strings or bytes.
func listed(schema *arrow.Schema, rows ...[]string) (*arrow.Schema, chunks, error) {
	stream := make(chan flight.StreamChunk, 1)
	defer close(stream)
	if len(rows) > 0 {
		stream <- flight.StreamChunk{Data: batchOf(schema, rows)}
	}
	return schema, stream, nil
}

func batchOf(schema *arrow.Schema, rows [][]string) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for _, row := range rows {
		for i, text := range row {
			builder.Field(i).(interface{ AppendString(string) }).AppendString(text)
		}
	}
	return builder.NewRecordBatch()
}

// like returns the test for a pattern with % and _. A nil pattern passes all.
func like(pattern *string) func(string) bool {
	if pattern == nil {
		return func(string) bool { return true }
	}
	const longest = 1000
	wildcards := strings.NewReplacer(`\\%`, "%", `\\_`, "_", `\\\\`, `\\`, "%", ".*", "_", ".")
	compiled, err := regexp.Compile("(?is)^" + wildcards.Replace(regexp.QuoteMeta((*pattern)[:min(len(*pattern), longest)])) + "$")
	return func(name string) bool { return err == nil && compiled.MatchString(name) }
}

// picksSchema reports whether a command's filters pass the one schema.
func picksSchema(command protocol.GetDBSchemas) bool {
	catalog := command.GetCatalog()
	return (catalog == nil || strings.EqualFold(*catalog, remote.Catalog)) && like(command.GetDBSchemaFilterPattern())(remote.Schema)
}

func (c *commands) GetFlightInfoCatalogs(_ context.Context, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return infoOf(desc, schemas.Catalogs, desc.Cmd), nil
}

func (c *commands) DoGetCatalogs(context.Context) (*arrow.Schema, chunks, error) {
	return listed(schemas.Catalogs, []string{remote.Catalog})
}

func (c *commands) GetFlightInfoSchemas(_ context.Context, _ protocol.GetDBSchemas, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return infoOf(desc, schemas.DBSchemas, desc.Cmd), nil
}

func (c *commands) DoGetDBSchemas(_ context.Context, command protocol.GetDBSchemas) (*arrow.Schema, chunks, error) {
	if !picksSchema(command) {
		return listed(schemas.DBSchemas)
	}
	return listed(schemas.DBSchemas, []string{remote.Catalog, remote.Schema})
}

func (c *commands) GetFlightInfoTableTypes(_ context.Context, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return infoOf(desc, schemas.TableTypes, desc.Cmd), nil
}

func (c *commands) DoGetTableTypes(context.Context) (*arrow.Schema, chunks, error) {
	return listed(schemas.TableTypes, []string{"TABLE"}, []string{"VIEW"})
}

func (c *commands) GetFlightInfoPrimaryKeys(_ context.Context, _ protocol.TableRef, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return infoOf(desc, schemas.PrimaryKeys, desc.Cmd), nil
}

func (c *commands) DoGetPrimaryKeys(context.Context, protocol.TableRef) (*arrow.Schema, chunks, error) {
	return listed(schemas.PrimaryKeys)
}

func tablesSchema(command protocol.GetTables) *arrow.Schema {
	if command.GetIncludeSchema() {
		return schemas.TablesWithIncludedSchema
	}
	return schemas.Tables
}

func (c *commands) GetFlightInfoTables(_ context.Context, command protocol.GetTables, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return infoOf(desc, tablesSchema(command), desc.Cmd), nil
}

func (c *commands) DoGetTables(ctx context.Context, command protocol.GetTables) (*arrow.Schema, chunks, error) {
	schema := tablesSchema(command)
	tables, err := c.host.Tables(ctx, sessionOf(ctx))
	if err != nil {
		return nil, nil, err
	}
	if !picksSchema(command) {
		tables = nil
	}
	stream := make(chan flight.StreamChunk) // The library reads it to its end.
	go func() {
		defer close(stream)
		var rows [][]string
		size, named, kinds := 0, like(command.GetTableNameFilterPattern()), command.GetTableTypes()
		for _, table := range tables {
			row := []string{remote.Catalog, remote.Schema, table.Name, "TABLE"}
			if table.View {
				row[3] = "VIEW"
			}
			if !named(table.Name) || len(kinds) > 0 && !slices.Contains(kinds, row[3]) {
				continue
			}
			if command.GetIncludeSchema() {
				columns, err := c.host.Columns(ctx, sessionOf(ctx), table.Name)
				if err != nil && !isBroken(err) {
					stream <- flight.StreamChunk{Err: err}
					return
				}
				row = append(row, string(serialize(record.Schema(columns))))
			}
			if rows, size = append(rows, row), size+len(row[len(row)-1])+len(table.Name); size >= batchBytes {
				stream <- flight.StreamChunk{Data: batchOf(schema, rows)}
				rows, size = nil, 0
			}
		}
		stream <- flight.StreamChunk{Data: batchOf(schema, rows)}
	}()
	return schema, stream, nil
}

// isBroken reports the error of a view that means nothing now, or to this user. It is listed without columns.
func isBroken(err error) bool {
	return slices.Contains([]fault.Code{fault.NoTable, fault.UnknownColumn, fault.Validation, fault.Denied}, fault.CodeOf(err))
}
