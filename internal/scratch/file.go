package scratch

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"syscall"

	"github.com/spillway-db/spillway/internal/fault"
)

// HeaderSize is the room at the start of a frame for its length, the checksum
// of all that follows the checksum, and its offset in the file.
const HeaderSize = 16

// Stripes is how many files on disk a File may spread over. The kernel lets one
// thread at a time write to each, and frees a large one slowly.
const Stripes = 8

// offsetBits is the part of an extent's Offset that lies below its stripe's number.
const offsetBits = 56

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
	budget  *Budget
	stripes *[Stripes]stripe // Nil until something is first written.
}

// NewFile returns an empty file charged to b.
func (b *Budget) NewFile() *File { return &File{budget: b} }

// Write stores frame, whose first HeaderSize bytes it overwrites. It extends the stripe
// first, or a later one if that is busy, so frames that die early should name early stripes.
func (f *File) Write(frame []byte, first int) (Extent, error) {
	extent, err := f.claim(uint32(len(frame)), first)
	if err != nil {
		return Extent{}, err
	}
	binary.LittleEndian.PutUint32(frame, extent.Size)
	binary.LittleEndian.PutUint64(frame[8:], uint64(extent.Offset))
	binary.LittleEndian.PutUint32(frame[4:], checksum(frame))
	stripe, offset := f.locate(extent)
	err = stripe.transfer(Handle.WriteAt, frame, offset)
	f.budget.store.mu.Lock()
	stripe.writers--
	f.budget.store.mu.Unlock()
	if err == nil {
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
	stripe, offset := f.locate(extent)
	err := stripe.transfer(Handle.ReadAt, frame, offset)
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
	return fault.New(fault.Execution, "cannot read from the spill disk at offset %d of %s: %w", offset, stripe.path, err)
}

// Free gives up a frame. A stripe goes with its last one.
func (f *File) Free(extent Extent) {
	s := f.budget.store
	s.mu.Lock()
	defer s.mu.Unlock()
	stripe, offset := f.locate(extent)
	stripe.release(offset, SlotSize(extent.Size))
}

// claim finds room for a frame, which it counts as being written.
func (f *File) claim(size uint32, first int) (Extent, error) {
	s, slot := f.budget.store, SlotSize(size)
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.stripes == nil {
		f.stripes = new([Stripes]stripe)
		for i := range f.stripes {
			f.stripes[i].budget = f.budget
		}
	}
	start := func(stripe int, offset int64) Extent {
		f.stripes[stripe].writers++
		return Extent{int64(stripe)<<offsetBits | offset, size}
	}
	chosen := first
	for n := range Stripes {
		i := (first + n) % Stripes
		if offset, ok := f.stripes[i].reuse(slot); ok {
			return start(i, offset), nil
		}
		if f.stripes[i].writers < f.stripes[chosen].writers {
			chosen = i
		}
	}
	offset, err := f.stripes[chosen].extend(slot)
	if err != nil {
		return Extent{}, err
	}
	return start(chosen, offset), nil
}

func (f *File) locate(extent Extent) (_ *stripe, offset int64) {
	return &f.stripes[extent.Offset>>offsetBits], extent.Offset & (1<<offsetBits - 1)
}
