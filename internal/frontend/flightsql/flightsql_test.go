package flightsql_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	protocol "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/frontend/flightsql"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/sqltest/remotetest"
)

// client is a connection, and the credentials of its calls.
type client struct {
	*protocol.Client
	server *remotetest.Server
	ctx    context.Context
	t      *testing.T
}

func start(t *testing.T, o remotetest.Options) client {
	s := remotetest.Start(t, o, func(h *remote.Host, c *tls.Config) remotetest.FrontEnd { return flightsql.New(h, c, "1.2.3") })
	return connect(t, s, s.Trust)
}

func connect(t *testing.T, s *remotetest.Server, trust *tls.Config) client {
	transport := insecure.NewCredentials()
	if trust != nil {
		transport = credentials.NewTLS(trust)
	}
	c, err := protocol.NewClient(s.Address, nil, nil, grpc.WithTransportCredentials(transport), grpc.WithNoProxy())
	expect.OK(t, err)
	t.Cleanup(func() { c.Close() })
	return client{c, s, t.Context(), t}
}

func (c client) as(user string) client {
	ctx, err := c.Client.Client.AuthenticateBasicToken(c.t.Context(), user, user+"-pw")
	expect.OK(c.t, err)
	c.ctx = ctx
	return c
}

func (c client) with(header string) client {
	c.ctx = metadata.AppendToOutgoingContext(c.t.Context(), "authorization", header)
	return c
}

func (c client) each(info *flight.FlightInfo, visit func(arrow.RecordBatch)) error {
	for _, endpoint := range info.Endpoint {
		reader, err := c.DoGet(c.ctx, endpoint.Ticket)
		if err != nil {
			return err
		}
		defer reader.Release()
		promised, err := flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
		if err != nil || !promised.Equal(reader.Schema()) {
			c.t.Errorf("the schema is %v, and %v, %v was promised", reader.Schema(), promised, err)
		}
		for reader.Next() {
			visit(reader.RecordBatch())
		}
		if reader.Err() != nil {
			return reader.Err()
		}
	}
	return nil
}

// read returns a flight's rows as text, or the code of its failure.
func (c client) read(info *flight.FlightInfo, err error) string {
	var rows []string
	if err == nil {
		err = c.each(info, func(b arrow.RecordBatch) {
			for row := range int(b.NumRows()) {
				var cells []string
				for _, column := range b.Columns() {
					cells = append(cells, column.ValueStr(row))
				}
				rows = append(rows, strings.Join(cells, "|"))
			}
		})
	}
	if err != nil {
		return status.Code(err).String() + ": " + err.Error()
	}
	return strings.Join(rows, "; ") + "."
}

func (c client) query(text string) string { return c.read(c.Execute(c.ctx, text)) }

// want compares beginnings, and rows end in a full stop.
func want(t *testing.T, got, want string) {
	if t.Helper(); !strings.HasPrefix(got, want) {
		t.Errorf("got %.400s\nwant %s", got, want)
	}
}

func wantCode(t *testing.T, err error, code codes.Code) {
	if t.Helper(); status.Code(err) != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func batch(t *testing.T, rows string, columns ...arrow.DataType) arrow.RecordBatch {
	var fields []arrow.Field
	for i, column := range columns {
		fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: column, Nullable: true})
	}
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	expect.OK(t, err)
	return b
}

