package types

import "encoding/binary"

// MaxValueBytes is the size of the largest string or nested value.
const MaxValueBytes = 1<<31 - 1

const nullItem = 1 << 31

// Items is the raw form of a nested value: the items' raw forms end to end,
// then a uint32 for each with its end offset (top bit set for NULL), then a
// uint32 count. No bytes at all are zero items too.
type Items []byte

// Len returns the number of items.
func (it Items) Len() int {
	if len(it) == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint32(it[len(it)-4:]))
}

// At returns the raw form of item i, counted from zero.
func (it Items) At(i int) (raw []byte, null bool) {
	at := len(it) - 4*(it.Len()+1-i)
	end, start := binary.LittleEndian.Uint32(it[at:]), uint32(0)
	if i > 0 {
		start = binary.LittleEndian.Uint32(it[at-4:]) &^ nullItem
	}
	return it[start : end&^nullItem], end&nullItem != 0
}

// ItemsSize returns the size of a nested value of count items whose raw forms total payload bytes.
func ItemsSize(count, payload int) int { return payload + 4*count + 4 }

// ItemsWriter fills a buffer of exactly ItemsSize bytes with a nested value.
type ItemsWriter struct {
	buf        []byte
	end, index int
}

// WriteItems starts a nested value of count items in buf.
func WriteItems(buf []byte, count int) ItemsWriter {
	binary.LittleEndian.PutUint32(buf[len(buf)-4:], uint32(count))
	return ItemsWriter{buf: buf, index: len(buf) - 4*count - 4}
}

// Add appends the next item. A NULL takes no bytes.
func (w *ItemsWriter) Add(raw []byte, null bool) {
	flag := uint32(nullItem)
	if !null {
		w.end += copy(w.buf[w.end:], raw)
		flag = 0
	}
	binary.LittleEndian.PutUint32(w.buf[w.index:], uint32(w.end)|flag)
	w.index += 4
}

// ItemsBuilder builds nested values of unknown size in a reused buffer on the
// Go heap. A value that may be large belongs in a vector, through ItemsWriter.
type ItemsBuilder struct {
	data, ends []byte
}

// Add appends the next item.
func (b *ItemsBuilder) Add(raw []byte, null bool) {
	flag := uint32(nullItem)
	if !null {
		b.data, flag = append(b.data, raw...), 0
	}
	b.ends = binary.LittleEndian.AppendUint32(b.ends, uint32(len(b.data))|flag)
}

// Finish returns the value, which is good until the next Add, and starts another.
func (b *ItemsBuilder) Finish() Items {
	value := binary.LittleEndian.AppendUint32(append(b.data, b.ends...), uint32(len(b.ends)/4))
	b.data, b.ends = value[:0], b.ends[:0]
	return value
}
