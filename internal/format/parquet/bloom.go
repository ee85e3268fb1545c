package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/bloom/xxhash"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A filter is Parquet's split-block one. Ours are followed by the CRC-32 of
// their blocks, because damage to one would silently leave rows out.
const (
	bloomBlockBytes = 32
	maxBloomBytes   = 256 << 10 // Two bytes for each row of a full row group.
)

type bloomBlock [8]uint32

var bloomSalts = bloomBlock{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// CanBloom reports whether values of t are equal only when they are stored alike, and are worth a filter.
func CanBloom(t types.Type) bool {
	return !t.ComparesByKey() && !t.IsFloating() && t.Storage() != types.StoreUint8 && t.Kind != types.KindJSON
}

func bloomHash(t types.Type, raw []byte) uint64 {
	if t.Storage() == types.StoreInt128 {
		var stored [16]byte
		raw = appendBigEndian(stored[:0], types.Load[types.Int128](raw))
	}
	return xxhash.Sum64(raw)
}

func blockOf(blocks []bloomBlock, hash uint64) *bloomBlock {
	return &blocks[hash>>32*uint64(len(blocks))>>32]
}

// bloomBuilder starts at the largest size, because it cannot know how many values will differ.
type bloomBuilder struct {
	buffer memory.Buffer[byte]
	bytes  []byte
}

func (b *bloomBuilder) add(mem *memory.Account, t types.Type, raws []byte) {
	if b.bytes == nil {
		b.bytes = b.buffer.Resize(mem, maxBloomBytes)
		clear(b.bytes)
	}
	blocks := memory.As[bloomBlock](b.bytes)
	for width, views := t.Width(), t.Storage() == types.StoreView; len(raws) > 0; raws = raws[width:] {
		raw := raws[:width]
		if views {
			raw = memory.As[vector.View](raw)[0].Bytes()
		}
		hash := bloomHash(t, raw)
		block := blockOf(blocks, hash)
		for i, salt := range &bloomSalts {
			block[i] |= 1 << (uint32(hash) * salt >> 27)
		}
	}
}

// shrink halves the filter, by joining neighbouring blocks, while no more than half of its bits would be set.
func (b *bloomBuilder) shrink() {
	for len(b.bytes) > bloomBlockBytes {
		blocks, set := memory.As[bloomBlock](b.bytes), 0
		for i := range len(blocks) / 2 {
			for k := range bloomSalts {
				set += bits.OnesCount32(blocks[2*i][k] | blocks[2*i+1][k])
			}
		}
		if b.bytes = b.bytes[:len(b.bytes)/2]; set > 8*len(b.bytes)/2 {
			b.bytes = b.bytes[:2*len(b.bytes)]
			return
		}
		for i := range len(blocks) / 2 {
			for k := range bloomSalts {
				blocks[i][k] = blocks[2*i][k] | blocks[2*i+1][k]
			}
		}
	}
}

// emit writes the filter, returns where it is, and starts the next.
func (b *bloomBuilder) emit(file *Writer) meta.Extent {
	b.shrink()
	header := meta.AppendBloomHeader(nil, len(b.bytes))
	extent := meta.Extent{Offset: file.offset, Size: int64(len(header) + len(b.bytes))}
	file.emit(header)
	file.emit(b.bytes)
	file.emit(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(b.bytes)))
	b.bytes = nil
	return extent
}

// bloomProbe holds the filter that a reader last needed.
type bloomProbe struct {
	chunk  *storedChunk
	entry  *memory.Cached      // If the filter lies in the cache...
	buffer memory.Buffer[byte] // ...or else here.
	blocks []bloomBlock
}

func (r *reader) loadBloom(chunk *storedChunk) {
	p, extent := &r.bloom, chunk.Bloom
	size := memory.FloorPow2(extent.Size, bloomBlockBytes, maxBloomBytes) // The header is shorter than a block.
	r.mem.ReleaseCached(p.entry)
	if p.chunk, p.entry = chunk, chunk.filter.find(r.mem, int64(size)); p.entry != nil && p.entry.Value != nil {
		p.blocks = p.entry.Value.([]bloomBlock)
		return
	}
	stored := p.buffer.Resize(r.mem, size+4)
	damage.ReadAt(r.handle, stored, extent.Offset+extent.Size-int64(size))
	if crc32.ChecksumIEEE(stored[:size]) != binary.LittleEndian.Uint32(stored[size:]) {
		damage.Fail("a bloom filter's checksum does not match")
	}
	if p.blocks = memory.As[bloomBlock](stored[:size]); p.entry == nil {
		return
	}
	if kept := r.mem.AllocCached(p.entry, size); kept != nil {
		copy(kept, stored)
		p.entry.Value = memory.As[bloomBlock](kept)
		r.mem.KeepCached(p.entry)
	}
}

// lacks reports whether a chunk's filter proves that it has no such value.
func (r *reader) lacks(chunk *storedChunk, value types.Value) bool {
	p := &r.bloom
	if p.chunk != chunk {
		r.loadBloom(chunk)
	}
	hash := bloomHash(value.Type, value.Raw)
	block := blockOf(p.blocks, hash)
	for i, salt := range &bloomSalts {
		if block[i]&(1<<(uint32(hash)*salt>>27)) == 0 {
			return true
		}
	}
	return false
}
