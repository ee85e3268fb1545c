package stream_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/consuming"
)

func TestSmallSegmentsAreMergedAndEachRowStillCountsOnce(t *testing.T) {
	r := newRig(t, 2)
	r.create(eventsSchema, r.config(object{flush + "rows": "10", flush + "time": "100000h"}, nil, object{"tableIndexConfig": object{"sortedColumn": []string{"name"}}}))
	r.produce(0, events(0, 95)...)
	r.produce(1, events(95, 180)...)
	r.eventually("17 seals", func() bool { return len(r.segments()) == 17 })
	r.eventually("each partition's are merged", func() bool {
		r.ahead.Add(int64(time.Hour))
		r.awaitEvents(180)
		return slices.Equal(slices.Sorted(slices.Values(r.segments())), []int64{80, 90})
	})

	snapshot := r.engine.Catalog.Snapshot()
	table, _ := snapshot.Lookup("t_REALTIME")
	snapshot.Close()
	late := consuming.Request{Statement: "late", Name: table.Name, ID: table.ID(), Columns: 2, Tails: []consuming.Tail{{Since: 4, Commits: 4, Fence: 1}}}
	_, err := r.engine.Consumers.Open(t.Context(), late)
	contains(t, fmt.Sprint(err), "merged since the statement began")

	r.depose()
	r.produce(0, events(180, 200)...)
	r.awaitEvents(200)
	r.restart()
	r.want(census, "[[200,200,200]]")
}
