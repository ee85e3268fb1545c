package json

import (
	"bytes"
	"errors"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	minBlock = 16 << 10
	maxBlock = 1 << 20
)

// framing is how a file's records are laid out.
type framing uint8

const (
	undetected framing = iota
	byLine             // One to a line.
	inArray            // The elements of the file's one array.
	adjacent           // One after another, over any lines.
)

// scan cuts files into blocks. That is all that readers do in turn.
type scan struct {
	*table
	spec  format.ScanSpec
	mem   *memory.Account
	tally *source.Tally // Nil while sampling.

	turns   source.Turns
	left    []blob.Object  // Files not yet opened.
	stream  *source.Stream // Nil between files.
	framing framing
}

func (s *scan) Morsels() int { return max(len(s.files), int(s.bytes/maxBlock)+1) }

func (s *scan) Close() error {
	s.turns.Lock()
	defer s.turns.Unlock()
	s.stream.Close()
	s.stream, s.left = nil, nil
	s.mem.Close()
	return nil
}

// claim gives r the next block.
func (s *scan) claim(r *reader) (morsel int, ok bool, err error) {
	return s.turns.Take(func() bool { return s.stream != nil || len(s.left) > 0 }, func() error { return s.nextBlock(r) })
}

func (s *scan) nextBlock(r *reader) (err error) {
	defer source.Locate(s.ctx, r.mem, &err)
	defer memory.Catch(&err)
	fresh := false
	if s.stream == nil {
		if s.stream, err = source.OpenText(s.ctx, source.File{Object: s.left[0], Encoding: s.opts.encoding}, s.mem); err != nil {
			return err
		}
		s.left, s.framing = s.left[1:], s.opts.framing
		for start := s.stream.Peek(1); len(start) == 1 && isSpace(start[0]); start = s.stream.Peek(1) {
			s.stream.Discard(1)
		}
		fresh = true
	}
	r.block, err = r.cutter.Cut(s.stream, func(text []byte) int {
		if s.framing == undetected {
			s.framing = detectFraming(text, false)
		}
		return wholeRecords(text, s.framing, fresh)
	})
	if errors.Is(err, source.ErrTooLong) {
		return r.tooLong(0)
	} else if err != nil {
		return err
	}
	if s.framing == undetected {
		s.framing = detectFraming(r.block.Data, true)
	}
	if r.block.Last {
		s.stream.Close()
		s.stream = nil
	}
	r.begin(s.framing, fresh)
	return nil
}

// framingBytes is how much of a file's start decides its framing, so that the size of blocks does not.
const framingBytes = minBlock - source.Slack

func detectFraming(text []byte, ended bool) framing {
	if len(text) > framingBytes {
		text, ended = text[:framingBytes], false
	}
	first, rest, broken := bytes.Cut(text, []byte("\n"))
	first, more := bytes.TrimSpace(first), len(bytes.TrimSpace(rest)) > 0
	p := parser{text: first}
	end := p.skipValue(0, 0)
	whole := end != failed && len(bytes.Trim(first[end:], ", ")) == 0 && (broken || ended)
	switch {
	case len(first) == 0:
		return byLine
	case first[0] == '[' && !(whole && more):
		return inArray
	case whole, end == failed && first[0] != '{':
		return byLine
	case end == failed && bytes.HasPrefix(rest, []byte("{")) && !bytes.ContainsAny(first[len(first)-1:], "[,:"):
		return byLine // The first line is cut short.
	}
	return adjacent
}

// wholeRecords returns the length of the complete records at the start of text, which is its file's if fresh.
func wholeRecords(text []byte, f framing, fresh bool) (n int) {
	depth := 0
	switch {
	case f == byLine:
		return bytes.LastIndexByte(text, '\n') + 1
	case f == inArray && fresh:
		depth = -1
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '"':
			for i = plainEnd(text, i+1); i < len(text) && text[i] != '"'; i = plainEnd(text, min(i+1, len(text))) {
				if text[i] != '\\' {
					return len(text) // The reader will say what is wrong.
				}
				i++
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 && f == adjacent {
				n = i + 1
			} else if depth < 0 && len(bytes.TrimSpace(text[i+1:])) > 0 {
				return len(text)
			}
		case ',', '\n':
			if depth == 0 && (c == ',' || f == adjacent) {
				n = i + 1
			}
		}
	}
	return n
}