func TestEveryTypeComesAndGoes(t *testing.T) {
	c := start(t, remotetest.Options{})
	for _, tc := range []struct{ expr, name, text string }{
		{"NULL", "null", "(null)"},
		{"true", "bool", "true"},
		{"-5", "int32", "-5"},
		{"9223372036854775807", "int64", "9223372036854775807"},
		{"1.5::FLOAT", "float32", "1.5"},
		{"2.25e0", "float64", "2.25"},
		{"-12.345", "decimal(5, 3)", "-12.345"},
		{"'12345678901234567890.5'::DECIMAL(30,1)", "decimal(30, 1)", "12345678901234567890.5"},
		{"'1.50'::BIG_DECIMAL", "utf8", "1.5"},
		{"'grüße from far away'", "utf8", "grüße from far away"},
		{`'\x00\xFF'::BYTES`, "binary", "AP8="},
		{`'{"a":1}'::JSON`, "utf8", `{"a":1}`},
		{"DATE '1969-12-31'", "date32", "1969-12-31"},
		{"TIME '23:59:59.25'", "time64[us]", "23:59:59.250000"},
		{"TIMESTAMP '2024-02-29 01:02:03.000004'", "timestamp[us", "2024-02-29T01:02:03.000004"},
		{"INTERVAL '14 months 3 days 1 second'", "month_day_nano_interval", `{"months":14,"days":3,"nanoseconds":1000000000}`},
		{"[1, NULL]", "list<item: int32", "[1,null]"},
		{"{a: 1, b: 'x'}", "struct<a: int32", `{"a":1,"b":"x"}`},
		{"MAP {'k': 2}", "map<utf8, int32", `[{"key":"k","value":2}]`},
	} {
		info, err := c.Execute(c.ctx, "SELECT x FROM (VALUES (1, "+tc.expr+"), (2, NULL)) v(i, x) ORDER BY i")
		expect.OK(t, err)
		expect.OK(t, c.each(info, func(b arrow.RecordBatch) {
			want(t, b.Column(0).DataType().String(), tc.name)
			if want(t, b.Column(0).ValueStr(0), tc.text); b.Column(0).ValueStr(1) != "(null)" {
				t.Errorf("%s: NULL came as %s", tc.expr, b.Column(0).ValueStr(1))
			}
			echo, err := c.Prepare(c.ctx, "SELECT ?")
			expect.OK(t, err)
			echo.SetParameters(b.NewSlice(0, 1))
			if id := b.Column(0).DataType().ID(); id == arrow.STRUCT || id == arrow.MAP {
				tc.text = "InvalidArgument"
			} else if id == arrow.NULL {
				tc.text = "(null)."
			}
			want(t, c.read(echo.Execute(c.ctx)), tc.text)
		}))
	}
}

func TestStatements(t *testing.T) {
	c := start(t, remotetest.Options{})
	want(t, c.query("SELECT name, price FROM fruit ORDER BY id;"), "apple|1.5; pear|(null); fig|12.25.")
	want(t, c.query("SELECT * FROM secret"), ".")
	want(t, c.query("SET integerDivision = true; SELECT 7/2"), "3.")
	want(t, c.query("SELECT 7/2"), "3.5.")
	want(t, c.query("SET timeoutMs = 20; "+remotetest.Endless), "DeadlineExceeded")
	want(t, c.query("SET timeoutMs = 20"), "InvalidArgument")
	want(t, c.query("SELECT 1; SELECT 2"), "InvalidArgument")
	want(t, c.query("FROM nowhere"), "NotFound")
	if got := c.query("SET timeoutMs = 9999;\nSELECT nam FROM fruit"); !strings.Contains(got, "line 2, column 8") {
		t.Errorf("got %s", got)
	}

	if changed, err := c.ExecuteUpdate(c.ctx, "INSERT INTO secret VALUES (1), (2)"); changed != 2 || err != nil {
		t.Errorf("got %d, %v", changed, err)
	}
	_, err := c.GetExecuteSchema(c.ctx, "DROP TABLE secret")
	expect.OK(t, err)
	want(t, c.query("DELETE FROM secret WHERE pin = 1"), ".")
	info, err := c.Execute(c.ctx, "FROM secret")
	want(t, c.read(info, err), "2.")
	want(t, c.read(info, err), "NotFound")

	info, err = c.Execute(c.ctx, "SET spoolQueryResults = false; SELECT CASE WHEN i < 900000 THEN i ELSE error('late')::LONG END FROM range(1000000) t(i)")
	expect.OK(t, err)
	var rows int64
	if wantCode(t, c.each(info, func(b arrow.RecordBatch) { rows += b.NumRows() }), codes.InvalidArgument); rows == 0 {
		t.Error("no row came before the error")
	}
}

