package controller

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/timeline"
)

// The types of table.
const (
	Offline  = "OFFLINE"
	Realtime = "REALTIME"
)

// Side is the offline or the realtime table of a name. A hybrid table has both.
type Side struct{ Name, Type string }

// String returns the name with its type.
func (s Side) String() string { return s.Name + "_" + s.Type }

// Stored returns the table's name in the catalog, which the controller's methods take to mean this side.
func (s Side) Stored() string {
	if s.Type == Realtime {
		return catalog.RealtimeName(s.Name)
	}
	return s.Name
}

func sideOf(name string, realtime bool) Side {
	if realtime {
		return Side{name, Realtime}
	}
	return Side{name, Offline}
}

func (c *tableConfig) side() Side { return sideOf(c.name, c.realtime) }

// resolve returns the tables that a name stands for, the offline one first.
func (c *Controller) resolve(name string) []*catalog.Relation {
	snapshot := c.catalog.Snapshot()
	defer snapshot.Close()
	if _, ok := snapshot.Lookup(name); !ok {
		name = strings.TrimPrefix(name, "default.")
	}
	offline, realtime := snapshot.Sides(name)
	return slices.DeleteFunc([]*catalog.Relation{offline, realtime}, func(r *catalog.Relation) bool { return r == nil || r.View != nil })
}

// tablesNamed is resolve for a raw name, such as a schema's.
func (c *Controller) tablesNamed(name string) []*catalog.Relation {
	return slices.DeleteFunc(c.resolve(name), func(r *catalog.Relation) bool { return !strings.EqualFold(r.RawName(), name) })
}

// Untyped returns the raw name of the table that a name stands for, which may have its type after it.
func (c *Controller) Untyped(name string) string {
	if r := c.lookup(name); r != nil {
		return r.RawName()
	}
	return catalog.RawName(strings.TrimPrefix(name, "default."))
}

// Types returns the types that a raw name has. A view counts as offline.
func (c *Controller) Types(name string) (kinds []string) {
	if c.lookup(name) != nil {
		kinds = append(kinds, Offline)
	}
	if r := c.lookup(catalog.RealtimeName(name)); r != nil && r.IsRealtime() {
		kinds = append(kinds, Realtime)
	}
	return kinds
}

// tables returns the tables on which a user wants to act, at least one. They may be damaged.
func (c *Controller) tables(user *auth.User, action auth.Action, name string) ([]*catalog.Relation, error) {
	found, raw := c.resolve(name), c.Untyped(name)
	if len(found) > 0 {
		raw = found[0].RawName()
	}
	if err := user.CheckAs(action, raw, name); err != nil {
		return nil, err
	}
	if len(found) > 0 {
		return found, nil
	}
	known, _ := c.Tables(user, false)
	return nil, fault.New(fault.NoTable, "table %.200q does not exist%s", name, fault.DidYouMean(raw, known))
}

// table is tables for one table: of a hybrid table's two, the offline one.
func (c *Controller) table(user *auth.User, action auth.Action, name string) (*catalog.Relation, error) {
	found, err := c.tables(user, action, name)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// Sides returns the tables that a name stands for, at least one. If kind is not empty, they are of that type.
func (c *Controller) Sides(user *auth.User, action auth.Action, name, kind string) (sides []Side, _ error) {
	found, err := c.tables(user, action, name)
	for _, table := range found {
		if side := sideOf(table.RawName(), table.IsRealtime()); kind == "" || kind == side.Type {
			sides = append(sides, side)
		}
	}
	if err == nil && len(sides) == 0 {
		err = fault.New(fault.NoTable, "there is no %s table %.200q", strings.ToLower(kind), name)
	}
	return sides, err
}

// checkHybrid refuses a config whose table could not be split in time from the other of its name.
func (c *Controller) checkHybrid(config *tableConfig, s *schema) error {
	for _, table := range c.tablesNamed(config.name) {
		if table.IsRealtime() == config.realtime {
			continue
		}
		other, err := configOf(table)
		if err != nil {
			return err
		}
		column, place := config.timeColumn(), s.find(config.timeColumn().text())
		shared := place >= 0 && (table.PinotConfig == "" || strings.EqualFold(column.text(), other.timeColumn().text()))
		if column.require(shared, "must name the time column that table %s names, because the two make a hybrid table", other.side()); shared {
			text, _ := s.fields[place].spec["format"].(string)
			f, ok := timeline.NewFormat(s.fields[place].Type, text)
			column.require(ok && f.Ordered(), "must be in dateTimeFieldSpecs and sort by time, as numbers and yyyy-MM-dd do, to split a hybrid table")
		}
	}
	return config.root.err
}
