package actors

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestTheCauseOfARefusalHoldsNoSecret(t *testing.T) {
	const token = "open-sesame-42"
	server := httptest.NewServer(http.RedirectHandler("/login/"+token, http.StatusFound))
	defer server.Close()
	t.Setenv("HOOK_TOKEN", token)
	g := sourceGraph(t, nil)
	op := g.Stage("out").Op
	op.Sink, op.SkipErrors = &topology.Connector{Type: topology.TypeHTTP, Remote: topology.Remote{URL: server.URL, Token: "${HOOK_TOKEN}"}}, true
	r := &runner{system: &System{}, given: supervise.Start{Graph: g}, stage: g.Stage("out"), ctx: ct.Context(t)}
	r.resolve()
	ct.Must(t, r.prepareNetwork(false))
	w := r.send(instance.Write{Records: []record.Record{{Data: []byte("1")}}, Places: []work.Place{{}}})
	if len(w.Refused) != 1 || !strings.Contains(w.Refused[0].Cause, "/login/${HOOK_TOKEN}") {
		t.Errorf("got %+v", w)
	}
}
