package rows

import (
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/memory"
)

// Page sizes. A partition's pages start small and double, so that few rows cost little.
const (
	minPage = 4 << 10
	maxPage = 64 << 10
)

// Fanout returns how many partitions a writer with that budget can fill in pages worth a write to disk.
func Fanout(budget int64) int { return memory.FloorPow2(budget/(16<<10), 4, 256) }

// Partitions is rows of one layout, split by hash. It is safe for concurrent use.
type Partitions struct {
	Layout *Layout
	parts  []Partition
}

// Partition is the rows of one range of hashes, in unpinned pages.
type Partition struct {
	Pages       *memory.Pages
	Rows, Bytes atomic.Int64 // Bytes is what the pages take in memory.
}

// NewPartitions returns count empty partitions whose pages belong to mem.
func NewPartitions(l *Layout, count int, mem *memory.Account) *Partitions {
	p := &Partitions{Layout: l, parts: make([]Partition, count)}
	for i := range p.parts {
		p.parts[i].Pages = mem.NewPagesInTurn(i, count)
	}
	return p
}

// Len returns the number of partitions.
func (p *Partitions) Len() int { return len(p.parts) }

// Part returns partition i.
func (p *Partitions) Part(i int) *Partition { return &p.parts[i] }

// Release frees what is left of the pages before their account closes.
func (p *Partitions) Release() {
	for i := range p.parts {
		p.parts[i].Pages.Release()
	}
}

// Writer adds rows to partitions, keeping their order within each.
type Writer struct {
	to       *Partitions
	mem      *memory.Account
	pageSize int
	cursors  []cursor
	pages    []openPage

	// Spill sends each page to disk as soon as it is finished.
	Spill bool
}

// cursor is the free part of a partition's open page. It is apart from
// openPage so that the cursors of all partitions stay in the nearest cache.
type cursor struct {
	next Ref
	room uint32
	rows uint32
}

type openPage struct {
	page []byte
	size int
}

// NewWriter returns a writer whose open pages, one for each partition, pin about budget bytes in mem.
func (p *Partitions) NewWriter(mem *memory.Account, budget int64) *Writer {
	return &Writer{
		to: p, mem: mem, pageSize: memory.FloorPow2(budget/int64(len(p.parts)), minPage, maxPage),
		cursors: make([]cursor, len(p.parts)), pages: make([]openPage, len(p.parts)),
	}
}

// NeedsHashes reports whether the hashes that Append is given matter.
func (w *Writer) NeedsHashes() bool { return len(w.cursors) > 1 }

