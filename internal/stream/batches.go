package stream

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The parts of a record batch's header, and the bits of its attributes.
const (
	lengthAt, lengthEnd = 8, 12
	magicAt             = 16
	checkedAt           = 21 // The checksum covers all from here on.

	codecBits        = 0x07
	transactionalBit = 0x10
	controlBit       = 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batches walks a fetch's record batches one at a time, because all of them together may
// be many times larger decompressed, which is how the client's own consumer would hold them.
//
// Offsets need not be consecutive: compaction removes records, and markers and aborted records take
// offsets. So the place to go on from is the end that a batch's header gives, even if it has no record.
type batches struct {
	rest         []byte
	aborted      []kmsg.FetchResponseTopicPartitionAbortedTransaction // Those whose markers are yet to come.
	decompressor kgo.Decompressor

	header  kmsg.RecordBatch
	records []byte // Those of the current batch that are left.
	left    int32
	record  kmsg.Record
}

func (t *topic) batchesOf(fetched *kmsg.FetchResponseTopicPartition) *batches {
	b := &batches{rest: fetched.RecordBatches}
	if b.decompressor, _ = t.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor); !t.Uncommitted {
		b.aborted = fetched.AbortedTransactions
	}
	return b
}

// next moves to the next whole batch, if there is one. A fetch may end in part of one.
func (b *batches) next() (ok bool, err error) {
	if len(b.rest) <= magicAt {
		return false, nil
	}
	size := lengthEnd + int64(binary.BigEndian.Uint32(b.rest[lengthAt:]))
	if size > int64(len(b.rest)) {
		return false, nil
	}
	whole, offset := b.rest[:size], int64(binary.BigEndian.Uint64(b.rest))
	switch {
	case b.rest[magicAt] != 2:
		return false, stop("the records at offset %d are in a format older than Kafka 0.11", offset)
	case b.header.UnsafeReadFrom(whole) != nil || int32(crc32.Checksum(whole[checkedAt:], castagnoli)) != b.header.CRC:
		return false, outage{fmt.Errorf("the record batch at offset %d is damaged", offset)}
	}
	b.rest, b.records, b.left = b.rest[size:], b.header.Records, b.header.NumRecords
	abort := slices.IndexFunc(b.aborted, func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return a.ProducerID == b.header.ProducerID && a.FirstOffset < b.end()
	})
	switch codec := kgo.CompressionCodecType(b.header.Attributes & codecBits); {
	case b.header.Attributes&controlBit != 0:
		// A marker's key is a version and a type, of which zero ends an aborted transaction.
		if ok, _ := b.read(); ok && abort >= 0 && len(b.record.Key) >= 4 && binary.BigEndian.Uint16(b.record.Key[2:]) == 0 {
			b.aborted = slices.Delete(b.aborted, abort, abort+1)
		}
		b.left = 0
	case b.header.Attributes&transactionalBit != 0 && abort >= 0:
		b.left = 0
	case codec != kgo.CodecNone && b.left > 0:
		if b.records, err = b.decompressor.Decompress(b.records, codec); err != nil {
			return false, stop("cannot decompress the record batch at offset %d, which may be too large for --memory: %v", offset, err)
		}
	}
	return true, nil
}

// end returns the offset after the current batch.
func (b *batches) end() int64 { return b.header.FirstOffset + int64(b.header.LastOffsetDelta) + 1 }

// lastMillis returns the latest timestamp in the current batch, or zero for a marker.
func (b *batches) lastMillis() int64 {
	if b.header.Attributes&controlBit != 0 {
		return 0
	}
	return max(b.header.MaxTimestamp, 0)
}

// read moves to the current batch's next record, if it has one.
func (b *batches) read() (ok bool, _ error) {
	if b.left <= 0 {
		return false, nil
	}
	length, n := binary.Varint(b.records)
	if n <= 0 || length < 0 || length > int64(len(b.records)-n) || b.record.UnsafeReadFrom(b.records[:n+int(length)]) != nil {
		return false, stop("a record is damaged in the batch at offset %d", b.header.FirstOffset)
	}
	b.records, b.left = b.records[n+int(length):], b.left-1
	return true, nil
}

// offset returns that of the current record.
func (b *batches) offset() int64 { return b.header.FirstOffset + int64(b.record.OffsetDelta) }
