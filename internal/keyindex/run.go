package keyindex

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

// A run is sections of one size, but for the last. A section is blocks of entries and then their summary.
const (
	sectionBlocks = 32
	sectionBytes  = 64<<10 - 64 // At most, so that one fits a page.
	bloomBits     = 10          // For each entry.

	// The parts of a summary: each block's first key and the last one's last, the blocks'
	// checksums, and the bloom filter. The summary's own checksum follows in a word.
	checksumsAt = (sectionBlocks + 1) * keyBytes
	bloomAt     = checksumsAt + sectionBlocks*4

	keyBytes = 8 * KeyWords
	version  = 1
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	little     = binary.LittleEndian
)

// Source holds a run's bytes. It is safe for concurrent reads.
type Source interface {
	io.ReaderAt
	io.Closer
}

// Run is sorted entries that never change. It is safe for concurrent use.
type Run struct {
	layout
	count  int64
	name   string // Empty for one in pages.
	source Source
}

// layout is how a run packs its entries: each word as its distance from the least, in as few bytes as the greatest needs.
type layout struct {
	fields                      []field
	size                        int // Of an entry.
	blockEntries, sectionLength int
}

type field struct {
	least, most, mask uint64
	at                int
}

// newLayout takes the range of each word. The first is stored whole, so that a search need not unpack it.
func newLayout(fields []field) layout {
	l := layout{fields: fields}
	fields[0] = field{most: ^uint64(0)}
	for i := range fields {
		f := &fields[i]
		width := (bits.Len64(f.most-f.least) + 7) / 8
		f.at, f.mask = l.size, ^uint64(0)>>(64-8*width)
		l.size += width
	}
	const fixed = bloomAt + 3*8 // With padding and the checksum.
	l.blockEntries = (sectionBytes - fixed) * 8 / (8*l.size + bloomBits) / sectionBlocks
	l.sectionLength = l.blockEntries * sectionBlocks
	return l
}

// unpack reads the words of an entry from one on. It may read 8 bytes past the entry.
func (l *layout) unpack(words []uint64, packed []byte, from int) {
	for i, f := range l.fields[from:] {
		words[i] = little.Uint64(packed[f.at:])&f.mask + f.least
	}
}

// summaryOf returns where the summary lies in a section of so many entries.
func (l *layout) summaryOf(entries int) (at, size int) {
	return (entries*l.size + 7) &^ 7, bloomAt + (entries*bloomBits+63)/64*8 + 8
}

// summary is a section's, without its checksum.
type summary []byte

func (s summary) fence(block int) Key {
	return Key{little.Uint64(s[block*keyBytes:]), little.Uint64(s[block*keyBytes+8:])}
}

func (s summary) last() Key { return s.fence(sectionBlocks) }

// bloom returns the word of the filter that has a key's bits, and those.
func (s summary) bloom(k Key) (word []byte, mask uint64) {
	at := uint64(uint32(k.Hi)) * uint64((len(s)-bloomAt)/8) >> 32
	h := (k.Hi ^ k.Lo) * 0x9E3779B97F4A7C15
	return s[bloomAt+8*at:], 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63) | 1<<(h>>34&63)
}

func (r *Run) paged() bool { return r.name == "" }

func (r *Run) sections() int {
	return int((r.count + int64(r.sectionLength) - 1) / int64(r.sectionLength))
}

func (r *Run) entriesIn(section int) int {
	return int(min(r.count-int64(section)*int64(r.sectionLength), int64(r.sectionLength)))
}

func (r *Run) read(into []byte, section, at int) error {
	start, size := r.summaryOf(r.sectionLength)
	_, err := r.source.ReadAt(into, int64(section)*int64(start+size)+int64(at))
	if err != nil && !r.paged() {
		return fault.New(fault.Execution, "cannot read the key index %s: %w", r.name, err)
	}
	return err
}

