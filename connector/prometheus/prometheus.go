// Package prometheus is a sink that keeps the latest value of each series, for Prometheus to scrape
// from its daemon's /metrics, or from an address of its own.
package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// Definitions returns the Prometheus sink.
func Definitions() []connector.Definition {
	all := &gauges{held: map[string]*holding{}}
	return []connector.Definition{{
		Type: "prometheus", Doc: "Keeps a gauge for Prometheus to scrape.",
		Keys: []connector.Key{
			{Name: "metric", Required: true, Doc: "The gauge's name, such as `room_temperature_celsius`"},
			{Name: "value", Required: true, Parse: topology.StoreField("value"), Doc: "The field that has the number. `true` is 1, and `false` 0"},
			topology.KeyFields("labels", "The fields that become labels, such as `[room]`"),
			{Name: "expire", Type: connector.Duration, Implied: "Never", Doc: "Drops a series that has had no record for so long"},
			web.KeyListen("Serves the gauge at this address, such as `127.0.0.1:9464`, to anyone, and not at the daemon's `/metrics`", false),
		},
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{Pinned: true} },
		Check:     check, NewSender: all.newSink, Metrics: all,
	}}
}

var (
	metricSyntax = regexp.MustCompile(`^[a-zA-Z_:][\w:]*$`)
	labelSyntax  = regexp.MustCompile(`^_?[a-zA-Z]\w*$`)
	separators   = strings.NewReplacer(".", "_", "-", "_", " ", "_")
)

func labelNames(s *connector.Settings) (names []string) {
	for _, field := range s.Fields("labels") {
		names = append(names, separators.Replace(field.Name()))
	}
	return names
}

func check(s *connector.Settings, complain connector.Complain) {
	web.CheckListen(s, complain)
	if metric := topology.WithoutReferences(s.Option("metric")); metric != "" && !metricSyntax.MatchString(metric) || strings.HasPrefix(metric, "wlsp2p_") {
		complain("metric", "%s cannot name a metric; use letters, digits and _, and start with neither a digit nor wlsp2p_", connector.Quote(metric))
	}
	names := labelNames(s)
	for i, name := range names {
		if !labelSyntax.MatchString(topology.WithoutReferences(name)) || slices.Contains(names[:i], name) {
			complain("labels", "%s cannot name a label, or names two; rename the field in a query, with letters, digits and _", connector.Quote(name))
		}
	}
}

const (
	maxLabelBytes = 1024 // of all the values of one series
	maxScrapers   = 16
)

type sink struct {
	env    connector.Env
	all    *gauges
	desc   *prometheus.Desc
	value  template.Field
	labels []template.Field

	gauge   *gauge
	closers []func()
}

func (all *gauges) newSink(env connector.Env) (connector.Sender, error) {
	s := &sink{env: env, all: all, value: template.ParseField(env.Option("value")), labels: env.Spec.Fields("labels")}
	s.desc = prometheus.NewDesc(env.Option("metric"), "The latest value that a topology has set.", labelNames(env.Spec), nil)
	return s, s.desc.Err()
}

func (s *sink) Connect(context.Context) error {
	_ = s.Close() // which cannot fail
	env := s.env
	g, closeGauge := s.all.open(env.Incarnation+env.Topology+"/"+env.Operator, s.desc, env.Spec.Listen == "")
	s.gauge, s.closers = g, []func(){closeGauge}
	g.mu.Lock()
	g.expire, _ = time.ParseDuration(env.Option("expire")) // 0 if there is none
	g.mu.Unlock()
	switch {
	case env.Spec.Listen != "":
		return s.serve()
	case env.Scratch:
		env.Health.Notice("under `run` Prometheus has no daemon to scrape; give the sink `listen:`, or deploy the topology")
	default:
		env.Health.OK("at /metrics of its daemon")
	}
	return nil
}

func (s *sink) serve() error {
	listener, err := net.Listen("tcp", s.env.Spec.Listen)
	if err != nil {
		return fmt.Errorf("%w; free that address, or change `listen:`", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.gauge)
	server := &http.Server{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), ReadTimeout: web.DefaultTimeout, WriteTimeout: web.DefaultTimeout}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxScrapers)) }() // until it is closed
	s.closers = append(s.closers, func() { _, _ = server.Close(), listener.Close() })
	s.env.Health.OK(fmt.Sprintf("listening on http://%s/metrics", listener.Addr()))
	return nil
}

func (s *sink) Send(_ context.Context, items []connector.Item) (int, error) {
	for i, item := range items {
		if err := s.set(item.Record); err != nil {
			return i, connector.Rejected(err)
		}
	}
	return len(items), nil
}

func (s *sink) set(r record.Record) error {
	value, err := s.value.Value(r)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(value.Text())
	text = cmp.Or(map[string]string{"true": "1", "false": "0"}[text], text)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !record.IsNumber([]byte(text)) {
		return fmt.Errorf("the field %s is not a number", s.value)
	}
	labels, size := make([]string, len(s.labels)), 0
	for i, field := range s.labels {
		if value, missing := field.Value(r); missing == nil && string(value) != "null" { // to Prometheus, an empty label is none
			if labels[i], err = value.Scalar(); err != nil {
				return fmt.Errorf("the label %s %w", field, err)
			}
		}
		if size += len(labels[i]); size > maxLabelBytes {
			return fmt.Errorf("its labels exceed the limit of %d bytes", maxLabelBytes)
		}
	}
	return s.gauge.set(labels, number)
}

func (s *sink) Close() error {
	for _, closeIt := range s.closers {
		closeIt()
	}
	s.closers = nil
	return nil
}
