package hashagg

import (
	"unsafe"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// A table that folded fewer rows than this into each group was not worth its cache misses.
const minReduction = 3

// overflow is where a folder's groups go when its table is full. It is the one
// thing in which hashed input, ordered input and a replay differ.
type overflow interface {
	// takeGroups copies every group of the table.
	takeGroups(t *table) error

	// takeRows copies rows of a lane without folding them.
	takeRows(lane int, rows []rows.Ref, hashes []uint64) error

	// takesRows reports whether takeRows may be called.
	takesRows() bool
}

// workspace is the buffers that all of a worker's folders share.
type workspace struct {
	*exec.Task
	stage        *rows.Stage
	hashes       memory.Buffer[uint64]
	groups       memory.Buffer[rows.Ref]
	picked       memory.Buffer[rows.Ref]
	sel, offsets memory.Buffer[uint32]
	args         []*vector.Vector

	runEnds   memory.Buffer[uint32]
	runGroups memory.Buffer[rows.Ref]
}

func newWorkspace(t *exec.Task) *workspace {
	return &workspace{Task: t, stage: rows.NewStage(t.Mem)}
}

// folder folds rows into one worker's table of one grouping, and sends on what does not fit.
type folder struct {
	*grouping
	*workspace
	table    *table
	direct   direct
	overflow overflow

	keyLayout *rows.Layout
	missed    *vector.Batch
	scratch   []laneScratch

	folded  int // Rows folded since the table was empty.
	bypass  int // Rows still to be sent on unfolded.
	setback int // Tables in a row that did not reduce their input.

	unclustered int  // Batches still to be taken without a look for runs of equal keys.
	scattered   bool // The last batch was looked up by hash, row by row.
}

// laneScratch is vectors for one lane's rows, made when first needed.
type laneScratch struct {
	rest     *vector.Batch // Keys and payload.
	gathered *vector.Batch // Payload.
	filtered *vector.Batch // Payload.
}

func newFolder(g *grouping, w *workspace) *folder {
	return &folder{
		grouping: g, workspace: w, table: newTable(g.layout, w.Mem),
		direct:    direct{mem: w.Mem, domains: make([]domain, len(g.keys))},
		keyLayout: rows.NewLayout(g.keys, nil, nil), missed: vector.NewBatch(g.keys, w.Mem),
		scratch: make([]laneScratch, len(g.lanes)),
	}
}

// start readies an empty folder to fill about budget bytes with at most maxGroups, hashed for level.
func (f *folder) start(to overflow, level int, budget int64, maxGroups int) {
	f.overflow, f.table.level = to, level
	f.folded, f.bypass, f.setback = 0, 0, 0
	f.table.limit(budget, maxGroups)
	f.direct.maxCells = memory.FloorPow2(budget/16, 1<<10, maxDirectCells)
}

func (f *folder) vectors(slot **vector.Batch, lane, first int) *vector.Batch {
	if *slot == nil {
		*slot = vector.NewBatch(f.lanes[lane].layout.Types[first:], f.Mem)
	}
	return *slot
}

// add takes a batch of a lane's keys and payload.
func (f *folder) add(lane int, b *vector.Batch) error {
	l, keys := f.lanes[lane], len(f.keys)
	for from := 0; from < b.Rows; {
		unfolded, to := lane == stateLane || l.gathers || f.bypass > 0, b.Rows
		switch {
		case unfolded:
			to = min(from+l.layout.Step(), b.Rows)
		case f.scattered:
			to = from + f.table.step(b.Rows-from)
		}
		rest := b
		if to-from < b.Rows {
			rest = f.vectors(&f.scratch[lane].rest, lane, 0).Slice(b, from, to)
		}
		if unfolded {
			if err := f.addRows(lane, f.stage.Load(l.layout, rest.Cols, rest.Rows)); err != nil {
				return err
			}
			from = to
			continue
		}
		groups := f.findBatch(rest.Cols[:keys], rest.Rows)
		if len(groups) < rest.Rows {
			rest = f.vectors(&f.scratch[lane].rest, lane, 0).Slice(b, from, from+len(groups))
		}
		if err := f.update(lane, groups, rest.Cols[keys:]); err != nil {
			return err
		}
		if from += len(groups); from < to {
			if err := f.evict(); err != nil {
				return err
			}
		}
	}
	return f.evictIfOverfull()
}

// addRows takes rows of a lane's layout.
func (f *folder) addRows(lane int, input []rows.Ref) error {
	l, hashes := f.lanes[lane], f.hashes.Resize(f.Mem, len(input))
	if len(f.keys) > 0 || !l.gathers { // Without keys there is one partition.
		l.layout.Hash(input, f.table.level, hashes)
	}
	for {
		if l.gathers {
			return f.overflow.takeRows(lane, input, hashes)
		}
		if f.bypass > 0 {
			f.bypass -= len(input)
			return f.overflow.takeRows(lane, input, hashes)
		}
		step := f.table.step(len(input))
		groups := f.groups.Resize(f.Mem, step)
		done := f.table.find(input[:step], hashes[:step], groups)
		if err := f.foldRows(lane, groups[:done], input[:done]); err != nil {
			return err
		}
		if done == len(input) {
			return f.evictIfOverfull()
		}
		if done < step {
			if err := f.evict(); err != nil {
				return err
			}
		}
		input, hashes = input[done:], hashes[done:]
	}
}

// findBatch returns the groups of as many first rows as the table has room for.
func (f *folder) findBatch(keys []*vector.Vector, count int) []rows.Ref {
	groups, t := f.groups.Resize(f.Mem, count), f.table
	if len(keys) == 0 {
		f.findByHash(nil, groups[:1])
		for i := range groups {
			groups[i] = groups[0]
		}
		return groups
	}
	codes := f.direct.encode(keys, count)
	if f.scattered = false; codes == nil {
		done := f.findByHash(keys, groups)
		f.scattered = f.unclustered > 0
		return groups[:done]
	}

	t.reserve(count)
	cells, base, offsets := f.direct.cells, t.base, f.offsets.Resize(f.Mem, count)
	simd.Gather(offsets, cells, codes[:count])
	simd.Widen(unsafe.Slice((*int64)(unsafe.Pointer(&groups[0])), count), offsets, int64(base))
	misses := simd.SelectRange32(f.sel.Resize(f.Mem, count), offsets, 0, 0)
	missed := len(misses)
	if missed == 0 {
		return groups
	}
	f.missed.Select(&vector.Batch{Cols: keys}, misses)
	found := f.picked.Resize(f.Mem, missed)
	done := f.findByHash(f.missed.Cols, found)
	for j, group := range found[:done] {
		groups[misses[j]], cells[codes[misses[j]]] = group, uint32(group-base)
	}
	if done < missed {
		return groups[:misses[done]]
	}
	return groups
}

func (f *folder) findByHash(keys []*vector.Vector, groups []rows.Ref) int {
	staged := f.stage.Load(f.keyLayout, keys, len(groups))
	if f.unclustered = max(f.unclustered-1, 0); f.unclustered == 0 && len(staged) > 1 {
		ends := f.keyLayout.AppendDifferent(f.runEnds.Resize(f.Mem, len(staged))[:0], staged[1:], staged)
		if len(ends) < len(staged)*2/3 {
			return f.findRuns(staged, append(ends, uint32(len(staged)-1)), groups)
		}
		f.unclustered = retryAfter
	}
	return f.findStaged(staged, groups)
}

func (f *folder) findStaged(staged, groups []rows.Ref) int {
	hashes := f.hashes.Resize(f.Mem, len(staged))
	f.keyLayout.Hash(staged, f.table.level, hashes)
	return f.table.find(staged, hashes, groups)
}

// findRuns looks each run of equal keys up once, given the last row of each.
func (f *folder) findRuns(staged []rows.Ref, ends []uint32, groups []rows.Ref) int {
	for run, end := range ends {
		staged[run] = staged[end]
	}
	found := f.runGroups.Resize(f.Mem, len(ends))
	done := f.findStaged(staged[:len(ends)], found)
	if done == 0 {
		return 0
	}
	// The runs' lengths cannot be predicted, so their ends are marked and then counted.
	groups = groups[:ends[done-1]+1]
	clear(groups)
	for _, end := range ends[:done] {
		groups[end] = 1
	}
	run := rows.Ref(0)
	for i, isEnd := range groups {
		groups[i] = found[run]
		run += isEnd
	}
	return len(groups)
}

// foldRows folds each row of a lane into its group.
func (f *folder) foldRows(lane int, groups, input []rows.Ref) error {
	if lane != stateLane {
		payload := f.vectors(&f.scratch[lane].gathered, lane, len(f.keys)).Cols
		f.lanes[lane].layout.GatherAll(input, len(f.keys), payload)
		return f.update(lane, groups, payload)
	}
	for _, call := range f.calls {
		if call.fn.Folder != nil {
			if err := call.fn.Folder.Merge(groups, input, call.offset, &f.table.arena); err != nil {
				return err
			}
		}
	}
	f.folded += len(groups)
	f.table.compact()
	return nil
}

// update folds row i of a lane's payload into groups[i].
func (f *folder) update(lane int, groups []rows.Ref, payload []*vector.Vector) error {
	byGroup := f.worthSplitting(f.lanes[lane], len(groups))
	if byGroup {
		if err := f.updateByGroup(lane, groups, payload); err != nil {
			return err
		}
	}
	for _, u := range f.lanes[lane].uses {
		if byGroup && u.single != nil {
			continue
		}
		into, from := groups, payload
		if u.filter != NoFilter {
			into, from = f.filter(lane, groups, payload, u.filter, u.args)
		}
		if len(into) == 0 {
			continue
		}
		f.args = f.args[:0]
		for _, arg := range u.args {
			f.args = append(f.args, from[arg].Flat())
		}
		var err error
		call := f.calls[u.call]
		if single, ok := call.fn.Folder.(aggregate.SingleFolder); ok && len(f.keys) == 0 {
			err = single.UpdateSingle(into[0], call.offset, f.args, len(into), &f.table.arena)
		} else {
			err = call.fn.Folder.Update(into, call.offset, f.args, &f.table.arena)
		}
		if err != nil {
			return err
		}
	}
	f.folded += len(groups)
	f.table.compact()
	return nil
}

// filter returns the rows for which column by is true. Of the payload, only args are valid.
func (f *folder) filter(lane int, groups []rows.Ref, payload []*vector.Vector, by int, args []int) ([]rows.Ref, []*vector.Vector) {
	sel := vector.AppendTrue(f.sel.Resize(f.Mem, len(groups))[:0], payload[by])
	kept := f.picked.Resize(f.Mem, len(sel))
	for i, row := range sel {
		kept[i] = groups[row]
	}
	filtered := f.vectors(&f.scratch[lane].filtered, lane, len(f.keys)).Cols
	for _, arg := range args {
		filtered[arg].Select(payload[arg], sel)
	}
	return kept, filtered
}

// evictIfOverfull catches states that grow within groups that exist already.
func (f *folder) evictIfOverfull() error {
	if f.table.overfull() {
		return f.evict()
	}
	return nil
}

// evict empties a full table into the overflow. If it did little good, the rows
// that follow go there unfolded, for longer each time that this happens.
func (f *folder) evict() error {
	groups := f.table.count
	useless := f.overflow.takesRows() && f.folded < minReduction*groups
	if err := f.overflow.takeGroups(f.table); err != nil {
		return err
	}
	if f.clear(); !useless {
		f.setback = 0
		return f.Check()
	}
	f.bypass = groups << min(4+2*f.setback, 10)
	f.setback++
	return f.Check()
}

func (f *folder) clear() {
	f.table.reset()
	f.direct.forget()
	f.folded = 0
}
