package stream

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/types"
)

// handoverTime is how long a live owner has to seal and let go before the partition is taken from it.
const handoverTime = 10 * time.Second

// horizonStep is how many offsets a partition's horizon moves at a time, at the cost of a commit.
const horizonStep = 1 << 19

var (
	errFenced   = errors.New("another server has taken the partition")
	errUnwanted = errors.New("the partition is not to be consumed")
	errHeld     = errors.New("another server still holds the partition")
)

// partition is this server's work on one partition, under one definition of its table.
type partition struct {
	*Ingester
	table  *table
	number int
	log    *slog.Logger
	*definition
	budget int64

	cancel context.CancelFunc
	owned  atomic.Pointer[ownership] // It stays to be read after a failure, until the next claim succeeds.

	statusMu sync.Mutex
	status   consuming.Status
}

// ownership lasts from one claim of a partition to the next. But for what mu guards, it is its consumer's alone.
type ownership struct {
	*partition
	fence   int64
	fields  []types.Field
	topicID string
	work    *workspace
	grant   *shared
	stats   opstats.Node

	mu      sync.Mutex
	keeper  consuming.Keeper
	broken  error         // The keeper failed or was closed, and shows nothing more.
	cut     consuming.Cut // While it is being sealed.
	commits int64         // Those that the keeper knows of.
	ready   atomic.Bool   // It shows all that earlier owners may have shown.

	topic   *topic
	located bool
	at      position
	values  [][]byte
	offsets []int64

	offset     int64 // The keeper has the records before it.
	target     int64 // It is ready once it has those before this.
	horizon    int64 // As committed.
	lastMillis int64
	flushed    time.Time
	refused    string // Why the partition must stop, if the keeper refused a record.

	current
	rejects
	merging
}

func (p *partition) update(change func(*consuming.Status)) {
	p.statusMu.Lock()
	defer p.statusMu.Unlock()
	change(&p.status)
}

// trouble notes what keeps the partition from going on, or nil, and logs each change.
func (p *partition) trouble(err error) {
	p.update(func(s *consuming.Status) {
		before := s.Error
		if s.Error = ""; err != nil {
			s.Error = shortened(err.Error())
		}
		switch {
		case s.Error == before:
		case err == nil:
			p.log.Info("consuming again")
		default:
			p.log.Warn("cannot consume; retrying", "error", s.Error)
		}
	})
}

// run consumes until ctx ends or the partition is not wanted, and starts over after any failure.
func (p *partition) run(ctx context.Context) {
	defer func() { p.owned.Swap(nil).close() }()
	var delay backoff
	for waiting := time.Now(); ctx.Err() == nil; {
		began := time.Now()
		switch err := p.attempt(ctx, time.Since(waiting) > handoverTime); {
		case err == nil, errors.Is(err, errUnwanted), fault.CodeOf(err) == fault.NoTable:
			return
		case errors.Is(err, errHeld):
			sleep(ctx, shortPoll)
		default:
			if time.Since(began) > time.Minute {
				delay = backoff{}
			}
			if ctx.Err() == nil || p.owned.Load() != nil {
				p.trouble(err)
			}
			sleep(ctx, delay.next())
			waiting = time.Now()
		}
	}
}

func (p *partition) attempt(ctx context.Context, steal bool) (err error) {
	defer result.Recover(&err)
	work, err := p.openWorkspace(ctx)
	if err != nil {
		return err
	}
	defer p.closeWorkspace()
	o := &ownership{partition: p, work: work, fields: p.relation.Fields()}
	if o.topic, err = connect(p.spec.Kafka, p.batchBytes()); err != nil {
		return err
	}
	defer o.topic.close()
	if err := o.claim(steal); err != nil {
		return err
	}
	p.owned.Swap(nil).close()
	if err := o.open(ctx); err != nil {
		return err
	}
	p.owned.Store(o)
	defer func() { err = errors.Join(err, o.awaitSeal()) }()
	return o.consume(ctx)
}

// wanted reports whether a partition needs an owner. One that was left unsettled does, if only to settle it.
func wanted(state *consuming.State, number int) bool {
	p := state.Partitions[number]
	return p.Consuming() || !state.Paused && state.Restart == "" && p.Stopped == ""
}

