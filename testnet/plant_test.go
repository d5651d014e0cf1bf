package testnet_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

func TestThePlantExample(t *testing.T) {
	t.Parallel()
	ctx, dir := ct.Context(t), t.TempDir()
	heater, err := testserver.Modbus(ctx, dir)
	ct.Must(t, err)
	defer func() { heater.Kill() }()
	tank, err := testserver.OPCUA(ctx, dir)
	ct.Must(t, err)
	defer tank.Kill()
	run := exec.CommandContext(ctx, binary, "run", "../examples/plant/topology.yaml")
	run.Env, run.Stderr = append(os.Environ(), "MODBUS_URL=modbus://"+heater.Addr, "OPCUA_URL=opc.tcp://"+tank.Addr, "TMPDIR="+dir), t.Output()
	out, err := run.StdoutPipe()
	ct.Must(t, err)
	ct.Must(t, run.Start())
	shown := json.NewDecoder(out)
	await := func(setpoint int) {
		t.Helper()
		for line := json.RawMessage(nil); !strings.Contains(string(line), fmt.Sprintf(`"setpoint":%d,`, setpoint)); {
			ct.Must(t, shown.Decode(&line))
		}
	}
	await(20)
	ct.Must(t, tank.Set("Level", "0.8"))
	await(65)

	heater.Kill() // which forgets its set point
	ct.Must(t, heater.Start(ctx))
	await(0)
	await(65)
	ct.Must(t, run.Process.Signal(os.Interrupt))
	ct.Must(t, run.Wait())
}
