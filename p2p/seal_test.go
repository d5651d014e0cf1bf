package p2p

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// deployOf returns a deploy by d of a source whose token is written out.
func (d *daemon) deployOf(id, token string, place topology.Place) *Deploy {
	source := &topology.Connector{Type: "nats", Abilities: topology.Abilities{Medium: topology.Network}, Remote: topology.Remote{URL: "nats://h", Stream: "s", Token: token}}
	description, err := topology.New("t", &topology.Operator{Name: "in", Source: source, Place: place, Browser: topology.BrowserNever}).Encode()
	check(d.t, err)
	return &Deploy{Id: id, Name: "t", Deployer: d.id(), Description: description}
}

func (d *daemon) token(deploy string) string {
	text, _ := d.Secret(deploy, "in", "sealed:in.token")
	return text
}

func TestAVisitorSealsWhatItPublishes(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b, c := a.add("b", host), a.add("c", host)
	cfg := config(t, "v", a.invite(wire.Role_ROLE_ADMIN))
	cfg.Visitor = true
	v := open(t, cfg)
	meet(a, b, c, v)

	onlyB := topology.Place{Allow: []string{"b"}}
	check(t, v.Publish(t.Context(), v.Sign(wire.Encode(v.deployOf("v1", "hunter2", onlyB)))))
	c.expect(v, v.Sign(wire.Encode(v.deployOf("v1", "${sealed:in.token}", onlyB))))
	if a.token("v1") != "hunter2" || b.token("v1") != "hunter2" || c.token("v1") != "" {
		t.Errorf("a, b and c hold %q, %q and %q", a.token("v1"), b.token("v1"), c.token("v1"))
	}

	check(t, errors.Join(a.Close(), b.Close()))
	v.sees("(a) (b) c v")
	wantError(t, v.Publish(t.Context(), v.Sign(wire.Encode(v.deployOf("v2", "hunter2", onlyB)))), "secrets would be lost")

	b = open(t, b.again())
	if b.token("v1") != "hunter2" {
		t.Error("a restart loses the secret")
	}
	check(t, b.Leave(t.Context()))
	if _, err := os.Stat(filepath.Join(b.dir, "secrets")); err == nil {
		t.Error("a daemon that has left still has its secrets")
	}
}

func TestAPlaceholderKeepsTheLatestValue(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	check(t, a.Seal(t.Context(), a.deployOf("v1", "hunter2", topology.Place{})))
	again := a.deployOf("v2", "${sealed:in.token}", topology.Place{})
	wantError(t, a.Seal(t.Context(), again), "stands for no secret")
	a.SetListing(&Listing{Name: "t", Deploys: []string{"v1"}})
	check(t, a.Seal(t.Context(), again))
	if got := a.token("v2"); got != "hunter2" {
		t.Errorf("it stands for %q", got)
	}
}
