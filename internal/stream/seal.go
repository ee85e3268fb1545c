package stream

import (
	"time"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/segment"
)

// current is the consuming segment's beginning, and the seal of the one before it.
type current struct {
	start   int64     // Its first offset.
	began   time.Time // When that was read.
	room    int64     // The rows that it still takes.
	spilled int64     // The bytes that the governor had written out by then.
	forced  int64
	sealing chan error
}

// tend does what is due between fetches.
func (o *ownership) tend(state *consuming.State) error {
	if len(o.sealing) > 0 {
		if err := o.awaitSeal(); err != nil {
			return err
		}
	}
	if time.Since(o.reported) > time.Second {
		if err := o.commitRejects(); err != nil {
			return err
		}
	}
	if o.ready.Load() && state.Forced > o.forced {
		o.forced = state.Forced
		return o.seal(nil)
	}
	if o.offset > o.start && o.Now().Sub(o.began) >= o.spec.SealAge {
		return o.seal(nil)
	}
	return o.sealIfFull()
}

// sealIfFull seals a segment that has its rows or bytes, or is short of memory.
func (o *ownership) sealIfFull() error {
	var (
		rows, bytes int64
		full        bool
	)
	if err := o.use(func() error { rows, bytes, full = o.keeper.Size(); return nil }); err != nil {
		return err
	}
	share := o.segmentBytes.Load()
	// Other keepers have more pages than their rows, and sealing does not free those.
	pressed := o.spec.Mode == consuming.Append && bytes >= share/8 && o.stats.Get(opstats.SpilledBytes) > o.spilled
	if o.room = o.spec.SealRows - rows; o.offset > o.start && (full || pressed || o.room <= 0 || bytes >= min(o.spec.SealBytes, share)) {
		return o.seal(nil)
	}
	return nil
}

// seal starts to commit all that has been read, with any other change to the partition, while consuming goes on.
func (o *ownership) seal(also func(*consuming.Partition)) error {
	if err := o.awaitSeal(); err != nil {
		return err
	}
	if err := o.commitRejects(); err != nil {
		return err
	}
	offset, forced := o.offset, o.forced
	edit := func(p *consuming.Partition) {
		if p.Offset, p.Forced = offset, forced; also != nil {
			also(p)
		}
	}
	if offset == o.start {
		return consuming.Update(o.Catalog, o.relation, o.fenced(edit))
	}
	if err := o.flush(); err != nil {
		return err
	}
	var cut consuming.Cut
	if err := o.use(func() (err error) { cut, err = o.keeper.Cut(); o.cut = cut; return err }); err != nil {
		return err
	}
	done := make(chan error, 1)
	o.current = current{start: offset, room: o.spec.SealRows, spilled: o.stats.Get(opstats.SpilledBytes), forced: forced, sealing: done}
	o.update(func(s *consuming.Status) { s.ConsumingRows = 0 })
	go func() { done <- guard(func() error { return o.commit(cut, edit) }) }()
	return nil
}

func (o *ownership) awaitSeal() error {
	done := o.sealing
	if o.sealing = nil; done == nil {
		return nil
	}
	return <-done
}

// fenced returns an edit of the partition that fails once another claim has been made.
func (o *ownership) fenced(edit func(*consuming.Partition)) func(*consuming.State) error {
	return func(state *consuming.State) error {
		if state.Partitions[o.number].Fence != o.fence {
			return errFenced
		}
		edit(&state.Partitions[o.number])
		return nil
	}
}

// commit writes a cut, and commits its files and its end in one swap of the table's root.
func (o *ownership) commit(cut consuming.Cut, edit func(*consuming.Partition)) error {
	if err := o.write(cut, edit); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	snapshot := o.Catalog.Snapshot()
	defer snapshot.Close()
	now, state, err := consuming.Latest(snapshot, o.relation.Name, o.relation.ID())
	if err != nil {
		return err
	}
	if p := state.Partitions[o.number]; p.Fence != o.fence && p.Settled >= o.fence {
		return nil // It was let go, and has its next owner already.
	}
	return o.learn(now, state)
}

func (o *ownership) write(cut consuming.Cut, edit func(*consuming.Partition)) error {
	o.work.seals <- struct{}{}
	defer func() { <-o.work.seals }()
	snapshot := o.Catalog.Snapshot()
	defer snapshot.Close()
	now, state, err := consuming.Latest(snapshot, o.relation.Name, o.relation.ID())
	if err != nil {
		return err
	}
	before := state.Partitions[o.number]
	if before.Fence != o.fence {
		return errFenced
	}
	mem, sealed := o.work.mem.Child(), consuming.Sealed(now, o.number, 0)
	defer mem.Close()
	w := o.Catalog.Change(o.relation, o.relation.Part(sealed...))
	defer w.Close()
	w.Origin = &segment.Origin{Partition: o.number, Commit: before.Commits + 1}
	to := consuming.Sealing{Write: w, Schema: &o.relation.Schema, Table: now, Sealed: sealed, Mem: mem, Budget: o.work.sealBytes}
	if err := cut.Write(o.sealCtx, to); err != nil {
		return err
	}
	consuming.Edit(w, o.fenced(func(p *consuming.Partition) { p.Commits = before.Commits + 1; edit(p) }))
	return w.Commit()
}

// leave seals what has been read and lets the partition go, to await the operator if there is a reason.
func (o *ownership) leave(reason string) error {
	settled := o.ready.Load() || reason != ""
	err := o.seal(func(p *consuming.Partition) {
		if p.Owner, p.Stopped = "", reason; settled {
			p.Settled = p.Fence
		}
	})
	if err != nil {
		return err
	}
	return o.awaitSeal()
}
