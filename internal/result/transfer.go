package result

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A transfer carries a Result to another process, with its types and its values as
// they are. It is a head if there is a table, any rows, and an end, each after its
// mark. A row has for each value a zero if it is NULL, or else its length plus
// one, and its raw bytes. The head and the end are a length and JSON.
const (
	transferFormat = "transfer"

	headMark, rowMark, endMark = 'H', 'R', 'E'
)

type transferHead struct {
	Columns []types.Field
	Prose   bool
}

type transferEnd struct {
	ID               uint64
	Tables, Warnings []string
	Affected         *int64
	Stats            *opstats.Snapshot
	Code             fault.Code // Zero for success.
	Pos              int
	Message          string
}

// NewSender returns a printer of transfers, which writes about chunkBytes at a time.
func NewSender(out io.Writer, chunkBytes int) *Printer {
	return &Printer{Describe: error.Error, format: transferFormat, out: out, chunkBytes: chunkBytes}
}

type sender struct{ *Printer }

func (s sender) begin() { s.record(headMark, transferHead{s.result.Columns, s.result.Prose}) }
func (sender) end()     {}

func (s sender) rows(b *vector.Batch) {
	flat := make([]*vector.Vector, len(b.Cols))
	for c, col := range b.Cols {
		flat[c] = col.Flat()
	}
	for row := range b.Rows {
		s.buf = append(s.buf, rowMark)
		for _, col := range flat {
			if valid := col.Validity(); col.Type().Kind == types.KindNull || valid != nil && !valid.Has(row) {
				s.buf = append(s.buf, 0)
				continue
			}
			raw := col.Raw(row)
			s.buf = binary.AppendUvarint(s.buf, uint64(len(raw))+1)
			s.putEscaped(raw, func(dst, text []byte) []byte { return append(dst, text...) })
		}
		s.flushIfFull()
	}
}

func (s sender) outcome() {
	r := s.result
	end := transferEnd{ID: r.ID, Tables: r.Tables, Warnings: r.Warnings, Affected: r.Affected, Stats: r.Stats.Snapshot()}
	if err := r.Err(); err != nil {
		end.Code, end.Pos, end.Message = fault.CodeOf(err), fault.PosOf(err), err.Error()
	}
	s.record(endMark, end)
}

func (s sender) record(mark byte, value any) {
	text, _ := json.Marshal(value) // It is plain data.
	s.buf = append(binary.AppendUvarint(append(s.buf, mark), uint64(len(text))), text...)
}

// Receive makes r the result that a transfer carries, and closes in when r ends.
// It refuses a row of more than mostBytes.
func (r *Result) Receive(ctx context.Context, in io.ReadCloser, mostBytes int64) {
	source := &receiver{result: r, in: bufio.NewReaderSize(in, 64<<10), closer: in, mostBytes: uint64(mostBytes)}
	r.Source = source
	if mark, _ := source.in.Peek(1); len(mark) == 0 || mark[0] != headMark {
		r.Next(ctx)
		return
	}
	var head transferHead
	_, _ = source.in.Discard(1)
	if err := source.record(&head); err != nil || len(head.Columns) == 0 {
		r.End(broken(ctx, err))
		return
	}
	r.Columns, r.Prose = head.Columns, head.Prose
}

type receiver struct {
	result    *Result
	in        *bufio.Reader
	closer    io.Closer
	mostBytes uint64
	batch     *vector.Batch
	raw       []byte
}

func (s *receiver) Close() { _ = s.closer.Close() }

func (s *receiver) Next(ctx context.Context) (*vector.Batch, error) {
	if s.batch == nil {
		columns := make([]types.Type, len(s.result.Columns))
		for i, column := range s.result.Columns {
			columns[i] = column.Type
		}
		s.batch = vector.NewBatch(columns, nil)
	}
	const mostCells = 64 << 10
	s.batch.Reset(min(vector.MaxRows, 1+mostCells/max(len(s.batch.Cols), 1)))
	rows := 0
	for size := uint64(0); rows < s.batch.Rows && size < vector.MaxBytes; rows++ {
		mark, err := s.in.ReadByte()
		switch {
		case err == nil && mark == endMark && rows == 0:
			return nil, s.end(ctx)
		case err == nil && mark == endMark:
			s.batch.Truncate(rows)
			return s.batch, s.in.UnreadByte()
		case err != nil || mark != rowMark || len(s.batch.Cols) == 0:
			return nil, broken(ctx, err)
		}
		bytes, err := s.row(rows)
		if err != nil {
			return nil, broken(ctx, err)
		}
		size += bytes
	}
	s.batch.Truncate(rows)
	return s.batch, nil
}

func (s *receiver) row(row int) (bytes uint64, err error) {
	for _, col := range s.batch.Cols {
		n, err := binary.ReadUvarint(s.in)
		if err != nil {
			return 0, err
		}
		if n == 0 {
			col.SetNull(row)
			continue
		}
		if n--; !col.HasViews() && n != uint64(col.Width()) {
			return 0, errMalformed
		}
		if err := s.fill(n, s.mostBytes-bytes); err != nil {
			return 0, err
		}
		col.SetRaw(row, s.raw)
		bytes += n
	}
	return bytes, nil
}

func (s *receiver) fill(n, most uint64) error {
	if n > most {
		return fault.New(fault.ResourceLimit, "a row from the server has more than %d bytes; raise --memory", s.mostBytes)
	}
	s.raw = slices.Grow(s.raw[:0], int(n))[:n]
	_, err := io.ReadFull(s.in, s.raw)
	return err
}

func (s *receiver) record(into any) error {
	n, err := binary.ReadUvarint(s.in)
	if err == nil {
		err = s.fill(n, s.mostBytes)
	}
	if err == nil {
		err = json.Unmarshal(s.raw, into)
	}
	return err
}

func (s *receiver) end(ctx context.Context) error {
	var end transferEnd
	if err := s.record(&end); err != nil {
		return broken(ctx, err)
	}
	_, _ = s.in.Peek(1) // Reaching the end frees the connection for the next statement.
	r := s.result
	r.ID, r.Tables, r.Warnings, r.Affected, r.Stats = end.ID, end.Tables, end.Warnings, end.Affected, end.Stats.Node()
	if end.Code != 0 {
		return fault.At(end.Pos, end.Code, "%s", end.Message)
	}
	return nil
}

var errMalformed = errors.New("it is malformed")

func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil {
		err = errMalformed
	}
	return fmt.Errorf("the server's reply broke off: %w", err)
}
