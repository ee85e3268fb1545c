package controller

import (
	"cmp"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/lazy"
)

var streamIngestionRules = rules{
	"streamConfigMaps": each(judgeStream),
	"*":                tuning,
}

const flushPrefix = "realtime.segment.flush.threshold."

// streamRules has the settings of a stream by their bare names.
var streamRules = rules{
	"streamType topic.name broker.list bootstrap.servers auto.offset.reset isolation.level stopOnDecodeError": applied,
	"decoder.class.name consumer.factory.class.name":                                                          applied,

	"security.protocol sasl.mechanism sasl.jaas.config":                                                  applied,
	"ssl.truststore.type ssl.truststore.location ssl.truststore.certificates":                            applied,
	"ssl.keystore.type ssl.keystore.key ssl.keystore.certificate.chain":                                  applied,
	flushPrefix + "rows " + flushPrefix + "size " + flushPrefix + "time " + flushPrefix + "segment.size": applied,

	"ssl.keystore.location": refused("give the client's certificate and key as PEM, in ssl.keystore.certificate.chain and ssl.keystore.key"),
	"ssl.key.password":      refused("give ssl.keystore.key unencrypted"),
	"partition.ids":         refused("every partition of the topic is consumed"),
	"metadata.populate":     refused("only a record's value is read, not its key, headers or offset"),

	"*": tuning,
}

// bareSetting returns a stream setting's name without the prefixes, which Pinot takes for some and not for others.
func bareSetting(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(key, "stream.kafka."), "consumer.prop.")
}

func judgeStream(settings node) {
	for _, key := range settings.keys() {
		if setting := settings.get(key); !blank(setting.value) {
			streamRules.find(bareSetting(key))(setting)
		}
	}
}

// streamSettings is the map that describes a stream.
type streamSettings struct{ node }

// setting returns the one of that bare name.
func (s streamSettings) setting(name string) node {
	for _, key := range s.keys() {
		if bareSetting(key) == name {
			return s.get(key)
		}
	}
	if strings.HasPrefix(name, flushPrefix) || name == "streamType" || strings.HasPrefix(name, "sasl.") {
		return s.get(name)
	}
	return s.get("stream.kafka." + name)
}

// choice returns a setting in upper case. It must be one of those given, of which the first is the default.
func (s streamSettings) choice(name string, among ...string) string {
	n := s.setting(name)
	value := cmp.Or(strings.ToUpper(n.text()), among[0])
	if !slices.Contains(among, value) {
		n.fail(fault.Unsupported, "must be %s, not %.100q", strings.Join(among, " or "), n.text())
	}
	return value
}

// checkOffline refuses in an offline table's config what only a stream can use.
func (c *tableConfig) checkOffline() {
	ingestion := c.root.get("ingestionConfig")
	for _, n := range []node{ingestion.get("streamIngestionConfig"), c.root.get("tableIndexConfig").get("streamConfigs")} {
		if !blank(n.value) {
			refused("only a REALTIME table consumes a stream")(n)
		}
	}
	if n := ingestion.get("continueOnError"); !blank(n.value) {
		refused(wholeFiles)(n)
	}
}

// stream returns what a realtime table consumes, and how. For an offline table it returns nil.
func (c *tableConfig) stream(s *schema) (*consuming.Spec, error) {
	keys := c.keys(s)
	if !c.realtime {
		c.checkOffline()
		return nil, c.root.err
	}
	ingestion := c.root.get("ingestionConfig")
	maps := ingestion.get("streamIngestionConfig").get("streamConfigMaps")
	all := maps.items()
	if old := c.root.get("tableIndexConfig").get("streamConfigs"); !blank(old.value) {
		all = append(all, old)
	}
	if maps.require(len(all) == 1, "must describe exactly one stream for a REALTIME table, not %d", len(all)); c.root.err != nil {
		return nil, c.root.err
	}
	settings := streamSettings{all[0]}
	spec := &consuming.Spec{
		Kafka: settings.kafka(), Mode: consuming.Append,
		StopOnBadRecord: !ingestion.get("continueOnError").flag(true) || settings.setting("stopOnDecodeError").flag(false),
	}
	if settings.readThresholds(spec); keys != nil {
		spec.Mode, spec.Keys, spec.Required = keys.Mode, keys, slices.Clone(keys.Required())
	}
	for place, f := range s.fields {
		if f.NotNull {
			spec.Required = append(spec.Required, place)
		}
	}
	if c.root.err != nil {
		return nil, c.root.err
	}
	return spec, c.readRecords(s, spec)
}

var topicName = lazy.Regexp(`^[a-zA-Z0-9._-]+$`)

const maxTopicBytes = 249

