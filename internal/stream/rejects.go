package stream

import (
	"time"

	"github.com/spillway-db/spillway/internal/consuming"
)

// rejects are those that are not committed yet.
type rejects struct {
	latest    []consuming.Reject
	bad, lost int64
	counted   int64
	reported  time.Time
}

func (o *ownership) reject(r consuming.Reject) {
	end := r.Offset + max(r.Lost, 1)
	if end <= o.counted { // An earlier owner met it too.
		return
	}
	if r.At, o.counted, o.lost = o.Now().UTC(), end, o.lost+r.Lost; r.Lost == 0 {
		o.bad++
	}
	o.latest = append(o.latest[max(len(o.latest)+1-consuming.KeptRejects, 0):], r)
}

func (o *ownership) commitRejects() error {
	if len(o.latest) == 0 {
		return nil
	}
	snapshot := o.Catalog.Snapshot()
	defer snapshot.Close()
	now, state, err := consuming.Latest(snapshot, o.relation.Name, o.relation.ID())
	if err != nil {
		return err
	}
	earlier, err := consuming.ReadRejects(now, state.Partitions[o.number])
	if err != nil { // They are only for the operator to see, and no reason to stop.
		o.log.Warn("the earlier bad records cannot be read, and are replaced", "error", err)
	}
	w := o.Catalog.Change(now, now.Part())
	defer w.Close()
	file, err := consuming.WriteRejects(w, append(earlier, o.latest...))
	if err != nil {
		return err
	}
	consuming.Edit(w, o.fenced(func(p *consuming.Partition) {
		p.Rejects, p.Bad, p.Lost, p.Counted = file, p.Bad+o.bad, p.Lost+o.lost, o.counted
	}))
	if err := w.Commit(); err != nil {
		return err
	}
	o.rejects = rejects{counted: o.counted, reported: time.Now()}
	return nil
}
