package keyindex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func account(t testing.TB, pool int64) *memory.Account {
	g := memory.NewGovernor(memory.Config{Pool: pool})
	store := scratch.Open(scratch.Config{Root: t.TempDir(), QueryBytes: 1 << 32, ProcessBytes: 1 << 32})
	grant, err := g.Admit(t.Context(), memory.Request{Scratch: store.NewBudget(scratch.NoLimit)})
	check(t, err)
	t.Cleanup(func() { grant.Close(); g.Close(); check(t, store.Close()) })
	return grant.Account("test", &opstats.Node{})
}

// saved is an index and the files that it stands on.
type saved struct {
	*Index
	dir   string
	files []string
}

func (s *saved) open(t testing.TB, path string) *Run {
	file, err := os.Open(path)
	check(t, err)
	info, err := file.Stat()
	check(t, err)
	run, err := Open(path, file, info.Size(), s.stride-KeyWords)
	check(t, err)
	return run
}

func (s *saved) save(t testing.TB, needed func([]uint64) bool) {
	file, err := os.CreateTemp(s.dir, "run")
	check(t, err)
	base := s.Freeze()
	kept, err := s.Save(t.Context(), file, needed)
	check(t, err)
	check(t, file.Close())
	CloseAll(base[kept:])
	for _, path := range s.files[kept:] {
		check(t, os.Remove(path))
	}
	s.files = append(s.files[:kept], file.Name())
	s.Rebase(append(base[:kept], s.open(t, file.Name())))
}

func entriesOf(keys []Key, sorter *Sorter, words []uint64) Entries {
	e := Entries{Words: words[:0], Stride: 4}
	for _, at := range sorter.Sort(keys, nil) {
		if n := e.Len(); n == 0 || e.Key(n-1) != keys[at] {
			e.Words = append(e.Words, keys[at].Hi, keys[at].Lo, 0, 0)
		}
	}
	return e
}

func TestIndexAgreesWithAMapInLittleMemory(t *testing.T) {
	for name, keyOf := range map[string]func(uint64) Key{
		"even":    func(n uint64) Key { return Key{Hi: mix(n)} },
		"shared":  func(n uint64) Key { return Key{mix(n / 300), mix(n)} }, // One first word spans blocks.
		"crowded": func(n uint64) Key { return Key{Hi: n << 20} },          // Every guess is wrong.
	} {
		t.Run(name, func(t *testing.T) {
			random, model := rand.New(rand.NewPCG(1, 2)), map[Key][2]uint64{}
			x := &saved{Index: New(2, nil, account(t, 512<<10)), dir: t.TempDir()}
			defer func() { CloseAll(x.Freeze()) }()
			for round := range uint64(70) {
				keys := make([]Key, 1+random.IntN(1<<random.IntN(16)))
				for i := range keys {
					keys[i] = keyOf(random.Uint64N(100_000))
				}
				e := entriesOf(keys, new(Sorter), nil)
				check(t, x.Find(e))
				for i := range e.Len() {
					if got, want := [2]uint64(e.Values(i)), model[e.Key(i)]; got != want {
						t.Fatalf("round %d: %v has %v, not %v", round, e.Key(i), got, want)
					}
					model[e.Key(i)] = [2]uint64{round + 1, random.Uint64() >> (round % 64)}
					copy(e.Values(i), new(model[e.Key(i)])[:])
				}
				if check(t, x.Put(e)); round%5 < 4 {
					continue
				}
				x.save(t, nil)
				CloseAll(x.Freeze()) // As a restart would, go on from the files alone.
				var runs []*Run
				for _, path := range x.files {
					runs = append(runs, x.open(t, path))
				}
				x.Rebase(runs)
			}
			if len(model) < 50_000 || len(x.files) > 8 {
				t.Errorf("%d keys lie in %d files", len(model), len(x.files))
			}
		})
	}
}

