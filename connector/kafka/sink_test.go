package kafka

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// claim returns an instance of a sink, and the progress that it finds.
func (c *cluster) claim(generation int64) (*transactor, connector.Fence, string) {
	c.t.Helper()
	made, err := NewSink(c.env(topology.RoleSink, "topic: a, transactions: false"))
	ct.Must(c.t, err)
	sink, fence := &transactor{producer: made.(*plainSink).producer}, connector.Fence{Name: "t/end/x", Generation: generation}
	c.t.Cleanup(func() { _ = sink.Close() })
	progress, err := sink.Claim(ct.Context(c.t), fence)
	ct.Must(c.t, err)
	return sink, fence, progress
}

func TestTheProgressGoesWithTheRecordsAndALaterClaimFences(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"newest": kversion.Stable(), "2.8": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, kfake.SeedTopics(1, "a"), kfake.MaxVersions(versions))
			ctx, long := ct.Context(t), strings.Repeat("long;", 2000)
			old, oldFence, _ := c.claim(1)
			ct.Must(t, old.Commit(ctx, oldFence, ct.Items("1"), long))
			ct.Must(t, old.client.BeginTransaction()) // in which it dies
			messages, err := old.messages(ctx, ct.Items("0"))
			ct.Must(t, errors.Join(err, old.produce(ctx, messages)[0], old.store(ctx, old.id, "a", "generation 1 parts 1;never")))

			sink, fence, progress := c.claim(2)
			if progress != long {
				t.Errorf("the progress is %.40q", progress)
			}
			ct.Must(t, sink.Commit(ctx, fence, ct.Items("2"), "second"))
			if old.Commit(ctx, oldFence, ct.Items("0"), "never") == nil {
				t.Error("the old instance commits")
			}
			if _, err := old.Claim(ctx, oldFence); !errors.Is(err, connector.ErrFenced) {
				t.Errorf("an old claim gives %v", err)
			}
			if sink.Commit(ctx, fence, ct.Items("0"), "never") == nil {
				t.Error("a producer commits though its id was taken")
			}
			if progress, err = sink.Claim(ctx, fence); progress != "second" {
				t.Errorf("the progress is %.40q, with %v", progress, err)
			}
			same(t, c.values("a"), "1", "2")
		})
	}
}

func TestEachRecordIsWrittenOnceWhicheverRequestFails(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.OffsetFetch, kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		t.Run(key.Name(), func(t *testing.T) {
			c := newCluster(t, kfake.SeedTopics(1, "a"))
			refusedAs(t, c.write("topic: a", "0", "1"))
			hung := make(chan struct{})
			c.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { close(hung); return nil, nil, true })
			refusedAs(t, c.write("topic: a, timeout: 1s", ct.Numbers(0, 4)...)) // as after a crash, it is given the first again
			<-hung
			same(t, c.values("a"), ct.Numbers(0, 4)...)
		})
	}
}

func TestRecordsThatKafkaCannotTakeAreRefused(t *testing.T) {
	for _, transactions := range []string{"true", "false"} {
		t.Run(transactions, func(t *testing.T) {
			c := newCluster(t)
			_, err := c.admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("2000")}, "to.a")
			ct.Must(t, err)
			c.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				c.KeepControl()
				topic := request.(*kmsg.ProduceRequest).Topics[0]
				answer := request.ResponseKind().(*kmsg.ProduceResponse)
				answer.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.InvalidRecord.Code}}}}
				return answer, nil, strings.Contains(string(topic.Partitions[0].Records), "invalid")
			})
			to := func(topic, value string) string { return fmt.Sprintf(`{"to":%q,"v":%q}`, topic, value) }
			refusedAs(t, c.write(`topic: "to.{to}", payload: v, transactions: `+transactions,
				to("a", "1"), to("a", "invalid"), to("a", "2"), to("a/b", "0"), to("a", strings.Repeat("x", 2000)), to("a", "3"),
			), "1: INVALID_RECORD", "3: not a Kafka topic", "4: takes 2000")
			same(t, c.values("to.a"), "1", "2", "3")
		})
	}
}

var schemas = map[string]string{
	"order.avsc": `{"type": "record", "name": "Order", "doc": "${not a variable}", "fields": [{"name": "id", "type": "long"}, {"name": "item", "type": ["null", "string"]}]}`,
	"order.proto": `syntax = "proto3"; package shop; import "kinds/kind.proto";
		message Other {} message Outer { message Order { int64 id = 1; optional string item = 2; Kind kind = 3; } }`,
	"kinds/kind.proto": `syntax = "proto3"; enum Kind { PLAIN = 0; }`,
}

func TestSchemas(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("latest-value", 1, 70, sr.Schema{Schema: schemas["order.avsc"]})
	const avro, protobuf = `{"id":1,"item":"a"}`, `{"id":1,"item":"a","kind":"PLAIN"}`
	byRegistry := ", registry: " + registry.URL()
	for topic, c := range map[string]struct{ sink, source, wire, want string }{
		"avro":       {", schema: order.avsc", ", schema: order.avsc", "\x02\x02\x02a", avro},
		"protobuf":   {", schema: order.proto, message: Outer.Order", ", schema: order.proto, message: shop.Outer.Order", "\x08\x01\x12\x01a", protobuf},
		"latest":     {byRegistry, byRegistry, "\x00\x00\x00\x00\x46\x02\x02\x02a", avro},
		"registered": {", schema: order.proto, message: Outer.Order" + byRegistry, ", format: protobuf" + byRegistry, "\x04\x02\x00\x08\x01\x12\x01a", protobuf},
	} {
		t.Run(topic, func(t *testing.T) {
			k := newCluster(t, kfake.SeedTopics(1, topic))
			ct.Must(t, os.Mkdir(filepath.Join(k.dir, "kinds"), 0o700))
			for name, text := range schemas {
				ct.Must(t, os.WriteFile(filepath.Join(k.dir, name), []byte(text), 0o600))
			}
			refusedAs(t, k.write("topic: "+topic+c.sink, avro, `{"id":2,"extra":1}`), `1: "extra"`)
			if got := k.values(topic); len(got) != 1 || !strings.HasSuffix(got[0], c.wire) {
				t.Errorf("the messages are %q, want %q", got, c.wire)
			}
			k.put(topic, 0, "\x00\x00\x00\x01\x00 of no known schema")
			same(t, read(t, k.open("topic: "+topic+c.source, nil), 2), c.want, "!")
		})
	}
}

func TestASourceWaitsForItsRegistry(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, "a"))
	registry := srfake.New(srfake.WithAuth("Basic bWU6YS9i")) // me, a/b
	defer registry.Close()
	registry.SeedSchema("a-value", 1, 1, sr.Schema{Schema: `"int"`})
	c.put("a", 0, "\x00\x00\x00\x00\x01\x0e")
	keys := "topic: a, registry: " + registry.URL() + ", registry_username: me, registry_password: "
	s := started(t, c.open(keys+"wrong", nil))
	s.Await("the schema registry")
	same(t, read(t, c.open(keys+"a/b", stop(t, s)), 1), "7")
}
