package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spillway-db/spillway/internal/consuming"
)

const (
	longPoll   = 250 * time.Millisecond // How long Kafka holds a fetch for which it has nothing.
	shortPoll  = 100 * time.Millisecond // The pause between fetches that cannot wait there.
	gatherTime = 10 * time.Millisecond  // The pause at a partition's end, so that a trickle comes in batches.
	flushEvery = 250 * time.Millisecond // While there is a backlog.

	// patience is how long queries wait for a partition that must catch up and cannot reach Kafka.
	patience = 3 * time.Second
)

// An outage is a failure of Kafka, or of the way to it. It passes, and costs no row that was read.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// A halt is why a partition must await the operator.
type halt struct{ error }

func stop(format string, args ...any) error { return halt{fmt.Errorf(format, args...)} }

// consume reads records until the partition is to be let go, which is no error.
func (o *ownership) consume(ctx context.Context) error {
	var (
		delay   backoff
		failing time.Time
	)
	for {
		state := o.table.state.Load()
		if state.Partitions[o.number].Fence > o.fence {
			return errFenced
		}
		if ctx.Err() != nil || o.refused != "" || o.ready.Load() && (state.Paused || state.Restart != "") {
			return o.leave(o.refused)
		}
		if err := o.tend(state); err != nil {
			return err
		}
		o.tendMerges(ctx, state)
		began := time.Now()
		pause, err := o.poll(ctx)
		_, isOutage := errors.AsType[outage](err)
		switch why, isHalt := errors.AsType[halt](err); {
		case isHalt:
			o.log.Error("the partition has stopped", "offset", o.offset, "reason", why.Error())
			return o.leave(shortened(why.Error()))
		case isOutage && ctx.Err() == nil:
			o.located, pause, failing = false, delay.next(), cmp.Or(failing, began)
			o.trouble(err)
			if time.Since(failing) > patience {
				o.target = o.offset
			}
		case err == nil:
			delay, failing = backoff{}, time.Time{}
			o.trouble(nil)
		case !isOutage:
			return err
		}
		if pause > 0 || time.Since(o.flushed) > flushEvery || !o.ready.Load() && o.offset >= o.target {
			if err := o.flush(); err != nil {
				return err
			}
		}
		sleep(ctx, pause)
	}
}

// locate finds the partition's leader, and checks that the next offset is still in its log.
func (o *ownership) locate(ctx context.Context) error {
	described, err := o.topic.describe(ctx)
	if err != nil {
		return outage{err}
	}
	if id := idOf(described); id != "" && o.topicID != "" && id != o.topicID {
		return stop("topic %q was deleted and made again, so its offsets are not those that were read; resume with consumeFrom=smallest or largest", o.topic.Topic)
	}
	i := slices.IndexFunc(described.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return int(p.Partition) == o.number })
	if i < 0 || described.Partitions[i].Leader < 0 {
		return outage{fmt.Errorf("partition %d of topic %q has no leader", o.number, o.topic.Topic)}
	}
	o.at = position{o.number, described.TopicID, described.Partitions[i].Leader, described.Partitions[i].LeaderEpoch}
	first, err := o.topic.offsets(ctx, []int{o.number}, earliest)
	if err != nil {
		return outage{err}
	}
	if o.located = true; first[o.number] > o.offset {
		return o.lose(first[o.number])
	}
	return nil
}

// poll fetches once, and returns how long to pause before the next time.
func (o *ownership) poll(ctx context.Context) (pause time.Duration, _ error) {
	if !o.located { // Outside a slot, so that one Kafka that hangs holds up no other.
		if err := o.locate(ctx); err != nil {
			return 0, err
		}
	}
	wait, err := o.work.takeSlot(ctx)
	if err != nil {
		return 0, outage{err}
	}
	defer o.work.giveSlot()
	if !o.ready.Load() {
		wait = 0
	}
	before := o.offset
	fetched, err := o.topic.fetch(ctx, o.at, o.offset, wait)
	switch {
	case errors.Is(err, kerr.OffsetOutOfRange):
		return 0, o.outOfRange(ctx)
	case err != nil:
		return 0, outage{err}
	case fetched == nil:
		return shortPoll, nil
	}
	end := o.topic.endOf(fetched)
	o.target = min(o.target, end)
	o.update(func(s *consuming.Status) { s.EndOffset = end })
	switch err := o.read(ctx, fetched); {
	case err != nil:
		return 0, err
	case o.offset == before && (wait == 0 || o.offset < end):
		o.target = o.offset // Whatever offsets are left hold no record.
		return shortPoll, nil
	case o.offset >= end:
		return gatherTime, nil
	}
	return 0, nil
}

// outOfRange deals with an offset that the log does not have.
func (o *ownership) outOfRange(ctx context.Context) error {
	before := o.offset
	if err := o.locate(ctx); err != nil || o.offset > before {
		return err
	}
	return stop("offset %d is past the end of the partition, so Kafka has lost records that were read; resume with consumeFrom=smallest or largest", o.offset)
}

// lose passes over the offsets that Kafka has dropped.
func (o *ownership) lose(first int64) error {
	o.log.Error("offsets were lost to Kafka's retention", "from", o.offset, "to", first-1)
	o.reject(consuming.Reject{Offset: o.offset, Lost: first - o.offset, Reason: "Kafka dropped these offsets before they were read"})
	o.advance(first)
	return o.seal(nil)
}