func TestAnEntryGoesOnlyWithAllOlderOnes(t *testing.T) {
	x := &saved{Index: New(2, nil, account(t, 1<<20)), dir: t.TempDir()}
	defer func() { CloseAll(x.Freeze()) }()
	valueAfterSaving := func(value uint64) uint64 {
		e := Entries{Words: []uint64{7, 0, value, 0}, Stride: 4}
		check(t, x.Put(e))
		x.save(t, func(values []uint64) bool { return values[0] == 1 })
		clear(e.Values(0))
		check(t, x.Find(e))
		return e.Values(0)[0]
	}
	if got := []uint64{valueAfterSaving(1), valueAfterSaving(2), valueAfterSaving(3)}; !slices.Equal(got, []uint64{1, 2, 0}) {
		t.Errorf("the key had the values %v", got)
	}
}

func TestDamageIsAnError(t *testing.T) {
	x := &saved{Index: New(2, nil, account(t, 1<<20)), dir: t.TempDir()}
	e := entriesOf([]Key{{1, 2}, {3, 4}}, new(Sorter), nil)
	check(t, x.Put(e))
	var content bytes.Buffer
	_, err := x.Save(t.Context(), &content, nil)
	check(t, err)
	const padding = 6 // After the entries, and read by nobody.
	unnoticed := 0
	for at := range content.Len() {
		damaged, path := bytes.Clone(content.Bytes()), filepath.Join(x.dir, "damaged")
		damaged[at] ^= 1
		check(t, os.WriteFile(path, damaged, 0o600))
		file, err := os.Open(path)
		check(t, err)
		run, err := Open(path, file, int64(len(damaged)), 2)
		if err == nil {
			err = New(2, []*Run{run}, nil).Find(e)
			CloseAll([]*Run{run})
		}
		if err == nil {
			unnoticed++
		} else if !strings.Contains(err.Error(), path+" is damaged") {
			t.Fatal(err)
		}
	}
	if unnoticed > padding+4 {
		t.Errorf("damage to %d bytes went unnoticed", unnoticed)
	}
}

// Stored indexes depend on these values.
func TestKeysNeverChange(t *testing.T) {
	text, long := types.StringValue, func(x int64) types.Value { return types.FixedValue(types.Long, x) }
	var got []string
	for _, row := range [][]types.Value{
		{long(-5)}, {text("a")}, {text("a\x00")}, {text("fifteen bytes..")}, {text("sixteen bytes...")},
		{text("a"), text("bc")}, {text("ab"), text("c")}, {long(1), types.FixedValue(types.Double, 2.5)},
	} {
		var columns []*vector.Vector
		for _, value := range row {
			columns = append(columns, vector.New(value.Type, nil))
			columns[len(columns)-1].SetConstant(value, 1)
		}
		var key [1]Key
		(&Hasher{Seed: 9}).Hash(key[:], columns)
		got = append(got, fmt.Sprintf("%x.%x", key[0].Hi, key[0].Lo))
	}
	if want := strings.Fields(`47cbe984d877d2f1.0 63dd157a3d13dc12.1 8e860dadd4f7f03e.2 1ab1522d50997e8c.2e2e73657479620f
		2374281f9a2f3945.24e8c4639bf2a6ff 79a33aab0b5b376a.5 ebcd56b20035091b.5 27e7fdc7071f90a6.11f019db2665a6ff`); !slices.Equal(got, want) {
		t.Errorf("the keys are %v", got)
	}
}

// BenchmarkUpsert finds and puts random keys, of which there are half as many as rows.
func BenchmarkUpsert(b *testing.B) {
	const batch, perSave = 48 << 10, 20
	x := &saved{Index: New(2, nil, account(b, 40<<20)), dir: b.TempDir()}
	defer func() { CloseAll(x.Freeze()) }()
	keys, words, sorter := make([]Key, batch), make([]uint64, 4*batch), new(Sorter)
	for round := 0; round*batch < b.N; round++ {
		for i := range keys {
			keys[i] = Key{Hi: mix(rand.Uint64N(uint64(b.N)/2 + 1))}
		}
		e := entriesOf(keys, sorter, words)
		check(b, x.Find(e))
		for i := range e.Len() {
			e.Values(i)[0], e.Values(i)[1] = uint64(round*batch+i), uint64(round*batch+i)*1000
		}
		if check(b, x.Put(e)); round%perSave == perSave-1 {
			x.save(b, nil)
		}
	}
}