// The client refuses any message above 4 MiB.
func TestLargeResultsComeInSmallBatches(t *testing.T) {
	c := start(t, remotetest.Options{})
	length := func(i int) int { return i%700 + 1_000_000*(i%1500/1499) }
	info, err := c.Execute(c.ctx, "SELECT i, CASE WHEN i % 3 > 0 THEN repeat('x', i % 700 + 1000000 * (i % 1500 // 1499)) END"+strings.Repeat(", i", 300)+" FROM range(3000) t(i)")
	expect.OK(t, err)
	rows := 0
	expect.OK(t, c.each(info, func(b arrow.RecordBatch) {
		for row, i := range b.Column(301).(*array.Int64).Int64Values() {
			text := b.Column(1).(*array.String)
			if rows++; text.IsNull(row) != (i%3 == 0) || i%3 > 0 && text.Value(row) != strings.Repeat("x", length(int(i))) {
				t.Fatalf("row %d differs", i)
			}
		}
	}))
	if rows != 3000 {
		t.Errorf("got %d rows", rows)
	}
}

func TestPreparedStatements(t *testing.T) {
	c := start(t, remotetest.Options{})
	find, err := c.Prepare(c.ctx, "SELECT name FROM fruit WHERE id >= ? AND price < ? ORDER BY id")
	expect.OK(t, err)
	want(t, fmt.Sprint(find.ParameterSchema().Field(0).Type, find.ParameterSchema().Field(1).Type, find.DatasetSchema().Field(0).Type), "int32 decimal(6, 2) utf8")
	want(t, c.read(find.Execute(c.ctx)), "InvalidArgument")
	small, double := arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Float64
	find.SetParameters(batch(t, `[{"a": 1, "b": 100}]`, small, double))
	first, err := find.Execute(c.ctx)
	find.SetParameters(batch(t, `[{"a": 2, "b": 100}]`, small, double))
	want(t, c.read(find.Execute(c.ctx)), "fig.")
	want(t, c.read(first, err), "apple; fig.")
	for _, bad := range []arrow.RecordBatch{batch(t, `[{"a": 1}]`, small), batch(t, `[{}, {}]`, small, double)} {
		find.SetParameters(bad)
		want(t, c.read(find.Execute(c.ctx)), "InvalidArgument")
	}
	handle := find.Handle()
	expect.OK(t, find.Close(c.ctx))
	want(t, c.read(protocol.NewPreparedStatement(c.Client, handle).Execute(c.ctx)), "NotFound")

	times, err := c.Prepare(c.ctx, "SELECT ?::STRING, ?::STRING, ?::STRING, ?::STRING")
	expect.OK(t, err)
	times.SetParameters(batch(t, `[{"a": 1000, "b": 86400000, "c": 61, "d": "90s"}]`,
		arrow.FixedWidthTypes.Timestamp_ms, arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Duration_s))
	want(t, c.read(times.Execute(c.ctx)), "1970-01-01 00:00:01|1970-01-02|00:01:01|00:01:30.")

	add, err := c.Prepare(c.ctx, "INSERT INTO fruit (id, name) VALUES (?, ?)")
	expect.OK(t, err)
	add.SetParameters(batch(t, `[{"a": 4, "b": "it's"}, {"a": 5}]`, small, arrow.BinaryTypes.String))
	if changed, err := add.ExecuteUpdate(c.ctx); changed != 2 || err != nil {
		t.Errorf("got %d, %v", changed, err)
	}
	want(t, c.query("SELECT name FROM fruit WHERE id > 3 ORDER BY id"), "it's; (null).")
	purge, err := c.Prepare(c.ctx, "DELETE FROM fruit WHERE id > 2")
	expect.OK(t, err)
	if changed, err := purge.ExecuteUpdate(c.ctx); changed != 3 || err != nil {
		t.Errorf("got %d, %v", changed, err)
	}
}

