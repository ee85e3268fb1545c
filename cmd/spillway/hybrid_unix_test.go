//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The next owner of a partition has only the deep store's index and segments to merge records into.
func TestAHybridTableOfPartialUpsertsOutlivesItsServer(t *testing.T) {
	t.Parallel()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "events"))
	if err != nil {
		t.Fatal(err)
	}
	defer kafka.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.ListenAddrs()...), kgo.DefaultProduceTopic("events"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	produce := func() {
		var records []*kgo.Record
		for id := range 40 {
			records = append(records, &kgo.Record{Partition: int32(id % 4), Value: fmt.Appendf(nil, `{"id":%d,"n":1,"day":%d}`, id, 2+id/20)})
		}
		if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	c := startCluster(t, 2)
	await := func(want string) {
		t.Helper()
		eventually(t, "the days are "+want, func() bool {
			reply, err := ask(c.broker.url("http"), `SELECT "day", count(*), sum(n) FROM t GROUP BY 1 ORDER BY 1`)
			return err == nil && reply.rows() == want
		})
	}
	url := c.controller.url("controller-http")
	mustSend(t, "POST", url+"/schemas", `{"schemaName":"t","primaryKeyColumns":["id"],"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},{"name":"n","dataType":"INT"}],
		"dateTimeFieldSpecs":[{"name":"day","dataType":"INT","format":"1:DAYS:EPOCH","granularity":"1:DAYS"}]}`)
	mustSend(t, "POST", url+"/tables", `{"tableName":"t","tableType":"OFFLINE","segmentsConfig":{"timeColumnName":"day"}}`)
	mustSend(t, "POST", url+"/tables", fmt.Sprintf(`{"tableName":"t","tableType":"REALTIME","segmentsConfig":{"timeColumnName":"day"},
		"upsertConfig":{"mode":"PARTIAL","partialUpsertStrategies":{"n":"INCREMENT"}},"tableIndexConfig":{"streamConfigs":{
		"stream.kafka.topic.name":"events","stream.kafka.broker.list":%q,"stream.kafka.consumer.prop.auto.offset.reset":"smallest",
		"realtime.segment.flush.threshold.rows":"7"}}}`, strings.Join(kafka.ListenAddrs(), ",")))
	mustSend(t, "POST", url+`/ingestFromFile?tableNameWithType=t_OFFLINE&batchConfigMapStr={"inputFormat":"csv"}`, "id,n,day\n-1,100,1\n0,100,2\n")
	await("[[1,1,100],[2,1,100]]")
	produce()
	await("[[1,1,100],[2,20,20],[3,20,20]]")
	c.addServer()
	c.servers[0].stop()
	c.servers[1].stop()
	produce()
	await("[[1,1,100],[2,20,40],[3,20,40]]")
}
