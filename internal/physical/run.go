package physical

import (
	"context"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/exchange"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
)

// Run is one try at a process's stages. A Staged has one at a time.
type Run struct {
	Inbox   *exchange.Inbox
	Window  int64    // The credit that each sender gets.
	Stages  []*Stage // Those of this process.
	OnClose func()   // May be nil.

	staged    *Staged
	scheduler *exec.Scheduler
	grant     *memory.Grant
	buffers   *memory.Account
}

// Open makes the mailboxes of process self, for a try on that many servers.
func (s *Staged) Open(scheduler *exec.Scheduler, grant *memory.Grant, servers, self int) (*Run, error) {
	r := &Run{Window: s.window, staged: s, scheduler: scheduler, grant: grant, buffers: grant.Account("the network's buffers", nil)}
	if err := r.buffers.Reserve(s.window * int64(servers)); err != nil {
		r.buffers.Close()
		return nil, err
	}
	var boxes []exchange.Box
	for _, stage := range s.Stages {
		box := exchange.Box{Stage: stage.ID, Types: expr.TypesOf(stage.Output), Senders: 1, Merged: len(stage.Order) > 0, Stalls: s.stalls(stage)}
		if stage.OnServers && stage.Route != plan.Stay {
			box.Senders = servers
		}
		for _, reader := range stage.readers {
			reader.Set(opstats.FanIn, int64(box.Senders))
			box.Stats = stage.readers[0]
		}
		if stage.ID != 0 && stage.ToServers() == s.share.OnServer() {
			boxes = append(boxes, box)
		}
		if stage.OnServers == s.share.OnServer() {
			r.Stages = append(r.Stages, stage)
			forgetRows(stage.plan.Stats)
		}
	}
	r.Inbox = exchange.NewInbox(grant, servers+1, boxes)
	s.post = exchange.Post{Self: self, Servers: servers, PageBytes: s.share.PageBytes, Inbox: r.Inbox}
	return r, nil
}

// Stage runs one of the process's stages, after all before it. The rows of the last go to result.
func (r *Run) Stage(ctx context.Context, stage *Stage, links exchange.Links, result exec.Step) error {
	r.staged.post.Links = links
	defer func() {
		for _, earlier := range r.staged.Stages {
			if earlier.lastReader == stage {
				r.Inbox.Drop(earlier.ID)
			}
		}
	}()
	if stage.send == nil {
		return stage.plan.Into(ctx, r.scheduler, r.grant, result)
	}
	if err := stage.plan.Into(ctx, r.scheduler, r.grant, stage.send.Step()); err != nil {
		return err
	}
	return stage.send.End()
}

// Close frees the mailboxes. No stage may be running.
func (r *Run) Close() {
	r.Inbox.Close()
	if r.buffers.Close(); r.OnClose != nil {
		r.OnClose()
	}
}
