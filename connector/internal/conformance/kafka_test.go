package conformance

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver/kafkaserver"
)

func kafka(t *testing.T) fixture {
	cluster, err := kafkaserver.New(1, kfake.SeedTopics(1, "a"))
	ct.Must(t, err)
	t.Cleanup(cluster.Close)
	both := fmt.Sprintf("{type: kafka, brokers: %q, topic: a}", cluster.Brokers())
	return fixture{sink: both, source: both}
}
