package stream

import (
	"bufio"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
)

// What each library takes from the Go heap, beside the history that a stream declares.
const (
	feedBytes   = 16 << 10
	gzipBytes   = 64<<10 + feedBytes
	brotliBytes = 256<<10 + feedBytes
	zstdBytes   = 512<<10 + feedBytes

	zstdStreamBytes = 1 << 20 // The library's margin around the history.
	maxZstdWindow   = 1 << 27 // The most that the reference decoder accepts by default.
)

// library is a decompressor on the Go heap, with the reservation that covers it.
type library struct {
	reserved int64
	section  io.SectionReader
	feed     *bufio.Reader
	active   io.Reader
	gzip     *gzip.Reader
	brotli   *brotli.Reader
	zstd     *zstd.Decoder
}

func (l *library) reserve(mem *memory.Account, n int64) {
	if n > l.reserved {
		if err := mem.Reserve(n - l.reserved); err != nil {
			damage.Pass(err)
		}
		l.reserved = n
	}
}

func (l *library) free(mem *memory.Account) {
	if l.zstd != nil {
		l.zstd.Close()
	}
	if l.reserved > 0 {
		mem.Unreserve(l.reserved)
	}
	*l = library{}
}

func checkLibrary(err error) {
	if err != nil {
		damage.Fail("a page cannot be decompressed: %v", err)
	}
}

// streamCost returns the memory that it takes to stream the extent.
func (s *Source) streamCost(e Extent) int {
	head := s.read(e.Offset, min(e.StoredSize, zstd.HeaderMaxSize))
	switch {
	case e.Codec == meta.Zstd:
		var frame zstd.Header
		checkLibrary(frame.Decode(head))
		history := frame.WindowSize
		if frame.SingleSegment {
			history = frame.FrameContentSize
		}
		if frame.HasFCS && frame.FrameContentSize > uint64(e.Size) {
			damage.Fail("a Zstandard page is larger than its header says")
		}
		return zstdBytes + zstdStreamBytes + int(min(history, maxZstdWindow))
	case e.Codec == meta.Brotli && len(head) > 0:
		historyBits := 17
		if head[0]&1 != 0 {
			historyBits += int(head[0] >> 1 & 7)
		}
		return brotliBytes + min(1<<historyBits, 2*e.Size)
	}
	return gzipBytes
}

// openLibrary decompresses the page whole if streaming it would save no memory.
func (in *Input) openLibrary() {
	s, e := in.source, in.extent
	cost := s.streamCost(e)
	if e.Size > in.window+cost {
		in.library.reserve(s.Mem, int64(cost))
		in.library.open(s.File, e)
		return
	}
	in.library.free(s.Mem)
	in.resize(e.Size)
	if e.Codec == meta.Zstd {
		s.library.reserve(s.Mem, zstdBytes)
		// The library is faster when it may write a little past the end.
		out, err := s.library.zstdDecoder().DecodeAll(s.read(e.Offset, e.StoredSize), in.buf[:0:e.Size+Padding])
		if checkLibrary(err); len(out) != e.Size {
			damage.Fail("a Zstandard page does not have the size that its header gives")
		}
		if &out[0] != &in.buf[0] {
			copy(in.buf, out)
		}
	} else {
		s.library.reserve(s.Mem, int64(cost))
		s.library.open(s.File, e)
		s.library.read(in.buf[:e.Size], true)
	}
	in.arrive(e.Size)
}

func (l *library) zstdDecoder() *zstd.Decoder {
	if l.zstd == nil {
		var err error
		l.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
		checkLibrary(err)
	}
	return l.zstd
}

func (l *library) open(file io.ReaderAt, e Extent) {
	if l.feed == nil {
		l.feed = bufio.NewReaderSize(nil, feedBytes)
	}
	l.section = *io.NewSectionReader(file, e.Offset, int64(e.StoredSize))
	l.feed.Reset(&l.section)
	switch e.Codec {
	case meta.Zstd:
		checkLibrary(l.zstdDecoder().Reset(l.feed))
		l.active = l.zstd
	case meta.Brotli:
		if l.brotli == nil {
			l.brotli = brotli.NewReader(nil)
		}
		checkLibrary(l.brotli.Reset(l.feed))
		l.active = l.brotli
	default:
		if l.gzip == nil {
			l.gzip = new(gzip.Reader)
		}
		checkLibrary(l.gzip.Reset(l.feed))
		l.active = l.gzip
	}
}

// read fills dst, which has padding. After the last bytes it reads on, so that the library checks its checksum.
func (l *library) read(dst []byte, last bool) {
	_, err := io.ReadFull(l.active, dst)
	if checkLibrary(err); !last {
		return
	}
	if _, err = io.ReadFull(l.active, dst[len(dst):len(dst)+1]); err == nil {
		damage.Fail("a page is larger than its header says")
	} else if !errors.Is(err, io.EOF) {
		checkLibrary(err)
	}
}
