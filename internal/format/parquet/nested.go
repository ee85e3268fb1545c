package parquet

import (
	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

const (
	cursorEntries = 512     // Entries that a cursor decodes at a time.
	nullEnd       = 1 << 31 // Marks a NULL item's end in types.Items.
)

// cursor reads one leaf of a nested field, entry by entry.
type cursor struct {
	pages
	decoded int64 // Entries of the chunk so far.

	block     memory.Buffer[uint32]
	defs      []uint32
	reps      []uint32
	at, value int
	raws      []byte   // The values' raw forms, or the dictionary's.
	picks     []uint32 // Their codes, or nil.
	rawWidth  int
	views     bool
}

// more reports whether the chunk has another entry, and makes it current.
func (c *cursor) more() bool { return c.at < len(c.defs) || c.refill() }

func (c *cursor) refill() bool {
	if c.decoded == c.chunk.Values {
		return false
	}
	if c.seek(c.decoded); !c.started {
		c.start()
	}
	n := int(min(cursorEntries, c.to-c.decoded))
	if !c.coded() {
		n = c.values.Fit(n, c.window/4)
	}
	block, most := c.block.Resize(c.mem, 3*n), c.leaf.levels
	c.defs, c.reps, c.at, c.value, c.decoded = block[:n], block[n:2*n], 0, 0, c.decoded+int64(n)
	readLevels(c.reps, &c.repetitions, most.repetition)
	readLevels(c.defs, &c.definitions, most.definition)
	present := 0
	for _, level := range c.defs {
		present += int(((level ^ most.definition) - 1) >> 31)
	}
	if c.coded() && present > 0 {
		c.raws, c.picks = c.entries(false).Data(), block[2*n:][:present]
		c.readCodes(c.picks, present, nil)
	} else {
		c.raws, c.picks = c.convert(c.values.Next(present, nil), present), nil
	}
	return true
}

func readLevels(dst []uint32, runs *levelRuns, most uint32) {
	if most == 0 {
		clear(dst)
	} else if runs.Read(dst); simd.Furthest32(dst, 0) > most {
		damage.Fail("a page has a level that its schema does not allow")
	}
}

// definition returns the current entry's definition level.
func (c *cursor) definition() uint32 {
	if !c.more() {
		damage.Fail("a column chunk has fewer rows than it should")
	}
	return c.defs[c.at]
}

// pass consumes the current entry, which must have that repetition level.
func (c *cursor) pass(repetition uint32) {
	if c.reps[c.at] != repetition {
		damage.Fail("the parts of a nested column do not agree")
	}
	c.at++
}

// nextValue consumes a value and returns its raw form.
func (c *cursor) nextValue() []byte {
	i := c.value
	if c.value++; c.picks != nil {
		i = int(c.picks[i])
	}
	if c.views {
		return memory.As[vector.View](c.raws)[i].Bytes()
	}
	return c.raws[i*c.rawWidth:][:c.rawWidth]
}

// nestedColumn assembles an ARRAY, STRUCT or MAP field from its leaves. Only
// assembling a row tells its size, so every window is assembled ahead.
type nestedColumn struct {
	*workspace
	stage
	root    *node
	rows    int64
	cursors []cursor
	out     *vector.Vector

	value growing // The row so far.
	ends  growing // The ends of the items of every value that is not finished.
}

func newNestedColumn(w *workspace, n *node) *nestedColumn {
	return &nestedColumn{workspace: w, cursors: make([]cursor, n.to-n.from), out: vector.New(n.typ, w.mem)}
}

func (c *nestedColumn) open(g *rowGroup, n *node, chunks []meta.Chunk) {
	c.root, c.rows, c.stage.to = n, g.rows, 0
	for i := range c.cursors {
		cur, l := &c.cursors[i], g.file.schema.leaves[n.from+i]
		cur.open(c.workspace, g, l, &chunks[i])
		cur.decoded, cur.defs, cur.at = 0, nil, 0
		cur.rawWidth, cur.views = l.typ.Width(), l.typ.Storage() == types.StoreView
	}
}

func (c *nestedColumn) prepare(row int64, rows, limit int) int {
	if ready := c.prepared(row); ready > 0 {
		return min(rows, ready)
	}
	c.out.Reset(rows)
	done := 0
	for ; done < rows && limit >= 0; done++ {
		c.value.truncate(0)
		if c.assemble(c.root, 0) {
			c.out.SetRaw(done, c.value.bytes)
		} else {
			c.out.SetNull(done)
		}
		limit -= len(c.value.bytes)
	}
	if c.value.block.Size() > c.window {
		c.value.free(c.mem)
		c.ends.free(c.mem)
	}
	c.out.Truncate(done)
	c.hold(c.out, row)
	for i := 0; c.stage.to == c.rows && i < len(c.cursors); i++ {
		if c.cursors[i].more() {
			damage.Fail("a column chunk has more rows than it should")
		}
	}
	return done
}

func (c *nestedColumn) read(row int64, rows int, sel []uint32) *vector.Vector {
	return c.show(c.mem, row, rows, sel)
}

// assemble appends the raw form of n's next value, whose first entries have that
// repetition level, and reports false if it is NULL.
func (c *nestedColumn) assemble(n *node, repetition uint32) bool {
	first := &c.cursors[n.from-c.root.from]
	level := first.definition()
	if n.children == nil {
		if first.pass(repetition); level < n.defined {
			return false
		}
		c.value.add(c.mem, first.nextValue())
		return true
	}
	if level < n.defined {
		c.passEmpty(n, level, repetition)
		return false
	}
	start, mark := len(c.value.bytes), len(c.ends.bytes)
	switch {
	case n.typ.Kind == types.KindStruct:
		c.addItems(n, start, repetition)
	case level == n.defined:
		c.passEmpty(n, level, repetition)
	default:
		for c.addItems(n, start, repetition); first.more() && first.reps[first.at] == n.repeats; {
			c.addItems(n, start, n.repeats)
		}
	}
	c.value.add(c.mem, c.ends.bytes[mark:])
	c.value.addUint32(c.mem, uint32((len(c.ends.bytes)-mark)/4))
	if c.ends.truncate(mark); len(c.value.bytes) > types.MaxValueBytes {
		damage.Refuse("a nested value is larger than %d bytes", types.MaxValueBytes)
	}
	return true
}

// addItems appends one value of each child to the value that began at start.
func (c *nestedColumn) addItems(n *node, start int, repetition uint32) {
	for _, child := range n.children {
		flag := uint32(nullEnd)
		if c.assemble(child, repetition) {
			flag = 0
		}
		c.ends.addUint32(c.mem, uint32(len(c.value.bytes)-start)|flag)
	}
}

// passEmpty consumes the one entry that each leaf has for a NULL or an empty list.
func (c *nestedColumn) passEmpty(n *node, level, repetition uint32) {
	for i := n.from; i < n.to; i++ {
		cur := &c.cursors[i-c.root.from]
		if cur.definition() != level {
			damage.Fail("the parts of a nested column do not agree")
		}
		cur.pass(repetition)
	}
}
