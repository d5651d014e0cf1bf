package prometheus

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// maxSeries is how many sets of labels one sink holds.
const maxSeries = 10_000

// A gauge holds the latest value of each of a sink's series.
type gauge struct {
	desc *prometheus.Desc

	mu     sync.Mutex
	series map[string]sample // by their labels' values
	expire time.Duration     // 0 is never
	swept  time.Time
}

type sample struct {
	labels []string
	value  float64
	set    time.Time
}

func (g *gauge) set(labels []string, value float64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := fmt.Sprintf("%q", labels)
	if _, known := g.series[key]; !known && len(g.series) >= maxSeries {
		if time.Since(g.swept) >= time.Second { // and not for each of many records that are refused
			g.sweep()
		}
		if len(g.series) >= maxSeries {
			return fmt.Errorf("its labels are new, and the metric has the limit of %d series; use labels with fewer values, or `expire:`", maxSeries)
		}
	}
	g.series[key] = sample{labels, value, time.Now()}
	return nil
}

// sweep drops the series that have expired. Its caller holds the lock.
func (g *gauge) sweep() {
	g.swept = time.Now()
	maps.DeleteFunc(g.series, func(_ string, s sample) bool { return g.expire > 0 && g.swept.Sub(s.set) >= g.expire })
}

// Describe describes nothing, which lets several sinks have one metric.
func (*gauge) Describe(chan<- *prometheus.Desc) {}

func (g *gauge) Collect(metrics chan<- prometheus.Metric) {
	g.mu.Lock()
	g.sweep()
	samples := slices.Collect(maps.Values(g.series))
	g.mu.Unlock()
	for _, s := range samples {
		metrics <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, s.value, s.labels...) // the sink has checked the names
	}
}

// keepFor is how long a gauge waits for its sink's next instance, as in an update.
const keepFor = 30 * time.Second

// gauges are those of a daemon's sinks.
type gauges struct {
	mu   sync.Mutex
	held map[string]*holding // by sink and metric
}

type holding struct {
	*gauge
	sinks int // that have it open
	shown int // those of them that leave it to the daemon to serve
}

// open returns the gauge of a name, with the values that an earlier instance has left, and what closes it.
func (all *gauges) open(name string, desc *prometheus.Desc, shown bool) (_ *gauge, closeIt func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	name += desc.String()
	h := all.held[name]
	if h == nil {
		h = &holding{gauge: &gauge{desc: desc, series: map[string]sample{}}}
		all.held[name] = h
	}
	count := func(by int) {
		if h.sinks += by; shown {
			h.shown += by
		}
	}
	count(1)
	return h.gauge, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		count(-1)
		time.AfterFunc(keepFor, func() {
			all.mu.Lock()
			defer all.mu.Unlock()
			if h.sinks == 0 && all.held[name] == h {
				delete(all.held, name)
			}
		})
	}
}

// Describe describes nothing, since sinks come and go.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

func (all *gauges) Collect(metrics chan<- prometheus.Metric) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, h := range all.held {
		if h.shown > 0 {
			h.Collect(metrics)
		}
	}
}
