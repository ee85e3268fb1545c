//go:build unix

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

var fullStream = flag.Bool("full-stream", false, "produce a million records while servers are killed 20 times")

// streamTrial produces to one topic, which an append-only table and an upsert table consume, while their servers are killed.
type streamTrial struct {
	t                  *testing.T
	controller, broker *process
	servers            []*process
	records, kills     int

	keys     int
	producer *kgo.Client
	random   *rand.Rand
	produced int
	newest   map[int][2]int // By key: the version and the ID of the record that should have it.
}

func TestEachRecordCountsOnceThoughServersAreKilled(t *testing.T) {
	records, kills := 30_000, 2
	if *fullStream {
		records, kills = 1_000_000, 20
	}
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		c := startCluster(t, 2+kills/10)
		handOver := func() {
			c.addServer().awaitReady()
			c.servers[0].stop()
		}
		(&streamTrial{t: t, controller: c.controller, broker: c.broker, servers: c.servers, records: records, kills: kills}).run(handOver)
	})
	t.Run("serve", func(t *testing.T) {
		t.Parallel()
		const anyPort = "127.0.0.1:0"
		dir := t.TempDir()
		p := newProcess(t, "", dir, "serve", "--db="+dir, "--memory=256MB", "--threads=2",
			"--http="+anyPort, "--controller-http="+anyPort, "--pg=off", "--flight=off").launch().awaitReady()
		(&streamTrial{t: t, controller: p, broker: p, servers: []*process{p}, records: records, kills: kills}).run(func() { p.stop(); p.launch().awaitReady() })
	})
}

// run calls handOver, which moves partitions gently, while the last records are being read.
func (s *streamTrial) run(handOver func()) {
	t := s.t
	kafka, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(4, "events"))
	if err != nil {
		t.Fatal(err)
	}
	defer kafka.Close()
	s.producer, err = kgo.NewClient(kgo.SeedBrokers(kafka.ListenAddrs()...), kgo.DefaultProduceTopic("events"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer s.producer.Close()
	s.keys, s.random, s.newest = s.records/10, rand.New(rand.NewPCG(8, 8)), map[int][2]int{}
	s.create("every", "", kafka.ListenAddrs())
	s.create("newest", `"upsertConfig":{"mode":"FULL","comparisonColumns":["version"]},`, kafka.ListenAddrs())
	s.produce(s.keys) // Fewer than fill a segment, so at first every key is only in memory.
	s.await("SELECT count(*) FROM newest", s.keys)

	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	var answered, failed atomic.Int64
	defer watching.Wait()
	defer stop()
	watching.Go(func() { s.watch(ctx, &answered, &failed) })
	for kill := range s.kills {
		share := (s.records - s.produced) / (s.kills + 1 - kill)
		s.produce(share / 2)
		time.Sleep(time.Duration(s.random.IntN(150)) * time.Millisecond) // To fall anywhere in a fetch, a seal or a commit.
		victim := s.servers[s.random.IntN(len(s.servers))]
		victim.kill()
		s.produce(share - share/2)
		if kill%7 == 6 && len(s.servers) > 1 { // It stays away until the others have its partitions.
			s.await("SELECT count(*) FROM every", s.produced)
		}
		victim.launch().awaitReady()
		before := answered.Load()
		eventually(t, "queries are answered again", func() bool { return answered.Load() > before })
	}
	s.produce(s.records - s.produced)
	handOver()
	s.await("SELECT count(*), count(DISTINCT id), min(id), max(id) FROM every", s.records, s.records, 0, s.records-1)
	var model []string
	for key := range s.keys {
		model = append(model, fmt.Sprintf("[%d,%d]", key, s.newest[key][1]))
	}
	eventually(t, "the upsert table is as its model", func() bool {
		return mustAsk(t, s.broker.url("http"), "SELECT k, id FROM newest ORDER BY k").rows() == "["+strings.Join(model, ",")+"]"
	})
	eventually(t, "the metrics show no lag", func() bool {
		return strings.Contains(mustSend(t, "GET", s.broker.url("http")+"/metrics", ""), `spillway_stream_lag_records{partition="3",table="every"} 0`)
	})
	t.Logf("%d records, %d kills; %d pairs of counts were right, and %d queries failed with a server", s.records, s.kills, answered.Load(), failed.Load())
}

func (s *streamTrial) create(table, more string, brokers []string) {
	url := s.controller.url("controller-http")
	mustSend(s.t, "POST", url+"/schemas", `{"schemaName":"`+table+`","primaryKeyColumns":["k"],"dimensionFieldSpecs":[
		{"name":"id","dataType":"LONG"},{"name":"k","dataType":"LONG"},{"name":"version","dataType":"LONG"}]}`)
	mustSend(s.t, "POST", url+"/tables", fmt.Sprintf(`{"tableName":%q,"tableType":"REALTIME",%s"tableIndexConfig":{"streamConfigs":{
		"streamType":"kafka","stream.kafka.topic.name":"events","stream.kafka.broker.list":%q,
		"stream.kafka.consumer.prop.auto.offset.reset":"smallest","realtime.segment.flush.threshold.rows":"%d"}}}`,
		table, more, strings.Join(brokers, ","), min(s.records/30, 7000)))
}

// produce gives each key a record first, and then gives records to any, in versions that are out of order.
func (s *streamTrial) produce(count int) {
	var records []*kgo.Record
	for range count {
		id, key := s.produced, s.produced
		if s.produced++; key >= s.keys {
			key = s.random.IntN(s.keys)
		}
		version := id/s.keys + s.random.IntN(4)
		if version >= s.newest[key][0] {
			s.newest[key] = [2]int{version, id}
		}
		records = append(records, &kgo.Record{Partition: int32(key % 4), Value: fmt.Appendf(nil, `{"id":%d,"k":%d,"version":%d}`, id, key, version)})
	}
	if err := s.producer.ProduceSync(s.t.Context(), records...).FirstErr(); err != nil {
		s.t.Fatal(err)
	}
}

// numbers returns the one row of a query, or nil if that failed, as it may while a server is down.
func (s *streamTrial) numbers(sql string) []int {
	var rows [][]int
	reply, err := ask(s.broker.url("http"), sql)
	if err != nil || len(reply.Exceptions) > 0 || json.Unmarshal(reply.ResultTable.Rows, &rows) != nil {
		return nil
	}
	return rows[0]
}

func (s *streamTrial) await(sql string, want ...int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(sql, " gives ", want), func() bool { return fmt.Sprint(s.numbers(sql)) == fmt.Sprint(want) })
}

// watch requires of every answer that no row is in it twice, and none that was seen is missing.
func (s *streamTrial) watch(ctx context.Context, answered, failed *atomic.Int64) {
	for seen := 0; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		all, keys := s.numbers("SELECT count(*), count(DISTINCT id) FROM every"), s.numbers("SELECT count(*), count(DISTINCT k) FROM newest")
		if all != nil && (all[0] != all[1] || all[0] < seen) || keys != nil && (keys[0] != s.keys || keys[1] != s.keys) {
			s.t.Errorf("rows and distinct ones: %v after %d; %v of %d keys", all, seen, keys, s.keys)
			return
		}
		if all != nil {
			seen = all[0]
		}
		if all == nil || keys == nil {
			failed.Add(1)
		} else {
			answered.Add(1)
		}
	}
}
