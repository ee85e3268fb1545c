// Package querygen generates tables and queries from a seed, and compares answers.
//
// The text is valid in both Spillway and DuckDB, once DuckDB sorts NULL as the
// largest value. Every query has exactly one right answer, up to the order of
// rows where it is not Ordered and to rounding in floating-point outputs:
//
//   - Each expression carries a bound on its magnitude, so none can overflow.
//   - Doubles are multiples of a quarter, so their sums are exact in any order.
//   - A rounded result, such as an average, is only ever an output column.
//   - Whatever depends on order is ordered until ties are indistinguishable.
//
// The same seed and options always give the same text. The package imports only
// the standard library, so that any test may use it.
package querygen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Options choose the SQL that a Generator writes.
type Options struct {
	// All adds joins, subqueries, windows, set operations and CTEs to aggregation.
	All bool
	// Without lists features that no query may use. Tables lose the columns of a listed type.
	Without []Feature
}

// A Query is one statement, without a semicolon.
type Query struct {
	SQL      string
	Ordered  bool      // The order of the rows is part of the answer.
	Features []Feature // Sorted.
	Views    []string  // The statements of Generator.Views that it needs.
}

// Script returns a self-contained reproduction of the query.
func (q Query) Script() string {
	return strings.Join(slices.Concat(q.Views, []string{q.SQL}), ";\n") + ";\n"
}

// A Generator writes queries over one set of tables.
type Generator struct {
	random  *rand.Rand
	options Options
	tables  []table

	// The rest belongs to the query being written.
	used    map[Feature]bool
	views   []string
	ctes    []table
	aliases int
}

// New returns a generator with tables of its own.
func New(seed uint64, options Options) *Generator {
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0)), options: options}
	g.makeTables()
	return g
}

// Views returns the CREATE VIEW statements of the tables, without semicolons.
func (g *Generator) Views() []string {
	var views []string
	for _, t := range g.tables {
		views = append(views, t.view)
	}
	return views
}

// Next returns another query.
func (g *Generator) Next() Query {
	for {
		g.used, g.views, g.ctes, g.aliases = map[Feature]bool{}, nil, nil, 0
		q := g.statement()
		if slices.ContainsFunc(g.options.Without, func(f Feature) bool { return g.used[f] }) {
			continue
		}
		for f := range g.used {
			q.Features = append(q.Features, f)
		}
		slices.Sort(q.Features)
		q.Views = g.views
		return q
	}
}

func (g *Generator) use(f Feature) { g.used[f] = true }

func (g *Generator) chance(percent int) bool { return g.random.IntN(100) < percent }

// between returns a number from lo to hi, both included.
func (g *Generator) between(lo, hi int) int { return lo + g.random.IntN(hi-lo+1) }

func pick[T any](g *Generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// sample returns up to n different elements, in random order.
func sample[T any](g *Generator, from []T, n int) []T {
	var chosen []T
	for _, i := range g.random.Perm(len(from))[:min(n, len(from))] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func (g *Generator) alias() string {
	g.aliases++
	return fmt.Sprintf("q%d", g.aliases)
}

// Tables is Views as CREATE TABLE statements, which spare each query the planning of the views.
func (g *Generator) Tables() []string {
	tables := g.Views()
	for i, view := range tables {
		tables[i] = strings.Replace(view, "CREATE VIEW", "CREATE TABLE", 1)
	}
	return tables
}
