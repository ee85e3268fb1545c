package aggregate

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var standard, pinot = function.Env{}, function.Env{Pinot: true}

func newAccount(t testing.TB) *memory.Account {
	t.Helper()
	gov := memory.NewGovernor(memory.Config{Pool: 512 << 20})
	grant, err := gov.Admit(t.Context(), memory.Request{Floor: 256 << 20, Want: 256 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { grant.Close(); gov.Close() })
	return grant.Account("test", nil)
}

// column is an argument: a value for each row, or one constant.
type column struct {
	typ      types.Type
	values   []types.Value
	constant bool
}

func cast(v types.Value, to types.Type) types.Value {
	v, err := function.CastValue(standard, v, to)
	if err != nil {
		panic(err)
	}
	return v
}

// columnOf reads values that "|" separates.
func columnOf(t types.Type, text string) column {
	c := column{typ: t}
	for word := range strings.SplitSeq(text, "|") {
		if word == "NULL" {
			c.values = append(c.values, types.NullOf(t))
		} else if text != "" {
			c.values = append(c.values, cast(types.StringValue(word), t))
		}
	}
	return c
}

func constant(t types.Type, text string) column {
	return column{t, []types.Value{cast(types.StringValue(text), t)}, true}
}

func generate[T types.Fixed](t types.Type, n int, value func(i int) T) column {
	c := column{typ: t}
	for i := range n {
		c.values = append(c.values, types.FixedValue(t, value(i)))
	}
	return c
}

// trial is a bound call with its input, cast as the binder would.
type trial struct {
	*Bound
	mem  *memory.Account
	rows [][]types.Value
}

func newTrial(mem *memory.Account, env function.Env, name string, ordered bool, columns ...column) (*trial, error) {
	args := make([]function.Arg, len(columns))
	for i, c := range columns {
		if args[i].Type = c.typ; c.constant {
			args[i].Const = &c.values[0]
		}
	}
	b, err := Bind(env, name, args, ordered)
	if err != nil {
		return nil, err
	}
	tr := &trial{Bound: b, mem: mem, rows: make([][]types.Value, len(columns[0].values))}
	for row := range tr.rows {
		for i, input := range b.Inputs {
			v := columns[input].values[row]
			if !v.Type.Equal(b.Args[i]) {
				v = cast(v, b.Args[i])
			}
			tr.rows[row] = append(tr.rows[row], v)
		}
	}
	return tr, nil
}

func (tr *trial) vectors(input [][]types.Value) []*vector.Vector {
	args := make([]*vector.Vector, len(tr.Args))
	for i, t := range tr.Args {
		args[i] = vector.New(t, tr.mem)
		args[i].Reset(len(input))
		for row, values := range input {
			args[i].SetValue(row, values[i])
		}
	}
	return args
}

// stateOffset leaves states unaligned, between bytes that must stay zero.
const stateOffset = 3

func (tr *trial) newState() (state rows.Ref, guarded func() bool) {
	size := 0
	for _, t := range tr.Folder.State() {
		size += t.Width()
	}
	block := tr.mem.Must(stateOffset + size + rows.Slack)
	clear(block)
	return rows.RefOf(block), func() bool {
		return bytes.Count(block[:stateOffset], []byte{0})+bytes.Count(block[stateOffset+size:], []byte{0}) == stateOffset+rows.Slack
	}
}

// packed returns a copy of a state as it lies in a page, with its strings behind it.
func (tr *trial) packed(state rows.Ref) rows.Ref {
	layout := rows.NewLayout(nil, nil, append(fields(types.Boolean, stateOffset), tr.Folder.State()...))
	page := rows.RefOf(tr.mem.Must(layout.Size(state) + rows.Slack))
	layout.Pack([]rows.Ref{page}, []rows.Ref{state})
	return page
}

func (tr *trial) finish(state rows.Ref) (types.Value, error) {
	out := vector.New(tr.Result, tr.mem)
	out.Reset(1)
	if err := tr.Folder.Finish([]rows.Ref{state}, stateOffset, out); err != nil {
		return types.Value{}, err
	}
	return out.Value(0), nil
}

// run computes the aggregate as an operator would. With a source of randomness, a
// Folder takes the rows in pieces that it updates, folds apart and merges, or
// folds as a single group; a Gatherer takes them in pieces.
func (tr *trial) run(random *rand.Rand) (types.Value, error) {
	input := slices.Clone(tr.rows)
	byFirst := func(a, b []types.Value) int { return types.Compare(a[0], b[0]) }
	if tr.Distinct || tr.Gatherer != nil && !tr.Gatherer.KeepsNulls {
		input = slices.DeleteFunc(input, func(row []types.Value) bool { return row[0].Null })
	}
	if tr.Distinct || tr.Gatherer != nil && tr.Gatherer.Sorted {
		slices.SortStableFunc(input, byFirst)
	}
	if tr.Distinct {
		input = slices.CompactFunc(input, func(a, b []types.Value) bool { return byFirst(a, b) == 0 })
	}
	if tr.Gatherer != nil {
		return tr.gather(input, random)
	}
	arena := memory.NewArena(tr.mem)
	total, guarded := tr.newState()
	for len(input) > 0 {
		count, target, single := len(input), total, false
		if random != nil {
			count, single = random.IntN(min(count, 1+len(tr.rows)/3)+1), random.IntN(2) == 0
			if random.IntN(3) > 0 {
				target, _ = tr.newState()
			}
		}
		var err error
		args := tr.vectors(input[:count])
		if f, ok := tr.Folder.(SingleFolder); ok && single {
			err = f.UpdateSingle(target, stateOffset, args, count, &arena)
		} else {
			err = tr.Folder.Update(slices.Repeat([]rows.Ref{target}, count), stateOffset, args, &arena)
		}
		for _, arg := range args {
			arg.Free()
		}
		if err == nil && target != total {
			err = tr.Folder.Merge([]rows.Ref{total}, []rows.Ref{tr.packed(target)}, stateOffset, &arena)
		}
		if err != nil {
			return types.Value{}, err
		}
		_, _ = tr.finish(total) // Finishing early must change nothing.
		input = input[count:]
	}
	if !guarded() {
		return types.Value{}, errors.New("bytes outside the state changed")
	}
	return tr.finish(total)
}

func (tr *trial) gather(input [][]types.Value, random *rand.Rand) (types.Value, error) {
	collector, args, out := tr.Gatherer.New(tr.mem), tr.vectors(input), vector.New(tr.Result, tr.mem)
	out.Reset(2)
	// An earlier group must leave nothing behind.
	for row, count := range []int{len(input) / 2, len(input)} {
		collector.Begin(int64(count))
		for from, to := 0, count; from < count; from = to {
			if random != nil {
				to = from + 1 + random.IntN(count-from)
			}
			if err := collector.Add(args, from, to); err != nil {
				return types.Value{}, err
			}
		}
		if err := collector.End(out, row); err != nil {
			return types.Value{}, err
		}
	}
	return out.Value(1), nil
}

// sameText reports whether two results are the same, or for floating point, nearly.
func sameText(t types.Type, a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || t.IsFloating() && errX == nil && errY == nil && math.Abs(x-y) <= 1e-9*max(math.Abs(x), math.Abs(y), 1e-3)
}
