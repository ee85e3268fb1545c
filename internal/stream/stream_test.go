package stream_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/controllerapi"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
)

const flush = "realtime.segment.flush.threshold."

func TestRowsAreSeenOnceWhileSegmentsAreSealed(t *testing.T) {
	r := newRig(t, 2)
	r.create(eventsSchema, r.config(object{flush + "rows": "500"}, nil, object{"tableIndexConfig": object{"sortedColumn": []string{"name"}}}))
	var producing sync.WaitGroup
	producing.Go(func() {
		for from := 0; from < 6200; from += 100 {
			r.produce(int32(from/100%2), events(from, from+100)...)
		}
	})
	for last, deadline := 0, time.Now().Add(patience); last < 6200 && time.Now().Before(deadline); {
		var rows, distinct, again int
		got := r.query("SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM t WHERE id >= 0) FROM t")
		if _, err := fmt.Sscanf(got, "[[%d,%d,%d]]", &rows, &distinct, &again); err != nil || rows != distinct || rows != again || rows < last {
			t.Fatalf("%s after %d rows", got, last)
		}
		last = rows
	}
	producing.Wait()
	r.eventually("twelve segments of 500 rows", func() bool { return slices.Equal(r.segments(), slices.Repeat([]int64{500}, 12)) })
	r.awaitEvents(6200)
	if reply := r.ask(census); reply.NumConsumingSegmentsQueried != 2 || time.Since(time.UnixMilli(reply.MinConsumingFreshnessTimeMs)) > 2*patience {
		t.Errorf("%+v", reply)
	}
	for _, change := range []string{"INSERT INTO t VALUES (1, 'a')", "DELETE FROM t", "UPDATE t_REALTIME SET id = 1"} {
		contains(t, fmt.Sprint(r.ask(change).Exceptions), "only its stream can change")
	}

	r.stop() // It seals, so a process that has no Kafka reads every row.
	e, err := engine.New(r.cfg, engine.Hooks{})
	check(t, err)
	r.routes = controllerapi.New(controllerapi.Options{Config: r.cfg, Broker: httpapi.NewBroker(e.Broker, r.cfg)})
	r.want(census, "[[6200,6200,6200]]")
	check(t, e.Close())

	r.start()
	r.produce(0, events(6200, 6210)...)
	r.awaitEvents(6210)
	r.call("DELETE /tables/t", "")
	r.eventually("a dropped table holds no memory", func() bool { return r.engine.Governor.Used() == 0 })
}

func TestWhatSealsASegment(t *testing.T) {
	sealed := func(r *rig, least int) {
		r.t.Helper()
		r.eventually("a seal", func() bool { return len(r.segments()) >= least })
	}
	t.Run("time", func(t *testing.T) {
		r := newRig(t, 1)
		r.create(eventsSchema, r.config(object{flush + "time": "1h"}, nil, nil))
		r.produce(0, events(0, 10)...)
		if r.awaitEvents(10); len(r.segments()) > 0 {
			t.Fatal("sealed early")
		}
		r.ahead.Store(int64(time.Hour))
		sealed(r, 1)
		r.awaitEvents(10)
	})
	t.Run("size", func(t *testing.T) {
		r := newRig(t, 1)
		r.create(eventsSchema, r.config(object{flush + "segment.size": "100K"}, nil, nil))
		r.produce(0, events(0, 7000)...)
		sealed(r, 2)
		r.awaitEvents(7000)
	})
	t.Run("memory", func(t *testing.T) {
		r := newRig(t, 2)
		r.cfg.Memory = 128e6
		r.restart()
		r.create(eventsSchema, r.config(nil, nil, nil))
		r.produce(0, slices.Repeat([]string{`{"id":1,"name":"` + strings.Repeat("x", 200_000) + `"}`}, 100)...)
		sealed(r, 2)
		r.await("SELECT count(*), sum(length(name)) FROM t", `[[100,"20000000"]]`)
	})
	t.Run("pages on disk", func(t *testing.T) {
		r := newRig(t, 1)
		r.cfg.SpillAlways = true
		r.restart()
		r.create(eventsSchema, r.config(nil, nil, nil))
		r.produce(0, events(0, 9000)...)
		if r.awaitEvents(9000); r.engine.Store.Used() == 0 {
			t.Error("no page was written out")
		}
		contains(t, r.call("POST /tables/t/forceCommit", ""), "SUCCESS")
		if r.awaitEvents(9000); !slices.Equal(r.segments(), []int64{9000}) {
			t.Error(r.segments())
		}
	})
}

