// Package broker takes a statement from its text to its result: it parses,
// binds and optimizes it, and hands the plan to a server as one stage.
//
// Every failure, a panic included, arrives as the result's error, with a
// position relative to the statement's text where that is to blame.
package broker

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/files"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/optimize"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats/served"
	"github.com/spillway-db/spillway/internal/types"
)

// Server runs stages. planBytes is what a stage's plan takes on the Go heap, to be charged while it runs.
type Server interface {
	// Reserve charges bytes of the Go heap until release is called, which may be done twice.
	Reserve(ctx context.Context, bytes int64) (release func(), err error)

	// Explain returns the operators that would run q.
	Explain(q *plan.Query, opts session.Options) (*opstats.Node, error)

	// Start admits q and starts it. The statistics are final once the rows are closed.
	Start(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64) (result.Stored, *opstats.Node, error)

	// Write runs q into sink.
	Write(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64, sink catalog.Sink) (*opstats.Node, error)

	// Load runs q into a change to a table.
	Load(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64, change *segment.Change) (*opstats.Node, error)
}

// Broker executes statements. It is safe for concurrent use.
type Broker struct {
	Files      *files.Opener      // Set before the first statement.
	Statistics *served.Statistics // Likewise, unless they are off.

	// Consumers, if set before the first statement, have the rows of realtime tables that are not sealed.
	Consumers consuming.Consumers

	cfg      config.Config
	catalog  *catalog.Catalog
	server   Server
	lastID   atomic.Uint64
	planning *semaphore.Weighted // The bytes of the pool that plans may take together.
	registry
}

// New returns a broker that runs every stage on server.
func New(cfg config.Config, cat *catalog.Catalog, server Server) *Broker {
	b := &Broker{cfg: cfg, catalog: cat, server: server, planning: semaphore.NewWeighted(cfg.Pool() / 2)}
	if cfg.Shared { // An id that a client kept from before a restart must not name another statement.
		b.lastID.Store(uint64(time.Now().UnixMilli()) * 1000)
	}
	return b
}

// Execute starts one statement. Ending ctx fails it, even after Execute has returned.
func (b *Broker) Execute(ctx context.Context, sess *session.Session, text string, args ...sql.Argument) *result.Result {
	return b.execute(&statement{ctx: ctx, text: text, args: args, session: sess})
}

// ExecuteTree is Execute for a statement that was built rather than parsed. text stands for it in logs and lists.
func (b *Broker) ExecuteTree(ctx context.Context, sess *session.Session, text string, tree sql.Statement) *result.Result {
	return b.execute(&statement{ctx: ctx, text: text, tree: tree, session: sess})
}

func (b *Broker) execute(s *statement) *result.Result {
	r := &result.Result{ID: b.lastID.Add(1), Broker: b.cfg.Node.ID, Started: time.Now()}
	s.Broker, s.result, s.donePlanning = b, r, func() {}
	r.OnEnd = s.close
	if err := s.start(); err != nil || r.Source == nil {
		r.End(err)
	}
	return r
}

// statement is one execution.
type statement struct {
	*Broker
	ctx     context.Context
	text    string
	args    []sql.Argument
	tree    sql.Statement // If set, the text is not parsed.
	session *session.Session
	result  *result.Result

	rehearsal    bool // It is only bound, for Describe.
	opts         session.Options
	names        resolver
	planBytes    int64
	donePlanning func() // Hands the charge for planBytes over to the stage.
	cleanups     []func()
}

func (s *statement) close() {
	s.donePlanning()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *statement) start() (err error) {
	defer result.Recover(&err)
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if err := s.enrol(); err != nil {
		return err
	}
	if err := s.chargePlanning(); err != nil {
		return err
	}
	parsed := s.tree
	if parsed == nil {
		if parsed, err = sql.ParseWith(s.text, s.args); err != nil {
			return err
		}
	}
	switch parsed := parsed.(type) {
	case *sql.Set:
		return fault.Locate(s.session.Set(parsed.Name, parsed.Value), parsed.Pos())
	case *sql.Reset:
		return fault.Locate(s.session.Reset(parsed.Name), parsed.Pos())
	}
	if err := s.settleOptions(parsed); err != nil {
		return err
	}
	s.nameForClient()
	s.names = resolver{catalog: s.catalog, snapshot: s.catalog.Snapshot(), user: s.session.User, open: s.tableOpener()}
	s.cleanups = append(s.cleanups, s.names.snapshot.Close)
	s.names.stats = s.Statistics.ForPlanning(s.ctx, s.opts.Timeout)
	s.names.files = s.opener().Begin(s.ctx, s.opts.ScratchLimit)
	s.cleanups = append(s.cleanups, func() { s.result.Warnings = append(s.result.Warnings, s.names.files.Close()...) })
	if s.rehearsal {
		return s.bindOnly(parsed)
	}
	s.names.firstValue = s.firstValue
	return s.run(parsed)
}

