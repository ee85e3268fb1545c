package window

import (
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

// function computes one call on one worker.
type function interface {
	// prepare starts on the stream's current rows, and reads ahead as it needs.
	prepare()

	// results returns those of the current rows from row from on: at least one, and
	// fewer than all where they are large. The next call goes on where this ends.
	results(from int) *vector.Vector
}

// stream is one worker's sorted rows, and the functions over them.
type stream struct {
	*Window
	workspace
	task      *exec.Task
	budget    int64 // For each function.
	input     batches
	read      int64 // Rows of input.
	functions []function

	pos  int64 // The first of the current rows, which are being output.
	rows int

	partitions *grouping
	peers      *grouping // Nil unless a function asks for them.
	lanes      []*lane
	marks      memory.Buffer[uint8]

	waiting *spool.Spool // The columns to keep, of the rows from pos on.
	writer  *spool.Writer
	kept    vector.Batch
}

func (r *run) newStream(t *exec.Task, input batches) *stream {
	budget := t.Budget / 2 / int64(max(len(r.Calls), 1))
	s := &stream{
		Window: r.Window, task: t, budget: budget / 2, input: input, waiting: spool.New(exec.Pick(r.Types, r.Keep), t.Mem),
		workspace: workspace{mem: t.Mem, pageSize: memory.FloorPow2(budget/48, 4<<10, 64<<10)},
	}
	s.writer, s.partitions = s.waiting.NewWriter(t.Mem), s.newGrouping(r.Partition)
	for i := range r.Calls {
		s.functions = append(s.functions, s.newFunction(&r.Calls[i]))
	}
	return s
}

func (s *stream) newFunction(call *Call) function {
	switch call.Func {
	case plan.RowNumber, plan.Rank, plan.DenseRank, plan.PercentRank, plan.CumeDist, plan.Ntile:
		return s.newRanker(call)
	case plan.Lag, plan.Lead:
		return s.newShifter(call)
	case plan.FirstValue, plan.LastValue, plan.NthValue:
		return s.newPicker(call)
	case plan.Aggregated:
	}
	if call.Links != nil {
		return s.newTally(call)
	}
	if call.Aggregate.Folder != nil && call.DistinctOn == nil {
		return s.newFolder(call)
	}
	return s.newGatherer(call)
}

func (s *stream) needPeers() {
	if s.peers == nil {
		s.peers = s.newGrouping(columnsOf(s.Order))
	}
}

// end returns the position after the current rows.
func (s *stream) end() int64 { return s.pos + int64(s.rows) }

// readAhead takes one more batch of input. At its end it closes the last groups.
func (s *stream) readAhead() {
	check(s.task.Check())
	b := s.input()
	if b == nil {
		s.input = nil
		end := bytesOf([]int64{s.read})
		if s.partitions.list.write(end); s.peers != nil {
			s.peers.list.write(end)
		}
		return
	}
	marks := s.marks.Resize(s.mem, b.Rows)
	clear(marks)
	if s.partitions.write(b, marks); s.peers != nil {
		s.peers.write(b, marks)
	}
	for _, l := range s.lanes {
		l.write(b)
	}
	check(s.writer.Write(s.kept.Pick(b, s.Keep)))
	s.read += int64(b.Rows)
}

// output pushes every row with its results.
func (s *stream) output(out exec.Consumer) error {
	columns := exec.Pick(s.Types, s.Keep)
	for _, call := range s.Calls {
		columns = append(columns, call.Result)
	}
	waiting, b := s.waiting.Drain(s.mem), vector.NewBatch(columns, s.mem)
	pending := make([]stretch, len(s.functions))
	for ; ; s.pos = s.end() {
		if s.pos == s.read && s.input != nil {
			s.readAhead()
		}
		if s.pos == s.read {
			return nil
		}
		if s.waiting.Rows() == s.pos {
			check(s.writer.Flush())
		}
		kept := must(waiting.Next(s.task.Ctx))
		s.rows = kept.Rows
		if s.partitions.advance(); s.peers != nil {
			s.peers.advance()
		}
		for _, f := range s.functions {
			f.prepare()
		}
		clear(pending)
		for from := 0; from < s.rows; from += b.Rows {
			s.assemble(b, kept, pending, from)
			if err := out.Push(b); err != nil {
				return err
			}
		}
	}
}

// stretch is a function's results for the current rows from row from up to row to.
type stretch struct {
	results  *vector.Vector
	from, to int
}

// assemble makes b the current rows from row from on, as far as every function has results.
func (s *stream) assemble(b, kept *vector.Batch, pending []stretch, from int) {
	to := s.rows
	for i, f := range s.functions {
		if pending[i].to == from {
			results := f.results(from)
			pending[i] = stretch{results, from, from + results.Len()}
		}
		to = min(to, pending[i].to)
	}
	b.Rows = to - from
	for c, col := range kept.Cols {
		b.Cols[c].Slice(col, from, to)
	}
	for i, p := range pending {
		b.Cols[len(kept.Cols)+i].Slice(p.results, from-p.from, to-p.from)
	}
}
