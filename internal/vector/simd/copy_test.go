package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"unsafe"
)

// pool is not on a stack, which could move.
var pool [3][1 << 16]byte

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(&b[0])) }

func TestCopiesOfRowsAreWhole(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 1)), pool[0][:]
	for range 300 {
		var records []uintptr
		var want []byte
		var ends []int
		for i := range 1 + random.IntN(100) {
			record := source[i*300:][:4+random.IntN(200)]
			for j := range record {
				record[j] = byte(random.Uint32())
			}
			binary.LittleEndian.PutUint32(record, uint32(len(record)))
			records, want = append(records, addressOf(record)), append(want, record...)
			ends = append(ends, len(want))
		}
		room := random.IntN(len(want)+50) - 16
		for _, gather := range []func(uintptr, int, []uintptr) (int, int){GatherRecords[uintptr], gatherRecordsPortable} {
			clear(pool[1][:])
			count, size := gather(addressOf(pool[1][:]), room, records)
			if count > 0 && (size != ends[count-1] || size > room) || count < len(ends) && ends[count] <= room || !bytes.Equal(pool[1][:size], want[:size]) {
				t.Fatalf("gathered %d records, %d bytes, into %d", count, size, room)
			}
		}
		width, places := 1+random.IntN(200), make([]uintptr, len(records))
		for i := range places {
			places[i] = addressOf(pool[2][i*width:])
		}
		for _, scatter := range []func(to, from []uintptr, size int){ScatterRows[uintptr], scatterRowsPortable} {
			clear(pool[2][:])
			scatter(places, records, width)
			for i := range places {
				if !bytes.Equal(pool[2][i*width:][:width], source[i*300:][:width]) {
					t.Fatalf("row %d of %d bytes differs", i, width)
				}
			}
		}
	}
}