func (s *statement) settleOptions(parsed sql.Statement) error {
	sess := s.session
	if q := queryOf(parsed); q != nil && len(q.Options) > 0 {
		sess = sess.Clone()
		for _, option := range q.Options {
			if err := sess.Set(option.Name, option.Value); err != nil {
				return fault.Locate(err, option.Pos())
			}
		}
	}
	if s.opts = sess.Options(); s.opts.Timeout > 0 {
		var limit *timeLimit
		s.ctx, limit = withTimeLimit(s.ctx, s.opts.Timeout, s.result.Started)
		s.result.Clock, s.cleanups = limit, append(s.cleanups, limit.stop)
	}
	return nil
}

// queryOf returns the query that holds a statement's OPTION clause, if it can have one.
func queryOf(parsed sql.Statement) *sql.Query {
	switch parsed := parsed.(type) {
	case *sql.Query:
		return parsed
	case *sql.Explain:
		return queryOf(parsed.Statement)
	case *sql.CreateTable:
		return parsed.Query
	case *sql.Insert:
		return parsed.Query
	case *sql.Describe:
		return parsed.Query
	case *sql.CopyTo:
		return parsed.Query
	case *sql.Summarize:
		return parsed.Query
	}
	return nil
}

func (s *statement) run(parsed sql.Statement) error {
	if err := s.authorize(parsed); err != nil {
		return err
	}
	switch parsed := parsed.(type) {
	case *sql.Query:
		if s.result.RowsLimit = s.opts.RowsLimit; parsed.Limit == nil && s.opts.DefaultLimit > 0 {
			parsed.Limit = &sql.Literal{At: parsed.At, Kind: sql.IntLit, Value: strconv.FormatInt(s.opts.DefaultLimit, 10)}
		}
		return s.query(parsed)
	case *sql.Explain:
		return s.explain(parsed)
	case *sql.Describe:
		return s.describe(parsed)
	case *sql.Summarize:
		return s.summarize(parsed)
	case *sql.CopyTo:
		return s.copyTo(parsed)
	case *sql.ShowTables:
		return s.showTables()
	case *sql.ShowStats:
		return s.showStats(parsed)
	case *sql.CreateView:
		return s.createView(parsed)
	case *sql.CreateTable:
		return s.createTable(parsed)
	case *sql.Insert:
		return s.insert(parsed)
	case *sql.CopyFrom:
		return s.copyFrom(parsed)
	case *sql.Delete, *sql.Update:
		return s.change(asUpdate(parsed))
	case *sql.AddColumn:
		return s.addColumn(parsed)
	case *sql.Drop:
		return s.drop(parsed)
	}
	return fault.At(parsed.Pos(), fault.Unsupported, "this statement is not supported here")
}

func (s *statement) env() function.Env {
	return function.Env{Pinot: s.opts.Pinot, IntegerDivision: s.opts.IntegerDivision, Now: s.result.Started.UnixMicro()}
}

func (s *statement) bind(q *sql.Query) (*plan.Query, error) {
	bound, err := bind.Query(q, runner{&s.names, s}, s.env())
	if err == nil {
		bound.LimitsGroups = s.opts.NumGroupsLimit > 0
	}
	s.result.Tables, s.result.Boundaries = s.names.used, s.names.boundaries
	if s.names.err != nil {
		return nil, s.names.err
	}
	if s.names.hidden != nil && fault.CodeOf(err) == fault.NoTable {
		return nil, fault.Locate(s.names.hidden, fault.PosOf(err))
	}
	return bound, err
}

func (s *statement) plan(q *sql.Query) (*plan.Query, error) {
	bound, err := s.bind(q)
	if err != nil {
		return nil, err
	}
	_, err = optimize.Query(bound)
	return bound, err
}

func (s *statement) query(q *sql.Query) error {
	planned, err := s.plan(q)
	if err != nil {
		return err
	}
	for i, column := range planned.Output {
		s.result.Columns = append(s.result.Columns, types.Field{Name: planned.Names[i], Type: column.Of})
	}
	if s.donePlanning(); s.rehearsal {
		return nil
	}
	return s.startQuery(planned)
}
