package window

import (
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// lane is some columns of the rows that count for a function, numbered apart
// from the stream's. FILTER and IGNORE NULLS are both only a choice of lane.
type lane struct {
	*workspace
	types           []types.Type // Of the input.
	filter, notNull int          // Columns that must be true and not NULL, or None.

	inputs  []int
	columns []*column
	count   int64
	before  *tape // For each position of the stream, the lane's rows before it. Nil if it has them all.
	sel     memory.Buffer[uint32]
	picked  []*vector.Vector
}

// lane returns the lane of the rows where filter is true and notNull is not NULL.
func (s *stream) lane(filter, notNull int) *lane {
	for _, l := range s.lanes {
		if l.filter == filter && l.notNull == notNull {
			return l
		}
	}
	l := &lane{workspace: &s.workspace, types: s.Types, filter: filter, notNull: notNull}
	if filter != None || notNull != None {
		l.before = s.newTape(8)
		l.before.write(make([]byte, 8))
	}
	s.lanes = append(s.lanes, l)
	return l
}

func (l *lane) newReader(input int) *reader {
	at := slices.Index(l.inputs, input)
	if at < 0 {
		at, l.inputs = len(l.inputs), append(l.inputs, input)
		l.columns, l.picked = append(l.columns, l.newColumn(l.types[input])), append(l.picked, vector.New(l.types[input], l.mem))
	}
	return l.columns[at].newReader()
}

func (l *lane) newReaders(inputs []int) readers {
	rs := make(readers, len(inputs))
	for i, input := range inputs {
		rs[i] = l.newReader(input)
	}
	return rs
}

func (l *lane) write(b *vector.Batch) {
	count := b.Rows
	var sel []uint32
	if l.before != nil {
		sel = l.choose(b)
		count = len(sel)
	}
	l.count += int64(count)
	for c, input := range l.inputs {
		switch col := b.Cols[input]; count {
		case 0:
		case b.Rows:
			l.columns[c].write(col)
		default:
			l.picked[c].Gather(col, sel)
			l.columns[c].write(l.picked[c])
		}
	}
}

// choose returns the rows of b that are in the lane, and extends before.
func (l *lane) choose(b *vector.Batch) []uint32 {
	var passes []uint8
	var valid vector.Bitmap
	if l.filter != None {
		passes = vector.Values[uint8](b.Cols[l.filter].Flat())
	}
	if l.notNull != None {
		valid = b.Cols[l.notNull].Flat().Validity()
	}
	sel, before, n := l.sel.Resize(l.mem, b.Rows), l.numbers.Resize(l.mem, b.Rows), 0
	for i := range sel {
		in := 1
		if passes != nil {
			in = int(passes[i])
		}
		if valid != nil {
			in &= int(valid.Bit(i))
		}
		sel[n] = uint32(i)
		n += in
		before[i] = l.count + int64(n)
	}
	l.before.write(bytesOf(before))
	return sel[:n]
}

// mapper turns positions of the stream into those of a lane. It can always repeat its last answer.
type mapper struct {
	before   *cursor
	from, to int64
}

func (l *lane) newMapper() *mapper {
	if l.before == nil {
		return &mapper{}
	}
	return &mapper{before: l.before.newCursor()}
}

func (m *mapper) at(pos int64) int64 {
	if m.before == nil {
		return pos
	}
	if pos != m.from {
		m.from, m.to = pos, m.before.int64At(pos)
	}
	return m.to
}

// translate maps positions in place, and then promises to map none before keep.
func (m *mapper) translate(positions []int64, keep int64) {
	if m.before == nil {
		return
	}
	for i, pos := range positions {
		positions[i] = m.at(pos)
	}
	m.release(keep)
}

func (m *mapper) release(pos int64) {
	if m.before != nil {
		m.before.release(pos)
	}
}

// operand reads an Operand for the rows that are being output.
type operand struct {
	constant *types.Value
	reader   *reader
	values   *vector.Vector
}

func (s *stream) newOperand(o Operand) *operand {
	if o.Const != nil {
		return &operand{constant: o.Const, values: vector.New(o.Const.Type, s.mem)}
	}
	return &operand{reader: s.lane(None, None).newReader(o.Column), values: vector.New(s.Types[o.Column], s.mem)}
}

// read returns n rows from pos on as a flat vector, or fewer if they are long strings. No earlier row may be read later.
func (o *operand) read(pos int64, n int) *vector.Vector {
	if o.constant == nil {
		o.reader.release(pos)
		o.reader.read(o.values, pos, n)
	} else if o.values.Len() != n {
		o.values.SetConstant(*o.constant, n)
	}
	return o.values.Flat()
}
