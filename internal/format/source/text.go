package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/transform"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	usualZstdWindow = 8 << 20
	maxZstdWindow   = 128 << 20
	streamHeap      = 160 << 10 // The buffers of a connection or a staged pipe, and of transcoding.
	gzipHeap        = 128 << 10
	zstdHeap        = 2 << 20 // Besides its window.

	// Slack follows a block, for a last newline and for loads that run past a value.
	Slack = 64

	// PackedRatio is a guess at how much text a byte of a compressed file holds.
	PackedRatio = 4
)

// File is a file, and the encoding that was stated for it, if any.
type File struct {
	blob.Object
	Encoding *Encoding
}

// Stream is a file's content, decompressed if it starts as gzip or zstd does.
type Stream struct {
	File    File
	Offset  int64     // Bytes consumed.
	Plain   bool      // They are the file's own bytes.
	Decoded *Encoding // What they were converted from; nil if they were not.

	ctx     context.Context
	raw     io.ReadCloser
	in      *bufio.Reader
	zstd    *zstd.Decoder
	mem     *memory.Account
	carry   []byte // The start of a record that the last block cut off.
	carried memory.Buffer[byte]
}

// OpenBytes opens a file of binary data.
func OpenBytes(ctx context.Context, file File, mem *memory.Account) (*Stream, error) {
	raw, err := file.Stream(ctx)
	if err != nil {
		return nil, err
	}
	s := &Stream{File: file, ctx: ctx, raw: raw, mem: mem.Child()}
	s.wrap(raw)
	s.Plain = true
	if err = s.mem.Reserve(streamHeap); err == nil {
		err = s.decompress()
	}
	if err != nil {
		s.Close()
		return nil, s.failure(err)
	}
	return s, nil
}

// OpenText opens a file as UTF-8, past its byte order mark, which outranks the
// stated encoding. What is invalid in another encoding arrives as invalid UTF-8.
func OpenText(ctx context.Context, file File, mem *memory.Account) (*Stream, error) {
	s, err := OpenBytes(ctx, file, mem)
	if err != nil {
		return nil, err
	}
	if s.Decoded = encodingOf(s.Peek(4), file.Encoding); s.Decoded != nil {
		s.wrap(transform.NewReader(s.in, s.Decoded))
	}
	for string(s.Peek(len(byteOrderMark))) == byteOrderMark {
		s.Discard(len(byteOrderMark))
	}
	return s, nil
}

func (s *Stream) failure(err error) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if _, worded := errors.AsType[*fault.Error](err); worded {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fault.New(fault.Execution, "%s is truncated: its compressed data ends early", s.File.Path)
	}
	return fault.New(fault.Execution, "cannot read %s: %w", s.File.Path, err)
}

// Close frees the stream. A nil Stream is ignored.
func (s *Stream) Close() {
	if s == nil {
		return
	}
	if s.zstd != nil {
		s.zstd.Close()
	}
	_ = s.raw.Close() // Nothing was written.
	s.mem.Close()
}

func (s *Stream) wrap(r io.Reader) { s.in, s.Plain = bufio.NewReader(&stickyReader{r: r}), false }

// stickyReader repeats its first error, so that a Peek cannot swallow it.
type stickyReader struct {
	r   io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.r.Read(p)
	}
	return n, r.err
}

// Peek returns up to n of the next bytes, as far as its buffer reaches. An error comes back with the next read.
func (s *Stream) Peek(n int) []byte {
	b, _ := s.in.Peek(n)
	return b
}

// Discard drops n bytes that Peek has shown.
func (s *Stream) Discard(n int) {
	n, _ = s.in.Discard(n)
	s.Offset += int64(n)
}

func (s *Stream) decompress() error {
	var frame zstd.Header
	switch start := s.Peek(zstd.HeaderMaxSize); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(s.in)
		if err != nil {
			return err
		}
		s.wrap(r)
		return s.mem.Reserve(gzipHeap)
	case frame.Decode(start) == nil:
		window := frame.WindowSize
		if frame.SingleSegment {
			window = frame.FrameContentSize
		} else if frame.Skippable {
			window = usualZstdWindow
		}
		window = min(window, maxZstdWindow)
		r, err := zstd.NewReader(s.in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(max(window, usualZstdWindow)))
		if err != nil {
			return err
		}
		s.zstd = r
		s.wrap(r)
		return s.mem.Reserve(int64(window) + zstdHeap)
	}
	return nil
}

