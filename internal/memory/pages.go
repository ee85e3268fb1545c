package memory

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
)

// PageOverhead is the part of a page's block that is kept for its frame header on disk.
const PageOverhead = scratch.HeaderSize

// Pages is a list of finished pages, each in memory, on disk or both. A page
// comes back from disk byte for byte, but at another address, so it must hold
// no addresses. Pages is safe for concurrent use.
type Pages struct {
	mem     *Account
	entries []entry
	charged int64 // For entries.
	stripe  int
}

type entry struct {
	frame  *frame // Nil while the page is only on disk, or gone.
	offset int64
	size   uint32 // On disk; zero if there is no copy there.
	rows   uint32
}

func (e *entry) extent() scratch.Extent { return scratch.Extent{Offset: e.offset, Size: e.size} }

// frame is a page in memory.
type frame struct {
	list         *Pages
	index        int
	block        []byte // Header and content.
	pins         int
	busy         bool   // On its way to or from disk.
	older, newer *frame // Its neighbours while it is unpinned.
}

// NewPages returns an empty list, which lasts until Release or the account's Close.
func (a *Account) NewPages() *Pages { return a.NewPagesInTurn(0, 1) }

// NewPagesInTurn is NewPages for list i of count that will be released in about that order,
// so that their disk can go back bit by bit.
func (a *Account) NewPagesInTurn(i, count int) *Pages {
	defer a.lock()()
	p := &Pages{mem: a, stripe: i * (scratch.Stripes - 1) / count}
	if a.lists == nil {
		a.lists = map[*Pages]struct{}{}
	}
	a.lists[p] = struct{}{}
	return p
}

// Len returns the number of pages ever appended.
func (p *Pages) Len() int {
	defer p.mem.lock()()
	return len(p.entries)
}

// Append takes over page, which holds that many rows, and unpins it. The page
// came from from.NewPage or Take, and its length is what must be kept.
func (p *Pages) Append(from *Account, page []byte, rows int) error {
	defer p.mem.lock()()
	f, err := p.add(from, page, rows)
	if err != nil {
		return err
	}
	if f.unpin(); p.mem.grant.gov.cfg.SpillAlways {
		return p.spill(f.index)
	}
	return nil
}

// AppendPinned is Append and Pin in one step.
func (p *Pages) AppendPinned(from *Account, page []byte, rows int) error {
	defer p.mem.lock()()
	_, err := p.add(from, page, rows)
	return err
}

func (p *Pages) add(from *Account, page []byte, rows int) (*frame, error) {
	if err := p.growEntries(); err != nil {
		return nil, err
	}
	block := from.disown(page)[:PageOverhead+len(page)]
	from.use(-int64(cap(block)))
	p.mem.use(int64(cap(block)))
	f := &frame{list: p, index: len(p.entries), block: block, pins: 1}
	p.entries = append(p.entries, entry{frame: f, rows: uint32(rows)})
	return f, nil
}

// growEntries charges the list's index once it is no longer trivial.
func (p *Pages) growEntries() error {
	const freeEntries = 64
	if len(p.entries) < freeEntries || len(p.entries) < cap(p.entries) {
		return nil
	}
	more := len(p.entries) / 4
	size := int64(len(p.entries)+more)*int64(unsafe.Sizeof(entry{})) - p.charged
	if err := p.mem.reserve(size); err != nil {
		return err
	}
	p.charged += size
	p.entries = slices.Grow(p.entries, more)
	return nil
}

// Pin returns page i and its row count. The page stays put until Unpin.
func (p *Pages) Pin(i int) (page []byte, rows int, err error) {
	defer p.mem.lock()()
	f, err := p.pin(i)
	if err != nil {
		return nil, 0, err
	}
	return f.block[PageOverhead:], int(p.entries[i].rows), nil
}

// PinInMemory pins page i if that takes no read, and reports whether it did.
func (p *Pages) PinInMemory(i int) bool {
	defer p.mem.lock()()
	if p.settled(i) == nil {
		return false
	}
	_, err := p.pin(i)
	return err == nil
}

// Locate returns the page that has the given row, and how many rows come before that page.
func (p *Pages) Locate(row int64) (page int, before int64) {
	defer p.mem.lock()()
	for ; page < len(p.entries) && before+int64(p.entries[page].rows) <= row; page++ {
		before += int64(p.entries[page].rows)
	}
	return page, before
}

// Unpin undoes one Pin. dirty says that the page was changed meanwhile.
func (p *Pages) Unpin(i int, dirty bool) {
	defer p.mem.lock()()
	if dirty {
		p.dropCopy(i)
	}
	p.entries[i].frame.unpin()
}

// Take removes page i, which nobody else has pinned, and lends it from into, which
// must belong to the same query. Later pages keep their numbers.
func (p *Pages) Take(i int, into *Account) (page []byte, rows int, err error) {
	defer p.mem.lock()()
	f, err := p.pin(i)
	if err != nil {
		return nil, 0, err
	}
	p.dropCopy(i)
	p.entries[i].frame = nil
	p.mem.use(-int64(cap(f.block)))
	into.use(int64(cap(f.block)))
	return into.own(f.block, PageOverhead), int(p.entries[i].rows), nil
}

