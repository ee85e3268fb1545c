//go:build !race && !invariants

package memory

import "golang.org/x/sys/unix"

// decommit can fail only for a range that was never mapped.
func decommit(block []byte) { _ = unix.Madvise(block, unix.MADV_DONTNEED) }

func adviseHuge(region []byte, huge bool) {
	advice := unix.MADV_NOHUGEPAGE
	if huge {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(region, advice) // A kernel without huge pages refuses, harmlessly.
}
