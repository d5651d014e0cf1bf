package opcua

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestAServer(t *testing.T) {
	server, err := testserver.OPCUA(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	defer server.Kill()
	open := func(t *testing.T, keys string) *ct.Source {
		env, err := ct.Load(t, Definitions(), server.Dir, topology.RoleSource, "{type: opcua, url: opc.tcp://"+server.Addr+", every: 10ms, "+keys+"}")
		ct.Must(t, err)
		return ct.Open(t, NewSource, env, nil)
	}
	const level = `nodes: {level: "nsu=urn:plant;s=Level"}, `

	t.Run("each change gives a record of all the nodes", func(t *testing.T) {
		s := open(t, "nodes: {level: ns=2;s=Level, on: ns=2;s=Running}")
		s.Expect(`{"level":0.1,"on":true}`)
		ct.Must(t, server.Set("Level", "1.5", "2.5", "3.5"))
		s.Expect(`{"level":1.5,"on":true}`, `{"level":2.5,"on":true}`, `{"level":3.5,"on":true}`)
		ct.Must(t, server.Set("Level", "null"))
		s.Expect(`{"level":null,"on":true}`)
		s.Await("level is null, since the server says")
		if !strings.HasPrefix(s.Records[1].Meta, `{"timestamp":1`) {
			t.Errorf("the meta is %s", s.Records[1].Meta)
		}

		server.Kill()
		s.Await("the subscription has ended")
		ct.Must(t, server.Start(ct.Context(t)))
		s.Expect(`{"level":0.1,"on":true}`)
	})

	t.Run("values", func(t *testing.T) {
		var nodes []string
		for _, name := range strings.Fields("Count Name Since Raw Grid Label Range") {
			nodes = append(nodes, fmt.Sprintf("%s: ns=2;s=%[1]s", name))
		}
		open(t, "nodes: {"+strings.Join(nodes, ", ")+"}").Expect(
			`{"Count":9007199254740993,"Name":"é\"","Since":"2026-03-01T08:00:00Z","Raw":"/w==","Grid":[[1,2],[3,4]],"Label":"full","Range":{"Low":0,"High":9}}`)
		open(t, "nodes: {x: ns=2;s=Missing}").Await("cannot subscribe to x (ns=2;s=Missing)")
		open(t, "nodes: {x: nsu=urn:other;i=1}").Await("urn:plant")
	})

	t.Run("security", func(t *testing.T) {
		key, err := os.ReadFile(server.Dir + "/client.key")
		ct.Must(t, err)
		own, login := fmt.Sprintf("cert: client.pem, key: %q", key), "username: "+testserver.User+", password: "
		admitted := func(keys string) {
			t.Helper()
			s := open(t, level+keys)
			s.Expect(`{"level":0.1}`)
			ct.Must(t, s.Close())
		}
		refused := func(keys, words string) string {
			t.Helper()
			s := open(t, level+keys)
			defer s.Close()
			return s.Await(words)
		}
		thumbprint := regexp.MustCompile(`[0-9A-F]{40}`).FindString(refused("tls: {"+own+"}", "not trusted"))
		refused("tls: {ca: client.pem, "+own+"}", "not trusted")
		refused(login+"wrong", "gives no session")
		admitted(login + testserver.Password)
		admitted("security: sign, tls: {" + own + "}, thumbprint: " + strings.ToLower(thumbprint))
		admitted("tls: {ca: server.pem, " + own + "}, " + login + testserver.Password)
		if log := server.Log(); !strings.Contains(log, "channel Sign\n") || !strings.Contains(log, "channel SignAndEncrypt\n") {
			t.Errorf("the server has logged:\n%s", log)
		}
	})
}

func TestChoosingAnEndpoint(t *testing.T) {
	endpoint := func(policy string) *ua.EndpointDescription {
		return &ua.EndpointDescription{
			SecurityMode: ua.MessageSecurityModeSign, SecurityPolicyURI: policy, UserIdentityTokens: []*ua.UserTokenPolicy{{TokenType: ua.UserTokenTypeUserName}},
		}
	}
	all := []*ua.EndpointDescription{endpoint(ua.SecurityPolicyURIBasic256), endpoint(ua.SecurityPolicyURIBasic256Sha256), endpoint("unknown")}
	if got, err := choose(all, ua.MessageSecurityModeSign, ua.UserTokenTypeUserName); got != all[1] {
		t.Errorf("got %v and %v", got, err)
	}
	for mode, want := range map[ua.MessageSecurityMode]string{ua.MessageSecurityModeSign: "demands a login", ua.MessageSecurityModeNone: "are sign"} {
		if _, err := choose(all, mode, ua.UserTokenTypeAnonymous); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v", mode, err)
		}
	}
}

func TestABacklogOfChangesKeepsItsOrder(t *testing.T) {
	var notices, got []string
	row := newRow([]node{{Name: "a"}, {Name: "b"}}, connector.NewHealth(nil, func(text string) { notices = append(notices, text) }))
	at := func(node uint32, second int64, status ua.StatusCode) *ua.MonitoredItemNotification {
		return &ua.MonitoredItemNotification{ClientHandle: node, Value: &ua.DataValue{Value: ua.MustVariant(second), SourceTimestamp: time.Unix(second, 0), Status: status}}
	}
	for _, changes := range [][]*ua.MonitoredItemNotification{{at(0, 1, 0)}, {at(0, 4, overflowed), at(0, 3, 0), at(1, 2, 0), at(1, 5, 0), at(9, 6, 0)}, nil} {
		for r := range row.apply(changes) {
			got = append(got, string(r.Data))
		}
	}
	if want := `[{"a":1,"b":2} {"a":4,"b":2} {"a":3,"b":5}]`; fmt.Sprint(got) != want || len(notices) != 1 {
		t.Errorf("got %s and the notices %q, want %s and one", got, notices, want)
	}
}

func TestMistakes(t *testing.T) {
	for keys, want := range map[string]string{
		"url: tcp://h, nodes: {a: i=1}":                       "must be opc.tcp://",
		"url: opc.tcp://me:hunter2@h, nodes: {a: i=1}":        "a login goes in",
		"url: opc.tcp://h, nodes: {a: Level}":                 "a node id",
		"url: opc.tcp://h, nodes: {a: i=1}, security: sign":   "a certificate of its own",
		"url: opc.tcp://h, nodes: {a: i=1}, thumbprint: ABCD": "proves nothing",
	} {
		_, err := ct.Load(t, Definitions(), t.TempDir(), topology.RoleSource, "{type: opcua, "+keys+"}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", keys, err, want)
		}
	}
}
