package stream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
)

// How long a query waits for a partition to be claimed, and then for it to catch up.
const (
	claimTime   = handoverTime + 2*time.Second
	catchUpTime = time.Minute
)

var (
	errBehind     = errors.New("this server has not seen its latest commit")
	errElsewhere  = errors.New("it has moved to another server")
	errUnclaimed  = errors.New("it has no owner yet")
	errMerged     = errors.New("its segments have been merged since the statement began; run it again")
	errCatchingUp = errors.New("its new owner is catching up")
)

type viewKey struct {
	statement string
	partition int
}

// view is a tail at one instant. The statement holds it, and so does each scan, which may outlast a statement that is cancelled.
type view struct {
	format.Table
	holders *shared
}

// Open implements consuming.Consumers.
func (in *Ingester) Open(ctx context.Context, r consuming.Request) (format.Table, error) {
	var tails []format.Table
	for _, tail := range r.Tails {
		v, err := in.awaitView(ctx, r, tail)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, v.holders.release)
		tails = append(tails, v)
	}
	return consuming.Concat(tails[0].Fields()[:r.Columns], tails...), nil
}

func (in *Ingester) awaitView(ctx context.Context, r consuming.Request, tail consuming.Tail) (*view, error) {
	key := viewKey{r.Statement, tail.Partition}
	for began := time.Now(); ; sleep(ctx, 5*time.Millisecond) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if known, ok := in.views.Load(key); ok && known.(*view).holders.hold() {
			return known.(*view), nil
		}
		rows, release, err := in.snap(r, tail)
		if err == nil {
			v := &view{Table: rows}
			v.holders = share(func() { in.views.CompareAndDelete(key, v); release() })
			if _, raced := in.views.LoadOrStore(key, v); !raced {
				return v, nil
			}
			release()
			continue
		}
		limit := claimTime
		switch {
		case fault.CodeOf(err) == fault.NoTable:
			return nil, err
		case errors.Is(err, errCatchingUp):
			limit = catchUpTime
		case errors.Is(err, errElsewhere), errors.Is(err, errMerged):
			limit = 0
		}
		if time.Since(began) >= limit {
			return nil, fault.New(fault.Unavailable, "partition %d of table %q cannot be read now: %w", tail.Partition, r.Name, err)
		}
	}
}

// snap returns a tail as it is now, or why it cannot yet.
func (in *Ingester) snap(r consuming.Request, tail consuming.Tail) (rows format.Table, release func(), err error) {
	var o *ownership
	if p := in.partitionOf(r.ID, tail.Partition); p != nil {
		o = p.owned.Load()
	}
	if o != nil { // Before the snapshot, so that no seal passes between that and the keeper's rows.
		o.mu.Lock()
		defer o.mu.Unlock()
	}
	snapshot := in.Catalog.Snapshot()
	defer func() {
		if err != nil {
			snapshot.Close()
		}
	}()
	now, state, err := consuming.Latest(snapshot, r.Name, r.ID)
	if err != nil {
		return nil, nil, err
	}
	if tail.Partition >= len(state.Partitions) || len(now.Columns) < r.Columns {
		return nil, nil, errBehind
	}
	committed, sealed := state.Partitions[tail.Partition], consuming.Sealed(now, tail.Partition, tail.Since)
	switch mine := o != nil && o.fence == committed.Fence; {
	case committed.Fence < tail.Fence || committed.Commits < tail.Commits:
		return nil, nil, errBehind
	case slices.ContainsFunc(sealed, func(s *segment.Segment) bool { return s.Origin.FirstCommit() <= tail.Since }):
		return nil, nil, errMerged // It has rows that the statement's snapshot has too.
	case mine && o.ready.Load() && len(o.fields) >= r.Columns && o.learn(now, state) == nil:
		var done func()
		if err := guard(func() (err error) { rows, done, err = o.keeper.View(now, sealed); return err }); err != nil {
			return nil, nil, err
		}
		o.grant.hold()
		return rows, func() { done(); o.grant.release(); snapshot.Close() }, nil
	case committed.Settled >= tail.Fence:
		return now.Part(sealed...), snapshot.Close, nil // All that was shown before the statement began is sealed.
	case committed.Owner != "" && committed.Owner != in.ID && in.Route(r.ID, tail.Partition, committed.Owner) != in.ID:
		return nil, nil, errElsewhere
	case mine && o.broken == nil && !o.ready.Load():
		return nil, nil, errCatchingUp
	}
	for _, status := range in.Statuses(r.ID) {
		if status.Error != "" && (status.Partition == tail.Partition || status.Partition == consuming.WholeTable) {
			return nil, nil, errors.New(status.Error)
		}
	}
	return nil, nil, errUnclaimed
}

func (v *view) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	if !v.holders.hold() {
		return nil, context.Canceled
	}
	scan, err := v.Table.Scan(spec, mem)
	if err != nil {
		v.holders.release()
		return nil, err
	}
	return &viewScan{scan, sync.OnceFunc(v.holders.release)}, nil
}

type viewScan struct {
	format.Scan
	release func()
}

func (s *viewScan) Close() error {
	defer s.release()
	return s.Scan.Close()
}

// shared frees something when the last of its holders has let go.
type shared struct {
	mu      sync.Mutex
	holders int
	free    func()
}

// share returns a thing that its caller holds.
func share(free func()) *shared { return &shared{holders: 1, free: free} }

// hold reports whether there was still something to hold.
func (s *shared) hold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders > 0 {
		s.holders++
	}
	return s.holders > 0
}

func (s *shared) release() {
	s.mu.Lock()
	s.holders--
	last := s.holders == 0
	if s.mu.Unlock(); last {
		s.free()
	}
}
