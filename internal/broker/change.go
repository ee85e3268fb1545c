package broker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/optimize"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/sql"
)

// The names by which DELETE and UPDATE read their table and the IDs of its rows.
const (
	changedTable = "\x00changed"
	rowID        = "$row"
)

// changeTarget is target for a statement that deletes rows. By a hybrid table's name it would seem to work, and leave the realtime rows.
func (s *statement) changeTarget(parts []sql.Ident) (*catalog.Relation, *segment.Table, error) {
	table, rows, err := s.target(parts)
	if err != nil {
		return nil, nil, err
	}
	name := parts[len(parts)-1]
	if _, realtime := s.names.sides(name.Name); realtime != nil {
		return nil, nil, fault.At(name.Pos, fault.Unsupported, "%q is a hybrid table, whose realtime rows only its stream can change; name %s%s to change the others",
			table.Name, table.Name, catalog.OfflineSuffix)
	}
	return table, rows, nil
}

// lockedTarget is changeTarget that waits its turn,
// and then takes a new snapshot, so that it sees what those before it did.
func (s *statement) lockedTarget(name []sql.Ident) (*catalog.Relation, *segment.Table, error) {
	table, _, err := s.changeTarget(name)
	for err == nil {
		locked := table
		if !locked.TryLock() {
			s.donePlanning() // The holder may be waiting for that memory.
			if err := locked.Lock(s.ctx); err != nil {
				return nil, nil, err
			}
		}
		s.names.snapshot.Close()
		s.names.snapshot = s.catalog.Snapshot()
		s.cleanups = append(s.cleanups, s.names.snapshot.Close)
		var rows *segment.Table
		if table, rows, err = s.changeTarget(name); err == nil && table.SameTable(locked) {
			return table, rows, nil
		}
		locked.Unlock()
	}
	return nil, nil, err
}

// asUpdate returns an UPDATE, a DELETE as one that sets nothing, or nil.
func asUpdate(parsed sql.Statement) *sql.Update {
	if d, ok := parsed.(*sql.Delete); ok {
		return &sql.Update{At: d.At, Table: d.Table, Alias: d.Alias, From: d.Using, Where: d.Where}
	}
	u, _ := parsed.(*sql.Update)
	return u
}

// planChange plans the query that finds the rows of u.
func (s *statement) planChange(u *sql.Update) (*plan.Query, error) {
	table, stored, err := s.changeTarget(u.Table)
	if err != nil {
		return nil, err
	}
	rows, err := s.changedRows(u, table, stored)
	if err == nil {
		_, err = optimize.Query(rows.Query)
	}
	if err != nil {
		return nil, err
	}
	return rows.Query, nil
}

// change deletes the rows that u picks, and if it sets anything, adds their new versions.
func (s *statement) change(u *sql.Update) error {
	table, stored, err := s.lockedTarget(u.Table)
	if err != nil {
		return err
	}
	defer table.Unlock()
	w := s.catalog.Change(table, stored)
	defer w.Close()
	if u.Set == nil && u.From == nil && u.Where == nil {
		w.Clear()
		return s.commitChange(w)
	}
	rows, err := s.changedRows(u, table, stored)
	if err != nil {
		return err
	}
	w.Adds, w.Deletes = u.Set != nil, true
	if err := s.commit(w, &table.Schema, rows, allOf(table.Columns)); err != nil {
		return err
	}
	s.merge(table)
	return nil
}

func (s *statement) refuseAggregates(value sql.Expr) (err error) {
	sql.Walk(value, func(e sql.Expr) bool {
		if call, ok := e.(*sql.Call); ok && call.Over == nil && aggregate.Exists(s.env(), call.Name) && !function.Exists(s.env(), call.Name) {
			err = fault.At(call.Pos(), fault.Validation, "UPDATE cannot use an aggregate, other than in a subquery")
		}
		return err == nil
	})
	return err
}

// changedRows binds the query that gives the new values, if any, and the ID of each row that u picks.
func (s *statement) changedRows(u *sql.Update, table *catalog.Relation, stored *segment.Table) (*source, error) {
	id := rowID
	for slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, id) }) {
		id += "$"
	}
	s.names.changed = bind.Relation{Name: table.Name, Table: stored.WithRowIDs(id), Stats: s.names.stats.Of(table)}
	alias := sql.Ident{Name: cmp.Or(u.Alias.Name, table.Name), Quoted: true, Pos: u.Pos()}
	own := func(column string) sql.SelectItem {
		ref := &sql.ColumnRef{At: u.At, Parts: []sql.Ident{alias, {Name: column, Quoted: true, Pos: u.Pos()}}}
		return sql.SelectItem{Expr: ref}
	}
	from := &sql.Table{At: u.At, Name: []sql.Ident{{Name: changedTable}}, Alias: sql.Alias{Name: alias}}
	body := &sql.Select{At: u.At, From: append([]sql.TableRef{from}, u.From...), Where: u.Where}
	if u.Set != nil {
		named := make([]sql.Ident, len(u.Set))
		for i, set := range u.Set {
			named[i] = set.Name
		}
		places, err := placesOf("table "+strconv.Quote(table.Name), table.Columns, named)
		if err != nil {
			return nil, err
		}
		for _, column := range table.Columns {
			body.Items = append(body.Items, own(column.Name))
		}
		for i, place := range places {
			column, value := &table.Columns[place], u.Set[i].Value
			if err := s.refuseAggregates(value); err != nil {
				return nil, err
			}
			body.Items[place].Expr = &sql.Cast{At: sql.At(value.Pos()), X: s.orDefault(value, column), Type: sql.TypeNameOf(column.Type)}
		}
	}
	body.Items = append(body.Items, own(id))
	return s.bindSource(&sql.Query{At: u.At, Body: body})
}
