//go:build !race && !invariants

package memory

import (
	"unsafe"

	"github.com/spillway-db/spillway/internal/fault"
)

const (
	regionSize = 64 << 20
	hugePage   = 2 << 20

	// Huge pages make first touch far cheaper, but make memory resident ahead of
	// its use. Only a pool this large can absorb that.
	minHugePool = 1 << 30
)

// allocator cuts blocks from mapped regions and keeps freed ones for reuse,
// because first touch costs many times more than a copy.
type allocator struct {
	regions  [][]byte
	frontier []byte           // The untouched rest of the newest region.
	warm     map[int][][]byte // Free blocks that are still resident, by size.
	cold     map[int][][]byte // Free blocks that went back to the system.
	idle     int64            // Bytes in warm.
	huge     bool
}

func (a *allocator) init(pool int64) {
	*a = allocator{warm: map[int][][]byte{}, cold: map[int][][]byte{}, huge: pool >= minHugePool}
}

// get returns a block of size bytes, leaving at most spare bytes idle.
func (a *allocator) get(size int, spare int64) ([]byte, error) {
	if block := pop(a.warm, size); block != nil {
		a.idle -= int64(size)
		return block, nil
	}
	a.trim(spare)
	block := pop(a.cold, size)
	if block == nil {
		if len(a.frontier) < size {
			if err := a.mapRegion(max(size, regionSize)); err != nil {
				return nil, fault.New(fault.ResourceLimit, "%w: the system refused %d bytes: %w", ErrRefused, size, err)
			}
		}
		block, a.frontier = a.frontier[:size:size], a.frontier[size:]
	}
	return block, commit(block)
}

func (a *allocator) mapRegion(size int) error {
	region, err := mapMemory(size + hugePage)
	if err != nil {
		return err
	}
	a.regions = append(a.regions, region)
	a.frontier = region[-uintptr(unsafe.Pointer(&region[0]))&(hugePage-1):]
	if len(a.regions) == 1 {
		// A small query should not pay for clearing a huge page.
		adviseHuge(region, false)
		adviseHuge(a.frontier[hugePage:], a.huge)
	} else {
		adviseHuge(region, a.huge)
	}
	return nil
}

func (a *allocator) put(block []byte) {
	a.warm[len(block)] = append(a.warm[len(block)], block)
	a.idle += int64(len(block))
}

// trim gives free blocks back to the system until at most spare bytes are idle.
func (a *allocator) trim(spare int64) {
	if a.huge && a.idle > max(spare, 0) {
		// The kernel would fill the holes again to rebuild its huge pages.
		a.huge = false
		for _, region := range a.regions {
			adviseHuge(region, false)
		}
	}
	for a.idle > max(spare, 0) {
		fullest := 0
		for size, blocks := range a.warm {
			if size*len(blocks) > fullest*len(a.warm[fullest]) {
				fullest = size
			}
		}
		block := pop(a.warm, fullest)
		decommit(block)
		a.cold[fullest] = append(a.cold[fullest], block)
		a.idle -= int64(fullest)
	}
}

func (a *allocator) close() {
	for _, region := range a.regions {
		unmapMemory(region)
	}
	a.init(0)
}

func pop(free map[int][][]byte, size int) []byte {
	blocks := free[size]
	if len(blocks) == 0 {
		return nil
	}
	free[size] = blocks[:len(blocks)-1]
	return blocks[len(blocks)-1]
}
