package join

import (
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// The bits of a probe row's mark.
const (
	matched = 1 << iota
	unknown // A Mark join's test was NULL for some build row.
)

// minDeepSteps is the fewest steps along one chain that repay a loop whose cache misses wait for each other.
const minDeepSteps = 16

// prober matches one worker's probe batches against an index.
type prober struct {
	*run
	task  *exec.Task
	index *index
	next  exec.Consumer

	output   *assembler
	operands *assembler // Of Residual and Test.
	residual *stream.Predicate
	test     *expr.Program

	// The current batch.
	batch *vector.Batch
	keys  []rows.Ref // Nil with a direct index.
	marks []byte

	// Rows with more of their chains to walk.
	active []uint32
	chains []rows.Ref

	// Pairs whose keys are equal, to be tested and emitted together.
	probes []uint32
	builds []rows.Ref

	stage     *rows.Stage
	hashes    []uint64
	different []uint32
	paired    []rows.Ref
	markBuf   []byte
}

func buffer[T any](t *exec.Task) []T { return new(memory.Buffer[T]).Resize(t.Mem, t.BatchRows) }

func (r *run) newProber(t *exec.Task, x *index, next exec.Consumer) *prober {
	p := &prober{
		run: r, task: t, index: x, next: next, output: r.newAssembler(r.Output, t.Mem), stage: rows.NewStage(t.Mem),
		active: buffer[uint32](t), chains: buffer[rows.Ref](t), probes: buffer[uint32](t)[:0], builds: buffer[rows.Ref](t)[:0],
		markBuf: buffer[byte](t),
	}
	if !x.direct {
		p.hashes, p.different, p.paired = buffer[uint64](t), buffer[uint32](t), buffer[rows.Ref](t)
	}
	tests := r.Residual
	if r.Test != nil {
		tests = append(tests[:len(tests):len(tests)], r.Test)
	}
	columns := expr.Columns(tests...)
	p.operands = r.newAssembler(columns, t.Mem)
	if len(r.Residual) > 0 {
		p.residual = stream.NewPredicate(t, r.Residual, columns)
	}
	if r.Test != nil {
		p.test = expr.NewProgram([]expr.Expr{r.Test}, columns, t.Mem)
	}
	return p
}

// start begins a batch, none of whose rows has matched yet. keys may be nil.
func (p *prober) start(b *vector.Batch, keys []rows.Ref) {
	if keys == nil && !p.index.direct {
		keys = p.stage.Load(p.keyLayout, b.Cols[:len(p.Keys)], b.Rows)
	}
	p.batch, p.keys, p.marks = b, keys, p.markBuf[:b.Rows]
	clear(p.marks)
}

// match finds the batch's matches in the index, emits those that are output, and updates the marks.
func (p *prober) match() error {
	n := p.lookUp()
	// Where one match settles a row, the pairs of each round are tested before the next.
	settles := !p.emitsPairs()
	for n > 0 {
		n = p.walk(n)
		if settles || n == 0 || len(p.probes) > p.task.BatchRows/2 {
			if err := p.flush(); err != nil {
				return err
			}
		}
		if settles {
			n = p.keepActive(n, func(row uint32) bool { return p.marks[row]&matched == 0 })
		}
		if n > 0 {
			if err := p.task.Check(); err != nil {
				return err
			}
		}
	}
	return p.flush()
}

func (p *prober) lookUp() (n int) {
	if p.index.direct {
		n = p.index.lookUpDirect(p.batch.Cols[0].Flat(), p.active, p.chains)
	} else {
		p.keyLayout.Hash(p.keys, p.index.level, p.hashes)
		n = p.index.lookUp(p.hashes[:p.batch.Rows], p.active, p.chains)
	}
	for k, key := range p.Keys {
		if col := p.batch.Cols[k]; !key.NullsEqual && col.MayHaveNulls() {
			if valid := col.Flat().Validity(); valid != nil {
				n = p.keepActive(n, func(row uint32) bool { return valid.Has(int(row)) })
			}
		}
	}
	return n
}

// keepActive is small enough to be inlined, and keep with it.
func (p *prober) keepActive(n int, keep func(row uint32) bool) (kept int) {
	for i, row := range p.active[:n] {
		p.active[kept], p.chains[kept] = row, p.chains[i]
		if keep(row) {
			kept++
		}
	}
	return kept
}

// walk takes the next build rows of the n active chains, as many as there is room
// for, and adds the pairs whose keys are equal. It returns how many chains go on.
func (p *prober) walk(n int) (left int) {
	active, chains := p.active[:n], p.chains[:n]
	room := p.task.BatchRows - len(p.probes)
	taken, step, more := min(n, room), n, 0
	if room/taken > minDeepSteps { // When few chains are left, each goes further, so that batches stay full.
		more = room/taken - 1
	}
	if p.index.far && !p.index.direct {
		step = rows.FetchStep
	}
	for from := 0; from < taken; from += step {
		left = p.advance(from, min(from+step, taken), more, left)
	}
	copy(active[left:], active[taken:])
	return left + copy(chains[left:], chains[taken:])
}

// advance walks some of the active chains for 1 + more steps. It moves those that go on to place left, and returns the place after.
func (p *prober) advance(from, to, more, left int) int {
	start, limit := len(p.probes), p.task.BatchRows
	probes, builds, active, chains := p.probes[:limit], p.builds[:limit], p.active[from:to], p.chains[from:to]
	end := start + copy(probes[start:], active)
	copy(builds[start:], chains)
	if p.index.far && !p.index.direct {
		rows.Fetch(chains, p.buildLayout.Width)
	}
	if p.index.chained.Load() {
		// One step along each chain in a plain loop, so that the cache misses overlap.
		link := p.buildLayout.StateOffset
		for i, row := range chains {
			chains[i] = *rows.At[rows.Ref](row, link)
		}
		for i := 0; i < len(chains) && more > 0; i++ {
			chain := chains[i]
			for steps := 0; steps < more && chain != 0; steps++ {
				probes[end], builds[end], chain = active[i], chain, *rows.At[rows.Ref](chain, link)
				end++
			}
			chains[i] = chain
		}
		left += keepChains(p.active[left:], p.chains[left:], active, chains)
	}
	if !p.index.direct && len(p.Keys) > 0 {
		end = start + p.dropDifferent(probes[start:end], builds[start:end])
	}
	p.probes, p.builds = probes[:end], builds[:end]
	return left
}

// keepChains copies the chains that have not ended, with their rows, and returns how many.
func keepChains(toActive []uint32, toChains []rows.Ref, active []uint32, chains []rows.Ref) (n int) {
	for i, chain := range chains {
		toActive[n], toChains[n] = active[i], chain
		n += int(-uint64(chain) >> 63)
	}
	return n
}

func (p *prober) dropDifferent(probes []uint32, builds []rows.Ref) (kept int) {
	keys := p.paired[:len(probes)]
	for i, row := range probes {
		keys[i] = p.keys[row]
	}
	different := p.keyLayout.AppendDifferent(p.different[:0], keys, builds)
	if len(different) == 0 {
		return len(probes)
	}
	for _, i := range different {
		builds[i] = 0
	}
	for i, build := range builds {
		probes[kept], builds[kept] = probes[i], build
		kept += int(-uint64(build) >> 63)
	}
	return kept
}

// flush tests the pairs, and acts on those that match.
func (p *prober) flush() error {
	probes, builds := p.probes, p.builds
	if p.probes, p.builds = probes[:0], builds[:0]; len(probes) == 0 {
		return nil
	}
	if p.residual != nil {
		sel, err := p.residual.Select(p.operands.assemble(p.batch, probes, builds, len(probes)))
		if len(sel) == 0 {
			return err
		}
		for i, pair := range sel {
			probes[i], builds[i] = probes[pair], builds[pair]
		}
		probes, builds = probes[:len(sel)], builds[:len(sel)]
	}
	if err := p.markPairs(probes, builds); err != nil || !p.emitsPairs() {
		return err
	}
	return p.emit(probes, builds, len(probes))
}

func (p *prober) markPairs(probes []uint32, builds []rows.Ref) error {
	marks := p.marks
	switch {
	case p.test != nil:
		return p.markByTest(probes, builds)
	case p.Kind == plan.Single:
		for _, row := range probes {
			if marks[row] != 0 {
				return fault.At(p.Pos, fault.Runtime, "a subquery that is used as a value returned more than one row")
			}
			marks[row] = matched
		}
	case p.marksProbes():
		for _, row := range probes {
			marks[row] = matched
		}
	case p.is(plan.RightSemi, plan.RightAnti) && p.residual == nil:
		// Whoever marked a build row goes on to the rest of its key's, so a probe row that meets one is done.
		for i, build := range builds {
			if marks[probes[i]] != 0 || p.index.isMarked(build) {
				marks[probes[i]] = matched
			} else {
				p.index.setMark(build)
			}
		}
		return nil
	}
	if p.marksBuilds() {
		for _, build := range builds {
			p.index.setMark(build)
		}
	}
	return nil
}

func (p *prober) markByTest(probes []uint32, builds []rows.Ref) error {
	result, err := p.test.Eval(p.operands.assemble(p.batch, probes, builds, len(probes)))
	if err != nil {
		return err
	}
	outcome := result.Cols[0].Flat()
	for i, isTrue := range vector.Values[uint8](outcome) {
		p.marks[probes[i]] |= isTrue * matched
	}
	if valid := outcome.Validity(); valid != nil {
		for i, row := range probes {
			p.marks[row] |= byte(valid.Bit(i)^1) * unknown
		}
	}
	return nil
}
