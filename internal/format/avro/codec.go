package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
)

// What the libraries take of the Go heap.
const (
	flateHeap = 128 << 10
	bzip2Heap = 4 << 20
	zstdHeap  = 1 << 20 // Besides its window.
)

// inflater appends decompressed blocks to its data.
type inflater struct {
	data     source.Builder
	reserved int64
	flate    io.ReadCloser
	zstd     *zstd.Decoder
}

var codecs = map[string]func(in *inflater, stored []byte) error{
	"": (*inflater).plain, "null": (*inflater).plain, "deflate": (*inflater).deflate,
	"snappy": (*inflater).snappy, "zstandard": (*inflater).zstandard, "bzip2": (*inflater).bzip2,
}

func (in *inflater) reserve(n int64) error {
	if n <= in.reserved {
		return nil
	}
	err := in.data.Mem.Reserve(n - in.reserved)
	if err == nil {
		in.reserved = n
	}
	return err
}

func (in *inflater) close() {
	if in.zstd != nil {
		in.zstd.Close()
	}
}

func undecodable(err error) error {
	if err == nil || errors.Is(err, memory.ErrRefused) {
		return err
	}
	return damage("a block does not decompress: %v", err)
}

func (in *inflater) readAll(r io.Reader) error {
	const step = 32 << 10
	for start := in.data.Len(); in.data.Len()-start <= MaxBlockBytes; {
		at := in.data.Len()
		n, err := r.Read(in.data.Extend(step))
		if in.data.Truncate(at + n); err == io.EOF {
			return nil
		} else if err != nil {
			return undecodable(err)
		}
	}
	return errLargeBlock
}

func (in *inflater) plain(stored []byte) error {
	in.data.Append(stored)
	return nil
}

func (in *inflater) deflate(stored []byte) error {
	if err := in.reserve(flateHeap); err != nil {
		return err
	}
	if in.flate == nil {
		in.flate = flate.NewReader(bytes.NewReader(stored))
	} else if err := in.flate.(flate.Resetter).Reset(bytes.NewReader(stored), nil); err != nil {
		return undecodable(err)
	}
	return in.readAll(in.flate)
}

func (in *inflater) bzip2(stored []byte) error {
	if err := in.reserve(bzip2Heap); err != nil {
		return err
	}
	return in.readAll(bzip2.NewReader(bytes.NewReader(stored)))
}

func (in *inflater) snappy(stored []byte) error {
	const maxRatio = 32 // A copy of three bytes gives at most 64.
	body := stored[:max(len(stored)-crc32.Size, 0)]
	size, err := snappy.DecodedLen(body)
	switch {
	case err != nil || size > maxRatio*len(body):
		return undecodable(snappy.ErrCorrupt)
	case size > MaxBlockBytes:
		return errLargeBlock
	}
	out := in.data.Extend(size)
	if _, err := snappy.Decode(out[:size:size], body); err != nil {
		return undecodable(err)
	}
	if crc32.ChecksumIEEE(out) != binary.BigEndian.Uint32(stored[len(body):]) {
		return damage("a block fails its checksum")
	}
	return nil
}

// zstandard decodes into the data itself, which then serves as the codec's window.
func (in *inflater) zstandard(stored []byte) (err error) {
	if err := in.reserve(zstdHeap); err != nil {
		return err
	}
	if in.zstd == nil {
		in.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return err
		}
	}
	start := in.data.Len()
	for room := max(8*len(stored), 256<<10); ; room = min(4*room, MaxBlockBytes) {
		dst := in.data.Extend(room)
		out, err := in.zstd.DecodeAll(stored, dst[:0:room])
		if err == nil && len(out) <= room {
			in.data.Truncate(start + copy(dst, out))
			return nil
		}
		if in.data.Truncate(start); err != nil && !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return undecodable(err)
		} else if room >= MaxBlockBytes {
			return errLargeBlock
		}
	}
}
