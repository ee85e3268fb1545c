package scratch

import (
	"container/list"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"path/filepath"
	"syscall"

	"github.com/spillway-db/spillway/internal/fault"
)

// HeaderSize is the room at the start of a frame for its length, the checksum
// of all that follows the checksum, and its offset in the file.
const HeaderSize = 16

// maxOpenFiles bounds the handles kept open, beyond one for each read or write under way.
const maxOpenFiles = 32

func checksum(frame []byte) uint32 {
	return crc32.Checksum(frame[8:], crc32.MakeTable(crc32.Castagnoli))
}

// Extent locates a frame in its file. The zero Extent is no frame.
type Extent struct {
	Offset int64
	Size   uint32 // With the header.
}

// SlotSize returns the disk that a frame of that size is charged. Pages come in
// powers of two, so rounding to those lets almost any freed slot be used again.
func SlotSize(size uint32) int64 {
	const largestPage = 256 << 10
	step := int64(1) << max(bits.Len32(size-1), 6)
	if step > largestPage {
		step /= 8
	}
	return (int64(size) + step - 1) &^ (step - 1)
}

// File is one operator's frames. It is on disk only while it holds some, and
// reuses the room of those that were freed. It is safe for concurrent use.
type File struct {
	budget *Budget

	// Guarded by the store's lock.
	path   string
	size   int64
	frames int
	free   map[int64][]int64 // Offsets of free slots, by slot size.
	handle Handle
	users  int           // Reads and writes under way.
	idleAt *list.Element // Its place among the store's idle handles.
}

// NewFile returns an empty file charged to b.
func (b *Budget) NewFile() *File { return &File{budget: b} }

// Write stores frame, whose first HeaderSize bytes it overwrites.
func (f *File) Write(frame []byte) (Extent, error) {
	extent, err := f.claim(uint32(len(frame)))
	if err != nil {
		return Extent{}, err
	}
	binary.LittleEndian.PutUint32(frame, extent.Size)
	binary.LittleEndian.PutUint64(frame[8:], uint64(extent.Offset))
	binary.LittleEndian.PutUint32(frame[4:], checksum(frame))
	if err = f.transfer(Handle.WriteAt, frame, extent); err == nil {
		return extent, nil
	}
	f.Free(extent)
	cfg := f.budget.store.cfg
	if errors.Is(err, syscall.ENOSPC) {
		return Extent{}, fault.New(fault.ResourceLimit,
			"the spill disk is full, short of the limit of %d bytes (%s); free some space or change %s (%s): %w",
			cfg.ProcessBytes, KeyProcessBytes, cfg.Root, KeyDir, err)
	}
	return Extent{}, fault.New(fault.Execution, "cannot write to the spill disk: %w", err)
}

// Read fills frame, which must be extent.Size bytes long, and checks it.
func (f *File) Read(extent Extent, frame []byte) error {
	err := f.transfer(Handle.ReadAt, frame, extent)
	switch {
	case errors.Is(err, io.EOF):
		err = errors.New("the file is truncated")
	case err != nil:
	case binary.LittleEndian.Uint32(frame) != extent.Size,
		binary.LittleEndian.Uint64(frame[8:]) != uint64(extent.Offset),
		binary.LittleEndian.Uint32(frame[4:]) != checksum(frame):
		err = errors.New("a frame is corrupted")
	default:
		return nil
	}
	return fault.New(fault.Execution, "cannot read from the spill disk at offset %d of %s: %w", extent.Offset, f.path, err)
}

// Free gives up a frame. The file goes with its last one.
func (f *File) Free(extent Extent) {
	s := f.budget.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.frames--; f.frames > 0 {
		slot := SlotSize(extent.Size)
		f.free[slot] = append(f.free[slot], extent.Offset)
		return
	}
	f.closeHandle()
	s.stubborn[f.path] = f.size
	s.retryRemovals()
	f.budget.used -= f.size
	f.size, f.free = 0, nil
}

func (f *File) claim(size uint32) (Extent, error) {
	s, slot := f.budget.store, SlotSize(size)
	s.mu.Lock()
	defer s.mu.Unlock()
	if free := f.free[slot]; len(free) > 0 {
		f.free[slot] = free[:len(free)-1]
		f.frames++
		return Extent{free[len(free)-1], size}, nil
	}
	if err := f.budget.charge(slot); err != nil {
		return Extent{}, err
	}
	if f.frames == 0 {
		if err := s.makeDir(); err != nil {
			f.budget.used -= slot
			s.used -= slot
			return Extent{}, err
		}
		s.created++
		f.path = filepath.Join(s.dir.path, fmt.Sprintf("%d.spill", s.created))
		f.free = map[int64][]int64{}
	}
	f.frames++
	f.size += slot
	return Extent{f.size - slot, size}, nil
}

// transfer reads or writes one frame, without holding the store's lock.
func (f *File) transfer(op func(Handle, []byte, int64) (int, error), frame []byte, extent Extent) error {
	handle, err := f.borrowHandle()
	if err != nil {
		return err
	}
	defer f.returnHandle()
	_, err = op(handle, frame, extent.Offset)
	return err
}

func (f *File) borrowHandle() (Handle, error) {
	s := f.budget.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.handle == nil {
		for s.open >= maxOpenFiles && s.idle.Len() > 0 {
			s.idle.Front().Value.(*File).closeHandle()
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

func (f *File) returnHandle() {
	s := f.budget.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.users--; f.users == 0 {
		f.idleAt = s.idle.PushBack(f)
	}
}

// closeHandle closes the file's handle, if it has one, which must be idle.
func (f *File) closeHandle() {
	if f.handle == nil {
		return
	}
	s := f.budget.store
	s.idle.Remove(f.idleAt)
	_ = f.handle.Close() // A write that this loses fails its checksum when read.
	f.handle, f.idleAt = nil, nil
	s.open--
}
