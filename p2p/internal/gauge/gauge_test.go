package gauge

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "percent")
	g := Gauge{BatteryFile: path, LoadFile: path}
	if m := g.Read(); m.Battery != nil || m.Load != 0 {
		t.Errorf("without the file: %v", m)
	}
	for _, step := range []struct {
		content string
		want    float64
	}{{"42.5\n", 42.5}, {"", 42.5}, {"NaN", 42.5}, {" 7% ", 7}, {"250", 100}} {
		write(t, path, step.content)
		if m := g.Read(); m.GetBattery() != step.want || m.Load != step.want/100 {
			t.Errorf("after %q: %v", step.content, m)
		}
	}
}

func TestOnlyBigChangesAreForTheWholeMesh(t *testing.T) {
	battery := func(percent float64) *wire.Metrics { return &wire.Metrics{Battery: &percent} }
	for _, c := range []struct {
		a, b *wire.Metrics
		want bool
	}{
		{battery(80), battery(76), false},
		{battery(80), battery(75), true},
		{battery(20), battery(19), true},
		{battery(29), battery(30), true},
		{battery(0), &wire.Metrics{}, true},
		{&wire.Metrics{Charging: true}, &wire.Metrics{}, true},
		{&wire.Metrics{Load: 0.7, Cpu: 1, MemoryFree: 9}, &wire.Metrics{}, false},
		{&wire.Metrics{Load: 0.74}, &wire.Metrics{Load: 0.76}, true},
		{&wire.Metrics{Load: 0.91}, &wire.Metrics{Load: 0.89}, true},
	} {
		if Crosses(c.a, c.b) != c.want {
			t.Errorf("from %v to %v, want %v", c.a, c.b, c.want)
		}
	}
}
