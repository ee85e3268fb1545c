package plan

import "github.com/spillway-db/spillway/internal/expr"

// Route is how a stage's rows reach their readers.
type Route uint8

// The routes.
const (
	Gather    Route = iota // To the broker.
	Hash                   // Each row to one server, by its Keys. Without keys, to any.
	Broadcast              // Every row to every server.
	Stay                   // To the process that made them.
)

// Stage is a part of a plan that runs by itself, on the broker or on each of the query's servers.
type Stage struct {
	ID        int // The stage that gives the result is zero.
	Root      Node
	Output    []*expr.Column // The columns of Root that are sent.
	OnServers bool

	Route Route
	Keys  []expr.Expr
	Order []SortKey // Columns of Output. Each server's rows come in this order, and the broker merges them.
	Kept  bool      // The rows are read more than once.
}

// ToServers reports whether the stage's readers are on the servers.
func (s *Stage) ToServers() bool {
	return s.Route == Hash || s.Route == Broadcast || s.Route == Stay && s.OnServers
}

// Receive reads the rows that an earlier stage sent to this process.
type Receive struct {
	From   *Stage
	Fields []int // Places in the stage's Output...
	Output []*expr.Column
}

// Columns implements Node.
func (n *Receive) Columns() []*expr.Column { return n.Output }

// Inputs implements Node.
func (*Receive) Inputs() []*Node { return nil }

// Phase is an Aggregate's part in a GROUP BY that servers share.
type Phase uint8

// The phases. Between the last two go the keys, then States.
const (
	Whole   Phase = iota
	Partial       // It outputs States in place of its calls.
	Final         // Its calls have no arguments, and merge the States of its input.
)

// Mergeable reports whether the call can be computed in phases.
func (c *AggregateCall) Mergeable() bool {
	return c.Fn.Folder != nil && c.Fn.OfElements == nil && (!c.Distinct || c.Fn.IgnoresDuplicates)
}

// Share is one process's part in a query that is cut into stages.
type Share struct {
	Query   *Query   // For its IDs and, on the broker, its estimates.
	Stages  []*Stage // In the order in which they run. On a server, those of the broker have no Root.
	Servers int
	Self    int // The servers are numbered from zero, and the broker comes after them.

	// Estimates: what a server's operators and mailboxes will keep, and what all stages will send.
	ServerBytes, SentBytes int64

	PageBytes int64 // The size of the pages that processes send one another. The broker chooses it.
}

// OnServer reports whether the process is one of the servers.
func (s *Share) OnServer() bool { return s.Self < s.Servers }