// Append copies each row, with its strings, to the partition of its hash.
func (w *Writer) Append(rows []Ref, hashes []uint64) error {
	var sizes [FetchStep]int
	for ; len(rows) > 0; hashes = hashes[min(len(hashes), FetchStep):] {
		step := rows[:min(len(rows), FetchStep)]
		rows = rows[len(step):]
		clear(sizes[:len(step)])
		w.to.Layout.AddSizes(step, sizes[:])
		if err := w.appendStep(step, hashes[:len(step)], sizes[:len(step)]); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) appendStep(rows []Ref, hashes []uint64, sizes []int) error {
	var places [FetchStep]Ref
	for done := 0; ; {
		n := place(w.cursors, hashes[done:], sizes[done:], places[:])
		w.to.Layout.Pack(places[:n], rows[done:done+n])
		if done += n; done == len(rows) {
			return nil
		}
		part, size := partOf(hashes[done], len(w.cursors)), sizes[done]
		if err := w.turnPage(part, size); err != nil {
			return err
		}
		if size > w.pageSize/2 { // It has a page of its own, which must not stay pinned.
			place(w.cursors, hashes[done:done+1], sizes[done:], places[:])
			w.to.Layout.Pack(places[:1], rows[done:done+1])
			if err := w.seal(part); err != nil {
				return err
			}
			done++
		}
	}
}

func partOf(hash uint64, count int) int { return int(hash >> 32 * uint64(count) >> 32) }

// place gives rows their places, up to the first whose page is full, and returns how many it did.
func place(cursors []cursor, hashes []uint64, sizes []int, places []Ref) int {
	sizes, places = sizes[:len(hashes)], places[:len(hashes)]
	for i, hash := range hashes {
		c, size := &cursors[partOf(hash, len(cursors))], sizes[i]
		if size > int(c.room) {
			return i
		}
		places[i] = c.next
		c.next += Ref(size)
		c.room -= uint32(size)
		c.rows++
	}
	return len(hashes)
}

func (w *Writer) turnPage(part, need int) error {
	err := w.seal(part)
	if err != nil {
		return err
	}
	open := &w.pages[part]
	open.size = min(max(2*open.size, minPage), w.pageSize)
	if open.page, err = w.mem.NewPage(max(open.size, need+Slack+memory.PageOverhead)); err != nil {
		return err
	}
	w.cursors[part] = cursor{next: RefOf(open.page), room: uint32(cap(open.page) - Slack)}
	return nil
}

func (w *Writer) seal(part int) error {
	page, c, to := w.pages[part].page, w.cursors[part], &w.to.parts[part]
	if page == nil {
		return nil
	}
	w.pages[part].page, w.cursors[part] = nil, cursor{}
	used := int(c.next - RefOf(page))
	to.Rows.Add(int64(c.rows))
	to.Bytes.Add(int64(cap(page) + memory.PageOverhead))
	if err := to.Pages.Append(w.mem, page[:used+Slack], int(c.rows)); err != nil || !w.Spill {
		return err
	}
	return to.Pages.SpillPage(to.Pages.Len() - 1)
}

// Flush finishes the open pages. The writer then pins nothing, and stays usable.
func (w *Writer) Flush() error {
	for part := range w.pages {
		if err := w.seal(part); err != nil {
			return err
		}
	}
	return nil
}

// EachRows lends visit the count rows of a page, at most len(refs) at a time, in refs.
func (l *Layout) EachRows(page []byte, count int, refs []Ref, visit func(rows []Ref) error) error {
	for next := RefOf(page); count > 0; count -= len(refs) {
		rows := refs[:min(count, len(refs))]
		if len(l.views) == 0 {
			for i := range rows {
				rows[i] = next
				next += Ref(l.Width)
			}
		} else {
			next = l.walk(next, rows)
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

// walk lists the rows that lie end to end from next on, and returns their end.
func (l *Layout) walk(next Ref, rows []Ref) Ref {
	for i := 0; i < len(rows); {
		// While the sizes stay equal, a row's place does not wait for the row before it to load.
		size := Ref(l.Size(next))
		for {
			rows[i] = next
			if i, next = i+1, next+size; i == len(rows) || Ref(l.Size(next)) != size {
				break
			}
		}
	}
	return next
}

// Scan is Drain, but leaves the rows in place. changes says that visit writes to them.
func (p *Partitions) Scan(i int, changes bool, refs []Ref, visit func(rows []Ref) error) error {
	pages := p.parts[i].Pages
	for n := range pages.Len() {
		page, count, err := pages.Pin(n)
		if err != nil {
			return err
		}
		err = p.Layout.EachRows(page, count, refs, visit)
		if pages.Unpin(n, changes); err != nil {
			return err
		}
	}
	return nil
}

// Total returns the rows and bytes of all partitions.
func (p *Partitions) Total() (rows, bytes int64) {
	for i := range p.parts {
		rows, bytes = rows+p.parts[i].Rows.Load(), bytes+p.parts[i].Bytes.Load()
	}
	return rows, bytes
}

// Drain empties partition i through visit, which borrows at most len(refs) rows
// at a time, in refs. It pins one page in mem.
func (p *Partitions) Drain(i int, mem *memory.Account, refs []Ref, visit func(rows []Ref) error) error {
	pages := p.parts[i].Pages
	defer pages.Release()
	for n := range pages.Len() {
		page, count, err := pages.Take(n, mem)
		if err != nil {
			return err
		}
		err = p.Layout.EachRows(page, count, refs, visit)
		if mem.Free(page); err != nil {
			return err
		}
	}
	return nil
}
