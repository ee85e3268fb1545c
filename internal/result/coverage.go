package result

import (
	"fmt"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/opstats"
)

// appendServers writes which of a query's servers were heard from. One process counts as one server.
func (p *Printer) appendServers(root *opstats.Node) {
	queried, responded := root.Total(opstats.ServersQueried), root.Total(opstats.ServersResponded)
	if root != nil && queried == 0 {
		queried, responded = 1, 1
	}
	p.number("numServersQueried", queried)
	p.number("numServersResponded", responded)
	p.number("numSegmentsQueried", root.Total(opstats.SegmentsQueried))
	p.number("numSegmentsPrunedByBroker", root.Total(opstats.SegmentsPruned))

	var coverage []string // By stage.
	root.Walk(func(n *opstats.Node) {
		if n.Get(opstats.Streamed) == 0 {
			return
		}
		for int64(len(coverage)) <= n.Get(opstats.Stage) {
			coverage = append(coverage, "null")
		}
		responded, failed := n.Get(opstats.Responded), n.Get(opstats.MergeFailed)
		coverage[n.Get(opstats.Stage)] = fmt.Sprintf(`{"responded":%d,"mergeFailed":%d,"missing":%d}`,
			responded, failed, max(n.Get(opstats.Parallelism)-responded-failed, 0))
	})
	if coverage != nil {
		p.put(`,"streamStatsCoverage":[` + strings.Join(coverage, ",") + "]")
	}
}

var stageTimers = []struct {
	key  opstats.Key
	name string
}{
	{opstats.UpstreamWaitNanos, "upstreamWaitMs"},
	{opstats.DownstreamWaitNanos, "downstreamWaitMs"},
	{opstats.SerializationNanos, "serializationTimeMs"},
	{opstats.DeserializationNanos, "deserializationTimeMs"},
}

// appendStageFields writes what only the operators of a query in stages have.
func (p *Printer) appendStageFields(n *opstats.Node) {
	if place := n.Get(opstats.PlanNode); place > 0 {
		p.put(fmt.Sprintf(`,"planNodeIds":[%d]`, place-1))
	}
	for _, timer := range stageTimers {
		if nanos := n.Get(timer.key); nanos > 0 {
			p.number(timer.name, time.Duration(nanos).Milliseconds())
		}
	}
}
