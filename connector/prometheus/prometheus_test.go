package prometheus

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func connect(t *testing.T, d connector.Definition, expire string) connector.Sender {
	sink, err := d.NewSender(ct.Env(topology.Remote{Options: map[string]string{"metric": "m", "value": "v", "labels": "at.room", "expire": expire}}))
	ct.Must(t, err)
	ct.Must(t, sink.Connect(t.Context()))
	return sink
}

func scrape(t *testing.T, d connector.Definition) (series []string) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(d.Metrics)
	families, err := registry.Gather()
	ct.Must(t, err)
	for _, family := range families {
		for _, m := range family.Metric {
			series = append(series, fmt.Sprintf("%s=%s %v", m.Label[0].GetName(), m.Label[0].GetValue(), m.Gauge.GetValue()))
		}
	}
	return series
}

func in(room, value any) string { return fmt.Sprintf(`{"at":{"room":%v},"v":%v}`, room, value) }

func TestAGaugeHasTheLatestValuesAndOutlastsAnUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := Definitions()[0]
		sink := connect(t, d, "")
		items := ct.Items(in(1, 1), in(1, `" 2.5\n"`), in(2, true), `{"v":-3}`, in(3, `"NaN"`), in(3, "null"), in("[]", 1), in(`"`+strings.Repeat("x", 2000)+`"`, 1), `{}`)
		if got := ct.Send(t, sink, items); !slices.Equal(got, []int{4, 5, 6, 7, 8}) {
			t.Errorf("it refuses %v", got)
		}
		ct.Must(t, sink.Close())
		if got := scrape(t, d); got != nil {
			t.Errorf("a closed sink leaves %q", got)
		}
		sink = connect(t, d, "")
		time.Sleep(2 * keepFor)
		if got := scrape(t, d); !slices.Equal(got, []string{"at_room= -3", "at_room=1 2.5", "at_room=2 1"}) {
			t.Errorf("the next instance has %q", got)
		}
		ct.Must(t, sink.Close())
		time.Sleep(2 * keepFor)
		if connect(t, d, ""); scrape(t, d) != nil {
			t.Error("the values are kept for good")
		}
	})
}

func TestSeriesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := Definitions()[0]
		sink := connect(t, d, "1m")
		var records []string
		for n := range maxSeries + 1 {
			records = append(records, in(n, 0))
		}
		if got := ct.Send(t, sink, ct.Items(append(records, in(0, 1))...)); !slices.Equal(got, []int{maxSeries}) {
			t.Errorf("it refuses %v", got)
		}
		time.Sleep(time.Minute)
		if ct.Send(t, sink, ct.Items(in(-1, 7))); !slices.Equal(scrape(t, d), []string{"at_room=-1 7"}) {
			t.Error("series that have expired make no room")
		}
	})
}
