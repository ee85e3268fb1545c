package expr

import (
	"github.com/spillway-db/spillway/internal/vector"
)

// Limits on what is remembered about one dictionary.
const (
	maxCachedEntries = 1 << 16
	maxCachedBytes   = 512 << 10 // Of long strings.
)

// entryCache computes an expression of one column once for each entry of that
// column's frozen dictionary, rather than once for each row.
type entryCache struct {
	expr    Expr
	owner   *workspace
	program *Program // Compiled when first needed.
	input   vector.Batch

	id      uint64 // Of the dictionary last seen.
	seen    int    // The rows that have come with it.
	refused bool   // It has an entry that fails, or too large a result.
	results *vector.Vector
	out     *vector.Vector
}

// offerEntries lets n be computed by entry, unless a loop over rows is as cheap as looking results up.
func (c *compiler) offerEntries(n *node) {
	if n.source >= 0 && n.entries == nil && !c.p.forEntries && cost(n.expr) >= costOfText {
		t := n.expr.Type()
		n.entries = &entryCache{expr: n.expr, owner: c.p.workspace, results: c.p.newVector(t), out: c.p.newVector(t)}
	}
}

// lookUp returns the result for column, or nil if it should be computed by row.
func (c *entryCache) lookUp(column *vector.Vector) *vector.Vector {
	codes, entries := column.Codes()
	if entries == nil || entries.ID() == 0 || entries.Len() > maxCachedEntries {
		return nil
	}
	if entries.ID() != c.id {
		c.id, c.seen, c.refused = entries.ID(), 0, false
		c.results.Reset(0)
	}
	if c.results.ID() == 0 {
		// Waiting until the rows outnumber the entries at most doubles the best choice's work.
		if c.seen += len(codes); c.refused || c.seen < entries.Len() {
			return nil
		}
		if c.refused = !c.compute(entries); c.refused {
			c.results.Free()
			return nil
		}
		c.results.Freeze()
	}
	c.out.Select(c.results, codes)
	return c.out
}

// compute fills c.results. An entry that fails is not an error, as no row may hold it.
func (c *entryCache) compute(entries *vector.Vector) bool {
	if c.program == nil {
		w := &workspace{mem: c.owner.mem, forEntries: true}
		c.owner.nested = append(c.owner.nested, w)
		c.program = w.newProgram([]Expr{c.expr}, placesOf(Columns(c.expr)))
		c.input.Cols = []*vector.Vector{w.newVector(entries.Type())}
	}
	defer c.program.Release()
	c.results.Reset(entries.Len())
	for from := 0; from < entries.Len(); from += vector.MaxRows {
		c.input.Rows = min(vector.MaxRows, entries.Len()-from)
		c.input.Cols[0].Slice(entries, from, from+c.input.Rows)
		out, err := c.program.Eval(&c.input)
		if err != nil || !c.keep(out.Cols[0], from) {
			return false
		}
	}
	return true
}

// keep copies part into c.results at row from, and reports whether there was room.
func (c *entryCache) keep(part *vector.Vector, from int) bool {
	if !part.HasViews() && !part.MayHaveNulls() {
		copy(c.results.Data()[from*part.Width():], part.Flat().Data())
		return true
	}
	for i := range part.Len() {
		switch raw := part.Raw(i); {
		case part.IsNull(i):
			c.results.SetNull(from + i)
		case c.results.CopiedBytes()+len(raw) > maxCachedBytes:
			return false
		default:
			c.results.SetRaw(from+i, raw)
		}
	}
	return true
}
