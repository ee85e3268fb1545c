package memory

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
)

const megabyte = 1 << 20

func setUp(t *testing.T, pool int64) (*Governor, *scratch.Store) {
	g := NewGovernor(Config{Pool: pool})
	store := scratch.Open(scratch.Config{Root: t.TempDir(), QueryBytes: 1 << 30, ProcessBytes: 1 << 30})
	t.Cleanup(func() {
		if g.Used() != 0 || g.promised != 0 || store.Used() != 0 {
			t.Errorf("left %d used, %d promised, %d on disk", g.Used(), g.promised, store.Used())
		}
		g.Close()
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return g, store
}

func admit(t *testing.T, g *Governor, req Request) *Grant {
	grant, err := g.Admit(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(grant.Close)
	return grant
}

func appendPage(mem *Account, pages *Pages, size int, fill byte) error {
	page, err := mem.NewPage(size + PageOverhead)
	if err != nil {
		return err
	}
	return pages.Append(mem, append(page, bytes.Repeat([]byte{fill}, size)...), int(fill))
}

func TestPagesComeBackWhileThePoolHolds(t *testing.T) {
	const pool, count = megabyte, 200
	g, store := setUp(t, pool)
	stats := &opstats.Node{}
	budget := store.NewBudget(scratch.NoLimit)
	mem := admit(t, g, Request{Scratch: budget}).Account("test", stats)
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			random, pages, sizes := rand.New(rand.NewPCG(seed, 0)), mem.NewPages(), []int{}
			for i := range count {
				sizes = append(sizes, 1+random.IntN(60_000))
				if err := appendPage(mem, pages, sizes[i], byte(i)); err != nil {
					t.Error(err)
					return
				}
			}
			for _, i := range random.Perm(count) {
				page, rows, err := pages.Take(i, mem)
				if err != nil || rows != i || !bytes.Equal(page, bytes.Repeat([]byte{byte(i)}, sizes[i])) {
					t.Errorf("page %d came back as %d bytes, %d rows, %v", i, len(page), rows, err)
				}
				mem.Free(page)
			}
		})
	}
	workers.Wait()
	if peak := stats.Get(opstats.PeakMemory); peak > pool || stats.Get(opstats.SpilledBytes) < 4*pool {
		t.Errorf("peak %d, spilled %d", peak, stats.Get(opstats.SpilledBytes))
	}
	if budget.Close(); store.Used() != 0 {
		t.Errorf("%d bytes stayed on disk after every page was read", store.Used())
	}
}

func TestOnlyAChangedPageIsWrittenAgain(t *testing.T) {
	g, store := setUp(t, megabyte)
	stats := &opstats.Node{}
	mem := admit(t, g, Request{Scratch: store.NewBudget(scratch.NoLimit)}).Account("test", stats)
	pages := mem.NewPages()
	if err := appendPage(mem, pages, 100, 1); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		want   byte
		change bool
		writes int64
	}{{1, false, 1}, {1, true, 1}, {2, false, 2}} {
		err := pages.SpillPage(0)
		page, _, pinErr := pages.Pin(0)
		if err != nil || pinErr != nil || page[0] != step.want || stats.Get(opstats.SpillCount) != step.writes {
			t.Fatalf("%+v: got %d after %d writes (%v, %v)", step, page[0], stats.Get(opstats.SpillCount), err, pinErr)
		}
		if step.change {
			page[0]++
		}
		pages.Unpin(0, step.change)
	}
}

func TestAGrantIsGuaranteed(t *testing.T) {
	g, store := setUp(t, 8*megabyte)
	quiet := admit(t, g, Request{Floor: 4 * megabyte})
	greedy := admit(t, g, Request{Floor: megabyte, Scratch: store.NewBudget(scratch.NoLimit)}).Account("greedy", nil)
	if _, err := greedy.Alloc(5 * megabyte); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "greedy") {
		t.Fatalf("pinning another's share gave %v", err)
	}
	pages := greedy.NewPages()
	for range 100 {
		if err := appendPage(greedy, pages, 100_000, 0); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := quiet.Account("quiet", nil).Alloc(4 * megabyte); err != nil || g.Used() > 8*megabyte {
		t.Errorf("pinning the grant gave %v, with %d used", err, g.Used())
	}
}

