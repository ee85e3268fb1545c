package result

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
)

// BrokerID names the broker in its responses, unless it is a node of a cluster.
const BrokerID = "spillway"

// newResultTable writes the start of a Pinot broker's response, and leaves its array of rows open for appendOutcome.
func newResultTable(p *Printer) encoder {
	var typeNames []string
	for _, column := range p.result.Columns {
		typeNames = append(typeNames, pinotType(column.Type))
	}
	return &rowEncoder{
		Printer: p,
		head:    `{"resultTable":{"dataSchema":{"columnNames":` + quoteAll(p.names()) + `,"columnDataTypes":` + quoteAll(typeNames) + `},"rows":[`,
		between: ",", before: separators(len(typeNames), "[", ","), after: "]", null: "null",
		newCell: jsonWriter{Printer: p, pinot: true}.cell,
	}
}

func quoteAll(list []string) string {
	quoted := make([]string, len(list))
	for i, s := range list {
		quoted[i] = quote(s)
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

func pinotType(t types.Type) string {
	switch t.Kind {
	case types.KindNull:
		return "UNKNOWN"
	case types.KindDecimal:
		return "BIG_DECIMAL"
	case types.KindJSON, types.KindDate, types.KindTime, types.KindInterval:
		return "STRING"
	case types.KindStruct, types.KindMap:
		return "MAP"
	case types.KindArray:
		return pinotType(t.Item(0)) + "_ARRAY"
	}
	return t.Kind.String()
}

// absentCounters are fields that Pinot's clients expect, of things that Spillway does not do or count.
const absentCounters = `,"numGroupsWarningLimitReached":false,"groupsTrimmed":false,"mseLiteLeafStageLimitReached":false` +
	`,"pools":[],"rlsFiltersApplied":false,"brokerReduceTimeMs":0` +
	`,"numEntriesScannedInFilter":0,"numEntriesScannedPostFilter":0` +
	`,"numSegmentsProcessed":0,"numSegmentsMatched":0` +
	`,"numConsumingSegmentsMatched":0` +
	`,"numSegmentsPrunedInvalid":0,"numSegmentsPrunedByLimit":0,"traceInfo":{}`

// appendOutcome ends a response with all that is known only after its last row.
func (p *Printer) appendOutcome() {
	r, rows := p.result, int64(0)
	if p.flushed || len(p.buf) > 0 {
		p.put("]},")
		rows = r.Rows()
	} else {
		p.put("{")
	}
	p.put(`"exceptions":[`)
	if err := r.Err(); err != nil {
		p.put(`{"message":` + quote(p.Describe(err)))
		p.number("errorCode", int64(fault.CodeOf(err)))
		p.put("}")
	}
	p.put("]")
	p.put(`,"warnings":` + quoteAll(r.Warnings))
	elapsed := r.Elapsed()
	if p.page != nil {
		p.appendPage(rows)
		rows, elapsed = p.page.Of.Rows(), p.page.Of.whole.Elapsed()
	}
	p.number("numRowsResultSet", rows)
	if r.Affected != nil {
		p.number("numRowsAffected", *r.Affected)
	}
	p.flag("partialResult", r.Err() != nil || len(r.LimitsReached()) > 0)
	p.number("timeUsedMs", elapsed.Milliseconds())
	p.number("timeUsedUs", elapsed.Microseconds())
	p.put(`,"requestId":"` + strconv.FormatUint(r.ID, 10) + `","brokerId":"` + cmp.Or(r.Broker, BrokerID) + `","tablesQueried":` + quoteAll(r.Tables))
	p.appendFreshness(r.Freshness)
	if len(r.Boundaries) > 0 {
		boundaries, _ := json.Marshal(r.Boundaries) // They hold nothing that JSON cannot.
		p.put(`,"timeBoundaries":` + string(boundaries))
	}
	if p.put(`,"clientRequestId":`); r.ClientID == "" {
		p.put("null")
	} else {
		p.put(quote(r.ClientID))
	}
	for _, counter := range nodeCounters {
		if counter.flag && counter.inResponse {
			p.flag(counter.name, r.Stats.Total(counter.key) > 0)
		} else if counter.inResponse {
			p.number(counter.name, greatest(r.Stats, counter.key))
		}
	}
	p.number("maxRowsInOperator", greatest(r.Stats, opstats.EmittedRows))
	p.number("totalDocs", r.Stats.Total(opstats.TableRows))
	p.number("numDocsScanned", r.Stats.Total(opstats.ScannedRows))
	p.number("numSegmentsPrunedByServer", r.Stats.Total(opstats.PrunedBlocks)) // A row group is what is pruned.
	p.number("numSegmentsPrunedByValue", r.Stats.Total(opstats.PrunedBlocks))
	if r.Stats != nil && p.page == nil {
		p.put(`,"stageStats":`)
		p.appendStats(r.Stats, 1)
	}
	p.appendServers(r.Stats)
	p.put(absentCounters + "}\n")
}

func (p *Printer) number(name string, n int64) {
	p.buf = strconv.AppendInt(append(p.buf, `,"`+name+`":`...), n, 10)
}

func (p *Printer) flag(name string, set bool) {
	p.buf = strconv.AppendBool(append(p.buf, `,"`+name+`":`...), set)
}

func greatest(n *opstats.Node, key opstats.Key) int64 {
	if n == nil {
		return 0
	}
	most := n.Get(key)
	for _, child := range n.Children {
		most = max(most, greatest(child, key))
	}
	return most
}

// nodeCounters are written for an operator unless they are zero.
var nodeCounters = []struct {
	key              opstats.Key
	name             string
	flag, inResponse bool // inResponse: also a field of the response itself.
}{
	{opstats.PeakMemory, "peakMemoryBytes", false, false},
	{opstats.ScannedRows, "numDocsScanned", false, false},
	{opstats.PrunedBlocks, "numRowGroupsPruned", false, false},
	{opstats.ProducerWaitNanos, "producerWaitNs", false, false},
	{opstats.ConsumerWaitNanos, "consumerWaitNs", false, false},
	{opstats.Stage, "stage", false, false},
	{opstats.Parallelism, "parallelism", false, false},
	{opstats.FanOut, "fanOut", false, false},
	{opstats.FanIn, "fanIn", false, false},
	{opstats.InMemoryMessages, "inMemoryMessages", false, false},
	{opstats.RawMessages, "rawMessages", false, false},
	{opstats.SerializedBytes, "serializedBytes", false, false},
	{opstats.DeserializedBytes, "deserializedBytes", false, false},
	{opstats.NumGroups, "numGroups", false, true},
	{opstats.NumGroupsLimitReached, "numGroupsLimitReached", true, true},
	{opstats.MaxRowsInJoin, "maxRowsInJoin", false, true},
	{opstats.MaxRowsInJoinReached, "maxRowsInJoinReached", true, true},
	{opstats.MaxRowsInWindow, "maxRowsInWindow", false, true},
	{opstats.MaxRowsInWindowReached, "maxRowsInWindowReached", true, true},
}

// appendStats writes a tree of operators, and returns the time that they took together.
// parallelism is that of the stage above, which goes on unless n ends another.
func (p *Printer) appendStats(n *opstats.Node, parallelism int64) time.Duration {
	if own := n.Get(opstats.Parallelism); own > 0 {
		parallelism = own
	}
	p.put(`{"type":` + quote(n.Type) + `,"operator":` + quote(n.Name))
	p.number("emittedRows", n.Get(opstats.EmittedRows))
	if n.Confidence != "" {
		p.number("estimatedRows", n.EstimatedRows)
		p.put(`,"estimateConfidence":` + quote(n.Confidence))
	}
	p.number("spillCount", n.Get(opstats.SpillCount))
	p.number("spilledRows", n.Get(opstats.SpilledRows))
	p.number("spilledBytes", n.Get(opstats.SpilledBytes))
	if n.Get(opstats.SpillSkipped) > 0 {
		p.put(`,"spillSkippedReason":` + quote(spillSkippedReason))
	}
	for _, counter := range nodeCounters {
		if value := n.Get(counter.key); value > 0 && counter.flag {
			p.flag(counter.name, true)
		} else if value > 0 {
			p.number(counter.name, value)
		}
	}
	p.appendStageFields(n)
	if p.Detailed {
		p.appendDetails(n)
	}
	self := time.Duration(n.Get(opstats.SelfNanos))
	total := self
	p.put(`,"children":[`)
	for i, child := range n.Children {
		if i > 0 {
			p.put(",")
		}
		total += p.appendStats(child, parallelism)
	}
	p.put("]")
	p.number("selfExecutionTimeMs", self.Milliseconds())
	p.number("executionTimeMs", total.Milliseconds())
	p.number("selfClockTimeMs", self.Milliseconds()/parallelism)
	p.number("clockTimeMs", total.Milliseconds()/parallelism)
	p.put("}")
	return total
}
