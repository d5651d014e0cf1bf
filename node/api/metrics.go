package api

// Prometheus metrics. Each scrape asks the Daemon what a command would, so they
// cost nothing in between, and what leaves the mesh leaves no series behind.

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func metrics(d Daemon) handler {
	return handler{contentType: "text/plain", serve: func(w http.ResponseWriter, r *http.Request) error {
		about, errAbout := d.About(r.Context())
		peers, errPeers := d.Peers(r.Context())
		topologies, err := d.Topologies(r.Context())
		if about.Role == "guest" { // which is told of none
			err = nil
		}
		if err := errors.Join(errAbout, errPeers, err); err != nil {
			return err
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		s := scrape{promauto.With(registry)}
		s.gauge("daemon_info", "The daemon that answers; always 1.", "peer", "role", "version").
			WithLabelValues(about.Name, about.Role, about.Version).Set(1)
		s.peers(peers)
		s.topologies(topologies)
		s.operators(topologies)
		if sinks, ok := d.(interface{ Collectors() []prometheus.Collector }); ok {
			registry.MustRegister(sinks.Collectors()...)
		}
		// Two sinks may set one series, which must not cost all the others.
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
		return nil
	}}
}

type scrape struct{ promauto.Factory }

func (s scrape) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return s.NewGaugeVec(prometheus.GaugeOpts{Namespace: "wlsp2p", Name: name, Help: help}, labels)
}

func (s scrape) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return s.NewCounterVec(prometheus.CounterOpts{Namespace: "wlsp2p", Name: name, Help: help}, labels)
}

func (s scrape) peers(peers []Peer) {
	var (
		alive    = s.gauge("peer_alive", "1 if the member can be reached.", "peer", "kind", "role")
		cores    = s.gauge("peer_cores", "Cores that the peer offers.", "peer")
		cpu      = s.gauge("peer_cpu_ratio", "Share of the peer's CPU that is in use.", "peer")
		load     = s.gauge("peer_load_ratio", "Share of the peer's CPU that other programs use.", "peer")
		memory   = s.gauge("peer_memory_free_bytes", "Free memory on the peer.", "peer")
		battery  = s.gauge("peer_battery_ratio", "Charge of the peer's battery, if it has one.", "peer")
		diskFull = s.gauge("peer_disk_full", "1 if the daemon stores no more records, for lack of room.", "peer")
		rank     = s.gauge("peer_rank", "Operators go to a higher rank first.", "peer")
		received = s.counter("peer_received_bytes_total", "Bytes that this daemon has received from the peer.", "peer")
		sent     = s.counter("peer_sent_bytes_total", "Bytes that this daemon has sent to the peer.", "peer")
	)
	for _, p := range peers {
		if alive.WithLabelValues(p.Name, p.Kind, p.Role).Set(oneIf(p.Alive)); !p.Alive {
			continue // its figures are stale
		}
		cores.WithLabelValues(p.Name).Set(float64(p.Cores))
		cpu.WithLabelValues(p.Name).Set(p.CPU)
		load.WithLabelValues(p.Name).Set(p.Load)
		rank.WithLabelValues(p.Name).Set(p.Rank)
		if p.Kind == "daemon" {
			diskFull.WithLabelValues(p.Name).Set(oneIf(p.DiskFull))
		}
		if p.MemoryTotal > 0 {
			memory.WithLabelValues(p.Name).Set(float64(p.MemoryFree))
		}
		if p.Battery != nil {
			battery.WithLabelValues(p.Name).Set(*p.Battery / 100)
		}
		if !p.Self {
			received.WithLabelValues(p.Name).Add(float64(p.BytesIn))
			sent.WithLabelValues(p.Name).Add(float64(p.BytesOut))
		}
	}
}