func TestAQueryLimitSpillsItsOwnPages(t *testing.T) {
	g, store := setUp(t, 64*megabyte)
	mem := admit(t, g, Request{Limit: megabyte, Scratch: store.NewBudget(scratch.NoLimit)}).Account("test", nil)
	pages := mem.NewPages()
	for range 50 {
		if err := appendPage(mem, pages, 100_000, 0); err != nil || g.Used() > megabyte {
			t.Fatal(err, g.Used())
		}
	}
	if _, err := mem.Alloc(2 * megabyte); err == nil || !strings.Contains(err.Error(), "queryMemoryLimit") {
		t.Errorf("got %v", err)
	}
}

func TestAdmissionWaitsInLine(t *testing.T) {
	g, _ := setUp(t, 8*megabyte)
	first := admit(t, g, Request{Floor: 6 * megabyte})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := g.Admit(ctx, Request{Floor: 4 * megabyte}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a query that does not fit got %v", err)
	}
	time.AfterFunc(10*time.Millisecond, first.Close)
	if second := admit(t, g, Request{Floor: 4 * megabyte, Want: 100 * megabyte}); second.Size() != 6*megabyte {
		t.Errorf("got %d, want three quarters of the pool", second.Size())
	}
	if _, err := g.Admit(t.Context(), Request{Floor: 9 * megabyte}); !errors.Is(err, ErrRefused) {
		t.Errorf("a floor above the pool got %v", err)
	}
}

// admitsAtOnce reports whether a request need not wait.
func admitsAtOnce(t *testing.T, g *Governor, req Request) bool {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	waiting := g.Load().Waiting
	go func() {
		for ctx.Err() == nil && g.Load().Waiting == waiting {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	grant, err := g.Admit(ctx, req)
	if err == nil {
		t.Cleanup(grant.Close)
	}
	return err == nil
}

func TestFinishedResultsLeaveSmallQueriesTheirReserve(t *testing.T) {
	g, _ := setUp(t, 16*megabyte)
	admit(t, g, Request{Floor: 4 * megabyte}).Retire(4 * megabyte)
	admit(t, g, Request{Floor: megabyte, Want: 100 * megabyte})
	if !admitsAtOnce(t, g, Request{Floor: 4 * megabyte, Small: true}) {
		t.Errorf("a large query took the reserve: %+v", g.Load())
	}
}

func TestFinishedResultsCannotFillThePool(t *testing.T) {
	g, _ := setUp(t, 16*megabyte)
	for admitsAtOnce(t, g, Request{Floor: 2 * megabyte}) {
		g.grants[len(g.grants)-1].Retire(megabyte)
	}
	if !admitsAtOnce(t, g, Request{Floor: 4 * megabyte, Small: true}) {
		t.Errorf("the reserve is gone: %+v", g.Load())
	}
}

func TestAnOversizedRequestDoesNotBlockTheSmallLine(t *testing.T) {
	g, _ := setUp(t, 16*megabyte)
	first := admit(t, g, Request{Floor: 12 * megabyte})
	oversized := make(chan *Grant)
	go func() {
		grant, _ := g.Admit(t.Context(), Request{Floor: 6 * megabyte, Small: true})
		oversized <- grant
	}()
	for g.Load().Waiting == 0 {
		time.Sleep(time.Millisecond)
	}
	if !admitsAtOnce(t, g, Request{Floor: megabyte, Small: true}) {
		t.Error("a small query waited for a large one")
	}
	first.Close()
	(<-oversized).Close()
}

func TestMustFailsThroughCatch(t *testing.T) {
	g, _ := setUp(t, megabyte)
	arena := NewArena(admit(t, g, Request{}).Account("test", nil))
	err := func() (err error) {
		defer Catch(&err)
		for {
			arena.Alloc(1000)
		}
	}()
	if !errors.Is(err, ErrRefused) || arena.Size() > megabyte {
		t.Errorf("got %v at %d bytes", err, arena.Size())
	}
}

func TestBlockSizeWastesLittle(t *testing.T) {
	for n := 1; n < 1<<28; n += n/7 + 1 {
		if size := BlockSize(n); size < n || size%systemPage != 0 || size > n+max(n/4, systemPage) || BlockSize(size) != size {
			t.Fatalf("BlockSize(%d) = %d", n, size)
		}
	}
}
