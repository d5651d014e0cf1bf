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
	readWithin = 2 * time.Second        // or the viewer's next Watch asks the ledger again
)

// views lets guests watch the views that each was invited to. It only sets up taps for them:
// the samples go straight to them. It also tells a tab that lends which sensors are wanted.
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
	watch, ok := msg.(*wire.Watch)
	if !ok {
		return nil
	}
	guest := v.control.Peers().Find(from.Peer)
	v.mu.Lock()
	defer v.mu.Unlock()
	if !guest.GetBrowser() || v.serving[from.Peer] || v.ctx.Err() != nil {
		return nil
	}
	v.serving[from.Peer] = true
	v.tasks.Go(func() {
		if guest.View == "" {
			v.showSensors(from, guest)
		} else {
			v.show(from, guest, watch)
		}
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

func (v *views) showSensors(to wire.Address, tab *wire.Peer) {
	catalog, err := v.control.Catalog(v.ctx)
	if err != nil {
		return
	}
	var kinds []string
	for _, listing := range catalog.Listings {
		for _, wanted := range listing.Sensors {
			if wanted.Suits(tab) {
				kinds = append(kinds, wanted.Kind)
			}
		}
	}
	slices.Sort(kinds)
	v.client.Send(to, &wire.Showing{Sensors: slices.Compact(kinds)})
}

// show answers a viewer, and renews its taps. Reasons may quote other streams'
// records, so it is told only the state.
func (v *views) show(viewer wire.Address, guest *wire.Peer, watch *wire.Watch) {
	topology, operator, _ := strings.Cut(guest.View, "/")
	reply, err := v.control.Command(v.ctx, topology, &wire.Command{ViewerPriority: guest.Priority})
	status := reply.GetStatus()
	showing := &wire.Showing{Incarnation: status.GetIncarnation()}
	for _, op := range status.GetOperators() {
		if op.View != nil && (operator == "" || op.Name == operator) {
			showing.Views = append(showing.Views, op.View)
		}
	}
	switch {
	case err != nil:
		showing.Trouble = topology + " is not running."
	case len(showing.Views) == 0 && operator == "":
		showing.Trouble = topology + " has no views."
	case len(showing.Views) == 0:
		showing.Trouble = topology + " has no operator " + operator + " with a view."
	case status.State == wire.State_STATE_REMOVED:
		showing.Trouble = topology + " was removed."
	case control.Ended(status.State):
		showing.Trouble = topology + " has " + status.State.Word() + "."
	case status.State == wire.State_STATE_PENDING:
		showing.Trouble = topology + " is waiting for a device."
	}
	v.client.Send(viewer, showing)
	for _, view := range showing.Views {
		to := wire.Address{Peer: viewer.Peer, Actor: wire.ViewActor(status.Incarnation, view.Operator)}
		if view.Kept && len(view.Sources) == 0 {
			v.showFinal(to, status, view.Operator, watch.Finals[view.Operator])
		}
		for _, source := range view.Sources {
			v.client.Send(wire.Address{Peer: source.Peer, Actor: wire.InstanceActor(status.Incarnation, source.Instance)},
				&wire.Tap{Budget: viewBudget, ViewerPeer: to.Peer, ViewerActor: to.Actor, Restarts: watch.Restarts[view.Operator]})
		}
	}
}

// showFinal sends the ledger's rows of a view that no instance keeps just now, unless the viewer has them.
func (v *views) showFinal(to wire.Address, status *wire.Status, operator, has string) {
	read := &wire.ReadView{Incarnation: status.Incarnation, Operator: operator, Final: has}
	keeper := wire.Address{Peer: status.Supervisor, Actor: wire.KeeperActor}
	if rows, err := control.AskOnce[*wire.Sample](v.ctx, v.control.Actors, readWithin, read, keeper); err == nil && rows.Final != has {
		v.client.Send(to, rows)
	}
}
