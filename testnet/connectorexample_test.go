package testnet_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

func TestTheSensorsExample(t *testing.T) {
	t.Parallel()
	ctx, dir, hook := ct.Context(t), t.TempDir(), newWebhook(t)
	broker, err := testserver.Mosquitto(ctx, dir, "log_type all")
	ct.Must(t, err)
	defer broker.Kill()
	for _, name := range []string{"topology.yaml", "silence.js"} {
		text, err := os.ReadFile(filepath.Join("../examples/sensors", name))
		ct.Must(t, err)
		ct.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(string(text), "seconds: 120", "seconds: 0.2", 1)), 0o600))
	}
	running, stop := context.WithCancel(ctx)
	run := exec.CommandContext(running, binary, "run", filepath.Join(dir, "topology.yaml"))
	run.Env = append(os.Environ(), "MQTT_URL="+broker.URL(testserver.Password), "WEBHOOK_URL="+hook.URL, "TMPDIR="+dir)
	run.Dir = dir
	run.Stderr, run.Cancel = t.Output(), func() error { return run.Process.Signal(os.Interrupt) }
	ct.Must(t, run.Start())
	defer stop()
	ct.Must(t, mesh.Await(ctx, func() error {
		if !strings.Contains(broker.Log(), "Sending SUBACK") {
			return fmt.Errorf("nobody has subscribed:\n%s", broker.Log())
		}
		return nil
	}))

	start := time.Now().Add(-time.Hour).Truncate(5 * time.Minute).Unix()
	at := func(sensor string, second int64, value float64) string {
		return fmt.Sprintf(`{"sensor":%q,"time":%d,"value":%v}`, sensor, start+second, value)
	}
	env := ct.Env(topology.Remote{URL: broker.URL(testserver.Password), Topics: []string{"sensors/any"}, QoS: 1})
	env.Spec.Format = topology.FormatLines
	sensors, err := mqtt.NewSink(env)
	ct.Must(t, err)
	defer sensors.Close()
	ct.Must(t, sensors.Connect(ctx))
	hook.down.Store(true)
	nameless := fmt.Sprintf(`{"time":%d,"value":1}`, start-1) // whose window closes first
	ct.Send(t, sensors, ct.Items(nameless, at("attic", 0, 20), at("cellar", 60, 9),
		`"offline"`, `"{\"t\":nan}"`, `""`, `{"sensor":"timeless"}`, at("attic", 299, 21), at("attic", 320, 30)))

	ct.Must(t, mesh.Await(ctx, func() error {
		got := sqlite(ctx, filepath.Join(dir, "sensors.db"), "SELECT sensor, readings, mean FROM averages ORDER BY sensor")
		if want := []string{"attic|2|20.5", "cellar|1|9"}; !slices.Equal(got, want) {
			return fmt.Errorf("the averages are %q, and not %q", got, want)
		}
		return nil
	}))
	hook.down.Store(false)
	ct.Must(t, mesh.Await(ctx, func() error {
		want := `{"sensor":"cellar","silent_for_s":0.2,"last":` + at("cellar", 60, 9) + "}"
		if got, _ := hook.received(); !slices.Contains(got, want) {
			return fmt.Errorf("the alerts are %q, and lack %s", got, want)
		}
		return nil
	}))

	stop()
	_ = run.Wait() // which reports the cancellation
	rejects, err := os.ReadFile(filepath.Join(dir, "sensors.rejects.jsonl"))
	ct.Must(t, err)
	for _, want := range []string{`"record":"offline"`, `"record":"{\"t\":nan}"`, `"record":{"sensor":"timeless"}`, `"operator":"database"`} {
		if !strings.Contains(string(rejects), want) || strings.Count(string(rejects), "\n") != 4 || !run.ProcessState.Success() {
			t.Errorf("it has ended with %v, and its rejects are not four with %s:\n%s", run.ProcessState, want, rejects)
		}
	}
}
