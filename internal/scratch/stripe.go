package scratch

import (
	"container/list"
	"fmt"
	"path/filepath"
)

// maxOpenFiles bounds the handles kept open, beyond one for each read or write under way.
const maxOpenFiles = 32

// stripe is one file on disk, which exists only while it holds frames. The store's lock guards it.
type stripe struct {
	budget  *Budget
	path    string
	size    int64
	frames  int
	free    map[int64][]int64 // Offsets of free slots, by slot size.
	writers int
	handle  Handle
	users   int           // Reads and writes under way.
	idleAt  *list.Element // Its place among the store's idle handles.
}

// reuse takes a free slot, if there is one of that size.
func (f *stripe) reuse(slot int64) (offset int64, ok bool) {
	free := f.free[slot]
	if len(free) == 0 {
		return 0, false
	}
	f.free[slot] = free[:len(free)-1]
	f.frames++
	return free[len(free)-1], true
}

// extend adds a slot at the end, and charges it.
func (f *stripe) extend(slot int64) (offset int64, err error) {
	s := f.budget.store
	if err := f.budget.charge(slot); err != nil {
		return 0, err
	}
	if f.frames == 0 {
		if err := s.makeDir(); err != nil {
			f.budget.used -= slot
			s.used -= slot
			return 0, err
		}
		s.created++
		f.path = filepath.Join(s.dir.path, fmt.Sprintf("%d.spill", s.created))
		f.free = map[int64][]int64{}
	}
	f.frames++
	f.size += slot
	return f.size - slot, nil
}

func (f *stripe) release(offset, slot int64) {
	if f.frames--; f.frames > 0 {
		f.free[slot] = append(f.free[slot], offset)
		return
	}
	f.closeHandle()
	f.budget.remove(f.path, f.size)
	f.size, f.free = 0, nil
}

// transfer reads or writes one frame, without holding the store's lock.
func (f *stripe) transfer(op func(Handle, []byte, int64) (int, error), frame []byte, offset int64) error {
	handle, err := f.borrowHandle()
	if err != nil {
		return err
	}
	defer f.returnHandle()
	_, err = op(handle, frame, offset)
	return err
}

func (f *stripe) borrowHandle() (Handle, error) {
	s := f.budget.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.handle == nil {
		for s.open >= maxOpenFiles && s.idle.Len() > 0 {
			s.idle.Front().Value.(*stripe).closeHandle()
		}
		handle, err := s.cfg.FS.Open(f.path)
		if err != nil {
			return nil, err
		}
		f.handle = handle
		s.open++
	}
	if f.idleAt != nil {
		s.idle.Remove(f.idleAt)
		f.idleAt = nil
	}
	f.users++
	return f.handle, nil
}

func (f *stripe) returnHandle() {
	s := f.budget.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.users--; f.users == 0 {
		f.idleAt = s.idle.PushBack(f)
	}
}

// closeHandle closes the file's handle, if it has one, which must be idle.
func (f *stripe) closeHandle() {
	if f.handle == nil {
		return
	}
	s := f.budget.store
	s.idle.Remove(f.idleAt)
	_ = f.handle.Close() // A write that this loses fails its checksum when read.
	f.handle, f.idleAt = nil, nil
	s.open--
}
