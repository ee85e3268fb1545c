package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const kafkaPartitions = 4

// kafka is a broker on loopback that holds the topic events in memory, and its producer.
type kafka struct {
	cluster  *kfake.Cluster
	producer *kgo.Client
	failure  atomic.Pointer[error]
}

func startKafka(compressed bool) (_ *kafka, err error) {
	k, codec := new(kafka), kgo.NoCompression()
	if compressed {
		codec = kgo.SnappyCompression()
	}
	if k.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(kafkaPartitions, "events")); err != nil {
		return nil, err
	}
	k.producer, err = kgo.NewClient(kgo.SeedBrokers(k.cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(codec), kgo.MaxBufferedRecords(50_000))
	if err != nil {
		k.cluster.Close()
	}
	return k, err
}

func (k *kafka) close() {
	k.producer.Close()
	k.cluster.Close()
}

var countries = []string{"Brazil", "Germany", "India", "Japan", "Kenya", "Mexico", "United Kingdom"}

// produce sends a record of about 90 bytes, and returns its value.
func (k *kafka) produce(ctx context.Context, id, key int) []byte {
	const epoch = 1_700_000_000_000
	value := strconv.AppendInt(append(make([]byte, 0, 112), `{"id":`...), int64(id), 10)
	value = strconv.AppendInt(append(value, `,"k":`...), int64(key), 10)
	value = strconv.AppendInt(append(value, `,"ts":`...), epoch+int64(id), 10)
	value = append(append(value, `,"country":"`...), countries[key%len(countries)]...)
	value = strconv.AppendInt(append(value, `","amount":`...), int64((id*31+key)%1000), 10)
	value = append(value, '.', byte('0'+key%10), '5', '}')
	k.producer.Produce(ctx, &kgo.Record{Partition: int32(key % kafkaPartitions), Value: value}, k.produced)
	return value
}

func (k *kafka) produced(_ *kgo.Record, err error) {
	if err != nil {
		k.failure.Store(new(err))
	}
}

func (k *kafka) flush(ctx context.Context) error {
	return cmp.Or(k.producer.Flush(ctx), *cmp.Or(k.failure.Load(), new(error)))
}

func (k *kafka) createTable(ctx context.Context, s *server, upsert bool) error {
	const schema = `{"schemaName":"events","primaryKeyColumns":["k"],
		"dimensionFieldSpecs":[{"name":"id","dataType":"LONG"},{"name":"k","dataType":"LONG"},{"name":"country","dataType":"STRING"}],
		"metricFieldSpecs":[{"name":"amount","dataType":"DOUBLE"}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH","granularity":"1:MILLISECONDS"}]}`
	mode := "NONE"
	if upsert {
		mode = "FULL"
	}
	if err := s.control(ctx, http.MethodPost, "/schemas", schema, nil); err != nil {
		return err
	}
	return s.control(ctx, http.MethodPost, "/tables", fmt.Sprintf(`{"tableName":"events","tableType":"REALTIME","upsertConfig":{"mode":%q},
		"segmentsConfig":{"timeColumnName":"ts"},"tableIndexConfig":{"streamConfigs":{"streamType":"kafka","stream.kafka.topic.name":"events",
		"stream.kafka.broker.list":%q,"stream.kafka.consumer.prop.auto.offset.reset":"smallest"}}}`, mode, k.cluster.ListenAddrs()[0]), nil)
}

// control calls a route of the controller, and decodes its reply if asked.
func (s *server) control(ctx context.Context, method, path, body string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.addresses["controller-http"]+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s", method, path, text)
	case err != nil || reply == nil:
		return err
	}
	return json.Unmarshal(text, reply)
}

// awaitOffsets returns once queries see so many records of events.
func (s *server) awaitOffsets(ctx context.Context, records int) error {
	for {
		var info struct {
			Partitions []struct {
				Offset int
				Error  string
			}
		}
		if err := s.control(ctx, http.MethodGet, "/tables/events/consumingSegmentsInfo", "", &info); err != nil {
			return err
		}
		seen := 0
		for _, p := range info.Partitions {
			if seen += p.Offset; p.Error != "" {
				return fmt.Errorf("a partition failed: %s", p.Error)
			}
		}
		if seen >= records {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// oneRow returns the row of integers that a query gives.
func (s *server) oneRow(ctx context.Context, sql string) ([]int64, error) {
	var reply struct {
		ResultTable struct{ Rows [][]int64 }
		Exceptions  []struct{ Message string }
	}
	body, _ := json.Marshal(map[string]string{"sql": sql, "queryOptions": "dialect=standard;timeoutMs=600000"}) // Strings always encode.
	if err := s.control(ctx, http.MethodPost, "/sql", string(body), &reply); err != nil {
		return nil, err
	}
	if len(reply.Exceptions) > 0 || len(reply.ResultTable.Rows) != 1 {
		return nil, fmt.Errorf("%s: %v", sql, reply.Exceptions)
	}
	return reply.ResultTable.Rows[0], nil
}
