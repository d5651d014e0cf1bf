// Package kafkaserver runs franz-go's kfake, a Kafka cluster in this process, since
// neither Debian nor conda-forge has a broker.
package kafkaserver

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

// A Cluster keeps its addresses through its restarts, and its data if it has a kfake.DataDir.
type Cluster struct {
	*kfake.Cluster
	addresses []string
	options   []kfake.Opt
}

// New starts so many brokers. They ask for no login, since librdkafka cannot give kfake one.
func New(brokers int, options ...kfake.Opt) (*Cluster, error) {
	c := &Cluster{options: append(options, kfake.NumBrokers(brokers))}
	for range brokers {
		address, err := testserver.FreeAddr()
		if err != nil {
			return nil, err
		}
		c.addresses = append(c.addresses, address)
	}
	return c, c.Start()
}

// Start starts a cluster that has been closed.
func (c *Cluster) Start() (err error) {
	next := 0
	c.Cluster, err = kfake.NewCluster(append(slices.Clip(c.options), kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		next++
		return net.Listen(network, c.addresses[next-1])
	}))...)
	return err
}

// Brokers returns the addresses, with commas between them.
func (c *Cluster) Brokers() string { return strings.Join(c.addresses, ",") }

// Client returns a new client of the cluster.
func (c *Cluster) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(c.addresses...))...)
}

// Committed returns the messages of a topic as a reader of committed transactions has them now.
func (c *Cluster) Committed(ctx context.Context, topic string) (messages []*kgo.Record, _ error) {
	client, err := c.Client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
	left := ends[topic]
	for number, end := range left {
		if end.Offset <= 0 {
			delete(left, number)
		}
	}
	for err == nil && len(left) > 0 {
		fetches := client.PollFetches(ctx)
		for m := range fetches.RecordsAll() {
			if !m.Attrs.IsControl() {
				messages = append(messages, m)
			}
			if m.Offset+1 >= left[m.Partition].Offset {
				delete(left, m.Partition)
			}
		}
		err = fetches.Err()
	}
	return messages, err
}
