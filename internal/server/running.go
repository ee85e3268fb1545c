package server

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

// What a result may hold when its options do not say.
const (
	defaultSpoolMemory = 100 << 20
	defaultSpoolDisk   = 1 << 30

	// A lone client gains nothing from a long queue: it would only write to disk what it is about to read.
	loneSpoolMemory = 8 << 20

	readerBytes = 512 << 10 // A page, and the vectors over it.
)

// spoolLimits returns the limits of p's result. Reserved is what its estimate asks for.
func (s *Server) spoolLimits(p *physical.Plan, opts session.Options) spool.Limits {
	l := spool.Limits{Memory: min(defaultSpoolMemory, s.share(opts)/8), Disk: defaultSpoolDisk, Rows: opts.RowsLimit, Keep: opts.Cursor}
	if !s.cfg.Shared && opts.SpoolMemory == session.EnginesChoice && opts.SpoolDisk == session.EnginesChoice {
		l.Memory, l.Disk = min(loneSpoolMemory, s.share(opts)/16), 0
	}
	if opts.SpoolMemory != session.EnginesChoice {
		l.Memory = opts.SpoolMemory
	}
	if opts.SpoolDisk != session.EnginesChoice {
		l.Disk = opts.SpoolDisk
	}
	if l.Disk = min(l.Disk, s.cfg.SpillQueryBytes, s.cfg.SpillProcessBytes); opts.ScratchLimit != scratch.NoLimit {
		l.Disk = min(l.Disk, opts.ScratchLimit)
	}
	switch {
	case opts.Direct && !opts.Cursor:
		return spool.Limits{Rows: l.Rows}
	case !s.cfg.SpillEnabled:
		l.Disk = 0
	case s.cfg.SpillAlways:
		l.Memory, l.Disk = 0, max(l.Disk, min(loneSpoolMemory, s.cfg.SpillQueryBytes, s.cfg.SpillProcessBytes))
	}
	l.Reserved = min(p.ResultBytes, l.Memory)
	return l
}

func resultStats(p *physical.Plan, l spool.Limits) *opstats.Node {
	return &opstats.Node{Type: "MAILBOX_RECEIVE", Name: "Result", Children: []*opstats.Node{p.Stats}, Detail: fmt.Sprintf(
		"estimate: %d rows, %s; cost: %.6g; spool: %s requested, at most %s in memory and %s on disk",
		p.ResultRows, config.FormatSize(p.ResultBytes), p.Cost, config.FormatSize(l.Reserved), config.FormatSize(l.Memory), config.FormatSize(l.Disk))}
}

// Start admits q and starts it. Ending ctx fails it. The statistics are final once
// the rows are closed. Only a cursor's rows can be awaited and sought.
func (s *Server) Start(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64) (result.Stored, *opstats.Node, error) {
	p, err := s.build(q, opts)
	if err != nil {
		return nil, nil, err
	}
	limits := s.spoolLimits(p, opts)
	r := &running{server: s, stats: resultStats(p, limits), written: make(chan struct{}), cursor: opts.Cursor}
	p.Want += limits.Reserved
	var planCharge *memory.Account
	if r.grant, planCharge, err = s.admit(ctx, p, opts, planBytes, 0); err != nil {
		return nil, nil, err
	}
	limits.Reserved = min(limits.Reserved, r.grant.Size()/8)
	r.grant.SetAside(limits.Reserved)
	r.mem = r.grant.Account("the result", r.stats)
	r.spool = spool.NewResult(p.Types, r.mem, limits, r.stats)
	r.reader = r.spool.Drain(r.mem)
	ctx, r.stop = context.WithCancelCause(ctx)
	r.open(ctx)
	watch(ctx, q, r.stats)
	go func() {
		defer close(r.written)
		r.err = guard(func() error { return explainEnd(ctx, p.Run(ctx, s.scheduler, r.grant, r.spool)) })
		r.grant.ShrinkAside(p.Buffers)
		if r.cursor { // It outlives its statement.
			planCharge.Close()
			r.grant.ShrinkAside(planBytes)
			r.grant.Retire(0)
		} else {
			r.grant.Retire(readerBytes)
		}
		r.spool.Close(r.err)
	}()
	return r, r.stats, nil
}