// SkipLines drops up to n lines.
func (s *Stream) SkipLines(n int) {
	for n > 0 && len(s.Peek(1)) > 0 {
		buffered := s.Peek(s.in.Buffered())
		end := bytes.IndexAny(buffered, "\r\n")
		if end < 0 {
			s.Discard(len(buffered))
			continue
		}
		if s.Discard(end); string(s.Peek(2)) == "\r\n" {
			s.Discard(1)
		}
		s.Discard(1)
		n--
	}
}

// Fill reads until b is full or the content ends.
func (s *Stream) Fill(b []byte) (n int, ended bool, err error) {
	for n < len(b) && err == nil {
		var got int
		got, err = s.in.Read(b[n:])
		n += got
	}
	s.Offset += int64(n)
	if err != nil && err != io.EOF { // A wrapped EOF is a failure, such as a closed connection.
		return n, false, s.failure(err)
	}
	return n, err != nil, nil
}

// Block is some whole records of a file, with Slack bytes of room after them.
type Block struct {
	File    File
	Decoded *Encoding // As in Stream.
	Data    []byte
	Offset  int64 // Of Data in the stream.
	Last    bool
}

// Drop moves the block's start on.
func (b *Block) Drop(n int) { b.Data, b.Offset = b.Data[n:], b.Offset+int64(n) }

// ErrTooLong is what Cut returns for a record that passes its limit.
var ErrTooLong = errors.New("the record is too long")

// Cutter is one reader's buffer for blocks.
type Cutter struct {
	Mem       *memory.Account
	Size      int // Of a usual block.
	MaxRecord int
	buffer    memory.Buffer[byte]
}

// Cut reads the stream's next block, which is good until the next Cut. whole
// returns the length of the complete records at the start of its text, after
// which more will come. Cut fails as memory.Must does.
func (c *Cutter) Cut(s *Stream, whole func(text []byte) int) (Block, error) {
	n := len(s.carry)
	size := max(c.Size, n+c.Size/2)
	if c.buffer.Size() > 2*size {
		c.buffer.Free(c.Mem)
	}
	buf := c.buffer.Resize(c.Mem, size)
	copy(buf, s.carry)
	b := Block{File: s.File, Decoded: s.Decoded, Offset: s.Offset - int64(n)}
	for {
		got, ended, err := s.Fill(buf[n : len(buf)-Slack])
		if n += got; err != nil {
			return b, err
		}
		if ended {
			b.Data, b.Last, s.carry = buf[:n], true, nil
			return b, nil
		}
		if end := whole(buf[:n]); end > 0 {
			b.Data, s.carry = buf[:end], s.carried.Resize(s.mem, n-end)
			copy(s.carry, buf[end:n])
			return b, nil
		}
		if n > c.MaxRecord+1 {
			return b, ErrTooLong
		}
		buf = c.buffer.Grow(c.Mem, min(2*len(buf), c.MaxRecord+2*Slack))
	}
}

// Probe returns the whole lines among some bytes at an offset of a Plain stream's file, or what it can of them.
func (c *Cutter) Probe(s *Stream, offset int64, size int) Block {
	file, err := s.File.Open(s.ctx, blob.Access{Mem: c.Mem})
	if err != nil {
		return Block{}
	}
	defer file.Close()
	buf := c.buffer.Resize(c.Mem, size+1+Slack)
	n, _ := file.ReadAt(buf[:size+1], offset)
	start := bytes.IndexAny(buf[:n], "\r\n")
	if start < 0 {
		return Block{}
	}
	b := Block{File: s.File, Data: bytes.TrimLeft(buf[start:n], "\r\n"), Last: offset+int64(n) == s.File.Size}
	if !b.Last {
		b.Data = b.Data[:bytes.LastIndexAny(b.Data, "\r\n")+1]
	}
	return b
}
