package runner

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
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
	op.Sink, op.SkipErrors = &topology.Connector{Type: topology.TypeHTTP, Remote: topology.Remote{URL: server.URL, Token: "${HOOK_TOKEN}"}}, true
	r := &Runner{daemon: NewDaemon(t.Context(), loneMesh{}, Config{}), given: instance.Start{Graph: g}, stage: g.Stage("out"), ctx: ct.Context(t)}
	r.resolve()
	ct.Must(t, r.prepareNetwork(false))
	w := r.send(instance.Write{Records: []record.Record{{Data: []byte("1")}}, Places: []work.Place{{}}})
	if len(w.Refused) != 1 || !strings.Contains(w.Refused[0].Cause, "/login/${HOOK_TOKEN}") {
		t.Errorf("got %+v", w)
	}
}

// A loneMesh has one daemon, and no secrets.
type loneMesh struct{}

func (loneMesh) Self() *wire.Peer                     { return &wire.Peer{Id: "a", Name: "a"} }
func (loneMesh) Secret(_, _, _ string) (string, bool) { return "", false }
func (loneMesh) WatchSecrets() func()                 { return func() {} }
