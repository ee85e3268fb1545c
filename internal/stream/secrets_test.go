package stream_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// selfSigned returns a certificate for loopback and its key, as PEM.
func selfSigned(t *testing.T) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

func TestAClientCertificateAndAPasswordAreUsedAndNeverShown(t *testing.T) {
	const password = "open-sesame"
	certificate, key := selfSigned(t)
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	both := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert}
	r := newRig(t, 1, kfake.TLS(both), kfake.EnableSASL(), kfake.Superuser("PLAIN", "reader", password))
	producer := r.client(kgo.DialTLSConfig(both), kgo.SASL(plain.Auth{User: "reader", Pass: password}.AsMechanism()))
	produce(t, producer, 0, events(0, 1)...)
	hidden := func(text string) string {
		t.Helper()
		if strings.Contains(text, password) || strings.Contains(text, strings.Split(key, "\n")[1]) {
			t.Errorf("a secret is in %s", text)
		}
		return text
	}
	settings := object{
		"security.protocol": "SASL_SSL", "ssl.truststore.certificates": certificate, "ssl.truststore.password": password,
		"stream.kafka.consumer.prop.sasl.jaas.config": `PlainLoginModule required username="reader" password="` + password + `";`,
	}
	r.call("POST /schemas", eventsSchema)
	hidden(r.call("POST /tables", r.config(settings, nil, nil)))
	r.eventually("Kafka asks for a certificate", func() bool {
		return strings.Contains(hidden(r.call("GET /tables/t/consumingSegmentsInfo", "")), "cannot reach Kafka")
	})
	settings["ssl.keystore.certificate.chain"], settings["ssl.keystore.key"] = certificate, key
	hidden(r.call("POST /tables/validate", r.config(settings, nil, nil)))
	hidden(r.call("PUT /tables/t", r.config(settings, nil, nil)))
	r.awaitEvents(1)
	for _, route := range []string{"GET /tableConfigs/t", "GET /tables/t_REALTIME", "GET /tables/t?type=realtime"} {
		_, reply := r.send(route, "")
		hidden(reply)
	}

	var shown struct{ Realtime json.RawMessage }
	check(t, json.Unmarshal([]byte(hidden(r.call("GET /tables/t", ""))), &shown))
	config := string(shown.Realtime)
	hidden(r.call("PUT /tables/t", strings.Replace(config, `"smallest"`, `"largest"`, 1)))
	r.restart()
	produce(t, producer, 0, events(1, 2)...)
	r.awaitEvents(2)

	_, reply := r.send("PUT /tables/t", strings.Replace(config, r.kafka.ListenAddrs()[0]+",", "", 1))
	contains(t, hidden(reply), "must be given again because broker.list has changed")
	r.call("DELETE /tables/t", "")
	_, reply = r.send("POST /tables", config)
	contains(t, reply, "no such secret")
	hidden(r.log.String())
}
