//go:build !race && !invariants

package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(&b[0])) }

func mapMemory(size int) ([]byte, error) {
	base, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, base)), size), nil
}

func unmapMemory(region []byte) { _ = windows.VirtualFree(address(region), 0, windows.MEM_RELEASE) }

func commit(block []byte) error {
	_, err := windows.VirtualAlloc(address(block), uintptr(len(block)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func decommit(block []byte) {
	_ = windows.VirtualFree(address(block), uintptr(len(block)), windows.MEM_DECOMMIT)
}

func adviseHuge([]byte, bool) {}
