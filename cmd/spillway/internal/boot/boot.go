// Package boot sets the runtime's options for the command, as a side effect of being imported.
//
// It imports next to nothing, so it is initialized before most libraries are. Their
// tables would otherwise set off a collection, which finds no garbage, in every process.
package boot

import (
	"runtime"
	"runtime/debug"
)

// gcPercent lets a small heap grow to 16 MiB between collections. The memory limit caps a larger one.
const gcPercent = 400

func init() {
	debug.SetGCPercent(gcPercent)
	runtime.MemProfileRate = 0 // Nothing reads a heap profile.
}
