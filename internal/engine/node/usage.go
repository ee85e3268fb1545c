package node

import (
	"fmt"
	"os"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/topology"
)

// Usage returns what the process of an engine uses now.
func Usage(cfg config.Config, e *engine.Engine) topology.Usage {
	load := e.Governor.Load()
	return topology.Usage{
		Threads: cfg.Threads, MemoryLimit: cfg.Memory, MemoryResident: resident(), PoolBytes: load.Pool, PoolUsed: load.Used,
		SpillLimit: e.Store.Limit(), SpillUsed: e.Store.Used(), Queries: max(e.RunningCount(), load.Admitted), Waiting: load.Waiting,
	}
}

// resident is rounded to megabytes, so that an idle node has nothing new to publish.
func resident() int64 {
	const step = 1_000_000
	var mapped, pages int64
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(text), &mapped, &pages) // Failing that, it is unknown.
	}
	return pages * int64(os.Getpagesize()) / step * step
}
