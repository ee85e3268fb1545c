// Package stream decompresses pages through a window, so that a page of any
// size is read in a fixed amount of memory, and mostly within the CPU's cache.
//
// A window grows only for a caller that asks for more at once, and only as fast
// as real bytes arrive. Bad bytes end the read through package damage, and
// allocations fail as memory.Account.Must does.
package stream

import (
	"hash/crc32"
	"io"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	// Padding is how many bytes may be read, though they mean nothing, past any slice from an Input.
	Padding = 64

	minRoom   = 1 << 10  // The least free space worth decompressing into.
	stepBytes = 64 << 10 // How much is decompressed ahead of need.
)

// Source is what the inputs of one reader share. It is not safe for concurrent use.
type Source struct {
	File io.ReaderAt
	Mem  *memory.Account

	stored  memory.Buffer[byte] // Compressed bytes, good for the length of one call.
	library library             // For pages that are decompressed whole.
}

func (s *Source) read(offset int64, n int) []byte {
	b := s.stored.Resize(s.Mem, max(n, stepBytes))[:n]
	damage.ReadAt(s.File, b, offset)
	return b
}

// Verify checks a page against its checksum, if it has one.
func (s *Source) Verify(page *meta.Page) {
	if !page.HasCRC {
		return
	}
	var sum uint32
	for done := 0; done < page.StoredSize; done += stepBytes {
		sum = crc32.Update(sum, crc32.IEEETable, s.read(page.Offset+int64(done), min(stepBytes, page.StoredSize-done)))
	}
	if sum != page.CRC {
		damage.Fail("the page at byte %d does not match its checksum", page.Offset)
	}
}

// Free gives the source's memory back.
func (s *Source) Free() {
	s.stored.Free(s.Mem)
	s.library.free(s.Mem)
}

// Extent is a run of compressed bytes in a file.
type Extent struct {
	Codec            meta.Codec
	Offset           int64
	StoredSize, Size int
}

func (e Extent) end() int64 { return e.Offset + int64(e.StoredSize) }

// Input is the decompressed bytes of a page, read from front to back. A slice
// that it returns is good until its next Peek, Take or Skip.
type Input struct {
	source *Source
	window int // The size that the buffer should keep to.

	block    memory.Buffer[byte]
	buf      []byte
	pos, end int // The unread part of buf.
	pending  int // Bytes of the page that have not reached buf.
	history  int // Bytes before end that the codec may refer to.

	extent  Extent
	next    int64 // The next byte of the extent to read.
	lz      lzState
	library library
}

// Init makes the input read from source through about window bytes.
func (in *Input) Init(source *Source, window int) { in.source, in.window = source, window }

// Open moves to the start of an extent.
func (in *Input) Open(e Extent) {
	if e.Size == 0 {
		e.Codec = meta.Uncompressed
	}
	in.extent, in.next, in.pos, in.end, in.pending, in.history = e, e.Offset, 0, 0, e.Size, 0
	switch e.Codec {
	case meta.Uncompressed:
		if e.Size > e.StoredSize {
			damage.Fail("an uncompressed page of %d bytes claims to hold %d", e.StoredSize, e.Size)
		}
	case meta.Snappy:
		in.openSnappy()
	case meta.RawLZ4, meta.HadoopLZ4:
		in.openLZ4()
	case meta.Gzip, meta.Zstd, meta.Brotli:
		in.openLibrary()
	case meta.LZO:
		damage.Refuse("LZO compression is not supported")
	default:
		damage.Refuse("compression codec %d is not known", e.Codec)
	}
	if size := min(in.pending, max(in.window-Padding, in.history+in.history/4)); in.pending > 0 {
		in.resize(size)
	}
}

// resize gives an empty input a buffer of at least n bytes, and not far more.
func (in *Input) resize(n int) {
	if in.block.Size() > 2*max(n, in.window) {
		in.block.Free(in.source.Mem)
	}
	in.adopt(in.block.Resize(in.source.Mem, n+Padding))
}

func (in *Input) adopt(block []byte) { in.buf = block[:cap(block)-Padding] }