func TestPauseAndResume(t *testing.T) {
	r := newRig(t, 1)
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.produce(0, events(0, 10)...)
	r.awaitEvents(10)
	contains(t, r.call("GET /tables/t_REALTIME/consumingSegmentsInfo", ""), `"t__0__0":[{"consumerState":"CONSUMING"`)
	contains(t, r.call("POST /tables/t/pauseConsumption?comment=repairs", ""), `"pauseFlag":true`, `"consumingSegments":[]`, "repairs")
	r.produce(0, events(10, 15)...)
	r.restart()
	r.awaitPartition(0, "the lag grows", func(p consuming.Progress) bool { return p.Activity == consuming.Paused && p.LagRecords == 5 })
	if reply := r.ask(census); string(reply.ResultTable.Rows) != "[[10,10,10]]" || reply.ConsumingLagRecords != 5 {
		t.Errorf("%+v", reply)
	}
	r.call("POST /tables/t/resumeConsumption", "")
	r.awaitEvents(15)

	r.call("POST /tables/t/pauseConsumption", "")
	r.produce(0, events(100, 110)...)
	r.call("POST /tables/t/resumeConsumption?consumeFrom=largest", "")
	r.produce(0, events(15, 20)...)
	r.awaitEvents(20)
	r.want("SELECT max(id) FROM t", "[[19]]")
}

func TestAReplacedOwnerCannotCommit(t *testing.T) {
	r := newRig(t, 1)
	r.create(eventsSchema, r.config(object{flush + "rows": "7"}, nil, nil))
	// Each of the two takes the other for dead, so they take the partition from one another while both seal.
	_, stopOther := r.ingester("other", func() []string { return []string{"other"} })
	defer stopOther()
	produced := 0
	r.eventually("each has been fenced", func() bool {
		r.produce(0, events(produced, produced+10)...)
		produced += 10
		return strings.Contains(r.log.String(), "fence=6")
	})
	stopOther()
	contains(t, r.log.String(), "another server has taken the partition")
	r.awaitEvents(produced)
}

func TestANewOwnerShowsNoFewerRowsThanTheOldOne(t *testing.T) {
	r := newRig(t, 1)
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.produce(0, events(0, 30_000)...)
	r.awaitEvents(30_000)
	for range 3 {
		r.depose()
		r.want(census, "[[30000,30000,30000]]")
	}
	if len(r.segments()) > 0 {
		t.Error("a fenced owner sealed")
	}
}

func TestADefinitionChangesWhileRecordsArrive(t *testing.T) {
	r := newRig(t, 1)
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.produce(0, events(0, 3)...)
	r.awaitEvents(3)
	r.call("PUT /schemas/t", strings.Replace(eventsSchema, "]}", `,{"name":"twice","dataType":"LONG","transformFunction":"id * 2"}]}`, 1))
	r.want("SELECT count(*), count(twice) FROM t", "[[3,0]]")
	r.produce(0, events(3, 5)...)
	r.await("SELECT id, twice FROM t", "[[0,null],[1,null],[2,null],[3,6],[4,8]]")
	_, reply := r.send("PUT /tables/t", r.config(object{"stream.kafka.topic.name": "other"}, nil, nil))
	contains(t, reply, "would not fit another")
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	r := newRig(t, 1)
	r.call("POST /schemas", eventsSchema)
	for _, c := range []struct {
		settings object
		why      string
	}{
		{object{"streamType": "kinesis"}, "must be KAFKA"},
		{object{"stream.kafka.topic.name": ""}, "topic's name"},
		{object{"stream.kafka.broker.list": "localhost"}, "not host:port"},
		{object{"stream.kafka.decoder.class.name": "a.KafkaAvroMessageDecoder"}, "only JSON"},
		{object{"stream.kafka.consumer.prop.auto.offset.reset": "middle"}, "smallest, largest"},
		{object{"stream.kafka.isolation.level": "serializable"}, "READ_COMMITTED"},
		{object{"security.protocol": "SASL_SSL", "sasl.mechanism": "GSSAPI"}, "SCRAM-SHA-512"},
		{object{"security.protocol": "SASL_PLAINTEXT"}, "username="},
		{object{"security.protocol": "SSL", "ssl.truststore.type": "JKS"}, "must be PEM"},
		{object{flush + "rows": "-1"}, "number of rows"},
		{object{flush + "time": "0"}, "period"},
		{object{flush + "segment.size": "large"}, "size such as"},
	} {
		if status, reply := r.send("POST /tables", r.config(c.settings, nil, nil)); status != 400 || !strings.Contains(reply, c.why) {
			t.Errorf("%v: %d %s", c.settings, status, reply)
		}
	}
	_, reply := r.send("POST /tables", `{"tableName":"t","tableType":"REALTIME"}`)
	contains(t, reply, "exactly one stream")
}
