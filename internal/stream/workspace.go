package stream

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
)

// Consuming is guaranteed two parts of the pool: a sixth as its workspace, and a quarter
// for the partitions' keepers. Together they stay below half, at which queries would have to wait.
const (
	workspaceShare, mostWorkspace = 6, 512 << 20
	keepersShare                  = 4

	// A keeper that only appends needs its open page and one that is being read.
	appenderBytes              = 384 << 10
	leastKeeper, largestKeeper = 1 << 20, 256 << 20

	// The consuming segments, whose pages the governor may write out, are sealed at a third of the pool together.
	segmentsShare, leastSegment = 3, 1 << 20
)

// A slot is room for one fetch: its bytes, a decompressed batch, and a decoder.
const (
	slotHeapBytes = 2 * fetchBytes
	slotBytes     = slotHeapBytes + decoderBytes
	leastPerSeal  = 6 << 20
)

// workspace is the memory in which all partitions take turns to fetch and to seal.
type workspace struct {
	grant        *memory.Grant
	mem          *memory.Account
	slots, seals chan struct{}
	sealBytes    int64
	users        atomic.Int64
}

// admit returns a grant that no query waits for.
func (in *Ingester) admit(ctx context.Context, bytes int64) (*memory.Grant, error) {
	disk := in.Scratch.NewBudget(-1)
	grant, err := in.Governor.Admit(ctx, memory.Request{Floor: bytes, Want: bytes, Small: true, Scratch: disk})
	if err != nil {
		disk.Close()
		return nil, err
	}
	grant.Retire(bytes)
	return grant, nil
}

// openWorkspace returns the workspace, which exists while any partition has it open.
func (in *Ingester) openWorkspace(ctx context.Context) (*workspace, error) {
	in.workMu.Lock()
	defer in.workMu.Unlock()
	if in.work == nil {
		threads := int64(max(in.Threads, 1))
		size := min(in.pool/workspaceShare, mostWorkspace, threads*(32<<20))
		slots := min(max(size/2/slotBytes, 1), 2*threads)
		seals := min(max((size-slots*slotBytes)/leastPerSeal, 1), threads)
		grant, err := in.admit(ctx, size)
		if err != nil {
			return nil, err
		}
		w := &workspace{
			grant: grant, mem: grant.Account("consuming", new(opstats.Node)), sealBytes: max(size-slots*slotBytes, 1<<20) / seals,
			slots: make(chan struct{}, slots), seals: make(chan struct{}, seals),
		}
		if err := w.mem.Reserve(slots * slotHeapBytes); err != nil {
			grant.Close()
			return nil, err
		}
		in.work = w
	}
	in.work.users.Add(1)
	return in.work, nil
}

func (in *Ingester) closeWorkspace() {
	in.workMu.Lock()
	defer in.workMu.Unlock()
	if in.work.users.Add(-1) == 0 {
		in.work.grant.Close()
		in.work = nil
	}
}

// takeSlot returns how long a fetch may wait at Kafka, which is not at all if others need the slot.
func (w *workspace) takeSlot(ctx context.Context) (wait time.Duration, _ error) {
	select {
	case w.slots <- struct{}{}:
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if w.users.Load() > int64(cap(w.slots)) {
		return 0, nil
	}
	return longPoll, nil
}

func (w *workspace) giveSlot() { <-w.slots }

// batchBytes returns the size of the largest record batch.
func (in *Ingester) batchBytes() int { return int(min(max(in.pool/16, 4<<20), 100<<20)) }
