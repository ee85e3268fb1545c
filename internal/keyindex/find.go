package keyindex

import (
	"math/bits"

	"github.com/spillway-db/spillway/internal/memory"
)

// FindBytes is what Find pins for each entry.
const FindBytes = 4

// maxGap is the most unwanted blocks that are read to save a system call.
const maxGap = 2

// finder holds the buffers of Find.
type finder struct {
	wanted          memory.Buffer[uint32]
	summary, blocks memory.Buffer[byte]
	candidates      []candidate // At most maxCandidates.
}

const maxCandidates = 1024

// candidate is a wanted key that a section's bloom filter lets through.
type candidate struct{ wantedAt, block uint32 }

const found = ^uint32(0)

// findIn fills those of the wanted entries that are in r, and returns the others.
func (f *finder) findIn(r *Run, e Entries, wanted []uint32, mem *memory.Account) ([]uint32, error) {
	_, size := r.summaryOf(r.sectionLength)
	walk := walk{Run: r, buffer: f.summary.Resize(mem, size), section: -1}
	for i := 0; i < len(wanted); {
		if more, err := walk.reach(e.Key(int(wanted[i]))); err != nil {
			return nil, err
		} else if !more {
			break
		}
		s, last := walk.summary, walk.summary.last()
		block, blocks := 0, (r.entriesIn(walk.section)+r.blockEntries-1)/r.blockEntries
		for f.candidates = f.candidates[:0]; i < len(wanted) && len(f.candidates) < maxCandidates; i++ {
			key := e.Key(int(wanted[i]))
			if last.less(key) {
				break
			}
			if word, mask := s.bloom(key); little.Uint64(word)&mask != mask {
				continue
			}
			for block+1 < blocks && !key.less(s.fence(block+1)) {
				block++
			}
			f.candidates = append(f.candidates, candidate{uint32(i), uint32(block)})
		}
		if err := f.search(&walk, e, wanted, mem); err != nil {
			return nil, err
		}
	}
	left := 0
	for _, entry := range wanted {
		if wanted[left] = entry; entry != found {
			left++
		}
	}
	return wanted[:left], nil
}

// walk visits some sections of a run, in order.
type walk struct {
	*Run
	buffer  []byte
	section int
	summary summary // Of section.
}

// reach moves to the first section that does not end before key, if there is one.
func (w *walk) reach(key Key) (bool, error) {
	var passed Key
	if w.section >= 0 {
		if passed = w.summary.last(); !passed.less(key) {
			return true, nil
		}
	}
	// The section is from low to high. Keys are even, so a guess is seldom off by more than one.
	low, high := w.section+1, w.sections()
	ahead, _ := bits.Mul64(key.Hi-passed.Hi, uint64(w.count))
	for next := min(low+int(ahead/uint64(w.sectionLength)), high-1); low < high; {
		if err := w.load(next); err != nil {
			return false, err
		}
		switch {
		case w.summary.last().less(key):
			low, next = next+1, next+1
		case key.less(w.summary.fence(0)):
			high, next = next, next-1
		default:
			return true, nil
		}
	}
	if low == w.sections() {
		return false, nil
	}
	return true, w.load(low)
}

func (w *walk) load(section int) (err error) {
	if section != w.section {
		w.summary, err = w.readSummary(w.buffer, section)
		w.section = section
	}
	return err
}

// search looks for the candidates in their blocks, reading neighbours together.
func (f *finder) search(w *walk, e Entries, wanted []uint32, mem *memory.Account) error {
	for rest := f.candidates; len(rest) > 0; {
		together := 1
		for together < len(rest) && rest[together].block <= rest[together-1].block+maxGap+1 {
			together++
		}
		first := int(rest[0].block)
		blocks, err := w.readBlocks(f.blocks.Resize(mem, sectionBytes), w.section, first, int(rest[together-1].block)+1)
		if err != nil {
			return err
		}
		var block []byte
		for i, c := range rest[:together] {
			if i == 0 || c.block != rest[i-1].block {
				if block, err = w.block(blocks, w.summary[checksumsAt:], first, int(c.block)); err != nil {
					return err
				}
			}
			entry := int(wanted[c.wantedAt])
			if packed := w.searchBlock(block, e.Key(entry)); packed != nil {
				w.unpack(e.Values(entry), packed, KeyWords)
				wanted[c.wantedAt] = found
			}
		}
		rest = rest[together:]
	}
	return nil
}

// searchBlock returns the entry of a key with what follows it in the buffer, or nil.
func (l *layout) searchBlock(block []byte, key Key) []byte {
	size, end, at := l.size, len(block), 0
	block = block[:cap(block)]
	for n := end / size; n > 1; n -= n / 2 {
		step := n / 2 * size
		_, before := bits.Sub64(little.Uint64(block[at+step-size:]), key.Hi, 0) // No branch, as none could be predicted.
		at += step & -int(before)
	}
	for lo := &l.fields[1]; at < end && little.Uint64(block[at:]) == key.Hi; at += size {
		if little.Uint64(block[at+lo.at:])&lo.mask+lo.least == key.Lo {
			return block[at:]
		}
	}
	return nil
}
