package keyindex

import (
	"context"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
)

// cursorBlocks is how many blocks of each input a merge holds at once.
const cursorBlocks = 4

// merge writes the newest entry of each key in some runs, oldest first, and in e, which
// is newer still. It returns the run that it wrote, without a source. needed may be nil.
func merge(ctx context.Context, runs []*Run, e Entries, needed func([]uint64) bool, to io.Writer, mem *memory.Account) (*Run, error) {
	mem = mem.Child()
	defer mem.Close()
	stride, buffer := e.Stride, mem.Must(sectionBytes/sectionBlocks*cursorBlocks+bloomAt+sectionBytes/8)
	w := &writer{ctx: ctx, to: to, buffer: mem.Must(sectionBytes), Run: Run{layout: newLayout(rangesOf(runs, e))}}
	var cursors []*cursor // Newest first.
	if e.Len() > 0 {
		cursors = append(cursors, &cursor{words: e.Words})
	}
	for _, r := range slices.Backward(runs) {
		c := &cursor{run: r, room: memory.As[uint64](mem.Must(8 * stride * cursorBlocks * r.blockEntries))}
		if more, err := c.fill(buffer); err != nil {
			return nil, err
		} else if more {
			cursors = append(cursors, c)
		}
	}
	heads := make([]uint64, len(cursors))
	for i, c := range cursors {
		heads[i] = c.words[0]
	}
	var previous Key
	for first := true; len(cursors) > 0; first = false {
		i := least(heads, cursors)
		c := cursors[i]
		entry := c.words[:stride]
		if key := (Key{entry[0], entry[1]}); first || key != previous {
			if previous = key; needed == nil || needed(entry[KeyWords:]) {
				if err := w.add(entry); err != nil {
					return nil, err
				}
			}
		}
		if c.words = c.words[stride:]; len(c.words) == 0 {
			if more, err := c.fill(buffer); err != nil {
				return nil, err
			} else if !more {
				cursors, heads = slices.Delete(cursors, i, i+1), slices.Delete(heads, i, i+1)
				continue
			}
		}
		heads[i] = c.words[0]
	}
	return &w.Run, w.endSection()
}

// least returns the first of the cursors that are at the least key. heads has the first word of each.
func least(heads []uint64, cursors []*cursor) int {
	at, hi := 0, heads[0]
	for i, head := range heads[1:] {
		if head == hi && cursors[i+1].words[1] < cursors[at].words[1] {
			at = i + 1
		}
		_, less := bits.Sub64(head, hi, 0) // No branch, as none could be predicted.
		at, hi = at+(i+1-at)&-int(less), min(hi, head)
	}
	return at
}

// rangesOf returns bounds for each word of the entries of a merge.
func rangesOf(runs []*Run, e Entries) []field {
	fields := make([]field, e.Stride)
	for word := range fields {
		least, most := ^uint64(0), uint64(0)
		for at := word; at < len(e.Words); at += e.Stride {
			least, most = min(least, e.Words[at]), max(most, e.Words[at])
		}
		for _, r := range runs {
			least, most = min(least, r.fields[word].least), max(most, r.fields[word].most)
		}
		fields[word] = field{least: min(least, most), most: most}
	}
	return fields
}

// cursor reads a run from its start.
type cursor struct {
	words []uint64 // The entries that are unpacked and not yet taken.
	room  []uint64

	run            *Run // Nil if words is all there is.
	section, block int  // What comes next.
	checksums      [bloomAt - checksumsAt]byte
}

// fill unpacks the next blocks, if there are any.
func (c *cursor) fill(buffer []byte) (bool, error) {
	r := c.run
	if r == nil || c.section == r.sections() {
		return false, nil
	}
	if c.block == 0 {
		s, err := r.readSummary(buffer, c.section)
		if err != nil {
			return false, err
		}
		copy(c.checksums[:], s[checksumsAt:])
	}
	blocks, err := r.readBlocks(buffer, c.section, c.block, c.block+cursorBlocks)
	entries, stride := len(blocks)/r.size, len(r.fields)
	for i := 0; err == nil && i*r.blockEntries < entries; i++ {
		_, err = r.block(blocks, c.checksums[:], c.block, c.block+i)
	}
	if err != nil {
		return false, err
	}
	c.words = c.room[:entries*stride]
	for word, f := range r.fields {
		f.unpackAll(c.words[word:], stride, buffer, r.size)
	}
	if c.block += cursorBlocks; c.block*r.blockEntries >= r.entriesIn(c.section) {
		c.section, c.block = c.section+1, 0
	}
	return true, nil
}

// unpackAll reads the field of entries of that size into every stride-th word.
func (f field) unpackAll(words []uint64, stride int, packed []byte, size int) {
	for at, from := 0, f.at; at < len(words); at, from = at+stride, from+size {
		words[at] = little.Uint64(packed[from:from+8])&f.mask + f.least
	}
}

// writer packs entries, and writes a section at a time.
type writer struct {
	Run
	ctx     context.Context
	to      io.Writer
	buffer  []byte
	entries int // In buffer.
}

func (w *writer) add(entry []uint64) error {
	packed, fields := w.buffer[w.entries*w.size:], w.fields[:len(entry)]
	for i, word := range entry {
		at := fields[i].at
		little.PutUint64(packed[at:at+8], word-fields[i].least) // The next word overwrites the excess.
	}
	if w.entries++; w.entries < w.sectionLength {
		return nil
	}
	return w.endSection()
}

func (w *writer) key(entry int) Key {
	packed, lo := w.buffer[entry*w.size:], &w.fields[1]
	return Key{little.Uint64(packed), little.Uint64(packed[lo.at:])&lo.mask + lo.least}
}

func (w *writer) endSection() error {
	if w.entries == 0 {
		return nil
	}
	at, size := w.summaryOf(w.entries)
	clear(w.buffer[w.entries*w.size : at+size])
	s := summary(w.buffer[at : at+size-8])
	fence := func(block int, k Key) {
		little.PutUint64(s[block*keyBytes:], k.Hi)
		little.PutUint64(s[block*keyBytes+8:], k.Lo)
	}
	for block, first := 0, 0; first < w.entries; block, first = block+1, first+w.blockEntries {
		fence(block, w.key(first))
		packed := w.buffer[first*w.size : min(first+w.blockEntries, w.entries)*w.size]
		little.PutUint32(s[checksumsAt+4*block:], crc32.Checksum(packed, castagnoli))
	}
	fence(sectionBlocks, w.key(w.entries-1))
	for entry := range w.entries {
		word, mask := s.bloom(w.key(entry))
		little.PutUint64(word, little.Uint64(word)|mask)
	}
	little.PutUint32(w.buffer[at+len(s):], crc32.Checksum(s, castagnoli))
	w.count, w.entries = w.count+int64(w.entries), 0
	if _, err := w.to.Write(w.buffer[:at+size]); err != nil {
		return err
	}
	return context.Cause(w.ctx)
}