// Hold makes the input a copy of the next n bytes of from, and consumes them.
func (in *Input) Hold(from *Input, n int) {
	b := from.Take(n)
	in.resize(n)
	in.pos, in.end, in.pending = 0, copy(in.buf, b), 0
}

// Free gives the input's memory back. It can be opened again.
func (in *Input) Free() {
	if in.source != nil {
		in.block.Free(in.source.Mem)
		in.library.free(in.source.Mem)
	}
	in.buf, in.pos, in.end, in.pending = nil, 0, 0, 0
}

// Len returns the number of unread bytes.
func (in *Input) Len() int { return in.end - in.pos + in.pending }

// Peek returns at least the next n bytes, or all that remain, without consuming them.
func (in *Input) Peek(n int) []byte {
	if in.end-in.pos < n {
		in.fill(n)
	}
	return in.buf[in.pos:in.end]
}

// Need is Peek for bytes that must be there.
func (in *Input) Need(n int) []byte {
	if uint(in.end-in.pos) < uint(n) {
		in.demand(n)
	}
	return in.buf[in.pos:in.end]
}

// Take consumes and returns the next n bytes.
func (in *Input) Take(n int) []byte {
	b := in.Need(n)[:n]
	in.pos += n
	return b
}

// Consume passes over n bytes that Peek or Need has just returned, and leaves them in place.
func (in *Input) Consume(n int) { in.pos += n }

// Skip passes over n bytes.
func (in *Input) Skip(n int) {
	in.check(n)
	for n > in.end-in.pos {
		n -= in.end - in.pos
		in.pos = in.end
		if in.extent.Codec == meta.Uncompressed {
			in.next, in.pending = in.next+int64(n), in.pending-n
			return
		}
		in.fill(1)
	}
	in.pos += n
}

func (in *Input) check(n int) {
	if n < 0 || n > in.Len() {
		damage.Fail("a page ends before its values do")
	}
}

func (in *Input) demand(n int) {
	in.check(n)
	in.fill(n)
}

func (in *Input) fill(n int) {
	for n = min(n, in.Len()); in.end-in.pos < n; {
		missing := n - (in.end - in.pos)
		in.makeRoom(missing)
		limit := in.end + min(len(in.buf)-in.end, in.pending, max(missing, stepBytes))
		switch in.extent.Codec {
		case meta.Uncompressed:
			damage.ReadAt(in.source.File, in.buf[in.end:limit], in.next)
			in.next += int64(limit - in.end)
			in.arrive(limit)
		case meta.Snappy:
			in.fillSnappy(limit)
		case meta.RawLZ4:
			in.fillLZ4(limit)
		default:
			in.library.read(in.buf[in.end:limit], limit-in.end == in.pending)
			in.arrive(limit)
		}
	}
}

// arrive records that the buffer is filled up to end.
func (in *Input) arrive(end int) { in.pending, in.end = in.pending-(end-in.end), end }

func (in *Input) makeRoom(missing int) {
	if len(in.buf)-in.end >= min(in.pending, max(missing, minRoom)) {
		return
	}
	if drop := min(in.pos, in.end-in.history); drop > 0 {
		in.pos, in.end = in.pos-drop, copy(in.buf, in.buf[drop:in.end])
	}
	if len(in.buf)-in.end < min(in.pending, max(minRoom, in.history/8)) {
		more := min(in.pending, max(min(missing, in.end), in.end/8, minRoom))
		var grown memory.Buffer[byte]
		block := grown.Resize(in.source.Mem, in.end+more+Padding)
		copy(block, in.buf[:in.end])
		in.block.Free(in.source.Mem)
		in.block = grown
		in.adopt(block)
	}
}

// nextStored reads about as many compressed bytes as will fill the buffer up to limit.
func (in *Input) nextStored(limit int) (src []byte, last bool) {
	left := int(in.extent.end() - in.next)
	n := min(left, stepBytes, (limit-in.end)*left/in.pending+64)
	return in.source.read(in.next, n), n == left
}
