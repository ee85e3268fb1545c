// Package bind gives a syntax tree its meaning: it resolves names, settles
// types, and builds a plan that is correct but naive. Push-down, pruning,
// decorrelation and join order are the optimizer's work.
//
// Every expression of a SELECT is first bound over the columns of FROM, with a
// stand-in column for each aggregate, window call and subquery. If the query
// groups, what is evaluated after grouping is then lifted onto the group keys.
// A subquery is joined on at the point where its value is first needed.
//
// The two dialects differ only here and in the function registries.
package bind

import (
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// Limits of one statement, with its views and inlined CTEs written out.
const (
	// MaxViewDepth is the deepest nesting of views.
	MaxViewDepth = 100
	// MaxRelations is the most tables and SELECTs.
	MaxRelations = 50_000
	// MaxTerms is the most columns, constants and operators.
	MaxTerms = 10_000_000
	// MaxGroupingSets is the most grouping sets of one GROUP BY.
	MaxGroupingSets = 4096
)

// Catalog is what a statement may name.
type Catalog interface {
	// Lookup finds a table or view, whatever the case of its name.
	Lookup(name string) (Relation, bool)

	// Names lists the tables and views, for suggestions.
	Names() []string

	// OpenFiles opens the files that the patterns match. The reader is "csv",
	// "parquet" and so on, or "" to go by extension. Option names are in lower case.
	OpenFiles(reader string, patterns []string, options map[string]types.Value) (format.Table, error)
}

// Relation is a table or, if Table is nil, a view.
type Relation struct {
	Name        string
	Table       format.Table
	Stats       tablestats.Table // Of Table; may be nil.
	ViewSQL     string
	ViewQuery   *sql.Query   // Stands for ViewSQL, if set.
	ViewColumns []string     // New names for the view's first columns.
	ViewEnv     function.Env // The dialect that the view was written in.
}

// Query binds a query.
func Query(q *sql.Query, cat Catalog, env function.Env) (_ *plan.Query, err error) {
	defer catch(&err)
	f := newStatement(cat, env)
	rel := f.query(q)
	return &plan.Query{Root: f.defineShared(rel.node), Output: rel.columns, Names: rel.names, Env: env, IDs: f.ids}, nil
}

// Constant computes an expression that refers to no column or table.
func Constant(e sql.Expr, env function.Env) (_ types.Value, err error) {
	defer catch(&err)
	return newStatement(noCatalog{}, env).constant(e, "this value"), nil
}

// Standalone binds an expression that refers to no column or table, and does not compute it.
func Standalone(e sql.Expr, env function.Env) (bound expr.Expr, err error) {
	defer catch(&err)
	f := newStatement(noCatalog{}, env).child(new(scope)).in("this value", 0, noAliases)
	if bound = f.expr(e); usesColumns(bound) {
		f.unsupported(e.Pos(), "a column or subquery in this value")
	}
	return bound, nil
}

type noCatalog struct{}

func (noCatalog) Lookup(string) (Relation, bool) { return Relation{}, false }
func (noCatalog) Names() []string                { return nil }
func (noCatalog) OpenFiles(string, []string, map[string]types.Value) (format.Table, error) {
	return nil, fault.New(fault.Validation, "a constant cannot read files")
}

// statement is the state that all of one statement shares, its views included.
type statement struct {
	cat Catalog
	env function.Env
	ids *plan.IDs

	relations, terms int
	parsed           map[string]*sql.Query       // Views, by their text.
	opened           map[string]format.Table     // Scans of the same rows share one Table, by which the optimizer knows them.
	untyped          map[*expr.Const]*types.Type // Parameters, and where their types are wanted.
	shared           []*cte                      // Each after those that it reads.

	pivoted  map[*sql.PivotKey][]types.Value // Nil while a key's values are being found.
	forPivot bool                            // The statement finds such values for another.
}

// newStatement returns the outermost frame, in which no name is visible.
func newStatement(cat Catalog, env function.Env) *frame {
	s := &statement{cat: cat, env: env, ids: new(plan.IDs), parsed: map[string]*sql.Query{}, opened: map[string]format.Table{}}
	return &frame{statement: s, scope: new(scope)}
}

// failure carries an error from deep in the tree to catch.
type failure struct{ err error }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.err
	default:
		panic(r)
	}
}

// attempt returns the error with which step fails, if it does.
func attempt(step func()) (err error) {
	defer catch(&err)
	step()
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

// at turns a position in the text being bound into one for the user.
func (f *frame) at(pos int) int {
	if f.unseen {
		return fault.NoPos
	}
	return pos
}

func (f *frame) check(pos int, err error) {
	if err != nil {
		panic(failure{fault.Locate(err, f.at(pos))})
	}
}

func (f *frame) fail(pos int, code fault.Code, format string, args ...any) {
	panic(failure{fault.At(f.at(pos), code, format, args...)})
}

func (f *frame) invalid(pos int, format string, args ...any) {
	f.fail(pos, fault.Validation, format, args...)
}

func (f *frame) unsupported(pos int, format string, args ...any) {
	f.fail(pos, fault.Unsupported, format+" is not supported", args...)
}

// spend counts work against the statement's limits.
func (f *frame) spend(relations, terms int) {
	if f.relations += relations; f.relations > MaxRelations {
		f.fail(fault.NoPos, fault.ResourceLimit, "the statement has more than %d tables and SELECTs once its views and CTEs are written out", MaxRelations)
	}
	if f.terms += terms; f.terms > MaxTerms {
		f.fail(fault.NoPos, fault.ResourceLimit, "the statement has more than %d columns and terms once its views and CTEs are written out", MaxTerms)
	}
}

// relation is a bound query or table. Its node may have more columns than it shows.
type relation struct {
	node    plan.Node
	columns []*expr.Column
	names   []string
	order   []plan.SortKey // Of its own ORDER BY, if it has one.
}

// oneRow is the input of a SELECT without FROM.
func oneRow() *plan.Values { return &plan.Values{Rows: [][]expr.Expr{{}}} }

// extend adds definitions to a node's columns.
func extend(node plan.Node, added ...plan.Define) plan.Node {
	columns := node.Columns()
	defines := make([]plan.Define, 0, len(columns)+len(added))
	for _, c := range columns {
		defines = append(defines, plan.Define{Column: c, Expr: c})
	}
	return &plan.Project{Input: node, Defines: append(defines, added...)}
}

// copies returns a new column like each of the given ones.
func (s *statement) copies(columns []*expr.Column) []*expr.Column {
	return mapped(columns, func(c *expr.Column) *expr.Column { return s.ids.NewColumn(c.Name, c.Of) })
}

func mapped[T, U any](list []T, convert func(T) U) []U {
	if len(list) == 0 {
		return nil
	}
	out := make([]U, len(list))
	for i, x := range list {
		out[i] = convert(x)
	}
	return out
}

// fold gives the form in which identifiers are compared.
func fold(name string) string { return strings.ToLower(name) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
