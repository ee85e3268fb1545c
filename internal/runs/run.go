package runs

import (
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// run is sorted records, end to end in unpinned pages.
type run struct {
	pages   *memory.Pages
	largest int      // The size of its largest page.
	fences  []prefix // The start of each page's first key, if they are kept.
	last    prefix   // That of its last key.
}

type runWriter struct {
	*run
	sorter   *Sorter
	page     []byte
	records  int
	pageSize int
	fenced   bool
}

func (s *Sorter) newRunWriter() *runWriter {
	// Pages are small enough that a merge in the same budget can read some hundreds of runs.
	pageSize := memory.FloorPow2(s.budget/256, 4<<10, 64<<10)
	return &runWriter{run: &run{pages: s.runs.mem.NewPages()}, sorter: s, pageSize: pageSize, fenced: s.runs.Fenced}
}

// add copies records, of which there is at least one.
func (w *runWriter) add(records []rows.Ref) error {
	w.last = prefixOf(records[len(records)-1], 0)
	for {
		count, size := simd.GatherRecords(rows.RefOf(w.page)+rows.Ref(len(w.page)), cap(w.page)-len(w.page)-rows.Slack, records)
		w.page, w.records = w.page[:len(w.page)+size], w.records+count
		if records = records[count:]; len(records) == 0 {
			return nil
		}
		err := w.seal()
		if err != nil {
			return err
		}
		if w.page, err = w.sorter.mem.NewPage(max(w.pageSize, sizeOf(records[0])+rows.Slack+memory.PageOverhead)); err != nil {
			return err
		}
		if w.largest = max(w.largest, cap(w.page)); w.fenced && w.mayFence() {
			w.fences = append(w.fences, prefixOf(records[0], 0))
		}
	}
}

// mayFence charges one more fence. They stay pinned, so a sort does without once they would take a real share of its budget.
func (w *runWriter) mayFence() bool {
	const (
		step       = 256
		fenceBytes = 4 * int64(unsafe.Sizeof(prefix{})) // With room to grow, and to be sorted.
	)
	r := w.sorter.runs
	if n := r.fences.Add(1); n%step == 0 && !r.unfenced.Load() && (n*fenceBytes > w.sorter.budget/8 || r.mem.Reserve(step*fenceBytes) != nil) {
		r.unfenced.Store(true)
	}
	return !r.unfenced.Load()
}

func (w *runWriter) seal() error {
	page, records := w.page, w.records
	if w.page, w.records = nil, 0; page == nil {
		return nil
	}
	if err := w.pages.Append(w.sorter.mem, page[:len(page)+rows.Slack], records); err != nil || !w.sorter.runs.Spill {
		return err
	}
	return w.pages.SpillPage(w.pages.Len() - 1)
}
