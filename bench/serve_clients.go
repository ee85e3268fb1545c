package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// A client is one connection, for queries whose columns are all LONG and never NULL.
type client interface {
	query(ctx context.Context, sql string, visit func(row []int64)) error

	// abandon starts a query that would not end, and cancels it.
	abandon(ctx context.Context, sql string) error
	close()
}

var protocols = []string{"http", "pg", "flight"}

// cancelDelay is how long a query runs before it is cancelled.
const cancelDelay = 2 * time.Millisecond

func (s *server) connect(ctx context.Context, protocol string) (client, error) {
	switch address := s.addresses[protocol]; protocol {
	case "http":
		return httpClient{new(http.Transport), address}, nil
	case "pg":
		return s.connectPG(ctx)
	default:
		c, err := flightsql.NewClient(address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		return flightClient{c}, err
	}
}

type httpClient struct {
	transport *http.Transport
	address   string
}

func (c httpClient) close() { c.transport.CloseIdleConnections() }

func (c httpClient) query(ctx context.Context, sql string, visit func([]int64)) error {
	body, err := json.Marshal(map[string]string{"sql": sql, "queryOptions": "timeoutMs=3600000;dialect=standard"})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.address+"/query/sql", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return scanResponse(bufio.NewReaderSize(response.Body, 32<<10), visit)
}

// scanResponse reads the rows by hand, because a JSON decoder would be what is measured.
func scanResponse(in *bufio.Reader, visit func([]int64)) error {
	var head []byte
	for !bytes.HasSuffix(head, []byte(`"rows":[`)) {
		part, err := in.ReadBytes('[')
		if head = append(head, part...); err != nil {
			return fmt.Errorf("the response has no rows: %.500s", head)
		}
	}
	for row := []int64(nil); ; row = row[:0] {
		text, err := in.ReadSlice(']')
		if err != nil {
			return err
		}
		if len(text) == 1 {
			break
		}
		for cell := range bytes.SplitSeq(bytes.Trim(text, ",[]"), []byte(",")) {
			value, err := strconv.ParseInt(string(cell), 10, 64)
			if err != nil {
				return err
			}
			row = append(row, value)
		}
		visit(row)
	}
	tail, err := io.ReadAll(in)
	var outcome struct{ Exceptions []any }
	if err == nil {
		err = json.Unmarshal(slices.Concat(head, []byte("]"), tail), &outcome)
	}
	if err == nil && len(outcome.Exceptions) > 0 {
		err = fmt.Errorf("%v", outcome.Exceptions)
	}
	return err
}

func (c httpClient) abandon(ctx context.Context, sql string) error {
	brief, cancel := context.WithTimeout(ctx, cancelDelay)
	defer cancel()
	if err := c.query(brief, sql, func([]int64) {}); brief.Err() == nil {
		return errors.Join(errNotCancelled, err)
	}
	return nil
}

var errNotCancelled = errors.New("a query that was to be cancelled ended otherwise")

type pgClient struct{ *pgconn.PgConn }

func (s *server) connectPG(ctx context.Context) (pgClient, error) {
	c, err := pgconn.Connect(ctx, "postgres://bench:none@"+s.addresses["pg"]+"/spillway?sslmode=disable")
	return pgClient{c}, err
}

func (c pgClient) close() { c.Close(context.Background()) }

func (c pgClient) query(ctx context.Context, sql string, visit func([]int64)) error {
	rows := c.ExecParams(ctx, sql, nil, nil, nil, []int16{pgtype.BinaryFormatCode})
	for row := []int64(nil); rows.NextRow(); row = row[:0] {
		for _, cell := range rows.Values() {
			if len(cell) != 8 {
				return fmt.Errorf("%q is not a LONG", cell)
			}
			row = append(row, int64(binary.BigEndian.Uint64(cell)))
		}
		visit(row)
	}
	_, err := rows.Close()
	return err
}

// text runs any statement, and returns its values with spaces between them.
func (c pgClient) text(ctx context.Context, sql string) (string, error) {
	r := c.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	return string(bytes.Join(slices.Concat(r.Rows...), []byte(" "))), r.Err
}

func (c pgClient) abandon(ctx context.Context, sql string) error {
	done := make(chan error, 1)
	go func() { done <- c.query(ctx, sql, func([]int64) {}) }()
	for {
		select {
		case err := <-done:
			if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "57014" {
				return errors.Join(errNotCancelled, err)
			}
			return nil
		case <-time.After(cancelDelay): // A request that comes before its query does nothing.
			if err := c.CancelRequest(ctx); err != nil {
				return errors.Join(err, <-done)
			}
		}
	}
}

type flightClient struct{ *flightsql.Client }

func (c flightClient) close() { c.Close() }

func (c flightClient) query(ctx context.Context, sql string, visit func([]int64)) error {
	info, err := c.Execute(ctx, sql)
	if err != nil {
		return err
	}
	return c.read(ctx, info, visit)
}

func (c flightClient) read(ctx context.Context, info *flight.FlightInfo, visit func([]int64)) error {
	reader, err := c.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		var columns [][]int64
		for _, column := range reader.RecordBatch().Columns() {
			longs, ok := column.(*array.Int64)
			if !ok || longs.NullN() > 0 {
				return fmt.Errorf("a column of %s is not all LONGs", column.DataType())
			}
			columns = append(columns, longs.Int64Values())
		}
		row := make([]int64, len(columns))
		for i := range columns[0] {
			for c, column := range columns {
				row[c] = column[i]
			}
			visit(row)
		}
	}
	return reader.Err()
}

func (c flightClient) abandon(ctx context.Context, sql string) error {
	info, err := c.Execute(ctx, sql)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- c.read(ctx, info, func([]int64) {}) }()
	time.Sleep(cancelDelay)
	if _, err := c.CancelFlightInfo(ctx, &flight.CancelFlightInfoRequest{Info: info}); err != nil {
		return err
	}
	// A ticket that is withdrawn before it is redeemed is not found.
	if err := <-done; status.Code(err) != codes.Canceled && status.Code(err) != codes.NotFound {
		return errors.Join(errNotCancelled, err)
	}
	return nil
}
