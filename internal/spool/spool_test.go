package spool

import (
	"context"
	"errors"
	"math/rand/v2"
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
			b.Cols[6].SetConstant(types.Value{Type: types.String, Raw: make([]byte, 2*maxPage)}, 3)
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

func TestAFullSpoolWaitsForItsReader(t *testing.T) {
	mem := vectortest.Account(t, 1<<20, nil)
	s := New(nil, mem)
	s.Stall(1)
	w := s.NewWriter(mem)
	if err := errors.Join(w.Write(&vector.Batch{Rows: 5}), w.Flush()); err != nil || !s.Full() {
		t.Fatalf("full: %v, %v", s.Full(), err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.AwaitRoom(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	failure := errors.New("the writer failed")
	go func() { s.Close(errors.Join(s.AwaitRoom(t.Context()), failure)) }()
	r := s.Drain(mem)
	if b, err := r.Next(t.Context()); err != nil || b.Rows != 5 {
		t.Fatal(b, err)
	}
	if _, err := r.Next(t.Context()); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
