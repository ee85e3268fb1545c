package stream_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spillway-db/spillway/internal/consuming"
)

func TestUpsertMeetupRsvp(t *testing.T) {
	const table, rsvps = "upsertMeetupRsvp", "upsertMeetupRSVPEvents"
	r := newRig(t, 1, kfake.SeedTopics(2, rsvps))
	r.create(r.example(table+"_schema.json"), r.example(table+"_realtime_table_config.json"))
	r.awaitConsuming(table, 2)
	producer, start := r.client(kgo.DefaultProduceTopic(rsvps)), time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	rsvp := func(event int32, hour, count int) {
		produce(t, producer, event%2, fmt.Sprintf(`{"event_id":"e%d","mtime":%d,"rsvp_count":%d,"group_lon":%[3]d.5,"group_lat":-1}`,
			event, start.Add(time.Duration(hour)*time.Hour).UnixMilli(), count))
	}
	const latest = "SELECT event_id, rsvp_count, ST_AsText(location), location = toSphericalGeography(location) FROM " + table + " ORDER BY 1"
	rsvp(1, 0, 1)
	rsvp(2, 0, 2)
	rsvp(3, 0, 3)
	r.await("SELECT count(*) FROM "+table, "[[3]]")
	r.seal(table)
	rsvp(2, -1, 4) // Out of order.
	rsvp(1, 30, 5)
	rsvp(1, 30, 6)
	rsvp(4, 30, 7)
	r.await(latest, `[["e1",6,"POINT (6.5 -1)",true],["e2",2,"POINT (2.5 -1)",true],["e3",3,"POINT (3.5 -1)",true],["e4",7,"POINT (7.5 -1)",true]]`)

	r.expire(start.Add(24*time.Hour), 0)
	r.expire(start.Add(25*time.Hour), 2)
	r.want("SELECT event_id FROM "+table+" ORDER BY 1", `[["e1"],["e4"]]`)
	rsvp(3, 31, 8)
	r.restart()
	r.await("SELECT event_id, rsvp_count FROM "+table+" ORDER BY 1", `[["e1",6],["e3",8],["e4",7]]`)
}

const keyedSchema = `{"schemaName":"t","primaryKeyColumns":["id"],"dimensionFieldSpecs":[{"name":"id","dataType":"LONG"},
	{"name":"version","dataType":"LONG"},{"name":"n","dataType":"INT"},{"name":"name","dataType":"STRING"},{"name":"gone","dataType":"BOOLEAN"}]}`

func TestNoQuerySeesAKeyTwiceOrNotAtAll(t *testing.T) {
	const keys, rounds = 3000, 10
	r := newRig(t, 2)
	r.create(keyedSchema, r.config(object{"realtime.segment.flush.threshold.rows": "1100"}, nil, object{"upsertConfig": object{
		"mode": "PARTIAL", "comparisonColumns": []string{"version"}, "partialUpsertStrategies": object{"n": "INCREMENT"},
	}}))
	round := func(version int, more string) {
		var records [2][]string
		for _, id := range rand.Perm(keys) {
			records[id%2] = append(records[id%2], fmt.Sprintf(`{"id":%d,"version":%d,"n":1%s}`, id, version, more))
		}
		r.produce(0, records[0]...)
		r.produce(1, records[1]...)
	}
	const whole = "SELECT count(*), count(DISTINCT id), count(name), count(*) FILTER (WHERE n = version) FROM t"
	want := fmt.Sprintf("[[%d,%[1]d,%[1]d,%[1]d]]", keys)
	round(1, `,"name":"given only once"`)
	r.await(whole, want)
	var (
		watching sync.WaitGroup
		done     atomic.Bool
	)
	defer watching.Wait()
	defer done.Store(true)
	watching.Go(func() {
		for !done.Load() && !t.Failed() {
			if reply := r.ask(whole); string(reply.ResultTable.Rows) != want {
				t.Errorf("a query saw %s %v", reply.ResultTable.Rows, reply.Exceptions)
			}
		}
	})
	for version := 2; version <= rounds; version++ {
		round(version, "")
	}
	r.await("SELECT min(version) FROM t", fmt.Sprintf("[[%d]]", rounds))
}

