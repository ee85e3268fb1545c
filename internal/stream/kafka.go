package stream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/spillway-db/spillway/internal/consuming"
)

// requestTime is how long Kafka has to answer.
const requestTime = 10 * time.Second

// fetchBytes is the size of a fetch. Kafka sends a larger record batch whole.
const fetchBytes = 1 << 20

// topic is a connection to a table's topic. It joins no consumer group, and commits nothing to Kafka.
type topic struct {
	consuming.Kafka
	client *kgo.Client
}

// connect does not wait for Kafka. No record batch may pass batchBytes, compressed or not.
func connect(k consuming.Kafka, batchBytes int) (*topic, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(k.Brokers...), kgo.ClientID("spillway"), kgo.DisableClientMetrics(),
		kgo.RequestRetries(1), kgo.MetadataMinAge(100 * time.Millisecond), // The callers retry, and tell the operator.
		kgo.FetchMaxBytes(fetchBytes), kgo.BrokerMaxReadBytes(int32(batchBytes)), kgo.MaxDecompressBatchBytes(batchBytes),
	}
	if k.TLS {
		config, err := tlsConfig(k)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	switch k.Mechanism {
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: k.User, Pass: k.Password}.AsMechanism()))
	case "SCRAM-SHA-256":
		options = append(options, kgo.SASL(scram.Auth{User: k.User, Pass: k.Password}.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(scram.Auth{User: k.User, Pass: k.Password}.AsSha512Mechanism()))
	}
	client, err := kgo.NewClient(options...)
	return &topic{k, client}, err
}

func tlsConfig(k consuming.Kafka) (_ *tls.Config, err error) {
	config, roots := &tls.Config{MinVersion: tls.VersionTLS12}, []byte(k.Roots)
	if k.RootsFile != "" {
		if roots, err = readRoots(k.RootsFile); err != nil {
			return nil, fmt.Errorf("ssl.truststore.location: %w", err)
		}
	}
	if k.RootsFile != "" || k.Roots != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, errors.New("the truststore holds no certificate in PEM")
		}
	}
	if k.Key != "" {
		pair, err := tls.X509KeyPair([]byte(k.Chain), []byte(k.Key))
		if err != nil {
			return nil, fmt.Errorf("ssl.keystore.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readRoots(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a file on this server", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 1<<20))
}

func (t *topic) close() { t.client.Close() }

func unreachable(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("cannot reach Kafka: it closed the connection, as it may if security.protocol or the SASL credentials are wrong")
	}
	return fmt.Errorf("cannot reach Kafka: %w", err)
}

// describe asks for the topic's ID and partitions as they are now.
func (t *topic) describe(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.Topic}}
	response, err := request.RequestWith(ctx, t.client)
	switch {
	case err != nil:
		return nil, unreachable(err)
	case len(response.Topics) != 1:
		return nil, fmt.Errorf("topic %q: Kafka did not describe it", t.Topic)
	case response.Topics[0].ErrorCode != 0:
		return nil, fmt.Errorf("topic %q: %w", t.Topic, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	}
	return &response.Topics[0], nil
}

// idOf returns a topic's ID, or "" if Kafka is too old to give one.
func idOf(described *kmsg.MetadataResponseTopic) string {
	if described.TopicID == [16]byte{} {
		return ""
	}
	return kadm.TopicID(described.TopicID).String()
}

// Kafka's timestamps for the two ends of a partition.
const (
	earliest = -2
	latest   = -1
)

// offsets returns for some partitions the offset of the first record that is stamped
// millis or later, or else their ends. Those that Kafka cannot tell are left out, with an error.
func (t *topic) offsets(ctx context.Context, partitions []int, millis int64) (_ map[int]int64, failure error) {
	request, asked := kmsg.NewPtrListOffsetsRequest(), kmsg.ListOffsetsRequestTopic{Topic: t.Topic}
	for _, number := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = int32(number), millis
		asked.Partitions = append(asked.Partitions, p)
	}
	request.Topics, request.IsolationLevel = append(request.Topics, asked), t.isolation()
	found := map[int]int64{}
	if len(partitions) == 0 {
		return found, nil
	}
	if millis >= 0 { // The ends come first, so that no record slips in between the two questions.
		if found, failure = t.offsets(ctx, partitions, latest); failure != nil {
			return nil, failure
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	response, failure := request.RequestWith(ctx, t.client)
	if response == nil {
		return nil, unreachable(failure)
	}
	for _, answered := range response.Topics {
		for _, p := range answered.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				failure = fmt.Errorf("topic %q, partition %d: %w", t.Topic, p.Partition, err)
			} else if p.Offset >= 0 {
				found[int(p.Partition)] = p.Offset
			}
		}
	}
	if failure == nil && len(found) < len(partitions) {
		failure = fmt.Errorf("topic %q: Kafka gave no offset for a partition", t.Topic)
	}
	return found, failure
}

func (t *topic) isolation() int8 {
	if t.Uncommitted {
		return 0
	}
	return 1
}

// position is where a partition is.
type position struct {
	partition     int
	topicID       [16]byte
	leader, epoch int32 // A broker that has since ceased to lead refuses the epoch.
}

// fetch returns the record batches from the one that has offset on, and waits a while if there is none.
func (t *topic) fetch(ctx context.Context, at position, offset int64, wait time.Duration) (*kmsg.FetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+requestTime)
	defer cancel()
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = int32(at.partition), at.epoch, offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes, request.IsolationLevel = int32(wait.Milliseconds()), 1, fetchBytes, t.isolation()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.Topic, TopicID: at.topicID, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	response, err := request.RequestWith(ctx, t.client.Broker(int(at.leader)))
	switch {
	case err != nil:
		return nil, unreachable(err)
	case response.ErrorCode != 0:
		return nil, kerr.ErrorForCode(response.ErrorCode)
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
		return nil, nil // Kafka answers so while it throttles a client.
	}
	fetched := &response.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}

// endOf returns the offset up to which a fetch could have read.
func (t *topic) endOf(fetched *kmsg.FetchResponseTopicPartition) int64 {
	if t.Uncommitted || fetched.LastStableOffset < 0 {
		return fetched.HighWatermark
	}
	return fetched.LastStableOffset
}
