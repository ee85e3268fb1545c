// Package optimize rewrites a bound plan into one that package physical can
// run, and run fast: it has no lateral join, and no set operation but UNION ALL.
//
// Every rewrite keeps the answer. An expression that can fail is never moved to
// where it sees rows that a filter, a join or a CASE kept from it, with one
// exception: an equality between two inputs may always become a join's key. A
// volatile expression is neither moved nor repeated. Estimates choose among
// equivalent plans, and decide nothing else.
//
// Columns are known by ID, so a rewrite may reorder a node's columns or add some.
package optimize

import (
	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
)

// rewriteRounds is how often the rules that feed one another are run.
const rewriteRounds = 3

// MaxJoinDepth is the most joins and subqueries that any row may have to pass
// through. The time and memory of planning grow with its square.
const MaxJoinDepth = 1000

type optimizer struct {
	*plan.Query
	estimator *estimator // Set once the rewrites are done.
	err       error      // The first failure. The pass that meets it runs on, and its plan is dropped.
}

// A pass takes the plan's root and returns the new one.
type pass struct {
	name string
	run  func(*optimizer, plan.Node) plan.Node
}

var passes = func() []pass {
	tidy := pass{"tidy", (*optimizer).tidy}
	merge := pass{"merge projections", (*optimizer).mergeProjects}
	push := pass{"push conditions", (*optimizer).pushConditions}
	prune := pass{"prune columns", (*optimizer).pruneColumns}

	all := []pass{
		{"lower set operations", (*optimizer).lowerSetOps},
		tidy, merge, push, merge,
		{"decorrelate", (*optimizer).decorrelate},
		{"drop sorts", (*optimizer).dropSorts},
	}
	for round := range rewriteRounds {
		if round == rewriteRounds-1 {
			all = append(all, pass{"inline large joins", (*optimizer).inlineLargeJoins}, pass{"fuse repeats", (*optimizer).fuseRepeats})
		}
		all = append(all,
			pass{"inline shared rows", (*optimizer).inlineShared},
			pass{"relax subquery joins", (*optimizer).relaxSubqueryJoins},
			pass{"outer to inner", (*optimizer).strengthenJoins},
			push, tidy, prune, merge)
	}
	return append(all,
		pass{"hash quantifiers", (*optimizer).hashQuantifiers},
		pass{"stage rollups", (*optimizer).stageRollups},
		pass{"order joins", (*optimizer).orderJoins},
		pass{"cascade rollups", (*optimizer).cascadeRollups},
		pass{"group early", (*optimizer).groupEarly},
		pass{"push limits", (*optimizer).pushLimits},
		pass{"filter in scans", (*optimizer).filterInScans},
		prune)
}()

// Query rewrites q in place, and returns the rows that it expects of each node.
func Query(q *plan.Query) (*Estimates, error) {
	return run(q, func(string) error { return nil })
}

func run(q *plan.Query, afterPass func(name string) error) (*Estimates, error) {
	if joinDepth(q.Root) > MaxJoinDepth {
		return nil, fault.New(fault.ResourceLimit, "the query chains more than %d joins and subqueries", MaxJoinDepth)
	}
	o := &optimizer{Query: q}
	for _, p := range passes {
		q.Root = p.run(o, q.Root)
		if o.err != nil {
			return nil, o.err
		}
		if err := afterPass(p.name); err != nil {
			return nil, err
		}
	}
	estimates := o.estimator.final(q.Root)
	q.Rows, q.Confidence, q.Width, q.Cost = estimates.Rows, estimates.Confidence, estimates.Width, estimates.cost
	return estimates, nil
}

func joinDepth(n plan.Node) (depth int) {
	for _, input := range n.Inputs() {
		depth = max(depth, joinDepth(*input))
	}
	if _, ok := n.(*plan.Join); ok {
		depth++
	}
	return depth
}

func (o *optimizer) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// call binds a function of the standard dialect.
func (o *optimizer) call(name string, args ...expr.Expr) expr.Expr {
	e, err := expr.NewCall(function.Env{}, name, args, nil, fault.NoPos)
	if err != nil {
		o.fail(err)
		return args[0]
	}
	return e
}

// aggregateCall binds an aggregate of the standard dialect that takes args as they are.
func (o *optimizer) aggregateCall(name string, args ...expr.Expr) plan.AggregateCall {
	described := make([]function.Arg, len(args))
	for i, arg := range args {
		described[i].Type = arg.Type()
	}
	fn, err := aggregate.Bind(function.Env{}, name, described, false)
	if err != nil {
		o.fail(err)
		fn = &aggregate.Bound{Name: name}
	}
	return plan.AggregateCall{Column: o.IDs.NewColumn(name, fn.Result), Fn: fn, Args: args, Pos: fault.NoPos}
}

// define gives e a new column.
func (o *optimizer) define(name string, e expr.Expr) plan.Define {
	return plan.Define{Column: o.IDs.NewColumn(name, e.Type()), Expr: e}
}

// twin returns a new column like c.
func (o *optimizer) twin(c *expr.Column) *expr.Column { return o.IDs.NewColumn(c.Name, c.Of) }

func (o *optimizer) twins(columns []*expr.Column) []*expr.Column {
	twins := make([]*expr.Column, len(columns))
	for i, c := range columns {
		twins[i] = o.twin(c)
	}
	return twins
}
