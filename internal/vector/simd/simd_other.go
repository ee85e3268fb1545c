//go:build !amd64 || purego

package simd

import "unsafe"

func selectRange32(_, _ []uint32, _, _ uint32) (done, n int)          { return 0, 0 }
func selectRange64(_ []uint32, _ []uint64, _, _ uint64) (done, n int) { return 0, 0 }
func selectOnes([]uint32, []uint8) (done, n int)                      { return 0, 0 }
func furthest32([]uint32, uint32) (done int, most uint32)             { return 0, 0 }
func indexEnds(_, _ []byte) (at int, ok bool)                         { return 0, false }

func selectBits[T int32 | int64]([]uint32, []T, T, []uint64) (done, n int) { return 0, 0 }
func widen(_, _ unsafe.Pointer, _ int, _, _ uintptr, _ int64) (done int)   { return 0 }

func appendDigits(_, _ []uint32, _, _ uint32) (done int)      { return 0 }
func lookUp(unsafe.Pointer, []uint32, *[16]uint32) (done int) { return 0 }
func inEights(int) int                                        { return 0 }
func markOthers([]uint64, []uint32, uint32) (done int)        { return 0 }
func spread([]uint32, []uint64, int, uint32)                  {}

func scatterRows(to, from []uintptr, size int) { scatterRowsPortable(to, from, size) }

func gatherRecords(to uintptr, room int, records []uintptr) (count, size int) {
	return gatherRecordsPortable(to, room, records)
}

// Prefetch would start to bring an address into the cache.
func Prefetch(uintptr) {}
