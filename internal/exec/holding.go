package exec

// Holding is leave to keep memory pinned across waves, as a join's index does.
// Holdings never take more than half of what a query was admitted with, unless
// its grant could grow to cover them. Only the goroutine that runs the nodes uses them.
type Holding struct {
	query *Query
	bytes int64
	grew  bool
	inUse bool
}

// Hold asks for n bytes, for an operator whose rows go to out. It returns nil
// if that would not leave the pipeline room to work; the operator must then do
// without, or end the pipeline.
func (q *Query) Hold(out *Pipe, n int64) *Holding {
	held := q.held
	for p := out; p != nil; p = p.next {
		if h := p.step.Holding; h != nil && !h.inUse {
			held += h.bytes
		}
	}
	switch {
	case q.grant.SpillsAlways():
		return nil
	case q.grant.TryGrow(n):
		return &Holding{query: q, bytes: n, grew: true}
	case q.grant.Size()-held-n >= q.admitted/2:
		return &Holding{query: q, bytes: n}
	}
	return nil
}

// Share returns what the query was admitted with, for sizing what is optional.
func (q *Query) Share() int64 { return q.admitted }

// Use says that the memory is being pinned now, so that later waves plan without it.
// Drive calls it for the holdings of its steps.
func (h *Holding) Use() {
	if h != nil && !h.inUse {
		h.inUse = true
		h.query.held += h.bytes
	}
}

// Release ends the holding, once its memory is freed. Calling it again is harmless.
func (h *Holding) Release() {
	if h == nil {
		return
	}
	if h.inUse {
		h.query.held -= h.bytes
	}
	if h.grew {
		h.query.grant.Shrink(h.bytes)
	}
	h.bytes = 0
}
