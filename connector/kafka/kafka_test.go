package kafka

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/connector/testserver/kafkaserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A cluster's methods end the test if they fail.
type cluster struct {
	*kafkaserver.Cluster
	t      *testing.T
	dir    string // of the topology
	client *kgo.Client
	admin  *kadm.Client
}

func newCluster(t *testing.T, options ...kfake.Opt) *cluster {
	t.Parallel()
	server, err := kafkaserver.New(2, options...)
	ct.Must(t, err)
	t.Cleanup(func() { server.Close() })
	client, err := server.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()))
	ct.Must(t, err)
	t.Cleanup(client.Close)
	return &cluster{server, t, t.TempDir(), client, kadm.NewClient(client)}
}

// load parses a source or a sink, of which keys is the inside of the YAML.
func load(t *testing.T, dir, role, keys string) (connector.Env, error) {
	return ct.Load(t, Definitions(), dir, role, "{type: kafka, "+keys+"}")
}

func (c *cluster) env(role, keys string) connector.Env {
	c.t.Helper()
	env, err := load(c.t, c.dir, role, "brokers: ["+c.Brokers()+"], "+keys)
	ct.Must(c.t, err)
	return env
}

// eager is NewSource for a source that looks for partitions all the time, and soon pauses one.
func eager(env connector.Env) (connector.Receiver, error) {
	made, err := NewSource(env)
	if err == nil {
		made.(*source).lookEvery, made.(*source).room = 50*time.Millisecond, 1<<20
	}
	return made, err
}

func (c *cluster) open(keys string, checkpoint []byte) *ct.Source {
	c.t.Helper()
	return ct.Open(c.t, eager, c.env(topology.RoleSource, keys), checkpoint)
}

// write returns the causes of the refusals.
func (c *cluster) write(keys string, records ...string) (refusals []string) {
	c.t.Helper()
	for _, r := range ct.Write(c.t, NewSink, c.env(topology.RoleSink, keys), records...).Refused {
		refusals = append(refusals, fmt.Sprint(r.Record, ": ", r.Cause))
	}
	return refusals
}

func (c *cluster) put(topic string, partition int32, values ...string) {
	c.t.Helper()
	for _, value := range values {
		ct.Must(c.t, c.client.ProduceSync(ct.Context(c.t), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}).FirstErr())
	}
}

func (c *cluster) values(topic string) (values []string) {
	c.t.Helper()
	messages, err := c.Committed(ct.Context(c.t), topic)
	ct.Must(c.t, err)
	for _, m := range messages {
		values = append(values, string(m.Value))
	}
	return values
}

