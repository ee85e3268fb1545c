package stream_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/spillway-db/spillway/internal/consuming"
)

func caughtUpAt(offset int64) func(consuming.Progress) bool {
	return func(p consuming.Progress) bool { return p.Offset == offset && p.LagRecords == 0 }
}

func TestRecordsFromKcatInEveryCompression(t *testing.T) {
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed")
	}
	r := newRig(t, 3)
	r.create(eventsSchema, r.config(nil, nil, nil))
	for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		kcat := exec.CommandContext(t.Context(), "kcat", "-P", "-b", r.kafka.ListenAddrs()[0], "-t", topic, "-X", "compression.codec="+codec, "-H", "origin=kcat")
		kcat.Stdin = strings.NewReader(strings.Join(events(1000*i, 1000*i+1000), "\n"))
		if said, err := kcat.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	r.awaitEvents(5000)
}

func TestOnlyCommittedTransactionsCount(t *testing.T) {
	r := newRig(t, 1)
	one, other := r.client(kgo.TransactionalID("one")), r.client(kgo.TransactionalID("other"))
	begin := func(client *kgo.Client, from, to int) {
		check(t, client.BeginTransaction())
		produce(t, client, 0, events(from, to)...)
	}
	end := func(client *kgo.Client, how kgo.TransactionEndTry) { check(t, client.EndTransaction(t.Context(), how)) }
	begin(one, 100, 110)
	begin(other, 0, 5)
	end(one, kgo.TryAbort)
	begin(one, 5, 10)
	end(other, kgo.TryCommit)
	end(one, kgo.TryCommit)
	begin(one, 110, 120)
	end(one, kgo.TryAbort)
	begin(one, 10, 15)
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.awaitPartition(0, "it reads up to the open transaction", caughtUpAt(34))
	r.want(census, "[[10,10,10]]")
	end(one, kgo.TryCommit)
	r.awaitPartition(0, "it reads past the marker", caughtUpAt(40))
	r.want("SELECT count(*), max(id) FROM t", "[[15,14]]")

	r.call("DELETE /tables/t", "")
	r.call("POST /tables", r.config(object{"stream.kafka.isolation.level": "read_uncommitted"}, nil, nil))
	r.awaitEvents(35)
}

func TestGapsFromCompactionAreNoLoss(t *testing.T) {
	r := newRig(t, 1)
	check(t, r.kafka.CreateTopic("compacted", 1, map[string]string{"cleanup.policy": "compact"}))
	for i, value := range events(0, 10) {
		record := &kgo.Record{Topic: "compacted", Key: fmt.Append(nil, min(i, 1)), Value: []byte(value)}
		check(t, r.producer.ProduceSync(t.Context(), record).FirstErr())
	}
	r.kafka.Compact()
	r.create(eventsSchema, r.config(object{"stream.kafka.topic.name": "compacted"}, nil, nil))
	if p := r.awaitPartition(0, "it reads to the end", caughtUpAt(10)); p.LostOffsets != 0 || p.ConsumingRows > 3 {
		t.Errorf("%+v", p)
	}
	r.want("SELECT min(id), max(id) FROM t", "[[0,9]]")
}

func TestOffsetsLostToRetentionAreReported(t *testing.T) {
	r := newRig(t, 1)
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.produce(0, events(0, 10)...)
	r.awaitEvents(10)
	r.stop()
	r.produce(0, events(100, 130)...)
	r.produce(0, events(10, 15)...)
	check(t, r.kafka.DeleteRecords(topic, 0, 40))
	r.start()
	r.awaitEvents(15)
	r.restart()
	contains(t, r.call("GET /tables/t/badRecords", ""), `"lostOffsets":30,`, `"offset":10,"lost":30`)
	contains(t, r.log.String(), "partition=0 from=10 to=39")
}

func TestANewTableStartsAtItsCreationAndANewPartitionAtItsFirstRecord(t *testing.T) {
	r := newRig(t, 1)
	old := func(partition int32, id int) {
		record := &kgo.Record{Partition: partition, Value: []byte(events(id, id+1)[0]), Timestamp: time.Now().Add(-time.Hour)}
		check(t, r.client().ProduceSync(t.Context(), record).FirstErr())
	}
	old(0, 100)
	r.create(eventsSchema, r.config(object{"stream.kafka.consumer.prop.auto.offset.reset": "largest"}, nil, nil))
	r.produce(0, events(0, 5)...)
	r.awaitPartition(0, "it is read", caughtUpAt(6))
	r.stop()
	_, err := kadm.NewClient(r.producer).CreatePartitions(t.Context(), 2, topic)
	check(t, err)
	old(2, 5)
	r.start()
	r.await("SELECT count(*), max(id) FROM t", "[[6,5]]")
}