func (s scrape) topologies(topologies []Status) {
	var (
		state   = s.gauge("topology_state", "1 for the state that the topology is in.", "topology", "state")
		voters  = s.gauge("topology_voters", "Keepers that vote on the topology's ledger.", "topology")
		done    = s.gauge("topology_progress_ratio", "Share of the sources' files that is committed.", "topology")
		utility = s.gauge("topology_utility", "What the topology's placement is worth.", "topology")
		delay   = s.gauge("topology_delay_seconds", "The controller's estimate of the delay along the critical path.", "topology")
		latency = s.gauge("topology_latency_seconds", "How long sampled records took from source to sink, in the last minute.", "topology", "quantile")
	)
	for _, t := range topologies {
		for _, word := range states {
			state.WithLabelValues(t.Name, word).Set(oneIf(t.State == word))
		}
		voters.WithLabelValues(t.Name).Set(float64(len(t.Voters)))
		if t.Progress.Total > 0 {
			done.WithLabelValues(t.Name).Set(float64(t.Progress.Done) / float64(t.Progress.Total))
		}
		setLatency(latency, t.Latency, t.Name)
		if u := t.UtilityDetail; u != nil {
			utility.WithLabelValues(t.Name).Set(u.Now)
			delay.WithLabelValues(t.Name).Set(u.DelayMs / 1000)
		}
	}
}

func (s scrape) operators(topologies []Status) {
	var (
		in         = s.counter("operator_records_in_total", "Records that the operator has taken.", "topology", "operator")
		out        = s.counter("operator_records_out_total", "Records that the operator has emitted.", "topology", "operator")
		failed     = s.counter("operator_errors_total", "Records on which the operator has failed.", "topology", "operator")
		late       = s.counter("operator_records_late_total", "Records that came after their window had closed.", "topology", "operator")
		rejects    = s.gauge("operator_rejects", "Records that the operator has refused, and that are kept.", "topology", "operator")
		queued     = s.gauge("operator_queued_records", "Records that the operator keeps until its consumers have them.", "topology", "operator")
		healthy    = s.gauge("operator_healthy", "1 if every instance of a connector or lookup reaches what it is for.", "topology", "operator")
		buffered   = s.gauge("operator_buffer_bytes", "What the operator's buffer holds.", "topology", "operator")
		bufferMax  = s.gauge("operator_buffer_max_bytes", "What the operator's buffer can hold.", "topology", "operator")
		dropped    = s.counter("operator_buffer_dropped_total", "Records that the operator's full buffer has dropped.", "topology", "operator")
		instances  = s.gauge("operator_instances", "Instances of the operator.", "topology", "operator")
		bottleneck = s.gauge("operator_bottleneck", "1 if the operator holds the sources back, and nothing can help it.", "topology", "operator")
		workers    = s.gauge("operator_workers", "Workers of the operator on a peer.", "topology", "operator", "peer")
		latency    = s.gauge("operator_latency_seconds", "How long sampled records took to this end of the graph, in the last minute.", "topology", "operator", "quantile")
	)
	for _, t := range topologies {
		for name, op := range t.Operators {
			in.WithLabelValues(t.Name, name).Add(float64(op.In))
			out.WithLabelValues(t.Name, name).Add(float64(op.Out))
			failed.WithLabelValues(t.Name, name).Add(float64(op.Errors))
			late.WithLabelValues(t.Name, name).Add(float64(op.Late))
			instances.WithLabelValues(t.Name, name).Set(float64(len(op.Instances)))
			bottleneck.WithLabelValues(t.Name, name).Set(oneIf(t.Bottleneck == name))
			queued.WithLabelValues(t.Name, name).Set(float64(op.Queued))
			rejects.WithLabelValues(t.Name, name).Set(float64(op.Rejects))
			setLatency(latency, op.Latency, t.Name, name)
			if op.State != "" {
				healthy.WithLabelValues(t.Name, name).Set(oneIf(op.State == HealthOK))
			}
			if op.Buffer != nil {
				buffered.WithLabelValues(t.Name, name).Set(float64(op.Buffer.Bytes))
				bufferMax.WithLabelValues(t.Name, name).Set(float64(op.Buffer.Max))
				dropped.WithLabelValues(t.Name, name).Add(float64(op.Buffer.Dropped))
			}
			for _, instance := range op.Instances {
				workers.WithLabelValues(t.Name, name, instance.Peer).Add(float64(instance.Workers))
			}
		}
	}
}

func setLatency(gauge *prometheus.GaugeVec, l *Latency, labels ...string) {
	if l != nil {
		gauge.WithLabelValues(append(labels, "0.5")...).Set(l.MedianMs / 1000)
		gauge.WithLabelValues(append(labels, "0.99")...).Set(l.P99Ms / 1000)
	}
}

var states = []string{Pending, Running, Finished, Failed, Stopped}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
