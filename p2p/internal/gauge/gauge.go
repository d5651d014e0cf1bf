// Package gauge measures the machine that a daemon runs on. What cannot be
// measured is left out; it is never an error.
package gauge

import (
	"cmp"
	"math"
	"os"
	"strconv"
	"strings"

	logging "github.com/ipfs/go-log/v2"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// How many readings share one answer from the system. Asking is dear, and CPU
// shares over a shorter time are mostly noise, which the whole mesh would be told.
const (
	cpuEvery     = 3
	batteryEvery = 10
)

var log = logging.Logger("wlsp2p/gauge")

// A Gauge takes readings. It is not safe for concurrent use.
type Gauge struct {
	// Files that hold a percentage, in place of what the system would say.
	BatteryFile, LoadFile string

	readings    int
	busy, total float64 // CPU seconds of the machine, when last asked
	family      family
	cpu, load   float64
	battery     *float64
	charging    bool
}

// Read returns the metrics now. CPU shares cover the last few calls, so the first
// ones have none.
func (g *Gauge) Read() *wire.Metrics {
	m := new(wire.Metrics)
	if v, err := mem.VirtualMemory(); err == nil {
		m.MemoryTotal, m.MemoryFree = v.Total, v.Available
	}

	if g.readings%cpuEvery == 0 {
		busy, total := g.cpuSinceLast()
		g.cpu = share(busy, total)
		if g.LoadFile == "" {
			g.load = share(busy-g.family.cpuSinceLast(), total)
		}
	}
	if g.LoadFile != "" {
		if percent, ok := readPercent(g.LoadFile); ok {
			g.load = percent / 100
		}
	}

	if g.BatteryFile != "" {
		if percent, ok := readPercent(g.BatteryFile); ok {
			g.battery = &percent
		}
	} else if g.readings%batteryEvery == 0 {
		g.battery, g.charging = systemBattery()
	}
	g.readings++
	m.Cpu, m.Load, m.Battery, m.Charging = g.cpu, g.load, g.battery, g.charging
	return m
}

func (g *Gauge) cpuSinceLast() (busy, total float64) {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return 0, 0
	}
	t := times[0]
	nowBusy := t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
	nowTotal := nowBusy + t.Idle + t.Iowait
	if g.total > 0 {
		busy, total = nowBusy-g.busy, nowTotal-g.total
	}
	g.busy, g.total = nowBusy, nowTotal
	return busy, total
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(part/whole, 0), 1)
}

// readPercent reads a number such as "42" or "42.5%". Callers keep their last
// value when it fails, because a file is empty for a moment while it is rewritten.
func readPercent(path string) (float64, bool) {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(readWord(path), "%"), 64)
	if err != nil || math.IsNaN(percent) {
		log.Infow("expected a percentage", "file", path)
		return 0, false
	}
	return min(max(percent, 0), 100), true
}

func readWord(path string) string {
	b, _ := os.ReadFile(path)
	return strings.TrimSpace(string(b))
}

// Differ reports whether two readings are far enough apart to tell near peers.
func Differ(a, b *wire.Metrics) bool {
	const step = 0.05
	return math.Abs(a.Load-b.Load) >= step || math.Abs(a.Cpu-b.Cpu) >= 2*step ||
		math.Abs(float64(a.MemoryFree)-float64(b.MemoryFree)) > step*float64(a.MemoryTotal) ||
		(a.Battery == nil) != (b.Battery == nil) || a.GetBattery() != b.GetBattery() || a.Charging != b.Charging
}

// Crosses reports whether two readings are far enough apart to tell the whole mesh: the
// battery has moved by much, or they lie on two sides of a level that the scheduler heeds.
func Crosses(a, b *wire.Metrics) bool {
	battery := func(level float64) bool {
		return cmp.Compare(a.GetBattery(), level) != cmp.Compare(b.GetBattery(), level)
	}
	load := func(level float64) bool { return cmp.Compare(a.Load, level) != cmp.Compare(b.Load, level) }
	return (a.Battery == nil) != (b.Battery == nil) || a.Charging != b.Charging ||
		math.Abs(a.GetBattery()-b.GetBattery()) >= 5 || battery(20) || battery(30) || load(0.75) || load(0.9)
}