// readSummary reads a section's summary into the start of buffer.
func (r *Run) readSummary(buffer []byte, section int) (summary, error) {
	at, size := r.summaryOf(r.entriesIn(section))
	if err := r.read(buffer[:size], section, at); err != nil {
		return nil, err
	}
	return buffer[:size-8], r.check(buffer[:size-8], buffer[size-8:])
}

// readBlocks reads a section's blocks from one up to another into the start of buffer. It does not check them.
func (r *Run) readBlocks(buffer []byte, section, from, to int) ([]byte, error) {
	entries := min(to*r.blockEntries, r.entriesIn(section)) - from*r.blockEntries
	return buffer[:entries*r.size], r.read(buffer[:entries*r.size], section, from*r.blockEntries*r.size)
}

// block returns one of the blocks that were read from first on, checked against the section's checksums.
func (r *Run) block(blocks, checksums []byte, first, number int) ([]byte, error) {
	size := r.blockEntries * r.size
	block := blocks[(number-first)*size:]
	block = block[:min(size, len(block))]
	return block, r.check(block, checksums[4*number:])
}

func (r *Run) check(content, checksum []byte) error {
	if crc32.Checksum(content, castagnoli) != little.Uint32(checksum) {
		return fault.New(fault.Execution, "the key index %s is damaged: a checksum does not match", r.name)
	}
	return nil
}

// trailer ends a run's file.
func (r *Run) trailer() []byte {
	b := little.AppendUint64(nil, uint64(r.count))
	for _, f := range r.fields {
		b = little.AppendUint64(little.AppendUint64(b, f.least), f.most)
	}
	b = little.AppendUint32(b, version)
	return little.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// Open returns the run that Save wrote, of entries with that many values. Closing the run, or failing, closes file.
func Open(name string, file Source, size int64, values int) (_ *Run, err error) {
	r, fields := &Run{name: name, source: file}, make([]field, KeyWords+values)
	trailer := make([]byte, 8+16*len(fields)+8)
	end := len(trailer)
	if _, err = file.ReadAt(trailer, size-int64(end)); err != nil {
		err = fault.New(fault.Execution, "cannot read the key index %s: %w", name, err)
	} else if err = r.check(trailer[:end-4], trailer[end-4:]); err == nil && little.Uint32(trailer[end-8:]) != version {
		err = fault.New(fault.Execution, "the key index %s was written by a newer Spillway", name)
	}
	if err != nil {
		_ = file.Close() // Nothing was written.
		return nil, err
	}
	for i := range fields {
		fields[i] = field{least: little.Uint64(trailer[8+16*i:]), most: little.Uint64(trailer[16+16*i:])}
	}
	r.count, r.layout = int64(little.Uint64(trailer)), newLayout(fields)
	return r, nil
}

// CloseAll frees runs that nobody uses any longer.
func CloseAll(runs []*Run) {
	for _, r := range runs {
		_ = r.source.Close() // It was only read.
	}
}

// paged is a Source in unpinned pages. Each write is a section, and no read crosses one.
type paged struct {
	mem     *memory.Account
	pages   *memory.Pages
	section int64 // The size of the first.
}

func newPaged(mem *memory.Account) *paged {
	mem = mem.Child()
	return &paged{mem: mem, pages: mem.NewPages()}
}

func (p *paged) Write(section []byte) (int, error) {
	page, err := p.mem.NewPage(memory.PageOverhead + len(section))
	if err != nil {
		return 0, err
	}
	p.section = max(p.section, int64(len(section)))
	return len(section), p.pages.Append(p.mem, append(page, section...), 0)
}

func (p *paged) ReadAt(into []byte, offset int64) (int, error) {
	number := int(offset / p.section)
	page, _, err := p.pages.Pin(number)
	if err != nil {
		return 0, err
	}
	defer p.pages.Unpin(number, false)
	return copy(into, page[offset%p.section:]), nil
}

func (p *paged) Close() error {
	p.mem.Close()
	return nil
}
