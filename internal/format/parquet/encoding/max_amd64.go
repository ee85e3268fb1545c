//go:build !purego

package encoding

import "golang.org/x/sys/cpu"

// Max returns the largest of codes, or zero.
func Max(codes []uint32) uint32 {
	if !cpu.X86.HasAVX2 || len(codes) < 16 {
		return maxPortable(codes)
	}
	return maxAVX2(codes)
}

//go:noescape
func maxAVX2(codes []uint32) uint32
