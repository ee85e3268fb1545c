package controller

import (
	"context"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
)

// obeyTime is how long a request waits for the servers to obey it. They still do after that.
const obeyTime = 15 * time.Second

// Consumption is a realtime table's committed state.
type Consumption struct {
	Name, ID string // The name has no type.
	*consuming.State
}

func (c *Controller) realtime(user *auth.User, action auth.Action, name string) (*catalog.Relation, *consuming.State, error) {
	tables, err := c.tables(user, action, name)
	if err != nil {
		return nil, nil, err
	}
	table := tables[len(tables)-1]
	if state, ok := consuming.StateOf(table); ok {
		return table, state, nil
	}
	return nil, nil, fault.New(fault.NoTable, "there is no realtime table %.200q", name)
}

// Consumption describes a realtime table.
func (c *Controller) Consumption(user *auth.User, name string) (Consumption, error) {
	table, state, err := c.realtime(user, auth.Read, name)
	if err != nil {
		return Consumption{}, err
	}
	return Consumption{table.RawName(), table.ID(), state}, nil
}

// Rejects returns the latest bad records and lost offsets of one partition of a table.
func (c *Controller) Rejects(of Consumption, partition int) ([]consuming.Reject, error) {
	snapshot := c.catalog.Snapshot()
	defer snapshot.Close()
	table, state, err := consuming.Latest(snapshot, catalog.RealtimeName(of.Name), of.ID)
	if err != nil {
		return nil, err
	}
	return consuming.ReadRejects(table, state.Partitions[partition])
}

// Pause has every partition sealed and left alone.
func (c *Controller) Pause(ctx context.Context, user *auth.User, name, comment string) (Consumption, error) {
	if len(comment) > 1000 {
		return Consumption{}, invalid("the comment may have at most 1000 bytes")
	}
	pause := func(s *consuming.State) { s.Paused, s.Comment = true, comment }
	return c.direct(ctx, user, name, pause, func(s *consuming.State) bool { return !s.Paused || !s.Consuming() })
}

// Resume goes on after a pause, and tries stopped partitions again. from is lastConsumed, smallest, largest or empty.
func (c *Controller) Resume(ctx context.Context, user *auth.User, name, from string) (Consumption, error) {
	restart := fold(from)
	if restart == "lastconsumed" {
		restart = ""
	}
	if restart != "" && restart != "smallest" && restart != "largest" {
		return Consumption{}, invalid("consumeFrom must be lastConsumed, smallest or largest, not %.100q", from)
	}
	resume := func(s *consuming.State) {
		s.Paused, s.Comment, s.Restart = false, "", restart
		for i := range s.Partitions {
			s.Partitions[i].Stopped = ""
		}
	}
	return c.direct(ctx, user, name, resume, func(s *consuming.State) bool { return s.Restart == "" })
}

// ForceCommit has every consuming segment sealed. It reports whether they have been.
func (c *Controller) ForceCommit(ctx context.Context, user *auth.User, name string) (_ Consumption, done bool, _ error) {
	var request int64
	obeyed := func(s *consuming.State) bool {
		return !slices.ContainsFunc(s.Partitions, func(p consuming.Partition) bool { return p.Consuming() && p.Forced < request })
	}
	now, err := c.direct(ctx, user, name, func(s *consuming.State) { s.Forced++; request = s.Forced }, obeyed)
	return now, err == nil && obeyed(now.State), err
}

// direct commits a change to a table's state, and waits a while for the servers to obey.
func (c *Controller) direct(ctx context.Context, user *auth.User, name string, edit func(*consuming.State), obeyed func(*consuming.State) bool) (Consumption, error) {
	table, _, err := c.realtime(user, auth.Update, name)
	if err == nil {
		err = consuming.Update(c.catalog, table, func(s *consuming.State) error { edit(s); return nil })
	}
	if err != nil {
		return Consumption{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, obeyTime)
	defer cancel()
	for {
		snapshot := c.catalog.Snapshot()
		_, state, err := consuming.Latest(snapshot, table.Name, table.ID())
		if snapshot.Close(); err != nil || obeyed(state) || ctx.Err() != nil {
			return Consumption{table.RawName(), table.ID(), state}, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}
