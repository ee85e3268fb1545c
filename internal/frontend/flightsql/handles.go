package flightsql

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/sql"
)

// Limits of tickets and prepared statements.
const (
	MaxHandles    = 1000 // Of both kinds together, for each user.
	TicketLife    = 5 * time.Minute
	StatementLife = time.Hour // From its last use.
)

// A request is a text with its arguments. It is immutable.
type request struct {
	text string
	args []sql.Argument
}

// A handle is a ticket or a prepared statement.
type handle struct {
	request
	owner    string
	prepared bool
	charge   remote.Charge
	expiry   *time.Timer
	stop     context.CancelCauseFunc // Set while a ticket is being redeemed.
}

// handles is every user's handles.
type handles struct {
	host  *remote.Host
	mu    sync.Mutex
	byID  map[string]*handle
	owned map[string]int
}

var errNoHandle = status.Error(codes.NotFound, "there is no such ticket or prepared statement: it was used, was closed or has expired")

func (hs *handles) add(ctx context.Context, r request, prepared bool) ([]byte, error) {
	id, h := rand.Text(), &handle{owner: callerOf(ctx).user.Name(), prepared: prepared, charge: hs.host.NewCharge()}
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.owned[h.owner] >= MaxHandles {
		return nil, fault.New(fault.ResourceLimit, "a user may have at most %d tickets and prepared statements; close some", MaxHandles)
	}
	if err := h.hold(r); err != nil {
		return nil, err
	}
	life := TicketLife
	if prepared {
		life = StatementLife
	}
	h.expiry = time.AfterFunc(life, func() { hs.drop(id) })
	hs.byID[id] = h
	hs.owned[h.owner]++
	return []byte(id), nil
}

func (h *handle) hold(r request) error {
	err := h.charge.Resize(remote.Footprint(r.text, r.args, nil))
	if err == nil {
		h.request = r
	}
	return err
}

// use calls do with the caller's handle, under the lock. Another user's handle is as good as absent.
func (hs *handles) use(ctx context.Context, id []byte, prepared bool, do func(*handle) error) error {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.byID[string(id)]
	if h == nil || h.prepared != prepared || h.owner != callerOf(ctx).user.Name() {
		return errNoHandle
	}
	return do(h)
}

// statement returns a prepared statement's request, with arguments that the caller may change.
func (hs *handles) statement(ctx context.Context, id []byte) (r request, err error) {
	err = hs.use(ctx, id, true, func(h *handle) error {
		h.expiry.Reset(StatementLife)
		r = request{h.text, slices.Clone(h.args)}
		return nil
	})
	return r, err
}

func (hs *handles) drop(id string) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.remove(id)
}

// remove needs the lock.
func (hs *handles) remove(id string) {
	if h := hs.byID[id]; h != nil {
		h.expiry.Stop()
		h.charge.Release()
		hs.owned[h.owner]--
		delete(hs.byID, id)
	}
}

func (hs *handles) closeAll() {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for id := range hs.byID {
		hs.remove(id)
	}
}
