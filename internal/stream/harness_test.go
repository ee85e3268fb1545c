package stream_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/controllerapi"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/stream"
)

const (
	topic    = "events"
	patience = time.Minute
)

// rig is what serve is, less its sockets, beside a Kafka on loopback.
type rig struct {
	t        *testing.T
	cfg      config.Config
	hooks    engine.Hooks
	kafka    *kfake.Cluster
	producer *kgo.Client
	ahead    atomic.Int64 // How far the consumers' clock is ahead of the system's.
	log      lockedBuffer

	engine     *engine.Engine
	controller *controller.Controller
	routes     http.Handler
	broker     *httpapi.Broker
	stop       func()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRig makes the test a parallel one.
func newRig(t *testing.T, partitions int32, options ...kfake.Opt) *rig {
	t.Parallel()
	r := &rig{t: t, cfg: config.Default()}
	r.cfg.Memory, r.cfg.Threads, r.cfg.Shared, r.cfg.Database, r.cfg.SpillDir = 256e6, 2, true, t.TempDir(), t.TempDir()
	var err error
	r.kafka, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(partitions, topic)}, options...)...)
	check(t, err)
	t.Cleanup(r.kafka.Close)
	r.producer = r.client()
	r.start()
	t.Cleanup(func() {
		if r.stop(); t.Failed() {
			log := r.log.String()
			t.Log(log[max(len(log)-3000, 0):])
		}
	})
	return r
}

func (r *rig) client(options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{
		kgo.SeedBrokers(r.kafka.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.MetadataMinAge(10 * time.Millisecond),
	}
	client, err := kgo.NewClient(append(common, options...)...)
	check(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) start() {
	e, err := engine.New(r.cfg, r.hooks)
	check(r.t, err)
	r.engine, r.controller, r.broker = e, controller.New(e.Catalog, e, e.Store.TempDir), httpapi.NewBroker(e.Broker, r.cfg)
	ingester, stop := r.ingester("local", nil)
	e.Consumers = ingester
	r.routes = controllerapi.New(controllerapi.Options{Config: r.cfg, Broker: r.broker, Controller: r.controller, Consumers: ingester})
	r.stop = sync.OnceFunc(func() {
		stop()
		r.eventually("all memory and spill files are given back", func() bool { return e.Governor.Used() == 0 && e.Store.Used() == 0 })
		check(r.t, e.Close())
	})
}

// ingester starts a server's consumers. stop seals what they have read.
func (r *rig) ingester(id string, servers func() []string) (_ *stream.Ingester, stop func()) {
	in := stream.New(stream.Config{
		ID: id, Catalog: r.engine.Catalog, Governor: r.engine.Governor, Scratch: r.engine.Store, Threads: 2, Servers: servers,
		Spec: r.controller.Stream, Log: slog.New(slog.NewTextHandler(&r.log, nil)).With("server", id), WatchEvery: 50 * time.Millisecond,
		Now: func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) },
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { in.Run(ctx) })
	return in, func() { cancel(); running.Wait() }
}

func (r *rig) restart() {
	r.stop()
	r.start()
}

func (r *rig) send(route, body string) (status int, reply string) {
	method, path, _ := strings.Cut(route, " ")
	recorder := httptest.NewRecorder()
	r.routes.ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader(body)))
	return recorder.Code, recorder.Body.String()
}

// call calls a route of the controller, which must succeed.
func (r *rig) call(route, body string) string {
	r.t.Helper()
	status, reply := r.send(route, body)
	if status != http.StatusOK {
		r.t.Fatalf("%s: %d %s", route, status, reply)
	}
	return reply
}

type object = map[string]any

const eventsSchema = `{"schemaName":"t","dimensionFieldSpecs":[{"name":"id","dataType":"LONG"},{"name":"name","dataType":"STRING"}]}`

// config returns that of table t, with more settings of its stream, of its ingestionConfig and of its own.
func (r *rig) config(settings, ingestion, more object) string {
	all := object{
		"streamType": "kafka", "stream.kafka.topic.name": topic, "stream.kafka.broker.list": strings.Join(r.kafka.ListenAddrs(), ","),
		"stream.kafka.consumer.prop.auto.offset.reset": "smallest",
	}
	maps.Copy(all, settings)
	ingestionConfig := object{"streamIngestionConfig": object{"streamConfigMaps": []any{all}}}
	maps.Copy(ingestionConfig, ingestion)
	table := object{"tableName": "t", "tableType": "REALTIME", "ingestionConfig": ingestionConfig}
	maps.Copy(table, more)
	text, _ := json.Marshal(table)
	return string(text)
}

