package simd

import "unsafe"

// These copy rows by their addresses, 16 bytes at a time, so they read and write up to 15 bytes past each.
// The assembly prefetches as it goes: prefetches that are spaced out are seldom dropped, and Go cannot inline them.

//go:nocheckptr
func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func copyRow(to, from uintptr, size int) {
	for offset := range uintptr(size+15) / 16 {
		*at[[2]uint64](to + 16*offset) = *at[[2]uint64](from + 16*offset)
	}
}

// ScatterRows copies size bytes, at least one, from each address to the matching one of to.
// It expects that later rows will be written behind those.
func ScatterRows[T ~uintptr](to, from []T, size int) {
	if len(from) > 0 {
		scatterRows(addresses(to[:len(from)]), addresses(from), size)
	}
}

func scatterRowsPortable(to, from []uintptr, size int) {
	for i, row := range from {
		copyRow(to[i], row, size)
	}
}

// GatherRecords copies records, each of which starts with its size as a uint32, end to end
// while they fit in room bytes. It returns how many it copied, and their size.
func GatherRecords[T ~uintptr](to T, room int, records []T) (count, size int) {
	return gatherRecords(uintptr(to), room, addresses(records))
}

func gatherRecordsPortable(to uintptr, room int, records []uintptr) (count, size int) {
	for _, record := range records {
		n := int(*at[uint32](record))
		if size+n > room {
			break
		}
		copyRow(to+uintptr(size), record, n)
		count, size = count+1, size+n
	}
	return count, size
}

func addresses[T ~uintptr](all []T) []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(unsafe.SliceData(all))), len(all))
}
