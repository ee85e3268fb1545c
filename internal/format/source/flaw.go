package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

// Flaw is something wrong at a place in a file's text. Only errors need lines,
// so Locate reads the file again rather than make scans count them.
type Flaw struct {
	Code   fault.Code
	File   File
	Offset int64
	Reason string
}

func (f *Flaw) Error() string {
	return fmt.Sprintf("%s, byte %d: %s", f.File.Path, f.Offset+1, f.Reason)
}

// Flaw describes what is wrong at an offset in the block.
func (b *Block) Flaw(code fault.Code, at int, format string, args ...any) *Flaw {
	return &Flaw{Code: code, File: b.File, Offset: b.Offset + int64(at), Reason: fmt.Sprintf(format, args...)}
}

// Locate, when deferred, turns a Flaw in *err into an error that gives its line.
func Locate(ctx context.Context, mem *memory.Account, err *error) {
	if f, ok := errors.AsType[*Flaw](*err); ok {
		*err = fault.New(f.Code, "%s", describe(ctx, mem, []*Flaw{f})[0])
	}
}

// describe words flaws that are sorted by file and offset.
func describe(ctx context.Context, mem *memory.Account, flaws []*Flaw) (texts []string) {
	var lines lineCounter
	defer func() { lines.text.Close() }()
	for i, f := range flaws {
		if i == 0 || f.File.Path != flaws[i-1].File.Path {
			lines.text.Close()
			lines = lineCounter{buf: make([]byte, 32<<10)}
			lines.text, _ = OpenText(ctx, f.File, mem) // Without it, the offset must do.
		}
		const longLine = 1000
		switch {
		case lines.text == nil || !lines.moveTo(f.Offset):
			texts = append(texts, f.Error())
		case lines.column > longLine:
			texts = append(texts, fmt.Sprintf("%s, line %d, byte %d: %s", f.File.Path, lines.line+1, lines.column+1, f.Reason))
		default:
			texts = append(texts, fmt.Sprintf("%s, line %d: %s", f.File.Path, lines.line+1, f.Reason))
		}
	}
	return texts
}

type lineCounter struct {
	text         *Stream
	buf          []byte
	line, column int
	afterCR      bool
}

func (c *lineCounter) moveTo(offset int64) bool {
	for c.text.Offset < offset {
		n, _, _ := c.text.Fill(c.buf[:min(int64(len(c.buf)), offset-c.text.Offset)])
		if n == 0 {
			return false
		}
		read := c.buf[:n]
		if c.line += CountLines(read); c.afterCR && read[0] == '\n' {
			c.line--
		}
		if end := bytes.LastIndexAny(read, "\r\n"); end >= 0 {
			c.column = -end - 1
		}
		c.column, c.afterCR = c.column+n, read[n-1] == '\r'
	}
	return true
}

// CountLines returns how many lines end in b.
func CountLines(b []byte) int {
	return bytes.Count(b, []byte("\n")) + bytes.Count(b, []byte("\r")) - bytes.Count(b, []byte("\r\n"))
}

// MaxReported is how many skipped records are described.
const MaxReported = 5

// Skipped collects the records that ignore_errors left out. It is safe for concurrent use.
type Skipped struct {
	mu     sync.Mutex
	counts map[string]int64 // By file: the most that any one scan skipped.
	first  []*Flaw
}

// Tally counts what one scan skips, so that a file scanned twice is not reported twice.
type Tally struct {
	into   *Skipped
	counts map[string]int64
}

// NewTally starts a scan's count. If s is nil, nothing is counted.
func (s *Skipped) NewTally() *Tally { return &Tally{into: s, counts: map[string]int64{}} }

// Add counts a record.
func (t *Tally) Add(f *Flaw) {
	s := t.into
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[string]int64{}
	}
	t.counts[f.File.Path]++
	s.counts[f.File.Path] = max(s.counts[f.File.Path], t.counts[f.File.Path])
	at, known := slices.BinarySearchFunc(s.first, f, func(a, b *Flaw) int {
		return cmp.Or(cmp.Compare(a.File.Path, b.File.Path), cmp.Compare(a.Offset, b.Offset))
	})
	if !known && at < MaxReported {
		s.first = slices.Insert(s.first[:min(len(s.first), MaxReported-1)], at, f)
	}
}

// Count returns how many records were skipped.
func (s *Skipped) Count() (total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.counts {
		total += n
	}
	return total
}

// Report describes what was skipped, once the scans have ended.
func (s *Skipped) Report(ctx context.Context, mem *memory.Account) string {
	total, heading := s.Count(), "records:"
	if total == 1 {
		heading = "record:"
	} else if total > int64(len(s.first)) {
		heading = fmt.Sprintf("records; the first %d:", len(s.first))
	}
	return fmt.Sprintf("ignore_errors skipped %d %s\n  %s", total, heading, strings.Join(describe(ctx, mem, s.first), "\n  "))
}
