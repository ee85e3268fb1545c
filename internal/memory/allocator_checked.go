//go:build race || invariants

package memory

// allocator takes blocks from the Go heap, where the race detector sees them,
// and fills them with junk, so that reading what was never written or is
// already freed gives a visibly wrong answer.
type allocator struct{}

func (*allocator) init(int64) {}
func (*allocator) trim(int64) {}
func (*allocator) close()     {}

func (*allocator) get(size int, _ int64) ([]byte, error) {
	block := make([]byte, size)
	poison(block)
	return block, nil
}

func (*allocator) put(block []byte) { poison(block) }

func poison(block []byte) {
	block[0] = 0xDB
	for done := 1; done < len(block); done *= 2 {
		copy(block[done:], block[:done])
	}
}
