package parquet

import (
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/memory"
)

// growing is a byte string in an account's memory.
type growing struct {
	block memory.Buffer[byte]
	bytes []byte
}

// extend adds n bytes of arbitrary content, and returns them.
func (g *growing) extend(mem *memory.Account, n int) []byte {
	size := len(g.bytes)
	if size+n > cap(g.bytes) {
		g.block.Grow(mem, size)
		g.bytes = g.block.Grow(mem, size+n)
	}
	g.bytes = g.bytes[:size+n]
	return g.bytes[size:]
}

func (g *growing) add(mem *memory.Account, b []byte) { copy(g.extend(mem, len(b)), b) }

func (g *growing) addUint32(mem *memory.Account, x uint32) {
	binary.LittleEndian.PutUint32(g.extend(mem, 4), x)
}

func (g *growing) truncate(n int) { g.bytes = g.bytes[:n] }

func (g *growing) free(mem *memory.Account) {
	g.block.Free(mem)
	g.bytes = nil
}
