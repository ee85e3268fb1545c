package stream

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
)

// definition is a table's columns and settings. When they change, its partitions are sealed and taken anew.
type definition struct {
	relation *catalog.Relation
	spec     *consuming.Spec
	schema   string // The JSON from which spec was made.
	err      error  // Why there is no spec.
}

// fits reports whether d is still that of a later version of its table. One that failed is tried again with each.
func (d *definition) fits(now *catalog.Relation) bool {
	return d.relation == now || d.err == nil && d.relation.PinotConfig == now.PinotConfig && len(d.relation.Columns) == len(now.Columns)
}

// table is a realtime table as this server follows it.
type table struct {
	id    string
	log   *slog.Logger
	state atomic.Pointer[consuming.State]
	wake  chan struct{} // For the watcher.

	// The ingester's lock guards these.
	latest      *catalog.Relation // Nil once dropped.
	definition  *definition
	stopWatcher context.CancelFunc
	partitions  map[int]*partition
	assigned    []int
	crowded     bool // Some could not start for lack of memory.

	mu      sync.Mutex
	idle    map[int]consuming.Status // By partition: what is known while it has no consumer.
	trouble string
}

// watch follows a table's topic until ctx ends: it adds new partitions to the table, and notes where those of this server end.
func (in *Ingester) watch(ctx context.Context, t *table, d *definition) {
	var (
		delay backoff
		kafka *topic
	)
	for ctx.Err() == nil {
		err := guard(func() (err error) {
			if kafka == nil {
				if kafka, err = connect(d.spec.Kafka, in.batchBytes()); err != nil {
					return err
				}
				context.AfterFunc(ctx, kafka.close)
			}
			if err := in.discover(ctx, t, d, kafka); err != nil {
				return err
			}
			return in.noteEnds(ctx, t, kafka)
		})
		pause, trouble := in.WatchEvery, ""
		if err == nil {
			delay = backoff{}
		} else {
			pause, trouble = delay.next(), shortened(err.Error())
		}
		t.mu.Lock()
		if trouble != t.trouble && err != nil && ctx.Err() == nil {
			t.log.Warn("cannot follow the topic; retrying", "error", trouble)
		}
		t.trouble = trouble
		t.mu.Unlock()
		select {
		case <-time.After(pause):
		case <-t.wake:
		case <-ctx.Done():
		}
	}
}

// discover gives the table its first offset in each partition that it lacks, or in all if it is to restart.
// Any server may do so: the first to commit decides.
func (in *Ingester) discover(ctx context.Context, t *table, d *definition, kafka *topic) error {
	described, err := kafka.describe(ctx)
	if err != nil {
		return err
	}
	seen, count, id := t.state.Load(), len(described.Partitions), idOf(described)
	from, since, restarts := len(seen.Partitions), int64(earliest), seen.Restart != "" && !seen.Consuming()
	switch start := d.spec.Kafka.Start; {
	case count > consuming.MaxPartitions:
		return fmt.Errorf("topic %q has %d partitions, and a table can read %d", kafka.Topic, count, consuming.MaxPartitions)
	case restarts && seen.Restart == "largest":
		from, since = 0, latest
	case restarts:
		from = 0
	case count <= from || id != seen.TopicID && seen.TopicID != "":
		return nil
	case from > 0 || start.Earliest: // A partition that was added holds only records that came after the table.
	case !start.At.IsZero():
		since = max(start.At.UnixMilli(), 0)
	default:
		since = max(seen.CreatedMs-start.Ago.Milliseconds(), 0)
	}
	var numbers []int
	for number := from; number < count; number++ {
		numbers = append(numbers, number)
	}
	offsets, err := kafka.offsets(ctx, numbers, since)
	if err != nil {
		return err
	}
	return consuming.Update(in.Catalog, d.relation, func(state *consuming.State) error {
		if len(state.Partitions) != len(seen.Partitions) || restarts && (state.Restart != seen.Restart || state.Consuming()) {
			return nil
		}
		state.TopicID = id
		state.Partitions = append(state.Partitions, make([]consuming.Partition, max(count-len(state.Partitions), 0))...)
		for number := from; number < len(state.Partitions); number++ {
			p := &state.Partitions[number]
			if p.Offset, p.Counted, p.Stopped = offsets[number], 0, ""; number >= count {
				p.Stopped = "the topic no longer has this partition"
			}
		}
		if restarts {
			state.Restart = ""
		}
		return nil
	})
}

// noteEnds keeps the lag of partitions true while they are not being fetched.
func (in *Ingester) noteEnds(ctx context.Context, t *table, kafka *topic) error {
	in.mu.Lock()
	assigned := t.assigned
	in.mu.Unlock()
	ends, err := kafka.offsets(ctx, assigned, latest)
	t.mu.Lock()
	defer t.mu.Unlock()
	for number, end := range ends {
		status := t.idle[number]
		status.EndOffset = end
		t.idle[number] = status
	}
	return err
}
