//go:build unix && !race && !invariants

package memory

import "golang.org/x/sys/unix"

func mapMemory(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// unmapMemory can fail only for a range that was never mapped.
func unmapMemory(region []byte) { _ = unix.Munmap(region) }

func commit([]byte) error { return nil }
