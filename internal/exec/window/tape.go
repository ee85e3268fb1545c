package window

import (
	"math"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
)

// tape is items of one width that are written in order and read in any. Only
// its last page, and the one under each cursor, is pinned.
type tape struct {
	mem      *memory.Account
	pages    *memory.Pages
	pageSize int
	width    int
	perPage  int64
	cursors  []*cursor

	count   int64 // Items.
	open    []byte
	sealed  int // The number of the open page.
	dropped int // Pages.
}

func newTape(mem *memory.Account, pageSize, width int) *tape {
	return &tape{mem: mem, pages: mem.NewPages(), pageSize: pageSize, width: width, perPage: int64((pageSize - memory.PageOverhead) / width)}
}

// write appends whole items.
func (t *tape) write(items []byte) {
	t.count += int64(len(items) / t.width)
	for full := int(t.perPage) * t.width; len(items) > 0; {
		if t.open == nil || len(t.open) == full {
			t.turnPage(0)
		}
		n := min(len(items), full-len(t.open))
		t.open, items = append(t.open, items[:n]...), items[n:]
	}
}

// writeWhole appends bytes to a tape that is read by page, and returns their page and offset.
func (t *tape) writeWhole(text []byte) (page, offset int) {
	if len(text) > cap(t.open)-len(t.open) {
		t.turnPage(len(text))
	}
	offset = len(t.open)
	t.open = append(t.open, text...)
	return t.sealed, offset
}

func (t *tape) turnPage(need int) {
	if page := t.open; page != nil {
		for _, c := range t.cursors {
			if c.page == t.sealed {
				c.leave()
			}
		}
		t.open = nil
		check(t.pages.Append(t.mem, page, 0))
		t.sealed++
	}
	t.open = must(t.mem.NewPage(max(t.pageSize, need+memory.PageOverhead)))
}

// cursor reads a tape. Every cursor must be made before any releases.
type cursor struct {
	tape        *tape
	page        int // The page that it is on, or None.
	base        rows.Ref
	first, span int64 // The items that the page has room for.
	keep        int   // The first page that it may still read.
}

func (t *tape) newCursor() *cursor {
	c := &cursor{tape: t, page: None}
	t.cursors = append(t.cursors, c)
	return c
}

func (c *cursor) leave() {
	if c.page != None && c.page != c.tape.sealed {
		c.tape.pages.Unpin(c.page, false)
	}
	c.page, c.span = None, 0
}

func (c *cursor) turnTo(page int) {
	c.leave()
	t, data := c.tape, c.tape.open
	if page != t.sealed {
		var err error
		data, _, err = t.pages.Pin(page)
		check(err)
	}
	c.page, c.base, c.first, c.span = page, rows.RefOf(data), int64(page)*t.perPage, t.perPage
}

//go:noinline
func (c *cursor) seek(i int64) { c.turnTo(int(i / c.tape.perPage)) }

// place returns the address of item i, good until the cursor moves or the tape is written.
func (c *cursor) place(i int64) rows.Ref {
	if uint64(i-c.first) >= uint64(c.span) {
		c.seek(i)
	}
	return c.base + rows.Ref(int(i-c.first)*c.tape.width)
}

func (c *cursor) int64At(i int64) int64 { return *rows.At[int64](c.place(i), 0) }

// read fills dst with the items from i on.
func (c *cursor) read(dst []byte, i int64) {
	for len(dst) > 0 {
		at := c.place(i)
		left := c.first + c.span - i
		dst, i = dst[copy(dst, at.Bytes(0, int(left)*c.tape.width)):], i+left
	}
}

// release promises to read no item before i.
func (c *cursor) release(i int64) { c.releasePages(int(max(i, 0) / c.tape.perPage)) }

func (c *cursor) releasePages(keep int) {
	if c.keep = max(c.keep, keep); c.page < c.keep {
		c.leave()
	}
	t, needed := c.tape, math.MaxInt
	for _, other := range t.cursors {
		needed = min(needed, other.keep)
	}
	for ; t.dropped < min(needed, t.sealed); t.dropped++ {
		t.pages.Drop(t.dropped)
	}
}
