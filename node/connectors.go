package node

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/events"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/connector/http"
	"github.com/wlsp2p/wlsp2p/connector/influx"
	"github.com/wlsp2p/wlsp2p/connector/kafka"
	"github.com/wlsp2p/wlsp2p/connector/modbus"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/nats"
	"github.com/wlsp2p/wlsp2p/connector/opcua"
	"github.com/wlsp2p/wlsp2p/connector/prometheus"
	"github.com/wlsp2p/wlsp2p/connector/socket"
	"github.com/wlsp2p/wlsp2p/connector/sql"
	"github.com/wlsp2p/wlsp2p/connector/stdio"
	"github.com/wlsp2p/wlsp2p/connector/timer"
	"github.com/wlsp2p/wlsp2p/connector/websocket"
)

// Connectors returns a new registry of the built-in connectors, to which a program may add its own.
func Connectors() *connector.Registry {
	r := &connector.Registry{}
	err := r.Register(slices.Concat(
		file.Definitions(), stdio.Definitions(), mqtt.Definitions(), nats.Definitions(), http.Definitions(), sql.Definitions(),
		timer.Definitions(), websocket.Definitions(), events.Definitions(), influx.Definitions(), prometheus.Definitions(),
		kafka.Definitions(), modbus.Definitions(), opcua.Definitions(),
		socket.Definitions(),
	)...)
	if err != nil {
		panic(err) // a built-in definition is wrong, which any test finds
	}
	return r
}
