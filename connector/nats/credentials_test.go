package nats

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func signing(server *testserver.Server, key, text string) connector.Env {
	return ct.Env(topology.Remote{URL: "nats://" + server.Addr, Topics: []string{"n"}, Secrets: map[string]string{key: text}})
}

func expectAdmitted(t *testing.T, server *testserver.Server, key, good, bad string) {
	t.Cleanup(server.Kill)
	source := ct.Open(t, NewSource, signing(server, key, good), nil)
	source.Await("ok:")
	ct.Write(t, NewSink, signing(server, key, "\uFEFF"+strings.ReplaceAll(good+"\n", "\n", "\r\n")), "1")
	source.Expect("1")
	ct.Open(t, NewSource, signing(server, key, bad), nil).Await("Authorization Violation")
}

func newUser(t *testing.T) (seed, public string) {
	user, err := nkeys.CreateUser()
	ct.Must(t, err)
	raw, _ := user.Seed()
	public, _ = user.PublicKey()
	return string(raw), public
}

func TestCreds(t *testing.T) {
	t.Parallel()
	server, creds, err := testserver.HostedNATS(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	stranger, _ := newUser(t)
	own := creds[strings.Index(creds, "SEED-----\n")+len("SEED-----\n"):][:len(stranger)]
	expectAdmitted(t, server, "creds", creds, strings.Replace(creds, own, stranger, 1))
	for _, text := range []string{"user.creds", own} {
		if _, err := NewSink(signing(server, "creds", text)); !errors.Is(err, errCreds) {
			t.Errorf("%.10s gives %v", text, err)
		}
	}
}

func TestNKey(t *testing.T) {
	t.Parallel()
	seed, public := newUser(t)
	server, err := testserver.NATSWithoutPassword(ct.Context(t), t.TempDir(), fmt.Sprintf("authorization {timeout: 60, users: [{nkey: %s}]}", public))
	ct.Must(t, err)
	stranger, _ := newUser(t)
	expectAdmitted(t, server, "nkey", seed, stranger)
	if _, err := NewSink(signing(server, "nkey", public)); !errors.Is(err, errNKey) {
		t.Errorf("a public key gives %v", err)
	}
}
