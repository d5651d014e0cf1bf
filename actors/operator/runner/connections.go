package runner

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// parkFor is how long a connection waits for its next instance, unless it is told that none will come.
const parkFor = 30 * time.Second

// connections holds the connections of a daemon's network sources, at most one for each
// operator of a topology, or each share of that. They belong here and not to an instance, so that a source that
// restarts, as in an update, misses nothing that is sent only to those who are connected.
type connections struct {
	mu   sync.Mutex
	held map[sourceName]*connection
}

type sourceName struct {
	topology, operator string
	share              topology.Share
}

// A connection is a network source's receiver with its queue. It is in use by one instance, or
// parked (kept open between two instances), or closing.
type connection struct {
	*connector.Queue
	name    sourceName
	env     connector.Env
	written *topology.Connector // its settings, before their secrets are filled in

	alive  context.Context // of the connection
	cut    context.CancelFunc
	parked chan struct{} // whoever receives from it has the connection, and must park or close it
	closed chan struct{}

	// Under the lock of connections.
	unwanted bool               // by the latest plan
	evict    context.CancelFunc // ends its parking
}

func newConnection(env connector.Env, written *topology.Connector, r connector.Receiver) *connection {
	h := &connection{
		name: sourceName{env.Topology, env.Operator, env.Spec.Share}, env: env, written: written,
		parked: make(chan struct{}), closed: make(chan struct{}), evict: func() {},
	}
	h.alive, h.cut = context.WithCancel(context.Background())
	h.Queue = connector.NewQueue(h.alive, env, connector.Wary(r))
	return h
}

// open returns the connection that reads on from where the ledger stands, and the checkpoint
// to store. That is the parked one if it fits, and else next. Its predecessor is closed
// before next connects, so the two never compete for a session or a port.
func (t *connections) open(ctx context.Context, next *connection, at instance.Open) (*connection, []byte, error) {
	for last := t.add(next); last != next; last = t.add(next) {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-last.closed:
		case <-last.parked:
			if last.serves(next.env) && last.Resume(at.Checkpoint, at.Taken, next.env.Health) {
				return last, at.Checkpoint, nil
			}
			t.close(last)
		}
	}
	return next, next.Open(at.Checkpoint, at.Taken), nil
}

// add holds h unless its name is taken, and returns the one that has the name.
func (t *connections) add(h *connection) *connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == nil {
		t.held = map[sourceName]*connection{}
	}
	if t.held[h.name] == nil {
		t.held[h.name] = h
	}
	return t.held[h.name]
}

func (t *connections) find(name sourceName) *connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.held[name]
}

// serves reports whether h is still connected, and has the same settings as env.
func (h *connection) serves(env connector.Env) bool {
	return h.alive.Err() == nil && h.env.Incarnation == env.Incarnation && h.env.Peer == env.Peer && h.env.Zone.String() == env.Zone.String() &&
		h.env.SkipErrors == env.SkipErrors && reflect.DeepEqual(h.env.Retry, env.Retry) && reflect.DeepEqual(h.env.Spec, env.Spec)
}

// park returns once another instance has h, or it is closed.
func (t *connections) park(ctx context.Context, h *connection) {
	ctx, evict := context.WithTimeout(ctx, parkFor)
	defer evict()
	t.mu.Lock()
	if h.evict = evict; h.unwanted {
		evict()
	}
	t.mu.Unlock()
	h.Park()
	select {
	case h.parked <- struct{}{}:
		return
	case <-ctx.Done():
	case <-h.alive.Done():
	}
	t.close(h)
}

func (t *connections) close(h *connection) {
	h.cut()
	_ = h.Close() // which cannot fail
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.held, h.name)
	close(h.closed)
}

// assigned ends the parking of the sources that a plan has dropped, changed or moved.
func (t *connections) assigned(p *plan.Placement, self string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, h := range t.held {
		if h.env.Incarnation != p.Head.Incarnation {
			continue
		}
		var peers []string
		for _, in := range p.Head.Plan.Instances {
			if in.Stage == name.operator && (name.share.Of == 0 || int(in.Partitions[0]) == name.share.Index) {
				peers = append(peers, in.Peer)
			}
		}
		stage := p.Stage(name.operator)
		if h.unwanted = stage == nil || !reflect.DeepEqual(stage.Connector(), h.written) || elsewhere(peers, self); h.unwanted {
			h.evict()
		}
	}
}

// listed ends the parking of the sources whose topology has ended, or has left this daemon.
func (t *connections) listed(l *wire.Listing, self string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, h := range t.held {
		if name.topology == l.Name && (l.Incarnation != h.env.Incarnation || l.State != wire.State_STATE_RUNNING || elsewhere(l.Hosts, self)) {
			h.unwanted = true
			h.evict()
		}
	}
}

// elsewhere reports whether something runs on other peers only. An empty list does not count,
// since an update has one between two plans.
func elsewhere(peers []string, self string) bool {
	return len(peers) > 0 && !slices.Contains(peers, self)
}