// Drop discards page i, pinned or not.
func (p *Pages) Drop(i int) {
	defer p.mem.lock()()
	p.drop(i)
}

// SpillPage writes page i to disk now, if it is in memory and unpinned. With the
// gate off it only notes that in the operator's statistics.
func (p *Pages) SpillPage(i int) error {
	defer p.mem.lock()()
	return p.spill(i)
}

// Release discards every page, pinned or not. Calling it again is harmless.
func (p *Pages) Release() {
	defer p.mem.lock()()
	p.release()
}

func (p *Pages) spill(i int) error {
	if budget := p.mem.grant.scratch; budget == nil || budget.Disabled() {
		p.mem.owner.stats.Raise(opstats.SpillSkipped, 1)
		return nil
	}
	if f := p.entries[i].frame; f != nil && f.pins == 0 && !f.busy {
		return f.evict()
	}
	return nil
}

func (p *Pages) release() {
	for i := range p.entries {
		p.drop(i)
	}
	p.mem.unreserve(p.charged)
	p.entries, p.charged = nil, 0
	delete(p.mem.lists, p)
}

// settled waits out any transfer of page i, and returns its frame if it has one.
func (p *Pages) settled(i int) *frame {
	for p.entries[i].frame != nil && p.entries[i].frame.busy {
		p.mem.grant.gov.changed.Wait()
	}
	return p.entries[i].frame
}

func (p *Pages) drop(i int) {
	if f := p.settled(i); f != nil {
		if f.pins == 0 {
			f.unlink()
		}
		p.mem.freeBlock(f.block, f.pins > 0)
		p.entries[i].frame = nil
	}
	p.dropCopy(i)
}

func (p *Pages) dropCopy(i int) {
	if e := &p.entries[i]; e.size > 0 {
		p.mem.owner.file.Free(e.extent())
		e.size = 0
	}
}

func (p *Pages) pin(i int) (*frame, error) {
	f := p.settled(i)
	if f == nil {
		return p.load(i)
	}
	if f.pins == 0 {
		if size := int64(cap(f.block)); !p.mem.grant.tryPin(size) {
			return nil, p.mem.grant.refusal(p.mem.owner.name, size)
		}
		f.unlink()
	}
	f.pins++
	return f, nil
}

// load reads page i back from disk, pinned. It drops the lock while it reads.
func (p *Pages) load(i int) (*frame, error) {
	g, extent := p.mem.grant.gov, p.entries[i].extent()
	if extent.Size == 0 {
		panic("memory: " + p.mem.owner.name + " asked for a page that is gone")
	}
	f := &frame{list: p, index: i, pins: 1, busy: true}
	p.entries[i].frame = f
	block, err := p.mem.newBlock(int(extent.Size))
	if err == nil {
		f.block = block[:extent.Size]
		g.mu.Unlock()
		err = p.mem.owner.file.Read(extent, f.block)
		g.mu.Lock()
		if err != nil {
			p.mem.freeBlock(block, true)
		}
	}
	f.busy = false
	g.changed.Broadcast()
	if err != nil {
		p.entries[i].frame = nil
		return nil, err
	}
	return f, nil
}

// evict frees an unpinned frame, first writing it out if the disk has no copy.
// It drops the lock while it writes.
func (f *frame) evict() error {
	p, g, stats := f.list, f.list.mem.grant.gov, f.list.mem.owner.stats
	f.unlink()
	if p.entries[f.index].size == 0 {
		f.busy = true
		g.writing++
		g.mu.Unlock()
		extent, err := p.mem.owner.file.Write(f.block, p.stripe)
		g.mu.Lock()
		g.writing--
		f.busy = false
		g.changed.Broadcast()
		if err != nil {
			if errors.Is(err, scratch.ErrDisabled) {
				stats.Raise(opstats.SpillSkipped, 1)
			}
			f.link()
			return err
		}
		e := &p.entries[f.index]
		e.offset, e.size = extent.Offset, extent.Size
		stats.Add(opstats.SpillCount, 1)
		stats.Add(opstats.SpilledRows, int64(e.rows))
		stats.Add(opstats.SpilledBytes, int64(e.size))
	}
	p.entries[f.index].frame = nil
	p.mem.freeBlock(f.block, false)
	return nil
}

func (f *frame) unpin() {
	if f.pins--; f.pins == 0 {
		f.list.mem.grant.unpin(int64(cap(f.block)))
		f.link()
	}
}

func (f *frame) link() {
	grant := f.list.mem.grant
	if f.older = grant.newest; f.older != nil {
		f.older.newer = f
	} else {
		grant.oldest = f
	}
	grant.newest = f
}

func (f *frame) unlink() {
	grant := f.list.mem.grant
	if f.older != nil {
		f.older.newer = f.newer
	} else {
		grant.oldest = f.newer
	}
	if f.newer != nil {
		f.newer.older = f.older
	} else {
		grant.newest = f.older
	}
	f.older, f.newer = nil, nil
}
