package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// Topologies implements api.Daemon.
func (n *Node) Topologies(ctx context.Context) ([]api.Status, error) {
	if err := n.refuseGuest(); err != nil {
		return nil, err
	}
	catalog, err := n.catalog(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(catalog.Listings)), func(name string) bool {
		state := catalog.Listings[name].State
		return state == wire.State_STATE_REMOVED || queryName.MatchString(name) && state.Over()
	})
	statuses := make([]api.Status, len(names))
	var group errgroup.Group
	group.SetLimit(32)
	for i, name := range names {
		group.Go(func() (err error) {
			statuses[i], err = n.status(ctx, name)
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(statuses, func(s api.Status) bool { return s.State == api.Removed }), err
}

// Status implements api.Daemon.
func (n *Node) Status(ctx context.Context, name string) (api.Status, error) {
	if err := n.refuseGuest(); err != nil {
		return api.Status{}, err
	}
	if _, err := n.existing(ctx, name); err != nil {
		return api.Status{}, err
	}
	status, err := n.status(ctx, name)
	if status.State == api.Removed {
		return api.Status{}, removed(name)
	}
	return status, err
}

// status gives what is listed if there is no supervisor to ask.
func (n *Node) status(ctx context.Context, name string) (api.Status, error) {
	reply, err := n.command(ctx, name, &wire.Command{})
	if u, ok := errors.AsType[unreachable](err); ok {
		status := &wire.Status{State: u.listing.State, Reason: u.listing.Reason, Keepers: u.listing.Keepers}
		if status.State == wire.State_STATE_RUNNING {
			status.State, status.Reason = wire.State_STATE_PENDING, u.Error()
		}
		return n.present(name, status), nil
	} else if err != nil {
		return api.Status{}, err
	}
	return n.present(name, reply.Status), nil
}

// Watch calls see with a topology's status, when its plan or state changes and
// at an interval, until see returns false.
func (n *Node) Watch(ctx context.Context, name string, interval time.Duration, see func(api.Status) bool) error {
	return n.until(ctx, interval, func() (bool, error) {
		status, err := n.Status(ctx, name)
		return err == nil && !see(status), err
	})
}

// present turns a supervisor's status into what users see.
func (n *Node) present(name string, s *wire.Status) api.Status {
	peers := n.peers()
	status := api.Status{
		Name: name, State: s.State.Word(), Reason: s.Reason, Supervisor: peers.Name(s.Supervisor), Bottleneck: s.Bottleneck,
		Progress: api.Progress{ETA: s.EtaS}, Operators: map[string]api.Operator{},
		Keepers: []string{}, Voters: []string{}, Order: []string{}, Warnings: append([]string{}, s.Warnings...),
		Owed: s.Owed, Draining: s.Halt != nil,
	}
	status.Utility, status.UtilityDetail = presentUtility(s.Utility)
	for _, n := range s.Rejects { // of operators that are gone, too
		status.Rejects += n
	}
	for _, k := range s.Keepers {
		status.Keepers = append(status.Keepers, peers.Name(k.Peer))
		if k.Voter {
			status.Voters = append(status.Voters, peers.Name(k.Peer))
		}
	}
	for _, op := range s.Operators {
		c := op.Counts
		shown := api.Operator{In: c.GetIn(), Out: c.GetOut(), Errors: c.GetErrors(), Late: c.GetLate(), Rejects: s.Rejects[op.Name], Of: op.Of, Instances: []api.Instance{}}
		for _, in := range op.Instances {
			shown.Instances = append(shown.Instances, api.Instance{Peer: peers.Name(in.Peer), Workers: int(in.Workers), In: in.In, Health: presentHealth(in.Health)})
			for _, notice := range in.Health.GetNotices() {
				status.Warnings = append(status.Warnings, op.Name+": "+notice)
			}
		}
		shown.Health, shown.Buffer = worstHealth(shown.Instances), presentBuffer(op.Backlog)
		status.Warnings = append(status.Warnings, troubles(op.Name, shown)...)
		shown.Channels, shown.Subscription = presentChannels(op, peers), presentSubscription(op.Subscription)
		shown.Kind, shown.From, shown.Queued, shown.Throttled = op.Kind, op.From, op.Queued, op.Throttled
		if op.Choice != nil {
			shown.Manual = &api.Placement{Peer: peers.Name(op.Choice.Peer), Peers: int(op.Choice.Peers)}
		}
		status.Operators[op.Name], status.Order = shown, append(status.Order, op.Name)
		status.Progress.Done += c.GetBytesDone()
		status.Progress.Total += c.GetBytesTotal()
	}
	for _, op := range s.Operators { // a query answers for its parts
		if whole, ok := status.Operators[op.Of]; ok && op.Of != op.Name {
			whole.Late += op.Counts.GetLate()
			status.Operators[op.Of] = whole
		}
	}
	status.Warnings = append(status.Warnings, lateWarnings(status)...)
	if s.State == wire.State_STATE_FINISHED {
		status.Progress.ETA = new(0.0)
	}
	if len(status.Voters) == 1 && !ended(s.State) {
		status.Warnings = append(status.Warnings, fmt.Sprintf(
			"%s has a single voting keeper, and pauses whenever %s is away; with three daemons it survives the loss of any one", name, status.Voters[0]))
	}
	if s.Updating && !ended(s.State) {
		status.Warnings = append(status.Warnings, "an update takes effect once the records under way have been delivered")
	}
	return status
}
