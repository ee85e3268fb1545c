package memory

import (
	"math/bits"
	"unsafe"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
)

// Requests up to maxSmall bytes are cut from a shared chunk, not given a block each.
const (
	maxSmall   = 2 << 10
	smallChunk = 16 << 10
)

// owner is what an operator's accounts have in common.
type owner struct {
	name  string
	stats *opstats.Node
	file  *scratch.File
}

// Account lends memory and remembers it, so that Close frees whatever is still
// out. It is safe for concurrent use. A nil Account lends from the Go heap,
// uncharged, which suits constants and tests.
type Account struct {
	grant    *Grant
	owner    *owner
	siblings *map[*Account]struct{}

	children map[*Account]struct{}
	lists    map[*Pages]struct{}
	cached   []*Cached        // Pinned, once for each time.
	blocks   map[*byte][]byte // By the first byte that the borrower was given.
	held     int64            // Bytes in blocks, plus reserved.
	reserved int64
	ceiling  int64
	chunk    []byte       // What is left of the chunk for small requests.
	small    [12][][]byte // Freed small pieces, by the logarithm of their size.
}

func newAccount(grant *Grant, o *owner, siblings *map[*Account]struct{}) *Account {
	a := &Account{grant: grant, owner: o, siblings: siblings, blocks: map[*byte][]byte{}}
	if *siblings == nil {
		*siblings = map[*Account]struct{}{}
	}
	(*siblings)[a] = struct{}{}
	return a
}

func (a *Account) lock() func() {
	a.grant.gov.mu.Lock()
	return a.grant.gov.unlock
}

// Child opens an account of the same operator that can be closed sooner.
func (a *Account) Child() *Account {
	if a == nil {
		return nil
	}
	defer a.lock()()
	return newAccount(a.grant, a.owner, &a.children)
}

// Held returns the bytes that this account itself has pinned.
func (a *Account) Held() int64 {
	if a == nil {
		return 0
	}
	defer a.lock()()
	return a.held
}

// SetCeiling makes the account refuse to hold more than n bytes. Zero lifts the ceiling.
func (a *Account) SetCeiling(n int64) {
	defer a.lock()()
	a.ceiling = n
}

// Alloc returns n pinned bytes, 16-byte aligned, of arbitrary content. The
// slice's capacity may be larger, and is the caller's to use.
func (a *Account) Alloc(n int) ([]byte, error) {
	if a == nil {
		return make([]byte, n, max(n, 16)), nil
	}
	defer a.lock()()
	if n <= maxSmall {
		return a.allocSmall(n)
	}
	return a.allocBlock(n, 0)
}

// NewPage is Alloc for a block that can later join a Pages list. The page is
// empty; its capacity is at least size less PageOverhead.
func (a *Account) NewPage(size int) ([]byte, error) {
	defer a.lock()()
	page, err := a.allocBlock(max(size, 2*PageOverhead)-PageOverhead, PageOverhead)
	return page[:0], err
}

// Free gives back a slice from Alloc, NewPage or Pages.Take, with the start and
// capacity that it came with. Nil is ignored.
func (a *Account) Free(b []byte) {
	if a == nil || cap(b) == 0 {
		return
	}
	defer a.lock()()
	if cap(b) <= maxSmall {
		class := bits.Len(uint(cap(b) - 1))
		a.small[class] = append(a.small[class], b)
		return
	}
	a.freeBlock(a.disown(b), true)
}

// Reserve charges n bytes that the caller is about to take from the Go heap,
// such as a library's buffers.
func (a *Account) Reserve(n int64) error {
	if a == nil {
		return nil
	}
	defer a.lock()()
	return a.reserve(n)
}

// Unreserve undoes Reserve.
func (a *Account) Unreserve(n int64) {
	if a != nil {
		defer a.lock()()
		a.unreserve(n)
	}
}

