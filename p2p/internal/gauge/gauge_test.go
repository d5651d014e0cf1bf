package gauge

import (
	"os"
	"path/filepath"
	"testing"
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
