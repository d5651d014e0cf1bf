package runner

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	webhook "github.com/wlsp2p/wlsp2p/connector/http"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestTheCauseOfARefusalHoldsNoSecret(t *testing.T) {
	const token = "open-sesame-42"
	server := httptest.NewServer(http.RedirectHandler("/login/"+token, http.StatusFound))
	defer server.Close()
	t.Setenv("HOOK_TOKEN", token)
	g := sourceGraph(t, nil)
	op := g.Stage("out").Op
	op.Sink, op.SkipErrors = plantest.Server("http", topology.Remote{URL: server.URL, Token: "${HOOK_TOKEN}"}), true
	r := &Runner{daemon: NewDaemon(t.Context(), loneMesh{}, Config{Connectors: servers(t)}), given: instance.Start{Graph: g}, stage: g.Stage("out"), ctx: ct.Context(t)}
	r.resolve()
	ct.Must(t, r.prepareConnector(op.Sink))
	w := r.send(instance.Write{Records: []record.Record{{Data: []byte("1")}}, Places: []work.Place{{}}})
	if len(w.Refused) != 1 || !strings.Contains(w.Refused[0].Cause, "/login/${HOOK_TOKEN}") {
		t.Errorf("got %+v", w)
	}
}

func servers(t *testing.T) *connector.Registry {
	r := &connector.Registry{}
	ct.Must(t, r.Register(append(webhook.Definitions(), mqtt.Definitions()...)...))
	return r
}

// A loneMesh has one daemon, and no secrets.
type loneMesh struct{}

func (loneMesh) Self() *wire.Peer                     { return &wire.Peer{Id: "a", Name: "a"} }
func (loneMesh) Secret(_, _, _ string) (string, bool) { return "", false }
func (loneMesh) WatchSecrets() func()                 { return func() {} }
