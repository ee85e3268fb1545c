package spool

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/vectortest"
)

func readAll(t *testing.T, r *Reader) (rows [][]types.Value) {
	t.Helper()
	err := r.Each(t.Context(), func(b *vector.Batch) error {
		rows = vectortest.AppendRows(rows, b)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestRowsComeBackInOrderFromDisk(t *testing.T) {
	random, stats := rand.New(rand.NewPCG(1, 1)), &opstats.Node{}
	mem := vectortest.Account(t, 3<<20, stats)
	s := New(vectortest.Types, mem)
	w := s.NewWriter(mem)
	var want [][]types.Value
	for i := range 40 {
		b := vectortest.Batch(random, vectortest.Types, 1+random.IntN(vector.MaxRows))
		if i == 7 {
			b = vectortest.Batch(random, vectortest.Types, 3)
			b.Cols[6].SetConstant(types.Value{Type: types.String, Raw: make([]byte, 2*MaxPage)}, 3)
		}
		if want = vectortest.AppendRows(want, b); w.Write(b) != nil {
			t.Fatal("a write failed")
		}
	}
	s.Close(w.Flush())
	vectortest.WantRows(t, readAll(t, s.NewReader(mem)), want)
	vectortest.WantRows(t, readAll(t, s.Drain(mem)), want)
	if stats.Get(opstats.SpilledRows) == 0 || s.Rows() != int64(len(want)) {
		t.Errorf("spilled %d of %d rows", stats.Get(opstats.SpilledRows), s.Rows())
	}
}

func TestAResultFillsMemoryThenDiskThenStalls(t *testing.T) {
	const pages = 40
	for _, limits := range []Limits{{Memory: 4 * MaxPage, Disk: 10 * MaxPage}, {Memory: 6 * MaxPage, Disk: 2 * MaxPage}, {Memory: 3 * MaxPage}, {}} {
		stats := &opstats.Node{}
		mem, stalled := vectortest.Account(t, 64<<20, stats), make(chan int, 2*pages)
		s := NewResult([]types.Type{types.Bytes}, mem, limits, stats)
		w, b := s.NewWriter(mem), vector.NewBatch([]types.Type{types.Bytes}, nil)
		w.Block = func(wait func(context.Context) error) error {
			stalled <- s.Pages()
			return wait(t.Context())
		}
		go func() {
			var err error
			for i := 0; i < pages && err == nil; i++ {
				b.Reset(1)
				b.Cols[0].SetRaw(0, bytes.Repeat([]byte{byte(i)}, MaxPage-100))
				err = w.Write(b)
			}
			s.Close(errors.Join(err, w.Flush()))
		}()
		held, spilled := <-stalled, stats.Get(opstats.SpillCount)*MaxPage
		if want := int((limits.Memory+limits.Disk)/MaxPage) + 1; held != want || spilled != limits.Disk {
			t.Errorf("%+v: stalled at %d pages, want %d, with %d bytes on disk", limits, held, want, spilled)
		}
		rows := readAll(t, s.Drain(mem))
		for i, row := range rows {
			if row[0].Raw[0] != byte(i) {
				t.Fatalf("%+v: row %d is out of order", limits, i)
			}
		}
		// Beyond the cap are the page being written and the one being read.
		if peak := stats.Get(opstats.PeakMemory); len(rows) != pages || peak > limits.Memory+2*MaxPage+32<<10 {
			t.Errorf("%+v: %d rows, and a peak of %d", limits, len(rows), peak)
		}
	}
}

func TestAResultThatIsKeptFailsWhenFull(t *testing.T) {
	mem := vectortest.Account(t, 64<<20, nil)
	w := NewResult(vectortest.Types, mem, Limits{Disk: MaxPage, Keep: true}, nil).NewWriter(mem)
	var err error
	for random := rand.New(rand.NewPCG(1, 1)); err == nil; {
		err = w.Write(vectortest.Batch(random, vectortest.Types, 100))
	}
	if !strings.Contains(err.Error(), "maxSpilledResultSpoolingMem") {
		t.Error(err)
	}
}
