package stage

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// send ends a stage at f, and returns the start of the one that reads it. how has the route.
func (c *cutter) send(f fragment, how plan.Stage) fragment {
	how.Root, how.Output, how.OnServers = f.node, f.node.Columns(), f.onServers
	return c.receive(&how)
}

func (c *cutter) receive(from *plan.Stage) fragment {
	receive := &plan.Receive{From: from, Output: from.Output}
	for field := range from.Output {
		receive.Fields = append(receive.Fields, field)
	}
	return fragment{node: c.like(from.Root, receive), onServers: from.ToServers()}
}

// gather returns the rows of f on the broker.
func (c *cutter) gather(f fragment) fragment {
	if !f.onServers {
		return f
	}
	how := plan.Stage{Route: plan.Gather}
	if f.position != nil {
		how.Order = []plan.SortKey{{Expr: f.position}}
	}
	return c.send(f, how)
}

// shuffle returns the rows of f divided among the servers by keys, or evenly if there are none.
func (c *cutter) shuffle(f fragment, keys []expr.Expr) fragment {
	out := c.send(f, plan.Stage{Route: plan.Hash, Keys: keys})
	for _, key := range keys {
		var holders []*expr.Column
		if column, ok := key.(*expr.Column); ok {
			holders = append(holders, column)
		}
		out.hashed = append(out.hashed, holders)
	}
	return out
}

// hold ends a stage at f whose rows stay where they are, for any number of readers.
func (c *cutter) hold(f fragment, columns []*expr.Column) *plan.Stage {
	return &plan.Stage{Root: f.node, Output: columns, OnServers: f.onServers, Route: plan.Stay, Kept: true}
}

// keyPlaces returns, for each key that f is hashed by, the place among keys of one that has its value.
// It returns nil unless there is one for each.
func (f fragment) keyPlaces(keys []expr.Expr) (places []int) {
	for _, holders := range f.hashed {
		at := slices.IndexFunc(keys, func(key expr.Expr) bool {
			column, ok := key.(*expr.Column)
			return ok && placeOf(holders, column) >= 0
		})
		if at < 0 {
			return nil
		}
		places = append(places, at)
	}
	return places
}

// groups reports whether rows that agree on keys are on one server already.
func (f fragment) groups(keys []expr.Expr) bool { return f.keyPlaces(keys) != nil }

// renamed returns a fragment's hashed in terms of the columns that defines output.
func renamed(hashed [][]*expr.Column, defines []plan.Define) (out [][]*expr.Column) {
	for _, holders := range hashed {
		var now []*expr.Column
		for _, d := range defines {
			if column, ok := d.Expr.(*expr.Column); ok && placeOf(holders, column) >= 0 {
				now = append(now, d.Column)
			}
		}
		out = append(out, now)
	}
	return out
}

// steady returns the keys that have the same value each time they are computed.
func steady(keys []expr.Expr) []expr.Expr {
	return slices.DeleteFunc(slices.Clone(keys), func(e expr.Expr) bool { return expr.IsVolatile(e) || len(expr.Columns(e)) == 0 })
}

func placeOf(columns []*expr.Column, c *expr.Column) int {
	return slices.IndexFunc(columns, func(other *expr.Column) bool { return other.ID == c.ID })
}

func with(columns []*expr.Column, c *expr.Column) []*expr.Column {
	if placeOf(columns, c) >= 0 {
		return columns
	}
	return append(slices.Clip(columns), c)
}

func passing(columns ...*expr.Column) (defines []plan.Define) {
	for _, c := range columns {
		defines = append(defines, plan.Define{Column: c, Expr: c})
	}
	return defines
}
