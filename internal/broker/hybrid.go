package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/timeline"
	"github.com/spillway-db/spillway/internal/types"
)

// oneSide before a stored name stands for that table alone, and not for the hybrid table that it may be half of.
const oneSide = "\x00side "

// sides returns the table or view of a name, if there is one, and for a hybrid table its realtime side too.
func (r *resolver) sides(name string) (first, second *catalog.Relation) {
	if first, second = r.snapshot.Sides(name); first == nil {
		return second, nil
	}
	return first, second
}

// hybrid returns a hybrid table as a view: the rows of each side that lie on its side of the boundary.
// A row with no time lies on neither, and so is kept wherever it is.
func (r *resolver) hybrid(offline, realtime *catalog.Relation) (bind.Relation, error) {
	if view, ok := r.hybrids[offline]; ok { // A statement has one boundary for each table.
		return view, nil
	}
	h, err := timeline.NewHybrid(r.catalog, offline, realtime)
	if err != nil {
		return bind.Relation{}, err
	}
	var (
		boundary timeline.Boundary
		split    bool
	)
	if r.firstValue != nil && !r.typesOnly {
		if boundary, split, err = h.Boundary(hybridRows{h, r.firstValue}); err != nil {
			return bind.Relation{}, err
		}
	}
	columns := slices.Clone(offline.Columns)
	for _, c := range realtime.Columns {
		if !hasColumn(offline, c.Name) {
			columns = append(columns, c)
		}
	}
	early, late := selectFrom(offline, columns), selectFrom(realtime, columns)
	if split {
		timeless := &sql.Is{X: columnNamed(h.Name), What: "NULL"}
		early.Where = &sql.Logical{Op: "OR", Args: []sql.Expr{compared(h.Name, "<=", boundary.Value), timeless}}
		late.Where = &sql.Logical{Op: "OR", Args: []sql.Expr{compared(h.Name, ">", boundary.Value), timeless}}
		r.boundaries = append(r.boundaries, result.TimeBoundary{
			Table: offline.Name, Column: h.Name, Value: boundary.Value.String(), Millis: boundary.Millis, Pinned: boundary.Pinned,
		})
	}
	view := bind.Relation{Name: offline.Name, ViewQuery: &sql.Query{Body: &sql.SetOp{Op: "UNION", All: true, Inputs: []sql.QueryBody{early, late}}}}
	if !r.typesOnly {
		if r.hybrids == nil {
			r.hybrids = map[*catalog.Relation]bind.Relation{}
		}
		r.hybrids[offline] = view
	}
	return view, nil
}

func hasColumn(table *catalog.Relation, name string) bool {
	return slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) })
}

func columnNamed(name string) sql.Expr {
	return &sql.ColumnRef{Parts: []sql.Ident{{Name: name, Quoted: true}}}
}

func compared(column, op string, with types.Value) sql.Expr {
	constant := &sql.Cast{X: &sql.Literal{Kind: sql.StringLit, Value: with.String()}, Type: sql.TypeNameOf(with.Type)}
	return &sql.Binary{Op: op, L: columnNamed(column), R: constant}
}

// selectFrom selects columns from one side, with NULL for those that it lacks.
func selectFrom(table *catalog.Relation, columns []catalog.Column) *sql.Select {
	body := &sql.Select{From: []sql.TableRef{&sql.Table{Name: []sql.Ident{{Name: oneSide + table.Name, Quoted: true}}}}}
	for i, c := range columns {
		item := sql.SelectItem{Expr: columnNamed(c.Name), Alias: sql.Ident{Name: c.Name, Quoted: true}}
		if inPlace := i < len(table.Columns) && table.Columns[i].Name == c.Name; !inPlace && !hasColumn(table, c.Name) {
			item.Expr = &sql.Cast{X: &sql.Literal{Kind: sql.NullLit}, Type: sql.TypeNameOf(c.Type)}
		}
		body.Items = append(body.Items, item)
	}
	return body
}

// hybridRows answers a boundary's questions with queries, which statistics let read little.
type hybridRows struct {
	*timeline.Hybrid
	firstValue func(*sql.Query) (types.Value, error)
}

func (h hybridRows) LastOffline() (types.Value, error) {
	return h.first(h.Offline, &sql.Is{X: columnNamed(h.Name), Not: true, What: "NULL"}, true)
}

func (h hybridRows) FirstRealtime(after, upTo types.Value) (types.Value, error) {
	return h.first(h.Realtime, &sql.Logical{Op: "AND", Args: []sql.Expr{compared(h.Name, ">", after), compared(h.Name, "<=", upTo)}}, false)
}

func (h hybridRows) first(table *catalog.Relation, where sql.Expr, descending bool) (types.Value, error) {
	body := selectFrom(table, h.Offline.Columns[h.Field:h.Field+1])
	body.Where = where
	order := []sql.OrderItem{{Expr: columnNamed(h.Name), Desc: descending}}
	return h.firstValue(&sql.Query{Body: body, OrderBy: order, Limit: &sql.Literal{Kind: sql.IntLit, Value: "1"}})
}

// firstValue runs a query of at most one row and column while the statement is bound. No row gives NULL.
func (s *statement) firstValue(q *sql.Query) (value types.Value, _ error) {
	bound, err := bind.Query(q, &s.names, s.env())
	if err != nil {
		return value, cmp.Or(s.names.err, err)
	}
	value = types.NullOf(bound.Output[0].Of)
	err = runner{&s.names, s}.EachValue(bound, func(v types.Value) error { value = v; return nil })
	return value, err
}