func TestMetadata(t *testing.T) {
	c := start(t, remotetest.Options{})
	want(t, c.read(c.GetCatalogs(c.ctx)), "spillway.")
	want(t, c.read(c.GetDBSchemas(c.ctx, &protocol.GetDBSchemasOpts{})), "spillway|main.")
	want(t, c.read(c.GetDBSchemas(c.ctx, &protocol.GetDBSchemasOpts{Catalog: new("other")})), ".")
	want(t, c.read(c.GetTableTypes(c.ctx)), "TABLE; VIEW.")
	want(t, c.read(c.GetTables(c.ctx, &protocol.GetTablesOpts{})), "spillway|main|cheap|VIEW; spillway|main|fruit|TABLE; spillway|main|secret|TABLE.")
	want(t, c.read(c.GetTables(c.ctx, &protocol.GetTablesOpts{TableNameFilterPattern: new("%e_%"), TableTypes: []string{"TABLE"}})), "spillway|main|secret|TABLE.")
	want(t, c.read(c.GetTables(c.ctx, &protocol.GetTablesOpts{TableNameFilterPattern: new(`fru\_t`)})), ".")
	want(t, c.read(c.GetPrimaryKeys(c.ctx, protocol.TableRef{Table: "fruit"})), ".")
	if got := c.read(c.GetSqlInfo(c.ctx, []protocol.SqlInfo{protocol.SqlInfoFlightSqlServerVersion, 9999})); !strings.Contains(got, "1.2.3") {
		t.Errorf("got %s", got)
	}
	want(t, c.read(c.GetSqlInfo(c.ctx, []protocol.SqlInfo{9999})), ".")

	info, err := c.GetTables(c.ctx, &protocol.GetTablesOpts{TableNameFilterPattern: new("fruit"), IncludeSchema: true})
	expect.OK(t, err)
	var schema *arrow.Schema
	expect.OK(t, c.each(info, func(b arrow.RecordBatch) {
		schema, err = flight.DeserializeSchema(b.Column(4).(*array.Binary).Value(0), memory.DefaultAllocator)
		expect.OK(t, err)
	}))
	want(t, fmt.Sprint(schema.NumFields(), schema.Field(2).Name, schema.Field(2).Type), "3pricedecimal(6, 2)")
}

func TestAccess(t *testing.T) {
	c := start(t, remotetest.Options{Users: true, TLS: true})
	admin, reader := c.as("admin"), c.as("reader")
	basic := func(login string) client { return c.with("Basic " + base64.StdEncoding.EncodeToString([]byte(login))) }
	sent, _ := metadata.FromOutgoingContext(reader.ctx)
	_, signed, _ := strings.Cut(sent.Get("authorization")[0], ".")
	for _, stranger := range []client{c, basic("admin:reader-pw"), basic("nobody:"), c.with("Bearer x"), c.with("Bearer YWRtaW4." + signed)} {
		want(t, stranger.query("SELECT 1"), "Unauthenticated")
		want(t, stranger.read(c.GetTables(stranger.ctx, &protocol.GetTablesOpts{})), "Unauthenticated")
	}
	_, err := c.Client.Client.AuthenticateBasicToken(c.ctx, "admin", "wrong")
	wantCode(t, err, codes.Unauthenticated)
	want(t, connect(t, c.server, nil).query("SELECT 1"), "Unavailable")
	want(t, basic("reader:reader-pw").query("SELECT count(*) FROM fruit"), "3.")

	path := filepath.Join(t.TempDir(), "a.csv")
	expect.OK(t, os.WriteFile(path, []byte("a\n1\n"), 0o600))
	for _, text := range []string{"FROM secret", "DELETE FROM fruit", "FROM '" + path + "'"} {
		want(t, reader.query(text), "PermissionDenied")
		_, err := c.Prepare(reader.ctx, text)
		wantCode(t, err, codes.PermissionDenied)
		_, err = c.ExecuteUpdate(reader.ctx, text)
		wantCode(t, err, codes.PermissionDenied)
	}
	want(t, reader.read(c.GetTables(admin.ctx, &protocol.GetTablesOpts{})), "spillway|main|fruit|TABLE.")

	info, err := c.Execute(admin.ctx, "SELECT 1")
	want(t, reader.read(info, err), "NotFound")
	_, err = c.CancelFlightInfo(reader.ctx, &flight.CancelFlightInfoRequest{Info: info})
	wantCode(t, err, codes.NotFound)
	want(t, admin.read(info, nil), "1.")
	prepared, err := c.Prepare(admin.ctx, "SELECT 2")
	expect.OK(t, err)
	want(t, reader.read(prepared.Execute(reader.ctx)), "NotFound")
	want(t, admin.read(prepared.Execute(admin.ctx)), "2.")
}