func (s streamSettings) kafka() (k consuming.Kafka) {
	s.choice("streamType", "KAFKA")
	for name, ending := range map[string]string{"decoder.class.name": "JSONMessageDecoder", "consumer.factory.class.name": "KafkaConsumerFactory"} {
		if class := s.setting(name); class.text() != "" && !strings.HasSuffix(class.text(), ending) {
			class.fail(fault.Unsupported, "must end in %s, as only JSON from Kafka is consumed, and is %.200q", ending, class.text())
		}
	}
	k.Topic = s.setting("topic.name").text()
	s.setting("topic.name").require(topicName().MatchString(k.Topic) && len(k.Topic) <= maxTopicBytes, "must be a topic's name, of letters, digits, dots, dashes and underscores")
	brokers := s.setting("broker.list")
	if other := s.setting("bootstrap.servers"); brokers.value == nil && other.value != nil {
		brokers = other
	}
	k.Brokers = config.SplitList(brokers.text())
	brokers.require(len(k.Brokers) > 0 && len(k.Brokers) <= 100, "must list from 1 to 100 brokers as host:port, with commas between")
	for _, broker := range k.Brokers {
		host, port, _ := net.SplitHostPort(broker)
		_, err := strconv.ParseUint(port, 10, 16)
		brokers.require(host != "" && err == nil, "has %.100q, which is not host:port", broker)
	}
	k.Uncommitted = s.choice("isolation.level", "READ_COMMITTED", "READ_UNCOMMITTED") == "READ_UNCOMMITTED"
	k.Start = readStart(s.setting("auto.offset.reset"))
	s.readSecurity(&k)
	return k
}

func readStart(n node) (start consuming.Start) {
	var err error
	switch text := n.text(); fold(text) {
	case "smallest", "earliest":
		start.Earliest = true
	case "", "largest", "latest":
	default:
		if start.At, err = time.Parse(time.RFC3339, text); err != nil {
			start.Ago, err = config.ParsePeriod(text)
		}
	}
	n.require(err == nil, "must be smallest, largest, a period such as 2d, or a time such as 2024-02-29T00:00:00Z")
	return start
}

var jaasOption = lazy.Regexp(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s;]+))`)

func (s streamSettings) readSecurity(k *consuming.Kafka) {
	protocol := s.choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if k.TLS = strings.HasSuffix(protocol, "SSL"); k.TLS {
		s.choice("ssl.truststore.type", "PEM")
		s.choice("ssl.keystore.type", "PEM")
		k.RootsFile, k.Roots = s.setting("ssl.truststore.location").text(), s.setting("ssl.truststore.certificates").text()
		k.Chain, k.Key = s.setting("ssl.keystore.certificate.chain").text(), s.setting("ssl.keystore.key").text()
		s.setting("ssl.keystore.key").require((k.Chain == "") == (k.Key == ""), "and ssl.keystore.certificate.chain go together")
	}
	if !strings.HasPrefix(protocol, "SASL") {
		return
	}
	k.Mechanism = s.choice("sasl.mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	login, options := s.setting("sasl.jaas.config"), map[string]string{}
	for _, m := range jaasOption().FindAllStringSubmatch(login.text(), -1) {
		options[m[1]] = strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(m[2]) + m[3] + m[4]
	}
	k.User, k.Password = options["username"], options["password"]
	login.require(k.User != "" && k.Password != "", `must give username="..." and password="..."`)
}

// readThresholds takes zero rows, as Pinot does, to leave sealing to the size.
func (s streamSettings) readThresholds(spec *consuming.Spec) {
	const mostRows = 1 << 30
	spec.SealRows, spec.SealBytes, spec.SealAge = 5_000_000, 200<<20, 6*time.Hour
	for _, n := range []node{s.setting(flushPrefix + "size"), s.setting(flushPrefix + "rows")} {
		if n.text() != "" {
			rows, err := config.ParseCount[int64](n.text(), 0, math.MaxInt64)
			n.require(err == nil, "must be a number of rows")
			spec.SealRows = min(cmp.Or(rows, mostRows), mostRows)
		}
	}
	if n := s.setting(flushPrefix + "segment.size"); n.text() != "" {
		text := strings.ToUpper(n.text())
		if strings.ContainsAny(text[len(text)-1:], "KMG") { // Pinot's own spelling.
			text += "iB"
		}
		bytes, err := config.ParseSize(text)
		n.require(err == nil && bytes > 0, "must be a size such as 200M")
		spec.SealBytes = bytes
	}
	if n := s.setting(flushPrefix + "time"); n.text() != "" {
		text := n.text()
		if strings.Trim(text, "0123456789") == "" {
			text += "ms"
		}
		age, err := config.ParsePeriod(text)
		n.require(err == nil, "must be a period such as 6h, or milliseconds")
		spec.SealAge = age
	}
}

// Stream returns a realtime table's settings.
func (c *Controller) Stream(table *catalog.Relation) (*consuming.Spec, error) {
	s, err := c.schemaNamed(table.RawName(), table)
	if err != nil {
		return nil, err
	}
	config, err := configOf(table)
	if err != nil {
		return nil, err
	}
	return config.stream(s)
}

// checkSameStream refuses a change after which a table's offsets would mean something else. table may be nil.
func (c *Controller) checkSameStream(table *catalog.Relation, next *consuming.Spec) error {
	if table == nil || next == nil {
		return nil
	}
	if before, err := c.Stream(table); err == nil && before.Kafka.Topic != next.Kafka.Topic {
		return invalid("table %q consumes topic %q, and its offsets would not fit another; make a new table", table.Name, before.Kafka.Topic)
	}
	return nil
}
