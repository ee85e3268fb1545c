//go:build !amd64 || purego

package encoding

// Max returns the largest of codes, or zero.
func Max(codes []uint32) uint32 { return maxPortable(codes) }