func TestCancel(t *testing.T) {
	c := start(t, remotetest.Options{})
	run := func(c client, text string) (*flight.FlightInfo, chan string) {
		info, err := c.Execute(c.ctx, text)
		expect.OK(t, err)
		done := make(chan string, 1)
		go func() { done <- c.read(info, nil) }()
		c.server.AwaitRunning(1)
		return info, done
	}
	info, done := run(c, remotetest.Endless)
	_, err := c.CancelFlightInfo(c.ctx, &flight.CancelFlightInfoRequest{Info: info})
	expect.OK(t, err)
	want(t, <-done, "Canceled")
	c.server.AwaitRunning(0)

	stalled := connect(t, c.server, nil)
	info, err = stalled.Execute(c.ctx, "FROM range(1000000000000)")
	expect.OK(t, err)
	_, err = stalled.DoGet(c.ctx, info.Endpoint[0].Ticket)
	expect.OK(t, err)
	c.server.AwaitRunning(1)
	expect.OK(t, stalled.Close())
	c.server.AwaitRunning(0)

	_, done = run(c, remotetest.Endless)
	c.server.Shutdown(0)
	want(t, <-done, "Unavailable")
}

func TestLimits(t *testing.T) {
	c := start(t, remotetest.Options{Settings: map[string]string{"spillway.client.timeout.ms": "700"}})
	want(t, c.query("SELECT '"+strings.Repeat("x", int(c.server.Host.MaxMessage))+"'"), "ResourceExhausted")
	for range flightsql.MaxHandles {
		_, err := c.Execute(c.ctx, "SHOW TABLES")
		expect.OK(t, err)
	}
	want(t, c.query("SELECT 1"), "ResourceExhausted")

	for _, method := range []string{"DoPut", "GetFlightInfo"} {
		conn, err := grpc.NewClient(c.server.Address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		expect.OK(t, err)
		defer conn.Close()
		silent, err := conn.NewStream(c.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/arrow.flight.protocol.FlightService/"+method)
		expect.OK(t, err)
		if err := silent.RecvMsg(new(flight.PutResult)); status.Code(err) == codes.Unknown || err == nil {
			t.Errorf("a silent %s gave %v", method, err)
		}
	}
}

func TestCallsInProgressAreCountedAndCharged(t *testing.T) {
	c := start(t, remotetest.Options{Settings: map[string]string{"spillway.connections.max": "2"}})
	large := remotetest.Endless + " -- " + strings.Repeat("x", 100_000)
	ctx, cancel := context.WithCancel(c.ctx)
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() { _, _ = c.ExecuteUpdate(ctx, large) })
	}
	c.server.AwaitRunning(2)
	if used := c.server.Host.Used(); used < 200_000 {
		t.Errorf("two large requests are charged %d bytes", used)
	}
	want(t, c.query("SELECT 1"), "ResourceExhausted")
	cancel()
	calls.Wait()
	c.server.AwaitRunning(0)
	want(t, c.query("SELECT 1"), "1.")
}