// Close frees the account's blocks, page lists and children, and unpins its cached entries. Calling it again is harmless.
func (a *Account) Close() {
	if a != nil {
		defer a.lock()()
		a.close()
	}
}

func (a *Account) close() {
	for child := range a.children {
		child.close()
	}
	for list := range a.lists {
		list.release()
	}
	for _, block := range a.blocks {
		a.freeBlock(block, true)
	}
	clear(a.blocks)
	for _, entry := range a.cached {
		a.grant.gov.unpinCached(entry)
	}
	a.cached = nil
	a.unreserve(a.reserved)
	a.held, a.chunk, a.small = 0, nil, [12][][]byte{}
	delete(*a.siblings, a)
}

// charge counts size more pinned bytes, spilling to make room for them.
func (a *Account) charge(size int64) error {
	if a.ceiling > 0 && a.held+size > a.ceiling || !a.grant.tryPin(size) {
		return a.grant.refusal(a.owner.name, size)
	}
	if err := a.grant.gov.makeRoom(a, size); err != nil {
		a.grant.unpin(size)
		return err
	}
	a.use(size)
	return nil
}

func (a *Account) use(delta int64) {
	a.grant.gov.used += delta
	a.grant.used += delta
	a.owner.stats.Raise(opstats.PeakMemory, a.owner.stats.Add(opstats.Memory, delta))
}

func (a *Account) reserve(n int64) error {
	if err := a.charge(n); err != nil {
		return err
	}
	g := a.grant.gov
	g.blocks.trim(g.cfg.Pool - g.used)
	g.addHeap(n)
	a.reserved += n
	a.held += n
	return nil
}

func (a *Account) unreserve(n int64) {
	a.grant.unpin(n)
	a.use(-n)
	a.grant.gov.addHeap(-n)
	a.reserved -= n
	a.held -= n
}

// newBlock returns a charged, pinned block that no account lists yet.
func (a *Account) newBlock(n int) ([]byte, error) {
	g, size := a.grant.gov, BlockSize(n)
	if err := a.charge(int64(size)); err != nil {
		return nil, err
	}
	block, err := g.blocks.get(size, g.cfg.Pool-g.used)
	if err != nil {
		a.grant.unpin(int64(size))
		a.use(-int64(size))
	}
	return block, err
}

func (a *Account) freeBlock(block []byte, pinned bool) {
	if pinned {
		a.grant.unpin(int64(cap(block)))
	}
	a.use(-int64(cap(block)))
	a.grant.gov.blocks.put(block[:cap(block)])
}

func (a *Account) allocBlock(n, header int) ([]byte, error) {
	block, err := a.newBlock(header + n)
	if err != nil {
		return nil, err
	}
	return a.own(block[:header+n], header), nil
}

// own lists block as lent, and returns the part after its header.
func (a *Account) own(block []byte, header int) []byte {
	a.blocks[unsafe.SliceData(block[header:])] = block
	a.held += int64(cap(block))
	return block[header:]
}

// disown undoes own.
func (a *Account) disown(lent []byte) []byte {
	block, ok := a.blocks[unsafe.SliceData(lent)]
	if !ok {
		panic("memory: " + a.owner.name + " gave back a block that it does not hold")
	}
	delete(a.blocks, unsafe.SliceData(lent))
	a.held -= int64(cap(block))
	return block
}

func (a *Account) allocSmall(n int) ([]byte, error) {
	class := bits.Len(uint(max(n, 64) - 1))
	if free := a.small[class]; len(free) > 0 {
		a.small[class] = free[:len(free)-1]
		return free[len(free)-1][:n], nil
	}
	size := 1 << class
	if len(a.chunk) < size {
		chunk, err := a.allocBlock(smallChunk, 0)
		if err != nil {
			return nil, err
		}
		a.chunk = chunk
	}
	piece := a.chunk[:n:size]
	a.chunk = a.chunk[size:]
	return piece, nil
}

// Grant returns the grant that the account draws on.
func (a *Account) Grant() *Grant { return a.grant }
