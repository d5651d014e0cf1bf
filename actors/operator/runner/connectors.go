package runner

import (
	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/connector/http"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/nats"
	"github.com/wlsp2p/wlsp2p/connector/sql"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// The network connectors, by type.
var (
	receivers = map[string]func(connector.Env) (connector.Receiver, error){
		topology.TypeMQTT: mqtt.NewSource,
		topology.TypeNATS: nats.NewSource,
		topology.TypeHTTP: http.NewSource,
	}
	senders = map[string]func(connector.Env) (connector.Sender, error){
		topology.TypeMQTT: mqtt.NewSink,
		topology.TypeNATS: nats.NewSink,
		topology.TypeHTTP: http.NewSink,
	}
	// The location is that of a database which is a file.
	transactors = map[string]func(connector.Env, file.Location) (connector.Transactor, error){
		topology.TypeSQL: sql.NewSink,
	}
)