// kcat runs librdkafka's client.
func (c *cluster) kcat(input string, args ...string) string {
	c.t.Helper()
	cmd := testserver.Command(append([]string{"kcat", "-b", c.Brokers(), "-q"}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), c.t.Output()
	out, err := cmd.Output()
	ct.Must(c.t, err)
	return string(out)
}

func read(t *testing.T, s *ct.Source, n int) (records []string) {
	t.Helper()
	for len(records) < n {
		more, err := s.Next()
		ct.Must(t, err)
		records = append(records, more...)
	}
	return records
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func refusedAs(t *testing.T, refusals []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(refusals, want, func(got, want string) bool {
		index, words, _ := strings.Cut(want, ": ")
		return strings.HasPrefix(got, index+": ") && strings.Contains(got, words)
	}) {
		t.Errorf("the refusals are %q, want %q", refusals, want)
	}
}

func TestKcatReadsAndIsRead(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(3, "in", "out", "theirs"))
	c.kcat("k:{\"n\":1}\n", "-P", "-t", "in", "-p", "2", "-K:", "-H", "trace=é", "-H", "none", "-z", "gzip")
	s := c.open("topic: in", nil)
	same(t, read(t, s, 1), `{"n":1}`)
	if meta := s.Records[0].Meta; !strings.HasPrefix(meta, `{"topic":"in","partition":2,"offset":0,"timestamp":1`) ||
		!strings.HasSuffix(meta, `,"key":"k","headers":{"trace":"é","none":null}}`) {
		t.Errorf("the meta is %s", meta)
	}

	refusedAs(t, c.write(`topic: out, key: id, payload: v, headers: {from: "{v}!"}`,
		`{"id":"a","v":"x"}`, `{"v":"keyless"}`, `{"id":7,"v":"y"}`, `{"id":"kitchen","v":"z"}`), "1: the key cannot be made")
	c.kcat("a:x\n7:y\nkitchen:z\n", "-P", "-t", "theirs", "-K:", "-X", "partitioner=murmur2")
	lines := func(topic, format string) []string {
		return slices.Sorted(slices.Values(strings.Fields(c.kcat("", "-C", "-e", "-X", "fetch.wait.max.ms=10", "-t", topic, "-f", format))))
	}
	same(t, lines("out", `%k:%s:%h\n`), "7:y:from=y!", "a:x:from=x!", "kitchen:z:from=z!")
	same(t, lines("out", `%k:%p\n`), lines("theirs", `%k:%p\n`)...)
}

func TestTLSAndSASL(t *testing.T) {
	t.Parallel()
	certificate, cert, key := ct.Certificate(t, "127.0.0.1:1")
	pair, err := tls.LoadX509KeyPair(cert, key)
	ct.Must(t, err)
	server, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "a"), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "me", "right"), kfake.Superuser("PLAIN", "me", "plainly"))
	ct.Must(t, err)
	defer server.Close()
	env := func(role, keys string) connector.Env {
		env, err := load(t, t.TempDir(), role, "topic: a, username: me, brokers: SASL_SSL://"+server.ListenAddrs()[0]+", "+keys)
		ct.Must(t, err)
		env.Spec.TLS.CA = strings.Replace(env.Spec.TLS.CA, "${CA}", certificate.CA, 1)
		return env
	}
	const trusting = `tls: {ca: "${CA}"}, password: `
	ct.Write(t, NewSink, env(topology.RoleSink, trusting+"right"), "1")
	ct.Open(t, NewSource, env(topology.RoleSource, trusting+"plainly, sasl: plain"), nil).Expect("1")
	ct.Open(t, NewSource, env(topology.RoleSource, trusting+"wrong"), nil).Await("cannot reach")
	ct.Open(t, NewSource, env(topology.RoleSource, "password: right"), nil).Await("certificate")
}

func TestMistakes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a.avsc": `"int"`, "bad.avsc": `{"type": "int",}`, "a.proto": `syntax = "proto3"; message A {}`, "leaks.proto": `import "../t.yaml";`} {
		ct.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for keys, want := range map[string]string{
		`topic: "a b"`:                                 "not a Kafka topic",
		"topic: a, start: yesterday":                   "beginning, end, or a time",
		"topic: a, format: avro":                       "need a schema",
		"topic: a, schema: t.yaml":                     "not the name of an .avsc",
		"topic: a, schema: leaks.proto":                "not the name of an .avsc",
		"topic: a, schema: none.avsc":                  "cannot read",
		"topic: a, schema: bad.avsc":                   "no Avro schema",
		"topic: a, schema: a.avsc, format: protobuf":   "the schema is for avro",
		"topic: a, schema: a.proto, message: B":        "it has: A",
		"topic: a, schema: a.avsc, registry: http://h": "names its own schema",
		"topic: a, username: me":                       "both `username:` and `password:`",
	} {
		if _, err := load(t, dir, topology.RoleSource, "brokers: [h, '[::1]:1'], "+keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", keys, err, want)
		}
	}
	if _, err := load(t, dir, topology.RoleSink, "topic: a, brokers: 'me:hunter2@h:1'"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a login among the brokers gives %v", err)
	}
}