func TestDeletesAndDedupSurviveARestart(t *testing.T) {
	for name, c := range map[string]struct {
		config object
		rows   string
	}{
		"upsert": {object{"upsertConfig": object{"comparisonColumns": []string{"version"}, "deleteRecordColumn": "gone"}}, `[[2,7],[3,1]]`},
		"dedup":  {object{"dedupConfig": object{}}, `[[1,1],[2,1],[3,1]]`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.create(keyedSchema, r.config(nil, nil, c.config))
			r.produce(0, `{"id":1,"version":1}`, `{"id":2,"version":1}`, `{"id":1,"version":5,"gone":true}`, `{"id":2,"version":5,"gone":true}`, `{"version":9}`)
			r.awaitPartition(0, "the record with no key is bad", func(p consuming.Progress) bool { return p.BadRecords == 1 })
			r.restart()
			r.produce(0, `{"id":1,"version":4}`, `{"id":2,"version":7}`, `{"id":3,"version":1}`)
			r.await("SELECT id, version FROM t ORDER BY 1", c.rows)
		})
	}
}

func TestAnOverflowIsABadRecord(t *testing.T) {
	r := newRig(t, 1)
	r.create(keyedSchema, r.config(nil, object{"continueOnError": false}, object{"upsertConfig": object{"mode": "PARTIAL", "defaultPartialUpsertStrategy": "INCREMENT"}}))
	r.produce(0, `{"id":1,"n":2147483647,"name":"a"}`, `{"id":1,"n":1,"name":"b"}`)
	r.awaitPartition(0, "it stops", func(p consuming.Progress) bool { return p.Activity == "stopped" && p.BadRecords == 1 })
	contains(t, r.call("GET /tables/t/badRecords", ""), "INCREMENT would make column")
	r.want("SELECT n, name FROM t", `[[2147483647,"a"]]`)
}

func TestKeyedConfigs(t *testing.T) {
	r := newRig(t, 1)
	refused := func(route, body, want string) {
		t.Helper()
		if status, reply := r.send(route, body); status != http.StatusBadRequest || !strings.Contains(reply, want) {
			t.Errorf("%.300s gave %d %s, not %q", body, status, reply, want)
		}
	}
	config := func(members string) string {
		var more object
		check(t, json.Unmarshal([]byte("{"+members+"}"), &more))
		return r.config(nil, nil, more)
	}
	r.call("POST /schemas", eventsSchema)
	refused("POST /tables", config(`"dedupConfig":{}`), "needs primaryKeyColumns")
	r.call("POST /schemas", keyedSchema)
	for members, want := range map[string]string{
		`"upsertConfig":{"mode":"SOME"}`:                                                 "must be FULL, PARTIAL or NONE",
		`"upsertConfig":{},"dedupConfig":{}`:                                             "cannot go with upsertConfig",
		`"upsertConfig":{"comparisonColumns":["versio"]}`:                                "did you mean",
		`"upsertConfig":{"deleteRecordColumn":"none"}`:                                   "the schema lacks",
		`"upsertConfig":{"outOfOrderRecordColumn":"gone"}`:                               "never stored",
		`"upsertConfig":{"mode":"PARTIAL","partialUpsertStrategies":{"n":"SUM"}}`:        "must be one of",
		`"upsertConfig":{"mode":"PARTIAL","partialUpsertStrategies":{"name":"UNION"}}`:   "cannot be UNION for a column of type STRING",
		`"upsertConfig":{"mode":"PARTIAL","partialUpsertStrategies":{"id":"INCREMENT"}}`: "always overwritten",
	} {
		refused("POST /tables", config(members), want)
	}
	contains(t, r.call("POST /tables/validate", config("")), "primaryKeyColumns is not enforced")
	contains(t, r.call("POST /tables", config(`"upsertConfig":{"comparisonColumn":"version","metadataTTL":5},"tableIndexConfig":{"sortedColumn":["n"]}`)),
		"no key expires", "/tableIndexConfig/sortedColumn")
	for _, members := range []string{"", `"dedupConfig":{}`, `"upsertConfig":{"comparisonColumn":"n"}`} {
		refused("PUT /tables/t", config(members), "nor change its primary key")
	}
	refused("PUT /schemas/t", strings.Replace(keyedSchema, `["id"]`, `["id","n"]`, 1), "nor change its primary key")
	r.call("PUT /tables/t", config(`"upsertConfig":{"mode":"PARTIAL","comparisonColumns":["version"],"deleteRecordColumn":"gone"}`))
}
