package topology_test

import (
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/connector/http"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/nats"
	"github.com/wlsp2p/wlsp2p/connector/sql"
	"github.com/wlsp2p/wlsp2p/connector/stdio"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestMain(m *testing.M) {
	r := &connector.Registry{}
	if err := r.Register(slices.Concat(file.Definitions(), stdio.Definitions(), mqtt.Definitions(), nats.Definitions(), http.Definitions(), sql.Definitions())...); err != nil {
		panic(err)
	}
	topology.Builtin = r
	m.Run()
}
