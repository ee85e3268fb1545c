// Package exchange moves rows between the stages of a query, as pages of a spool.
//
// A sender fills a page for each process that it sends to. The receiving process
// keeps a mailbox for the stage, which is a spool, and so takes pages whether or
// not their reader has started: no sender waits for another's reader, and a full
// disk is an error. Only the last stage on the servers can be made to wait, since
// nothing comes after it. Within a process, pages change hands without a copy.
package exchange

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/types"
)

// Links carries pages to the query's other processes. It is safe for concurrent use.
// The query's servers are numbered from zero, and the broker comes after them.
type Links interface {
	// Send waits for credit, and keeps no reference to page.
	Send(ctx context.Context, to, stage int, page []byte, rows int) error

	// End says that this process has sent all the rows of the stage.
	End(to, stage int) error
}

// Post is one process's ways in and out, for one run of a query.
type Post struct {
	Self, Servers int
	PageBytes     int64 // Of the pages that go to other processes, but for one with a larger row.
	Inbox         *Inbox
	Links         Links
}

// Box describes a mailbox.
type Box struct {
	Stage   int
	Types   []types.Type
	Senders int
	Merged  bool // Each sender's pages are kept apart. The senders are the servers.
	Stalls  bool // Senders wait while the reader is behind.
	Stats   *opstats.Node
}

// backlogPages is how far the senders of a mailbox that stalls may get ahead of its reader.
const backlogPages = 16

type mailbox struct {
	Box
	mem     *memory.Account
	queues  []*spool.Spool
	partial [][]byte // By sender: the page that is arriving.
	open    atomic.Int64
	touched atomic.Bool // A reader has begun to drain it.
	dropped bool
}

func (m *mailbox) queue(sender int) *spool.Spool {
	if m.Merged {
		return m.queues[sender]
	}
	return m.queues[0]
}

// Inbox is one process's mailboxes for one run of a query. It is safe for
// concurrent use, but each sender's pages must arrive one after another.
type Inbox struct {
	boxes map[int]*mailbox // By stage.
	mu    sync.RWMutex     // Held to read while a mailbox's memory is in use.
}

// NewInbox returns empty mailboxes that draw on grant, for a query with that many processes.
func NewInbox(grant *memory.Grant, processes int, boxes []Box) *Inbox {
	in := &Inbox{boxes: map[int]*mailbox{}}
	for _, box := range boxes {
		m := &mailbox{Box: box, mem: grant.Account("a mailbox", box.Stats), partial: make([][]byte, processes)}
		m.open.Store(int64(box.Senders))
		for len(m.queues) == 0 || box.Merged && len(m.queues) < box.Senders {
			m.queues = append(m.queues, spool.New(box.Types, m.mem))
		}
		in.boxes[box.Stage] = m
	}
	return in
}

func (in *Inbox) find(sender, stage int) (*mailbox, error) {
	m := in.boxes[stage]
	if m == nil || sender < 0 || sender >= len(m.partial) || m.Merged && sender >= len(m.queues) {
		return nil, fmt.Errorf("process %d sent rows of stage %d, which nothing here reads", sender, stage)
	}
	return m, nil
}

// Add stores a piece of a page that has size bytes and that many rows.
func (in *Inbox) Add(sender, stage, size, rows int, piece []byte) error {
	m, err := in.find(sender, stage)
	if err != nil {
		return err
	}
	in.mu.RLock()
	defer in.mu.RUnlock()
	if m.dropped {
		return nil
	}
	defer func(start time.Time) { m.Stats.Add(opstats.DeserializationNanos, int64(time.Since(start))) }(time.Now())
	page := m.partial[sender]
	if page == nil {
		if page, err = m.mem.NewPage(size + memory.PageOverhead); err != nil {
			return err
		}
	}
	if len(page)+len(piece) > min(size, cap(page)) {
		return errors.New("a page is larger than its sender said")
	}
	if m.partial[sender] = append(page, piece...); len(m.partial[sender]) < size {
		return nil
	}
	page, m.partial[sender] = m.partial[sender], nil
	m.Stats.Add(opstats.RawMessages, 1)
	m.Stats.Add(opstats.DeserializedBytes, int64(size))
	return m.queue(sender).Append(m.mem, page, rows)
}

// AwaitRoom returns once the sender may be given more credit for the stage.
func (in *Inbox) AwaitRoom(ctx context.Context, sender, stage int) error {
	m, err := in.find(sender, stage)
	if err != nil || !m.Stalls {
		return err
	}
	return m.queue(sender).AwaitBacklog(ctx, max(backlogPages/len(m.queues), 2))
}

// End notes that a sender has sent all its rows of a stage.
func (in *Inbox) End(sender, stage int) error {
	m, err := in.find(sender, stage)
	if err != nil {
		return err
	}
	if left := m.open.Add(-1); left == 0 || m.Merged {
		m.queue(sender).Close(nil)
	}
	return nil
}

// Complete reports whether every sender has ended every stage.
func (in *Inbox) Complete() bool {
	for _, m := range in.boxes {
		if m.open.Load() > 0 {
			return false
		}
	}
	return true
}

// AwaitComplete returns once Complete holds.
func (in *Inbox) AwaitComplete(ctx context.Context) error {
	for _, m := range in.boxes {
		for _, queue := range m.queues {
			if err := queue.AwaitEnd(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Drop frees a stage's mailbox, which has no readers left, and ignores what still comes for it.
func (in *Inbox) Drop(stage int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	m := in.boxes[stage]
	m.dropped = true
	m.mem.Close()
}

// Close drops every mailbox.
func (in *Inbox) Close() {
	for stage := range in.boxes {
		in.Drop(stage)
	}
}
