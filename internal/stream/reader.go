package stream

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// reader takes one fetch's records into the keeper.
type reader struct {
	*ownership
	*decoder
	values  [][]byte
	offsets []int64
	bytes   int
}

func (o *ownership) read(ctx context.Context, fetched *kmsg.FetchResponseTopicPartition) (err error) {
	if len(fetched.RecordBatches) == 0 {
		return nil
	}
	defer memory.Catch(&err)
	mem := o.work.mem.Child()
	defer mem.Close()
	r := &reader{ownership: o, values: o.values[:0], offsets: o.offsets[:0]}
	defer func() { o.values, o.offsets = r.values, r.offsets; clear(r.values[:cap(r.values)]) }()
	if r.decoder, err = newDecoder(o.spec, o.fields, o.Now(), mem); err != nil {
		return err
	}
	for b, end := o.topic.batchesOf(fetched), o.offset; ; end = b.end() {
		ok, err := b.next()
		if ok {
			err = r.readBatch(ctx, b)
		}
		if err != nil {
			err = cmp.Or(r.take(), err) // The records before the damage count.
		}
		if err != nil {
			return err
		}
		if !ok {
			if err = r.take(); err == nil {
				o.advance(end)
			}
			return err
		}
		o.lastMillis = cmp.Or(b.lastMillis(), o.lastMillis)
	}
}

func (r *reader) readBatch(ctx context.Context, b *batches) error {
	if extra := int64(len(b.records) - slotHeapBytes/2); extra > 0 {
		if err := r.mem.Reserve(extra); err != nil {
			return outage{err}
		}
		defer r.mem.Unreserve(extra)
	}
	for {
		if ok, err := b.read(); !ok {
			return err
		}
		if b.offset() < r.offset { // A batch comes whole, wherever in it the fetch began.
			continue
		}
		r.values, r.offsets, r.bytes = append(r.values, b.record.Value), append(r.offsets, b.offset()), r.bytes+len(b.record.Value)
		if len(r.values) >= r.maxRows || int64(len(r.values)) >= r.room || r.bytes >= vector.MaxBytes/2 {
			if err := r.take(); err != nil {
				return err
			}
			if ctx.Err() != nil {
				return outage{ctx.Err()}
			}
		}
	}
}

// take decodes the records that have gathered, and seals the segment if that fills it.
func (r *reader) take() (err error) {
	if len(r.values) == 0 {
		return nil
	}
	err = r.sift(r.values, 0, len(r.values), r.takeRows, r.takeBad)
	r.values, r.offsets, r.bytes = r.values[:0], r.offsets[:0], 0
	if err != nil {
		return err
	}
	return r.sealIfFull()
}

func (r *reader) takeRows(rows *vector.Batch, end int) error {
	if rows != nil {
		if err := r.reach(r.offsets[end-1]); err != nil {
			return err
		}
		if err := r.use(func() error { return r.keeper.Add(rows) }); err != nil {
			return err
		}
	}
	r.advance(r.offsets[end-1] + 1)
	return nil
}

func (r *reader) takeBad(at int, why error) error {
	offset, value := r.offsets[at], r.values[at]
	r.log.Warn("bad record", "offset", offset, "reason", why.Error())
	r.reject(consuming.Reject{
		Offset: offset, Reason: shortened(why.Error()), Bytes: len(value), Value: slices.Clone(value[:min(len(value), consuming.KeptRejectBytes)]),
	})
	if r.ownership.spec.StopOnBadRecord {
		r.advance(offset)
		return stop("the record at offset %d is bad: %v", offset, why)
	}
	r.advance(offset + 1)
	return nil
}
