package node

import (
	"context"
	"strconv"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/rpc"
	"github.com/spillway-db/spillway/internal/topology"
)

// A controller lists and cancels the statements of a broker by these calls.
const (
	callRunning = "running"
	callCancel  = "cancel"
)

type statementCall struct {
	User       string `json:"user"`
	ID         string `json:"id"`
	ByClientID bool   `json:"byClientId"`
}

// AnswerControllers lets controllers see and cancel the statements of the users that they have authenticated.
func (n *Node) AnswerControllers(e *engine.Engine, users *auth.Users) {
	find := func(name string) (user *auth.User, known bool) {
		if users.Enabled() {
			user, _ = users.Secret(name)
		}
		return user, user != nil || !users.Enabled()
	}
	rpc.Answer(n.Endpoint, callRunning, func(c statementCall) map[uint64]string {
		const shownBytes = 4 << 10
		running := map[uint64]string{}
		if user, known := find(c.User); known {
			for id, text := range e.Running(user) {
				running[id] = text[:min(len(text), shownBytes)]
			}
		}
		return running
	})
	rpc.Answer(n.Endpoint, callCancel, func(c statementCall) bool {
		user, known := find(c.User)
		if c.ByClientID {
			return known && e.CancelClient(user, c.ID)
		}
		id, err := strconv.ParseUint(c.ID, 10, 64)
		return known && err == nil && e.Cancel(user, id)
	})
}

// Running returns the start of each of a user's statements on a broker, by its id.
func (n *Node) Running(ctx context.Context, broker topology.Node, user string) (map[uint64]string, error) {
	return ask[map[uint64]string](ctx, n.Endpoint, broker, callRunning, statementCall{User: user})
}

// Cancel fails a user's statement on a broker, and reports whether there was one.
func (n *Node) Cancel(ctx context.Context, broker topology.Node, user, id string, byClientID bool) (bool, error) {
	return ask[bool](ctx, n.Endpoint, broker, callCancel, statementCall{user, id, byClientID})
}

func ask[Reply any](ctx context.Context, e *rpc.Endpoint, broker topology.Node, name string, c statementCall) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	reply, err := rpc.Call[Reply](ctx, e, broker.RPC, name, c)
	if err != nil {
		err = fault.New(fault.Unavailable, "broker %s does not answer: %w", broker.ID, err)
	}
	return reply, err
}
