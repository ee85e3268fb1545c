package csv

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	usualZstdWindow = 8 << 20
	maxZstdWindow   = 128 << 20
	gzipHeap        = 128 << 10
	zstdHeap        = 2 << 20 // Besides its window.
)

// stream is a file's text as UTF-8, decompressed, without its byte order mark or sep= line.
type stream struct {
	path   string
	file   *os.File
	text   *bufio.Reader
	zstd   *zstd.Decoder
	mem    *memory.Account
	offset int64 // Bytes of text consumed.
	plain  bool  // The file's bytes are the text's.
	sep    byte  // What the sep= line said, if there was one.
}

func openStream(path string, o *options, mem *memory.Account) (*stream, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, readError(path, err)
	}
	s := &stream{path: path, file: file, text: bufio.NewReader(file), mem: mem.Child(), plain: true}
	if err := s.decompress(); err != nil {
		s.close()
		return nil, readError(path, err)
	}
	s.decode(o.encoding)
	s.takeSepLine()
	return s, nil
}

func readError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fault.New(fault.Execution, "%s is truncated: its compressed data ends early", path)
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NoTable, "file %s does not exist", path)
	}
	return fault.New(fault.CodeOf(err), "cannot read %s: %w", path, err)
}

func (s *stream) close() {
	if s.zstd != nil {
		s.zstd.Close()
	}
	_ = s.file.Close() // Nothing was written.
	s.mem.Close()
}

func (s *stream) wrap(r io.Reader) { s.text, s.plain = bufio.NewReader(&stickyReader{r: r}), false }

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

// peek returns up to n bytes. An error comes back with the next read.
func (s *stream) peek(n int) []byte {
	b, _ := s.text.Peek(n)
	return b
}

func (s *stream) discard(n int) {
	n, _ = s.text.Discard(n)
	s.offset += int64(n)
}

func (s *stream) decompress() error {
	var frame zstd.Header
	switch start := s.peek(zstd.HeaderMaxSize); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(s.text)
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
		r, err := zstd.NewReader(s.text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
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

// decode converts the text to UTF-8. A byte order mark outranks the stated encoding.
func (s *stream) decode(stated encoding.Encoding) {
	const mark = "\uFEFF"
	start := s.peek(4)
	has := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	zeros := func(i int) bool {
		return stated == nil && len(start) == 4 && start[i]|start[i+2] == 0 && start[1-i] != 0
	}
	switch {
	case has(mark):
		stated = nil
	case has("\xff\xfe\x00\x00"), has("\x00\x00\xfe\xff"):
		stated = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case has("\xff\xfe"), zeros(1):
		stated = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case has("\xfe\xff"), zeros(0):
		stated = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if stated != nil {
		s.wrap(stated.NewDecoder().Reader(s.text))
	}
	for string(s.peek(len(mark))) == mark {
		s.discard(len(mark))
	}
}

// takeSepLine consumes the line by which Excel names the delimiter.
func (s *stream) takeSepLine() {
	start := s.peek(16)
	end := bytes.IndexAny(start, "\r\n")
	if end < 0 {
		return
	}
	if line := bytes.Trim(start[:end], `"`); len(line) == 5 && bytes.EqualFold(line[:4], []byte("sep=")) {
		s.sep = line[4]
		s.skipLines(1)
	}
}

func (s *stream) skipLines(n int) {
	for n > 0 && len(s.peek(1)) > 0 {
		buffered := s.peek(s.text.Buffered())
		end := bytes.IndexAny(buffered, "\r\n")
		if end < 0 {
			s.discard(len(buffered))
			continue
		}
		if s.discard(end); string(s.peek(2)) == "\r\n" {
			s.discard(1)
		}
		s.discard(1)
		n--
	}
}

// fill reads until b is full or the text ends.
func (s *stream) fill(b []byte) (n int, ended bool, err error) {
	for n < len(b) && err == nil {
		var got int
		got, err = s.text.Read(b[n:])
		n += got
	}
	s.offset += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, false, readError(s.path, err)
	}
	return n, err != nil, nil
}

// lineAt returns the line, from 1, that holds an offset in a file's text. Only
// errors need it, so it reads the file again rather than make scans count.
func lineAt(path string, o *options, offset int64) int {
	s, err := openStream(path, o, nil)
	if err != nil {
		return 0
	}
	defer s.close()
	line, afterCR, buf := 1, false, make([]byte, 64<<10)
	if s.sep != 0 {
		line++
	}
	for s.offset < offset {
		n, _, _ := s.fill(buf[:min(int64(len(buf)), offset-s.offset)])
		if n == 0 {
			break
		}
		if line += countLines(buf[:n]); afterCR && buf[0] == '\n' {
			line--
		}
		afterCR = buf[n-1] == '\r'
	}
	return line
}

func countLines(b []byte) int {
	return bytes.Count(b, []byte("\n")) + bytes.Count(b, []byte("\r")) - bytes.Count(b, []byte("\r\n"))
}
