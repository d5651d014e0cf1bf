package connector

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestRedactionLeavesMessagesWhole(t *testing.T) {
	const plain = `malformed array literal: time-out at 127.0.0.1:80 in postgresql; application/json is disabled, so disable hooks`
	for _, c := range []struct {
		remote     topology.Remote
		text, want string
	}{
		{topology.Remote{URL: "postgres://me@h/db?sslmode=disable"}, `user "me": postgres://me@h/db?sslmode=disable`, `user "***": postgres://***@h/db?***`},
		{topology.Remote{URL: "postgres://app:postgres@h", Username: "${USER}"}, "password postgres, for out.", "password ***, for ${USER}."},
		{topology.Remote{URL: "mqtt://h", Password: "1"}, "bad password: 1", "bad password: ***"},
		{topology.Remote{URL: "http://h/hook?sig=Qw3rTy8"}, `Post "http://h/hook?sig=Qw3rTy8": no Qw3rTy8 for a hook`, `Post "http://h/***?***": no *** for a hook`},
		{topology.Remote{URL: "http://h/T0/Pq7vZk2"}, "404: xPq7vZk2x is unknown", "404: x***x is unknown"},
		{
			topology.Remote{URL: "http://h", Headers: map[string]string{"Content-Type": "application/json", "X-Port": "80", "X-Key": "abc", "X-Team": "Hd5sFg1"}},
			"401: abc, Hd5sFg1", "401: ***, ***",
		},
	} {
		op := &topology.Operator{Name: "out", Sink: &topology.Connector{Remote: c.remote, Abilities: topology.Abilities{Medium: topology.Network}}}
		if strings.HasPrefix(c.remote.URL, "http") {
			op.Sink.Abilities.SecretPath = true
		}
		env := topology.New("t", op).Hide()
		env["USER"] = "out"
		got, secrets, lacks := Resolve(op.Sink.Remote, func(name string) string { return env[name] })
		if got.URL != c.remote.URL || lacks != nil {
			t.Errorf("%s resolves to %s, and lacks %v", c.remote.URL, got.URL, lacks)
		}
		if shown := secrets.Redact(plain + "; " + c.text); shown != plain+"; "+c.want {
			t.Errorf("with %+v it says:\n%s", c.remote, shown)
		}
	}
}