func TestQueriesGoOnThroughAnOutageAndAChangeOfLeader(t *testing.T) {
	r := newRig(t, 1)
	var down atomic.Bool
	r.kafka.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		if r.kafka.KeepControl(); down.Load() {
			return nil, errors.New("down"), true
		}
		return nil, nil, false
	})
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.produce(0, events(0, 10)...)
	r.awaitEvents(10)
	down.Store(true)
	r.awaitPartition(0, "it retries", func(p consuming.Progress) bool { return p.Activity == consuming.Retrying })
	r.want(census, "[[10,10,10]]")
	contains(t, fmt.Sprint(r.ask(census).Warnings), "may lack recent rows", "Kafka")
	r.depose() // The next owner cannot catch up, and says so.
	if reply := r.ask(census); string(reply.ResultTable.Rows) != "[[0,0,0]]" || len(reply.Warnings) == 0 {
		t.Errorf("%+v", reply)
	}
	down.Store(false)
	r.produce(0, events(10, 20)...)
	r.awaitEvents(20)
	check(t, r.kafka.MoveTopicPartition(topic, 0, 1-r.kafka.LeaderFor(topic, 0)))
	produce(t, r.client(), 0, events(20, 30)...)
	r.awaitEvents(30)
}

func TestATopicThatIsMadeAgainIsNotTakenForTheOldOne(t *testing.T) {
	r := newRig(t, 1)
	r.create(eventsSchema, r.config(nil, nil, nil))
	r.produce(0, events(0, 5)...)
	r.awaitEvents(5)
	check(t, r.kafka.DeleteTopic(topic))
	check(t, r.kafka.CreateTopic(topic, 1, nil))
	produce(t, r.client(), 0, events(5, 25)...)
	p := r.awaitPartition(0, "it stops", func(p consuming.Progress) bool { return p.Activity == consuming.Stopped })
	contains(t, p.Error, "made again")
	r.want(census, "[[5,5,5]]")
	r.call("POST /tables/t/resumeConsumption?consumeFrom=smallest", "")
	r.awaitEvents(25)
}

func TestTLSAndSASL(t *testing.T) {
	web := httptest.NewTLSServer(nil) // For its certificate, which names 127.0.0.1.
	certificates, roots := web.TLS.Certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	web.Close()
	const password = `p"a ss;`
	r := newRig(t, 1, kfake.TLS(&tls.Config{Certificates: certificates}), kfake.EnableSASL(),
		kfake.Superuser("SCRAM-SHA-512", "reader", password), kfake.Superuser("PLAIN", "plain", "word"))
	producer := r.client(kgo.DialTLSConfig(&tls.Config{InsecureSkipVerify: true}), kgo.SASL(scram.Auth{User: "reader", Pass: password}.AsSha512Mechanism()))
	r.call("POST /schemas", eventsSchema)
	route := "POST /tables"
	with := func(roots []byte, mechanism, login string) {
		r.call(route, r.config(object{
			"security.protocol": "SASL_SSL", "ssl.truststore.certificates": string(roots), "sasl.mechanism": mechanism, "sasl.jaas.config": login,
		}, nil, nil))
		route = "PUT /tables/t"
	}
	fails := func(why string) {
		t.Helper()
		r.eventually(why, func() bool { return strings.Contains(r.call("GET /tables/t/consumingSegmentsInfo", ""), why) })
	}
	with(nil, "PLAIN", `PlainLoginModule required username="plain" password="word";`)
	fails("certificate")
	with(roots, "PLAIN", `PlainLoginModule required username="plain" password="wrong";`)
	fails("SASL")
	with(roots, "PLAIN", `PlainLoginModule required username="plain" password="word";`)
	check(t, producer.ProduceSync(context.Background(), &kgo.Record{Value: []byte(events(0, 1)[0])}).FirstErr())
	r.awaitEvents(1)
	with(roots, "SCRAM-SHA-512", `ScramLoginModule required username=reader password="p\"a ss;";`)
	r.eventually("the change seals", func() bool { return len(r.segments()) == 1 })
	produce(t, producer, 0, events(1, 2)...)
	r.awaitEvents(2)
}
