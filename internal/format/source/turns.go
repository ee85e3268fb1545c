package source

import "sync"

// Turns lets a scan's readers take morsels from its files one at a time. Its lock guards the scan's place in them.
type Turns struct {
	sync.Mutex
	morsels int
	err     error
}

// Take calls cut for the next morsel, if any is left, and returns its number. Once cut has failed, every call does.
func (t *Turns) Take(left func() bool, cut func() error) (morsel int, ok bool, err error) {
	t.Lock()
	defer t.Unlock()
	if t.err != nil || !left() {
		return 0, false, t.err
	}
	if t.err = cut(); t.err != nil {
		return 0, false, t.err
	}
	t.morsels++
	return t.morsels - 1, true, nil
}
