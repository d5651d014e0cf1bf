package runner

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A port admits one receiver at a time.
type port struct {
	t           *testing.T
	held        chan bool
	connections int
}

func (p *port) Receive(ctx context.Context, _ *connector.Queue) error {
	select {
	case p.held <- true:
	default:
		p.t.Error("two receivers want the port")
		return connector.Fatal(errors.New("it is taken"))
	}
	p.connections++
	<-ctx.Done()
	<-p.held
	return nil
}

// sourceGraph returns a graph of incarnation x, whose MQTT source is named in.
func sourceGraph(t *testing.T, change func(*topology.Connector)) *plan.Graph {
	top := plantest.Topology("in:mqtt out:sink<in")
	if change != nil {
		change(top.Operator("in").Source)
	}
	g, err := plan.Compile(top)
	ct.Must(t, err)
	g.Deploy = &wire.Deploy{Name: top.Name, Incarnation: "x"}
	return g
}

func otherTopic(c *topology.Connector) { c.Topics = []string{"other"} }

func openOn(t *testing.T, all *connections, p *port, g *plan.Graph, checkpoint []byte) (*connection, []byte) {
	spec := g.Stage("in").Connector()
	env := connector.Env{Spec: spec, Topology: g.Deploy.Name, Incarnation: g.Deploy.Incarnation, Operator: "in"}
	h, checkpoint, err := all.open(t.Context(), newConnection(env, spec, p), instance.Open{Checkpoint: checkpoint})
	ct.Must(t, err)
	synctest.Wait()
	return h, checkpoint
}

func TestOnlyAnUnchangedSourceTakesItsQueueOver(t *testing.T) {
	fresh := sourceGraph(t, nil)
	fresh.Deploy.Incarnation = "y"
	for next, want := range map[*plan.Graph]int{sourceGraph(t, nil): 1, sourceGraph(t, otherTopic): 2, fresh: 2} {
		synctest.Test(t, func(t *testing.T) {
			all, p := new(connections), &port{t: t, held: make(chan bool, 1)}
			h, checkpoint := openOn(t, all, p, sourceGraph(t, nil), nil)
			time.AfterFunc(time.Second, func() { all.park(t.Context(), h) }) // its instance is slow to end
			successor, _ := openOn(t, all, p, next, checkpoint)
			if time.Sleep(2 * parkFor); p.connections != want || len(p.held) != 1 {
				t.Errorf("of %d connections %d are left, want %d and 1", p.connections, len(p.held), want)
			}
			all.close(successor)
		})
	}
}

func TestAParkedQueueClosesOnceNoInstanceWillCome(t *testing.T) {
	assign := func(g *plan.Graph, peers ...string) func(*connections) {
		head := &wire.Head{Incarnation: "x", Plan: &wire.Plan{}}
		for _, peer := range peers {
			head.Plan.Instances = append(head.Plan.Instances, &wire.Instance{Stage: "in", Peer: peer})
		}
		return func(all *connections) { all.assigned(&plan.Placement{Graph: g, Head: head}, "self") }
	}
	list := func(state wire.State, hosts ...string) func(*connections) {
		return func(all *connections) {
			all.listed(&wire.Listing{Name: "t", Incarnation: "x", State: state, Hosts: hosts}, "self")
		}
	}
	renamed, err := plan.Compile(plantest.Topology("other:mqtt out:sink<other"))
	ct.Must(t, err)
	for name, c := range map[string]struct {
		news func(*connections)
		want time.Duration
	}{
		"it has no place yet":      {assign(sourceGraph(t, nil)), parkFor},
		"it stays":                 {assign(sourceGraph(t, nil), "self"), parkFor},
		"it moves":                 {assign(sourceGraph(t, nil), "other"), 0},
		"it is changed":            {assign(sourceGraph(t, otherTopic), "self"), 0},
		"it is renamed":            {assign(renamed), 0},
		"its topology is updated":  {list(wire.State_STATE_RUNNING), parkFor},
		"its topology has left":    {list(wire.State_STATE_RUNNING, "other"), 0},
		"its topology has stopped": {list(wire.State_STATE_STOPPED), 0},
	} {
		for _, newsFirst := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				all, p, began := new(connections), &port{t: t, held: make(chan bool, 1)}, time.Now()
				h, _ := openOn(t, all, p, sourceGraph(t, nil), nil)
				if newsFirst {
					c.news(all)
				}
				go all.park(t.Context(), h)
				if synctest.Wait(); !newsFirst {
					c.news(all)
				}
				if <-h.closed; time.Since(began) != c.want || len(p.held) > 0 {
					t.Errorf("%s: it closes after %v, want %v", name, time.Since(began), c.want)
				}
			})
		}
	}
}

func TestEndSession(t *testing.T) {
	ctx := ct.Context(t)
	broker, err := testserver.Mosquitto(ctx, t.TempDir())
	ct.Must(t, err)
	t.Cleanup(broker.Kill)
	s := NewDaemon(ctx, loneMesh{}, Config{Connectors: servers(t)})
	g := sourceGraph(t, func(c *topology.Connector) { c.URL, c.QoS = broker.URL("${BROKER_PASSWORD}"), 1 })
	fails := func(words string) {
		t.Helper()
		if err := s.EndSession(ctx, g, "in"); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want the words %q", err, words)
		}
	}
	ct.Must(t, s.EndSession(ctx, g, "out"))
	fails("no value for BROKER_PASSWORD")
	t.Setenv("BROKER_PASSWORD", testserver.Password)

	r := &Runner{daemon: s, given: instance.Start{Graph: g}, stage: g.Stage("in"), ctx: ctx}
	r.resolve()
	ct.Must(t, r.prepareConnector(r.stage.Connector()))
	_, err = r.connect(instance.Open{})
	ct.Must(t, err)
	chunk, err := r.connection.Read(ctx, 1) // which has its subscriptions
	ct.Must(t, err)
	go s.connections.park(ctx, r.connection)
	ct.Must(t, s.EndSession(ctx, g, "in"))
	ct.Open(t, mqtt.NewSource, r.env(), chunk.Checkpoint).Await("has lost the session")
	if r.connection.alive.Err() == nil {
		t.Error("the parked connection is still open")
	}

	broker.Kill()
	t.Setenv("BROKER_ADDRESS", broker.Addr)
	g = sourceGraph(t, func(c *topology.Connector) { c.URL = "mqtt://${BROKER_ADDRESS}" })
	fails("operator in: cannot reach the broker at ${BROKER_ADDRESS}")
}
