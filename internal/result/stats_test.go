package result

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/opstats"
)

func TestClockTimesAreDividedByTheStagesParallelism(t *testing.T) {
	node := func(selfMs, parallelism int64, children ...*opstats.Node) *opstats.Node {
		n := &opstats.Node{Children: children}
		n.Set(opstats.SelfNanos, selfMs*int64(time.Millisecond))
		n.Set(opstats.Parallelism, parallelism)
		return n
	}
	send := node(30, 3, node(60, 0, node(120, 2)))
	send.Set(opstats.SerializationNanos, int64(7*time.Millisecond))
	receive := node(10, 0, send)
	receive.Set(opstats.DeserializationNanos, int64(5*time.Millisecond))

	type times struct {
		ClockTimeMs, SelfClockTimeMs, SerializationTimeMs, DeserializationTimeMs int

		Children []times
	}
	var root times
	expect.OK(t, json.Unmarshal(StageStats(receive), &root))
	var got [][4]int
	for level := []times{root}; len(level) > 0; level = level[0].Children {
		n := level[0]
		got = append(got, [4]int{n.ClockTimeMs, n.SelfClockTimeMs, n.SerializationTimeMs, n.DeserializationTimeMs})
	}
	expect.Equal(t, "the times", got, [][4]int{{220, 10, 0, 5}, {70, 10, 7, 0}, {60, 20, 0, 0}, {60, 60, 0, 0}})
}
