//go:build unix && !linux && !race && !invariants

package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// decommit maps fresh memory over the block, because here madvise frees lazily.
func decommit(block []byte) {
	_, _ = unix.MmapPtr(-1, 0, unsafe.Pointer(&block[0]), uintptr(len(block)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_FIXED)
}

func adviseHuge([]byte, bool) {}
