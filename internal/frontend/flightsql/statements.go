package flightsql

import (
	"context"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	protocol "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result/record"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// commands answers Flight SQL's commands. The library refuses those that it lacks.
type commands struct {
	protocol.BaseServer
	*Server
	info map[protocol.SqlInfo]any
}

// A statement is the last piece of a text, in the session that the SETs before it make.
type statement struct {
	sql.Piece
	whole   string
	session *session.Session
}

var errOneStatement = fault.New(fault.Validation, "a request must hold one statement, after any SETs, which last only for that request")

func (c *commands) open(ctx context.Context, text string) (*statement, error) {
	s, found := &statement{whole: text, session: sessionOf(ctx)}, false
	for s.Piece = range sql.Pieces(text) {
		if found {
			return nil, errOneStatement
		}
		if found = !strings.EqualFold(s.Text[:min(len(s.Text), 3)], "SET"); !found {
			if err := c.host.Execute(ctx, s.session, s.Text).Err(); err != nil {
				return nil, s.explain(err)
			}
		}
	}
	if !found {
		return nil, errOneStatement
	}
	return s, nil
}

// explain adds the line and the column that are to blame.
func (s *statement) explain(err error) error {
	pos := fault.PosOf(err)
	if pos == fault.NoPos {
		return err
	}
	return fault.New(fault.CodeOf(err), "%s", fault.Describe(s.whole, fault.At(s.Offset+pos, fault.CodeOf(err), "%w", err)))
}

// describe gives types to the arguments that lack them. The columns are nil unless the statement gives a table.
func (c *commands) describe(ctx context.Context, r request) ([]types.Field, error) {
	s, err := c.open(ctx, r.text)
	if err != nil {
		return nil, err
	}
	columns, err := c.host.Describe(ctx, s.session, s.Text, r.args)
	return columns, s.explain(err)
}

// update runs a statement to its end, and returns how many rows it changed.
func (c *commands) update(ctx context.Context, r request) (int64, error) {
	s, err := c.open(ctx, r.text)
	if err != nil {
		return 0, err
	}
	outcome := c.host.Execute(ctx, s.session, s.Text, r.args...)
	defer outcome.Close()
	for outcome.Next(ctx) != nil {
	}
	if outcome.Err() != nil || outcome.Affected == nil {
		return 0, s.explain(outcome.Err())
	}
	return *outcome.Affected, nil
}

func serialize(schema *arrow.Schema) []byte {
	return flight.SerializeSchema(schema, memory.DefaultAllocator)
}

func infoOf(desc *flight.FlightDescriptor, schema *arrow.Schema, ticket []byte) *flight.FlightInfo {
	return &flight.FlightInfo{
		FlightDescriptor: desc, Schema: serialize(schema), TotalRecords: -1, TotalBytes: -1,
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
	}
}

// issue gives a ticket for a query. A statement without rows runs at once, and
// has no endpoint, because clients do not redeem tickets for nothing.
func (c *commands) issue(ctx context.Context, r request, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	columns, err := c.describe(ctx, r)
	if err != nil {
		return nil, err
	}
	if columns == nil {
		_, err := c.update(ctx, r)
		return &flight.FlightInfo{FlightDescriptor: desc, Schema: serialize(record.Schema(nil))}, err
	}
	id, err := c.handles.add(ctx, r, false)
	if err != nil {
		return nil, err
	}
	ticket, err := protocol.CreateStatementQueryTicket(id)
	return infoOf(desc, record.Schema(columns), ticket), err
}

func (c *commands) schemaOf(ctx context.Context, r request) (*flight.SchemaResult, error) {
	columns, err := c.describe(ctx, r)
	return &flight.SchemaResult{Schema: serialize(record.Schema(columns))}, err
}

var errTransaction = fault.New(fault.Unsupported, "there are no transactions: each statement commits as it ends")

// requestOf takes the text of any command that has one.
func requestOf(command protocol.StatementQuery) (request, error) {
	if len(command.GetTransactionId()) > 0 {
		return request{}, errTransaction
	}
	return request{text: command.GetQuery()}, nil
}

func (c *commands) GetFlightInfoStatement(ctx context.Context, command protocol.StatementQuery, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	r, err := requestOf(command)
	if err != nil {
		return nil, err
	}
	return c.issue(ctx, r, desc)
}

func (c *commands) GetSchemaStatement(ctx context.Context, command protocol.StatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return c.schemaOf(ctx, request{command.GetQuery(), sql.Arguments(command.GetQuery())})
}

func (c *commands) DoPutCommandStatementUpdate(ctx context.Context, command protocol.StatementUpdate) (int64, error) {
	r, err := requestOf(command)
	if err != nil {
		return 0, err
	}
	return c.update(ctx, r)
}

func (c *commands) CreatePreparedStatement(ctx context.Context, command protocol.ActionCreatePreparedStatementRequest) (prepared protocol.ActionCreatePreparedStatementResult, err error) {
	r, err := requestOf(command)
	if err != nil {
		return prepared, err
	}
	args := sql.Arguments(r.text)
	columns, err := c.describe(ctx, request{r.text, args})
	if err != nil {
		return prepared, err
	}
	parameters := make([]types.Field, len(args))
	for i, arg := range args {
		if parameters[i] = (types.Field{Name: arg.Name, Type: arg.Value.Type}); arg.Name == "" {
			parameters[i].Name = "$" + strconv.Itoa(i+1)
		}
	}
	prepared.DatasetSchema, prepared.ParameterSchema, prepared.IsUpdate = record.Schema(columns), record.Schema(parameters), new(columns == nil)
	prepared.Handle, err = c.handles.add(ctx, r, true)
	return prepared, err
}

func (c *commands) ClosePreparedStatement(ctx context.Context, command protocol.ActionClosePreparedStatementRequest) error {
	id := command.GetPreparedStatementHandle()
	return c.handles.use(ctx, id, true, func(*handle) error { c.handles.remove(string(id)); return nil })
}

func (c *commands) GetFlightInfoPreparedStatement(ctx context.Context, command protocol.PreparedStatementQuery, desc *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	r, err := c.handles.statement(ctx, command.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	return c.issue(ctx, r, desc)
}

func (c *commands) GetSchemaPreparedStatement(ctx context.Context, command protocol.PreparedStatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	r, err := c.handles.statement(ctx, command.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	if r.args == nil {
		r.args = sql.Arguments(r.text)
	}
	return c.schemaOf(ctx, r)
}

func (c *commands) DoPutPreparedStatementQuery(ctx context.Context, command protocol.PreparedStatementQuery, reader flight.MessageReader, _ flight.MetadataWriter) ([]byte, error) {
	id := command.GetPreparedStatementHandle()
	return id, c.withParameters(ctx, id, reader, func(text string, rows [][]sql.Argument) error {
		if len(rows) != 1 {
			return fault.New(fault.Validation, "a query takes one row of parameters, not %d; send several rows as an update", len(rows))
		}
		return c.handles.use(ctx, id, true, func(h *handle) error { return h.hold(request{text, rows[0]}) })
	})
}

func (c *commands) DoPutPreparedStatementUpdate(ctx context.Context, command protocol.PreparedStatementUpdate, reader flight.MessageReader) (total int64, err error) {
	err = c.withParameters(ctx, command.GetPreparedStatementHandle(), reader, func(text string, rows [][]sql.Argument) error {
		for i, args := range rows {
			changed, err := c.update(ctx, request{text, args})
			if err != nil && i > 0 {
				return fault.New(fault.CodeOf(err), "row %d of the parameters failed, and the rows before it are committed: %w", i+1, err)
			} else if err != nil {
				return err
			}
			total += changed
		}
		return nil
	})
	return total, err
}

// withParameters reads every row of a prepared statement's parameters before it lets use see any.
func (c *commands) withParameters(ctx context.Context, id []byte, reader flight.MessageReader, use func(text string, rows [][]sql.Argument) error) error {
	r, err := c.handles.statement(ctx, id)
	if err != nil {
		return err
	}
	charge := c.host.NewCharge()
	defer charge.Release()
	rows, err := readParameters(reader, sql.Arguments(r.text), &charge)
	if err != nil {
		return err
	}
	return use(r.text, rows)
}

func (c *commands) BeginTransaction(context.Context, protocol.ActionBeginTransactionRequest) ([]byte, error) {
	return nil, errTransaction
}

// CancelFlightInfo withdraws a ticket, and stops its query if that is running.
func (c *commands) CancelFlightInfo(ctx context.Context, request *flight.CancelFlightInfoRequest) (flight.CancelFlightInfoResult, error) {
	endpoints := request.GetInfo().GetEndpoint()
	if len(endpoints) != 1 || endpoints[0].Ticket == nil {
		return flight.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, nil
	}
	ticket, err := protocol.GetStatementQueryTicket(endpoints[0].Ticket)
	if err != nil {
		return flight.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, nil
	}
	return flight.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, c.handles.use(ctx, ticket.GetStatementHandle(), false, func(h *handle) error {
		if c.handles.remove(string(ticket.GetStatementHandle())); h.stop != nil {
			h.stop(fault.New(fault.Cancelled, "the query was cancelled at the user's request"))
		}
		return nil
	})
}
