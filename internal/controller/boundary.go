package controller

import (
	"context"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/timeline"
	"github.com/spillway-db/spillway/internal/types"
)

func (c *Controller) hybrid(user *auth.User, name string) (*timeline.Hybrid, error) {
	sides, err := c.tables(user, auth.Update, c.Untyped(name))
	if err != nil {
		return nil, err
	} else if len(sides) < 2 {
		return nil, fault.New(fault.NoTable, "table %q is not hybrid", sides[0].RawName())
	}
	return timeline.NewHybrid(c.catalog, sides[0], sides[1])
}

// PinTimeBoundary fixes a hybrid table's boundary at its offline side's greatest time, and returns that.
func (c *Controller) PinTimeBoundary(ctx context.Context, user *auth.User, name string) (time.Time, error) {
	h, err := c.hybrid(user, name)
	if err != nil {
		return time.Time{}, err
	}
	end, ok, err := h.OfflineEnd(func() (types.Value, error) { return c.greatest(ctx, h) })
	if err == nil && !ok {
		err = invalid("table %q has no offline row with a time, so there is nowhere to pin its boundary", h.Offline.Name)
	}
	if err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(end).UTC(), h.Pin(c.catalog, &end)
}

func (c *Controller) greatest(ctx context.Context, h *timeline.Hybrid) (types.Value, error) {
	var output projection
	output.add(h.Name, call("max", column(h.Name)))
	query := output.from(&sql.Table{Name: []sql.Ident{ident(sideOf(h.Offline.Name, false).String())}})
	r := c.broker.ExecuteTree(ctx, session.Remote("controller", nil), "the time boundary of "+h.Offline.Name, query)
	defer r.Close()
	if b := r.Next(ctx); b != nil {
		return b.Cols[0].Value(0), nil
	}
	return types.NullOf(h.Type), r.Err()
}

// UnpinTimeBoundary lets a hybrid table's boundary follow its rows again.
func (c *Controller) UnpinTimeBoundary(user *auth.User, name string) error {
	h, err := c.hybrid(user, name)
	if err != nil {
		return err
	}
	return h.Pin(c.catalog, nil)
}
