package bind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
)

// kind is a set of the things that only some clauses allow.
type kind uint8

const (
	aggregates kind = 1 << iota
	windows
	unnests
)

func (k kind) String() string {
	switch {
	case k&aggregates != 0:
		return "an aggregate"
	case k&windows != 0:
		return "a window function"
	}
	return "UNNEST"
}

// maxCopied is the size in nodes of the largest expression that is copied to
// each of its uses. A larger one is computed once, so that copies of copies
// cannot multiply.
const maxCopied = 200

// block collects what the expressions of one SELECT, or one ON, need from the plan.
type block struct {
	items   []*item
	aliases map[string]*item

	kinds    map[*expr.Column]kind // What each stand-in column depends on.
	deferred map[*expr.Column]*deferred
	known    map[string]*expr.Column // Stand-ins, by a key that equal calls share.

	cell []expr.Expr // In a PIVOT, conditions on the rows of the aggregates being bound.

	grouping
	named   map[string]*sql.Window
	windows []*plan.Window
	bySpec  map[string]*plan.Window
	unnests []*plan.Unnest       // By depth of nesting.
	depths  map[*expr.Column]int // How many of unnests come before the column exists.
}

// deferred is a column that is added to the plan when an expression needs it.
// It is a subquery if join is set, else an array's elements, else a plain value.
type deferred struct {
	value    expr.Expr
	elements bool

	join     *plan.Join     // Without its Left.
	captured []*expr.Column // What its Right uses of the Left.
	rebind   func() *expr.Column

	placed bool
}

// needs returns the columns that must be there first.
func (d *deferred) needs() []*expr.Column {
	switch {
	case d.join == nil:
		return expr.Columns(d.value)
	case d.join.Test == nil:
		return d.captured
	}
	return append(expr.Columns(d.join.Test), d.captured...)
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (b *block) kindOf(columns []*expr.Column) (k kind) {
	for _, c := range columns {
		k |= b.kinds[c]
	}
	return k
}

func (b *block) postpone(c *expr.Column, d *deferred) *expr.Column {
	put(&b.deferred, c, d)
	put(&b.kinds, c, b.kindOf(d.needs()))
	return c
}

// place adds to node the deferred columns that the expressions need.
func (b *block) place(node plan.Node, es ...expr.Expr) plan.Node {
	if len(b.deferred) == 0 {
		return node
	}
	for _, e := range es {
		if e != nil {
			node = b.placeColumns(node, expr.Columns(e))
		}
	}
	return node
}

func (b *block) placeColumns(node plan.Node, columns []*expr.Column) plan.Node {
	for _, c := range columns {
		d := b.deferred[c]
		if d == nil || d.placed {
			continue
		}
		d.placed = true
		node = b.placeColumns(node, d.needs())
		switch define := (plan.Define{Column: c, Expr: d.value}); {
		case d.join != nil:
			d.join.Left, node = node, d.join
		case d.elements:
			node = &plan.Unnest{Input: node, Arrays: []plan.Define{define}}
		default:
			node = extend(node, define)
		}
	}
	return node
}

// filter keeps the rows of node that meet a condition, which may be nil.
func (b *block) filter(node plan.Node, condition expr.Expr) plan.Node {
	var plain, late []expr.Expr
	for _, c := range conjuncts(condition) {
		if b.pending(c) {
			late = append(late, c)
		} else {
			plain = append(plain, c)
		}
	}
	// Rows that the plain conditions drop cannot make a subquery fail.
	if plain != nil {
		node = &plan.Filter{Input: node, Conditions: plain}
	}
	for _, c := range late {
		node = &plan.Filter{Input: b.place(node, c), Conditions: []expr.Expr{c}}
	}
	return node
}

// pending reports whether e needs a column that is not in the plan yet.
func (b *block) pending(e expr.Expr) bool {
	return len(b.deferred) > 0 && slices.ContainsFunc(expr.Columns(e), func(c *expr.Column) bool {
		return b.deferred[c] != nil && !b.deferred[c].placed
	})
}

func conjuncts(e expr.Expr) (list []expr.Expr) {
	switch e := e.(type) {
	case nil:
		return nil
	case *expr.And:
		for _, arg := range e.Args {
			list = append(list, conjuncts(arg)...)
		}
		return list
	}
	return []expr.Expr{e}
}

// once returns e in a form that may be used several times.
func (f *frame) once(e expr.Expr) expr.Expr {
	size := 0
	expr.Walk(e, func(expr.Expr) bool {
		size++
		return size <= maxCopied
	})
	if size <= maxCopied && !expr.IsVolatile(e) {
		return e
	}
	if folded, ok := expr.Fold(e).(*expr.Const); ok {
		return folded
	}
	return f.block.postpone(f.ids.NewColumn("value", e.Type()), &deferred{value: e})
}

// allow fails unless the clause may hold things of kind k.
func (f *frame) allow(k kind, pos int) {
	if refused := k &^ f.allows; refused != 0 {
		f.invalid(pos, "%s is not allowed in %s", refused, f.clause)
	}
}

// keyOf returns a text that is equal for equal lists of expressions, any of which may be nil.
func keyOf(es ...expr.Expr) string {
	var key strings.Builder
	for _, e := range es {
		part := ""
		if e != nil {
			part = expr.Key(e)
		}
		key.WriteString(strconv.Itoa(len(part)) + ":" + part)
	}
	return key.String()
}

func orderKey(keys []plan.SortKey) string {
	return fmt.Sprintf("%q", mapped(keys, func(k plan.SortKey) string {
		return fmt.Sprint(k.Descending, k.NullsFirst, expr.Key(k.Expr))
	}))
}

func sortExprs(keys []plan.SortKey) []expr.Expr {
	return mapped(keys, func(k plan.SortKey) expr.Expr { return k.Expr })
}

func sortKey(e expr.Expr, o sql.OrderItem) plan.SortKey {
	return plan.SortKey{Expr: e, Descending: o.Desc, NullsFirst: o.Nulls == sql.NullsFirst || o.Nulls == sql.NullsDefault && o.Desc}
}

func (f *frame) sortKeys(items []sql.OrderItem) []plan.SortKey {
	return mapped(items, func(o sql.OrderItem) plan.SortKey { return sortKey(f.expr(o.Expr), o) })
}