// running is a stage whose rows are being read. Its operators run at their own
// speed, and their memory is back as soon as the last row is in the spool.
type running struct {
	server *Server
	grant  *memory.Grant
	mem    *memory.Account
	stats  *opstats.Node
	spool  *spool.Spool
	cursor bool

	stop    context.CancelCauseFunc
	written chan struct{} // Closed when the operators have stopped.
	err     error         // Why, once they have.

	reading   sync.Mutex // Held by the reader while it is in a call, and by expiry.
	reader    *spool.Reader
	skip      int64 // Rows before the one that was sought.
	part      *vector.Batch
	ended     error
	idleSince atomic.Int64 // In Unix nanoseconds; zero during a call.
	expiry    *time.Timer
	unwatch   func() bool // Nil for a cursor.
}

func (r *running) open(ctx context.Context) {
	r.reading.Lock()
	defer r.reading.Unlock()
	r.idleSince.Store(time.Now().UnixNano())
	if timeout := r.server.cfg.ResultIdleTimeout; timeout > 0 && !r.cursor {
		r.expiry = time.AfterFunc(timeout, r.expire)
	}
	if !r.cursor {
		r.unwatch = context.AfterFunc(ctx, func() { r.interrupt(context.Cause(ctx)) })
	}
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.server.results[r] = struct{}{}
}

func (r *running) idleFor() time.Duration {
	if since := r.idleSince.Load(); since != 0 {
		return time.Since(time.Unix(0, since))
	}
	return 0
}

func (r *running) isStuckFor(d time.Duration) bool {
	select {
	case <-r.written:
		return r.idleFor() >= d
	default:
		return r.idleFor() >= d && r.spool.Stalled()
	}
}

// interrupt fails the result without waiting for its reader. A time limit is on the operators, and spares one that they finished.
func (r *running) interrupt(why error) {
	if <-r.written; r.err == nil && fault.CodeOf(why) == fault.Timeout {
		return
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.ended == nil {
		r.discard(cmp.Or(r.err, why))
	}
}

func (r *running) expire() {
	r.reading.Lock()
	defer r.reading.Unlock()
	timeout := r.server.cfg.ResultIdleTimeout
	switch idle := r.idleFor(); {
	case r.ended != nil:
	case idle < timeout:
		r.expiry.Reset(timeout - idle)
	default:
		r.discard(fault.New(fault.Timeout, "the result expired, as nobody read it for %s (spillway.result.idle.timeout.ms)", timeout))
	}
}

// discard frees all of the result but the batch that its reader may still be looking at.
func (r *running) discard(why error) {
	r.end(why)
	r.spool.Release()
	r.grant.Retire(0)
}

func (r *running) end(why error) {
	r.ended = why
	r.stop(why)
	<-r.written
}

func (r *running) Next(ctx context.Context) (b *vector.Batch, err error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.ended != nil {
		return nil, r.ended
	}
	r.idleSince.Store(0)
	start := time.Now()
	for b, err = r.reader.Next(ctx); b != nil && r.skip >= int64(b.Rows); b, err = r.reader.Next(ctx) {
		r.skip -= int64(b.Rows)
	}
	if b != nil && r.skip > 0 {
		if r.part == nil {
			r.part = vector.NewBatch(b.Types(), r.mem)
		}
		b, r.skip = r.part.Slice(b, int(r.skip), b.Rows), 0
	}
	now := time.Now()
	r.idleSince.Store(now.UnixNano())
	r.stats.Add(opstats.ConsumerWaitNanos, int64(now.Sub(start)))
	if b != nil && !r.cursor {
		r.stats.Add(opstats.EmittedRows, int64(b.Rows))
	}
	return b, explainEnd(ctx, err)
}

func (r *running) Await(ctx context.Context) (int64, error) {
	r.idleSince.Store(0)
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case <-r.written:
	}
	r.reader = r.spool.NewReader(r.mem)
	r.stats.Raise(opstats.EmittedRows, r.spool.Rows())
	return r.spool.Rows(), r.err
}

func (r *running) SeekRow(row int64) {
	r.reading.Lock()
	defer r.reading.Unlock()
	r.skip = r.reader.SeekRow(row)
}

var errUnread = fault.New(fault.Cancelled, "the rest of the result was not wanted")

func (r *running) Close() {
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.unwatch != nil {
		r.unwatch()
	}
	if r.end(errUnread); r.expiry != nil {
		r.expiry.Stop()
	}
	r.grant.Close()
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	delete(r.server.results, r)
}
