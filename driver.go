package spillway

import (
	"context"
	stdsql "database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"strings"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func init() { stdsql.Register("spillway", sqlDriver{}) }

// Connector returns what [database/sql.OpenDB] needs to use this engine. Closing
// that DB leaves the engine open.
//
// sql.Open("spillway", dsn) instead opens an engine that the DB's connections share
// and its Close closes. The data source name is an optional database directory,
// then optionally "?" and URL-encoded options: memory, threads, spill_dir, any of
// the operator's settings, and any query option for sessions to start with.
//
//	sales.db?memory=512MB&threads=4&timeoutMs=30000
//
// A connection is a [Session], and takes the same arguments. There are no
// transactions; each statement is atomic. Values arrive as these types:
//
//	BOOLEAN                                bool
//	INT, LONG                              int64
//	FLOAT, DOUBLE                          float64
//	STRING                                 string
//	DECIMAL, BIG_DECIMAL, TIME, INTERVAL   string, as CAST writes it
//	BYTES, JSON                            []byte
//	DATE, TIMESTAMP                        time.Time, in UTC
//	ARRAY, a STRUCT without names          []any
//	STRUCT                                 map[string]any
//	MAP                                    map[any]any, with text for a key that Go cannot hash
func (e *Engine) Connector() driver.Connector { return &connector{engine: e} }

type sqlDriver struct{}

// Open serves callers that bypass sql.DB. Its connection has an engine of its own.
func (sqlDriver) Open(dsn string) (driver.Conn, error) {
	c, err := openConnector(dsn)
	if err != nil {
		return nil, err
	}
	return &conn{session: c.newSession(), owns: c.engine}, nil
}

func (sqlDriver) OpenConnector(dsn string) (driver.Connector, error) {
	c, err := openConnector(dsn)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func openConnector(dsn string) (c *connector, err error) {
	c = &connector{owned: true}
	options, err := parseDSN(dsn, &c.defaults)
	if err != nil {
		return nil, publicError(fault.New(fault.Validation, "data source name: %w", err), 0)
	}
	c.engine, err = Open(options)
	return c, err
}

func parseDSN(dsn string, defaults *session.Session) (o Options, err error) {
	dir, query, _ := strings.Cut(dsn, "?")
	if dir != ":memory:" {
		o.Database = dir
	}
	o.Settings = map[string]string{}
	if strings.Contains(dir, "=") && !strings.ContainsAny(dir, `/\`) {
		return o, fmt.Errorf("options follow a question mark; for a directory with = in its name, begin with ./")
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return o, err
	}
	for key, given := range values {
		switch value := given[len(given)-1]; {
		case key == "memory":
			o.Memory, err = config.ParseSize(value)
			o.Memory = max(o.Memory, 1) // Zero is too little, not the default.
		case key == "threads":
			o.Threads, err = config.ParseCount(value, 1, config.MaxThreads)
		case key == "spill_dir":
			o.SpillDir = value
		case strings.Contains(key, "."):
			o.Settings[key] = value
		default:
			// Tried alone first, because the pinot dialect would accept any name.
			if err := new(session.Session).Set(key, value); err != nil {
				return o, err
			}
			err = defaults.Set(key, value)
		}
		if err != nil {
			return o, fmt.Errorf("%s must be %w", key, err)
		}
	}
	return o, nil
}

type connector struct {
	engine   *Engine
	owned    bool
	defaults session.Session
}

func (c *connector) newSession() *Session {
	return &Session{engine: c.engine, options: *c.defaults.Clone()}
}

func (c *connector) Connect(context.Context) (driver.Conn, error) {
	return &conn{session: c.newSession()}, nil
}

func (*connector) Driver() driver.Driver { return sqlDriver{} }

func (c *connector) Close() error {
	if !c.owned {
		return nil
	}
	return c.engine.Close()
}

type conn struct {
	session *Session
	owns    *Engine
}

func (c *conn) Close() error {
	if c.owns == nil {
		return nil
	}
	return c.owns.Close()
}

func (c *conn) Ping(ctx context.Context) error {
	_, err := c.session.Exec(ctx, "SELECT 1")
	return err
}

func (*conn) Begin() (driver.Tx, error) {
	return nil, publicError(fault.New(fault.Unsupported, "transactions are not supported; each statement is atomic by itself"), 0)
}

func (c *conn) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) { return c.Begin() }

// CheckNamedValue leaves every argument as it is, for the session to convert.
func (*conn) CheckNamedValue(*driver.NamedValue) error { return nil }

func plainArguments(named []driver.NamedValue) []any {
	args := make([]any, len(named))
	for i, arg := range named {
		args[i] = stdsql.Named(arg.Name, arg.Value)
	}
	return args
}

func (c *conn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	affected, err := c.session.Exec(ctx, text, plainArguments(args)...)
	if err != nil {
		return nil, err
	}
	return driver.RowsAffected(affected), nil
}

func (c *conn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	running, err := c.session.query(ctx, text, plainArguments(args))
	if err != nil {
		return nil, err
	}
	return &rows{statement: running, columns: running.result.Columns}, nil
}

// Prepare checks the syntax. Each execution is planned afresh, for its own arguments.
func (c *conn) Prepare(text string) (driver.Stmt, error) {
	if _, err := sql.Parse(text); err != nil {
		return nil, publicError(err, 0)
	}
	return prepared{c, text}, nil
}

type prepared struct {
	conn *conn
	text string
}

func (prepared) Close() error  { return nil }
func (prepared) NumInput() int { return -1 }

func (p prepared) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return p.conn.ExecContext(ctx, p.text, args)
}

func (p prepared) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return p.conn.QueryContext(ctx, p.text, args)
}

func (p prepared) Exec(args []driver.Value) (driver.Result, error) {
	return p.ExecContext(context.Background(), unnamed(args))
}

func (p prepared) Query(args []driver.Value) (driver.Rows, error) {
	return p.QueryContext(context.Background(), unnamed(args))
}

func unnamed(values []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(values))
	for i, value := range values {
		named[i].Value = value
	}
	return named
}

type rows struct {
	statement *statement
	columns   []types.Field
	values    []driver.Value // What is left of one batch, row after row.
}

func (r *rows) Columns() []string {
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	return names
}

func (r *rows) Next(dest []driver.Value) error {
	if len(r.values) == 0 && !r.statement.next(r.load) {
		if err := r.statement.err(); err != nil {
			return err
		}
		return io.EOF
	}
	r.values = r.values[copy(dest, r.values):]
	return nil
}

func (r *rows) load(b *vector.Batch) error {
	r.values = make([]driver.Value, b.Rows*len(b.Cols))
	for c, col := range b.Cols {
		t := col.Type()
		for row := range b.Rows {
			r.values[row*len(b.Cols)+c] = goValue(t, col.Raw(row), col.IsNull(row))
		}
	}
	return nil
}

func (r *rows) Close() error {
	r.statement.end(nil)
	return nil
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type { return goType(r.columns[i].Type) }

func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	if t := r.columns[i].Type; t.Kind != types.KindDecimal {
		return t.String()
	}
	return types.KindDecimal.String()
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	t := r.columns[i].Type
	return int64(t.Precision), int64(t.Scale), t.Kind == types.KindDecimal
}
