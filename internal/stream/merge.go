package stream

import (
	"context"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/segment"
)

// mergeAge is how long a sealed segment is left alone. A statement asks for the
// seals that came after its snapshot, and cannot tell them apart once they are merged.
const mergeAge = 10 * time.Minute

// merging is which of the seals of a partition that only appends may be merged. Other keepers merge their own.
type merging struct {
	ripe     int64 // The seals that are older than mergeAge.
	ripening int64 // Those that had been made by noted.
	noted    time.Time
	mergeDue bool
}

// tendMerges starts a merge if one may be due. It takes the place of a seal, so that the two never overlap.
func (o *ownership) tendMerges(ctx context.Context, state *consuming.State) {
	if o.spec.Mode != consuming.Append || o.sealing != nil || !o.ready.Load() {
		return
	}
	if now := o.Now(); now.Sub(o.noted) >= mergeAge {
		o.merging = merging{ripe: o.ripening, ripening: state.Partitions[o.number].Commits, noted: now, mergeDue: o.ripening > 0}
	}
	if !o.mergeDue {
		return
	}
	done := make(chan error, 1)
	o.sealing, o.mergeDue = done, false
	go func() {
		defer func() { done <- nil }() // A merge that fails has cost no row.
		if err := guard(func() (err error) { o.mergeDue, err = o.merge(ctx); return err }); err != nil && ctx.Err() == nil {
			o.log.Warn("cannot merge small segments; trying again later", "error", err)
		}
	}()
}

// mergeable returns the table's latest version, and the partition's segments that are worth merging, if any.
func (o *ownership) mergeable(snapshot *catalog.Snapshot) (*catalog.Relation, []*segment.Segment, error) {
	now, _, err := consuming.Latest(snapshot, o.relation.Name, o.relation.ID())
	if err != nil {
		return nil, nil, err
	}
	ripe := slices.DeleteFunc(consuming.Sealed(now, o.number, 0), func(s *segment.Segment) bool { return s.Origin.Commit > o.ripe })
	return now, now.Part(ripe...).MergeableSegments(), nil
}

// merge rewrites one stretch of small segments, and reports whether there may be more to do.
func (o *ownership) merge(ctx context.Context) (more bool, _ error) {
	o.work.seals <- struct{}{}
	defer func() { <-o.work.seals }()
	before := o.Catalog.Snapshot()
	table, small, err := o.mergeable(before)
	if before.Close(); len(small) == 0 {
		return false, err
	}
	if !table.TryLock() { // Retention, or another partition's merge.
		return true, nil
	}
	defer table.Unlock()
	snapshot := o.Catalog.Snapshot()
	defer snapshot.Close()
	if table, small, err = o.mergeable(snapshot); len(small) == 0 {
		return false, err
	}
	rows, mem := table.Part(small...), o.work.mem.Child()
	defer mem.Close()
	w := o.Catalog.Change(table, rows)
	defer w.Close()
	w.Rewrite()
	w.Origin = &segment.Origin{Partition: o.number, First: small[0].Origin.FirstCommit(), Commit: small[len(small)-1].Origin.Commit}
	to := consuming.Sealing{Write: w, Schema: &table.Schema, Mem: mem, Budget: o.work.sealBytes}
	if err := to.Add(ctx, rows); err != nil {
		return false, err
	}
	err = w.Commit()
	return err == nil, err
}
