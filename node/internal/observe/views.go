package observe

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/actors"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

const (
	viewBudget = 1 << 20                // bytes from each instance, for each Watch
	watchEvery = 200 * time.Millisecond // at most, for one viewer
)

// views lets guests watch the one output that each was invited to. It only
// sets up taps for them: the samples go straight to them.
type views struct {
	control *control.Client
	client  *actors.Client
	ctx     context.Context
	tasks   sync.WaitGroup

	mu      sync.Mutex
	serving map[string]bool // by peer
}

// ServeViews answers guests that watch a view, until stop is called.
func ServeViews(c *control.Client) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	v := &views{control: c, ctx: ctx, serving: map[string]bool{}}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.client = c.Actors.NewClient(wire.ViewsActor, v.receive)
	return func() {
		v.mu.Lock()
		cancel()
		v.mu.Unlock()
		v.tasks.Wait()
	}
}

func (v *views) receive(from wire.Address, msg any) any {
	if _, ok := msg.(*wire.Watch); !ok {
		return nil
	}
	guest := v.control.Peers().Find(from.Peer)
	v.mu.Lock()
	defer v.mu.Unlock()
	if guest.GetView() == "" || v.serving[from.Peer] || v.ctx.Err() != nil {
		return nil
	}
	v.serving[from.Peer] = true
	v.tasks.Go(func() {
		v.show(from, guest.View, guest.Priority)
		select {
		case <-time.After(watchEvery):
		case <-v.ctx.Done():
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.serving, from.Peer)
	})
	return nil
}

// show answers a viewer, and renews its taps. Reasons may quote other streams'
// records, so it is told only the state.
func (v *views) show(viewer wire.Address, name string, priority float64) {
	topology, operator, _ := strings.Cut(name, "/")
	showing := &wire.Showing{Name: name}
	reply, err := v.control.Command(v.ctx, topology, &wire.Command{ViewerPriority: priority})
	status := reply.GetStatus()
	i := slices.IndexFunc(status.GetOperators(), func(op *wire.StatusOperator) bool { return op.Name == operator && op.View != nil })
	var instances []*wire.StatusInstance
	switch {
	case err != nil:
		showing.Trouble = topology + " is not running."
	case i < 0:
		showing.Trouble = topology + " has no operator " + operator + " with a view."
	case control.Ended(status.State):
		showing.View, showing.Trouble = status.Operators[i].View, topology+" has "+status.State.Word()+"."
	default:
		showing.View, instances = status.Operators[i].View, status.Operators[i].Instances
		if status.State == wire.State_STATE_PENDING {
			showing.Trouble = topology + " is waiting for a device."
		}
	}
	for _, in := range instances {
		showing.Sources = append(showing.Sources, in.Peer)
	}
	v.client.Send(viewer, showing)
	for _, in := range instances {
		v.client.Send(wire.Address{Peer: in.Peer, Actor: wire.InstanceActor(status.Incarnation, in.Id)},
			&wire.Tap{Budget: viewBudget, ViewerPeer: viewer.Peer, ViewerActor: viewer.Actor})
	}
}