// claim raises the partition's fence, so that no earlier owner can commit.
func (o *ownership) claim(steal bool) error {
	return consuming.Update(o.Catalog, o.relation, func(state *consuming.State) error {
		p := &state.Partitions[o.number]
		switch {
		case !wanted(state, o.number):
			return errUnwanted
		case p.Owner != "" && p.Owner != o.ID && !steal && o.isLive(p.Owner):
			return errHeld
		}
		if o.target = p.Horizon; !p.Consuming() {
			o.target, p.Horizon, p.Forced = p.Offset, p.Offset+horizonStep, state.Forced
		}
		p.Owner, p.Fence = o.ID, p.Fence+1
		o.fence, o.commits, o.offset, o.counted, o.topicID = p.Fence, p.Commits, p.Offset, p.Counted, state.TopicID
		o.horizon, o.current = p.Horizon, current{start: p.Offset, forced: p.Forced, room: o.spec.SealRows}
		return nil
	})
}

// open opens the keeper on what is committed.
func (o *ownership) open(ctx context.Context) error {
	grant, err := o.admit(ctx, o.budget)
	if err != nil {
		return err
	}
	o.grant = share(grant.Close)
	snapshot := o.Catalog.Snapshot()
	defer snapshot.Close()
	table, state, err := consuming.Latest(snapshot, o.relation.Name, o.relation.ID())
	switch {
	case err != nil:
	case state.Partitions[o.number].Fence != o.fence:
		err = errFenced
	case len(table.Columns) != len(o.fields):
		err = errUnwanted // Another definition is on its way.
	default:
		err = guard(func() (err error) {
			o.keeper, err = openKeeper(ctx, consuming.Site{
				Spec: o.spec, Partition: o.number, Catalog: o.Catalog, Refuse: o.refuse, Table: table,
				Mem: grant.Account("a consuming segment", &o.stats), Budget: o.budget,
			})
			return err
		})
	}
	if err != nil {
		o.grant.release()
		return err
	}
	o.log.Info("consuming", "offset", o.offset, "fence", o.fence)
	return o.flush()
}

// guard runs work, and turns its panic into an error.
func guard(work func() error) (err error) {
	defer result.Recover(&err)
	defer memory.Catch(&err)
	return work()
}

// use runs work on the keeper. If that fails the keeper is in no known state.
func (o *ownership) use(work func() error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken == nil {
		o.broken = guard(work)
	}
	return o.broken
}

// advance notes that the keeper has all that it will get of the records before an offset.
func (o *ownership) advance(offset int64) {
	if offset > o.offset && o.offset == o.start {
		o.began = o.Now()
	}
	o.offset = max(o.offset, offset)
}

// reach makes sure that the horizon is past an offset, before its record is shown.
func (o *ownership) reach(offset int64) error {
	if offset < o.horizon {
		return nil
	}
	o.horizon = offset + horizonStep
	return consuming.Update(o.Catalog, o.relation, o.fenced(func(p *consuming.Partition) { p.Horizon = o.horizon }))
}

// flush shows queries all that was read.
func (o *ownership) flush() error {
	var rows int64
	if err := o.use(func() error { rows, _, _ = o.keeper.Size(); return o.keeper.Flush() }); err != nil {
		return err
	}
	if o.flushed = time.Now(); o.offset >= o.target {
		o.ready.Store(true)
	}
	o.update(func(s *consuming.Status) {
		s.Offset, s.ConsumingRows, s.LastRecordMs = o.offset, rows, max(s.LastRecordMs, o.lastMillis)
	})
	return nil
}

// learn tells the keeper of a commit that now has. The caller holds mu.
func (o *ownership) learn(now *catalog.Relation, state *consuming.State) error {
	switch p := state.Partitions[o.number]; {
	case p.Fence != o.fence:
		return errFenced
	case p.Commits != o.commits && o.broken == nil:
		o.broken = guard(func() error { return o.cut.Committed(now) })
		o.cut, o.commits = nil, p.Commits
	}
	return o.broken
}

// close frees what no query is reading. o may be nil.
func (o *ownership) close() {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = guard(func() error { o.keeper.Close(); return nil }) // The grant takes back whatever is left.
	o.broken = errFenced
	o.grant.release()
}
