package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// stop returns the checkpoint of all that a source has given.
func stop(t *testing.T, s *ct.Source) []byte {
	checkpoint := s.Commit()
	ct.Must(t, s.Close())
	return checkpoint
}

// started waits for the checkpoint that a source begins with.
func started(t *testing.T, s *ct.Source) *ct.Source {
	t.Helper()
	got, err := s.Next()
	ct.Must(t, err)
	same(t, got)
	return s
}

func TestASourceGoesOnFromItsCheckpoint(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(2, "a", "b"), kfake.DataDir(t.TempDir()))
	c.put("a", 0, "1", "not JSON", "")
	s := c.open("topic: [a, b]", nil)
	same(t, read(t, s, 2), "1", "!")
	if string(s.Unread[0].Payload) != "not JSON" || !strings.Contains(string(s.Records[1].Data), "offset 1 of partition 0") {
		t.Errorf("what it could not read is %q, for %s", s.Unread[0].Payload, s.Records[1].Data)
	}
	checkpoint := s.Commit()
	c.put("b", 1, "2")
	same(t, read(t, s, 1), "2")
	ct.Must(t, s.Close()) // before that is committed

	s = c.open("topic: [a, b]", checkpoint)
	same(t, read(t, s, 1), "2")
	c.Close()
	s.Await("cannot reach the brokers")
	ct.Must(t, c.Start())
	c.put("a", 0, "3")
	same(t, read(t, s, 1), "3")
	c.ShufflePartitionLeaders()
	c.put("a", 0, "4")
	same(t, read(t, s, 1), "4")
	ct.Open(t, NewSource, c.env(topology.RoleSource, "topic: a"), []byte(`{"sequence":1}`)).Fails("another kind of source")
}

func TestStartHoldsOnlyForWhatWasThere(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, "a"))
	for year := range 3 {
		m := &kgo.Record{Topic: "a", Value: fmt.Append(nil, year), Timestamp: time.Date(2020+year, 1, 1, 0, 0, 0, 0, time.UTC)}
		ct.Must(t, c.client.ProduceSync(t.Context(), m).FirstErr())
	}
	same(t, read(t, c.open("topic: a, start: 2020-06-01", nil), 2), "1", "2")

	const keys = "topic: [later, a], start: end"
	s := started(t, c.open(keys, nil))
	s.Await("the topic later does not exist")
	checkpoint := stop(t, s)
	_, err := c.admin.CreateTopic(t.Context(), 1, 1, nil, "later")
	ct.Must(t, err)
	c.put("a", 0, "3")
	c.put("later", 0, "4")
	s = c.open(keys, checkpoint)
	same(t, slices.Sorted(slices.Values(read(t, s, 2))), "3", "4")

	_, err = c.admin.UpdatePartitions(t.Context(), 2, "a")
	ct.Must(t, err)
	c.client.PurgeTopicsFromClient("a")
	c.put("a", 1, "5")
	same(t, read(t, s, 1), "5")
	s.Await("reads 3 partitions")
}

func TestSharesDivideThePartitions(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(3, "a"))
	for n := range int32(3) {
		c.put("a", n, fmt.Sprint(n))
	}
	for index, want := range [][]string{{"0", "2"}, {"1"}} {
		env := c.env(topology.RoleSource, "topic: a")
		env.Spec.Share = topology.Share{Index: index, Of: 2}
		s := ct.Open(t, NewSource, env, nil)
		s.Await(fmt.Sprint("reads ", len(want)))
		same(t, slices.Sorted(slices.Values(read(t, s, len(want)))), want...)
	}
}

func TestGapsAreReported(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, "a"))
	c.put("a", 0, "0")
	s := c.open("topic: a", nil)
	read(t, s, 1)
	checkpoint := stop(t, s)
	c.put("a", 0, "1", "2", "3")
	_, err := c.admin.DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: "a", At: 3}}.Offsets())
	ct.Must(t, err)
	s = c.open("topic: a", checkpoint)
	s.Await("has removed the offsets 1 to 2")
	same(t, read(t, s, 1), "3")

	ahead := c.open("topic: a", []byte(`{"kafka":1,"topics":{"a":{"partitions":{"0":{"next":9,"epoch":-1}}}}}`))
	ahead.Await("has lost the offsets 4 to 8")
	c.put("a", 0, "4")
	same(t, read(t, ahead, 1), "4")
	same(t, read(t, s, 1), "4")

	_, err = c.admin.DeleteTopic(t.Context(), "a")
	ct.Must(t, err)
	_, err = c.admin.CreateTopic(t.Context(), 1, 1, nil, "a")
	ct.Must(t, err)
	c.client.PurgeTopicsFromClient("a")
	c.put("a", 0, "5")
	s.Await("deleted and made again")
	same(t, read(t, s, 1), "5")
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, "a"))
	client, err := c.Client(kgo.TransactionalID("theirs"))
	ct.Must(t, err)
	defer client.Close()
	for n, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		ct.Must(t, client.BeginTransaction())
		ct.Must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "a", Value: fmt.Append(nil, n)}).FirstErr())
		ct.Must(t, client.EndTransaction(t.Context(), end))
	}
	same(t, read(t, c.open("topic: a, format: text", nil), 1), `"1"`)
}

// One partition has few messages, so that a fetch of it covers far more time than one of the others.
func TestABacklogComesInOrderOfTime(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(3, "a"))
	const messages = 600
	for n := range messages {
		c.client.Produce(t.Context(), &kgo.Record{
			Topic: "a", Partition: int32(min(n%20, 1+n%2)), Timestamp: time.Unix(int64(1e9+n), 0), Value: fmt.Appendf(nil, "%d%10000s", n, ""),
		}, nil)
	}
	ct.Must(t, c.client.Flush(t.Context()))
	same(t, read(t, c.open("topic: a", nil), messages), ct.Numbers(0, messages)...)
}

func TestASourceThatIsNotReadLosesNothing(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, "a"))
	s := c.open("topic: a", nil)
	const messages = 20 // far more than its queue holds
	for n := range messages {
		c.put("a", 0, fmt.Sprintf(`[%d,"%900000s"]`, n, ""))
	}
	for n, got := range read(t, s, messages) {
		if !strings.HasPrefix(got, fmt.Sprintf("[%d,", n)) {
			t.Fatalf("message %d is %.20s", n, got)
		}
	}
}

func TestAMetaIsBounded(t *testing.T) {
	s := &source{}
	meta := s.metaOf(&kgo.Record{Topic: "a", Key: []byte{0xff}, Headers: []kgo.RecordHeader{
		{Key: "trace", Value: make([]byte, 5000)}, {Key: "a", Value: []byte("b")}, {Key: strings.Repeat("x", 5000)},
	}})
	if want := `"key":{"base64":"/w=="},"headers":{"trace":null,"a":"b"}}`; !strings.HasSuffix(meta, want) || !s.warned {
		t.Errorf("the meta is %s", meta)
	}
	if key := keyOf(record.Lookup([]byte(meta), "key")); string(key) != "\xff" {
		t.Errorf("a sink makes the key %q of it", key)
	}
}