func (r *rig) create(schema, config string) {
	r.t.Helper()
	r.call("POST /schemas", schema)
	r.call("POST /tables", config)
}

func (r *rig) produce(partition int32, values ...string) {
	r.t.Helper()
	produce(r.t, r.producer, partition, values...)
}

func produce(t *testing.T, client *kgo.Client, partition int32, values ...string) {
	t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(value)}
	}
	check(t, client.ProduceSync(context.Background(), records...).FirstErr())
}

// events returns the records whose IDs are in a range.
func events(from, to int) (values []string) {
	for id := from; id < to; id++ {
		values = append(values, fmt.Sprintf(`{"id":%d,"name":"the event with the number %[1]d"}`, id))
	}
	return values
}

type response struct {
	ResultTable struct{ Rows json.RawMessage }
	Exceptions  []struct{ Message string }
	Warnings    []string

	NumConsumingSegmentsQueried, MinConsumingFreshnessTimeMs, ConsumingLagRecords int64
}

func (r *rig) ask(sql string) (reply response) {
	body, _ := json.Marshal(object{"sql": sql, "queryOptions": "dialect=standard;timeoutMs=600000"})
	if _, text := r.send("POST /sql", string(body)); json.Unmarshal([]byte(text), &reply) != nil {
		r.t.Errorf("%s: %s", sql, text)
	}
	return reply
}

// query returns rows as JSON.
func (r *rig) query(sql string) string {
	r.t.Helper()
	reply := r.ask(sql)
	if len(reply.Exceptions) > 0 {
		r.t.Fatalf("%s: %s", sql, reply.Exceptions[0].Message)
	}
	return string(reply.ResultTable.Rows)
}

func (r *rig) want(sql, rows string) {
	r.t.Helper()
	if got := r.query(sql); got != rows {
		r.t.Fatalf("%s:\n got %s\nwant %s", sql, got, rows)
	}
}

func (r *rig) await(sql, rows string) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); r.query(sql) != rows && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	r.want(sql, rows)
}

const census = "SELECT count(*), count(DISTINCT id), count(*) FILTER (WHERE name = 'the event with the number ' || id) FROM t"

// awaitEvents waits until the table has so many events, each once.
func (r *rig) awaitEvents(n int) {
	r.t.Helper()
	r.await(census, fmt.Sprintf("[[%d,%[1]d,%[1]d]]", n))
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("never true: " + what)
		}
	}
}

// awaitPartition waits until what the controller says of a partition of t is as wanted.
func (r *rig) awaitPartition(number int, what string, holds func(consuming.Progress) bool) (p consuming.Progress) {
	r.t.Helper()
	r.eventually(what, func() bool {
		var info struct{ Partitions []consuming.Progress }
		check(r.t, json.Unmarshal([]byte(r.call("GET /tables/t/consumingSegmentsInfo", "")), &info))
		if number < len(info.Partitions) {
			p = info.Partitions[number]
		}
		return number < len(info.Partitions) && holds(p)
	})
	return p
}

// segments returns the rows of each sealed segment of t.
func (r *rig) segments() (rows []int64) {
	snapshot := r.engine.Catalog.Snapshot()
	defer snapshot.Close()
	table, _ := snapshot.Lookup("t_REALTIME")
	for _, s := range table.Segments() {
		rows = append(rows, s.Live())
	}
	return rows
}

// depose costs the first partition its unsealed rows, as if another server had claimed it and died.
func (r *rig) depose() {
	snapshot := r.engine.Catalog.Snapshot()
	defer snapshot.Close()
	table, _ := snapshot.Lookup("t_REALTIME")
	check(r.t, consuming.Update(r.engine.Catalog, table, func(s *consuming.State) error {
		s.Partitions[0].Fence++
		s.Partitions[0].Owner = "dead"
		return nil
	}))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %.3000s", part, text)
		}
	}
}
