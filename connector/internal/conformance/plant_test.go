package conformance

import (
	"fmt"
	"testing"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// device keeps only the last record.
func device(t *testing.T) fixture {
	server, err := testserver.Modbus(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	both := "{type: modbus, url: modbus://" + server.Addr + ", %s: {n: {register: 0, type: int64}, s: {register: 4, type: string, length: 8}}}"
	return fixture{sink: fmt.Sprintf(both, "write"), source: fmt.Sprintf(both, "read"), own: func(b *bench) {
		b.write()
		d, env := b.deploy(topology.RoleSource, b.source)
		ct.Open(t, d.NewReceiver, env, nil).Expect(records[len(records)-1])
	}}
}

func controller(t *testing.T) fixture {
	server, err := testserver.OPCUA(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	source := fmt.Sprintf("{type: opcua, url: opc.tcp://%s, username: %s, password: %s, nodes: {n: ns=2;s=Count}}", server.Addr, testserver.User, testserver.Password)
	return fixture{source: source, own: func(b *bench) {
		d, env := b.deploy(topology.RoleSource, b.source)
		s := ct.Open(t, d.NewReceiver, env, nil)
		s.Expect(`{"n":9007199254740993}`)
		ct.Must(t, server.Set("Count", "1", "2"))
		s.Expect(`{"n":1}`, `{"n":2}`)
	}}
}
