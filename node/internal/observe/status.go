// Package observe answers the requests that only read: a topology's status, placement,
// logs and output, and the events of the mesh.
package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// An Observer reads the status, logs and output of topologies.
type Observer struct {
	Mesh    *p2p.Mesh
	Control *control.Client
}

// Topologies implements api.Daemon.
func (o *Observer) Topologies(ctx context.Context) ([]api.Status, error) {
	if err := access.RefuseGuest(o.Mesh); err != nil {
		return nil, err
	}
	catalog, err := o.Control.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(catalog.Listings)), func(name string) bool {
		state := catalog.Listings[name].State
		return state == wire.State_STATE_REMOVED || control.IsQuery(name) && state.Over()
	})
	statuses := make([]api.Status, len(names))
	var group errgroup.Group
	group.SetLimit(32)
	for i, name := range names {
		group.Go(func() (err error) {
			statuses[i], err = o.status(ctx, name)
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(statuses, func(s api.Status) bool { return s.State == api.Removed }), err
}

// Status implements api.Daemon.
func (o *Observer) Status(ctx context.Context, name string) (api.Status, error) {
	if err := access.RefuseGuest(o.Mesh); err != nil {
		return api.Status{}, err
	}
	if _, err := o.Control.Existing(ctx, name); err != nil {
		return api.Status{}, err
	}
	status, err := o.status(ctx, name)
	if status.State == api.Removed {
		return api.Status{}, control.Removed(name)
	}
	return status, err
}

// status asks a topology's supervisor, and falls back on the listing if there is none.
func (o *Observer) status(ctx context.Context, name string) (api.Status, error) {
	reply, err := o.Control.Command(ctx, name, &wire.Command{Verb: &wire.Command_Count_{Count: &wire.Command_Count{}}})
	if u, ok := errors.AsType[control.Unreachable](err); ok {
		status := &wire.Status{State: u.Listing.State, Reason: u.Listing.Reason, Keepers: u.Listing.Keepers}
		if status.State == wire.State_STATE_RUNNING {
			status.State, status.Reason = wire.State_STATE_PENDING, u.Error()
		}
		return present.Status(o.Control.Peers(), name, status), nil
	} else if err != nil {
		return api.Status{}, err
	}
	return present.Status(o.Control.Peers(), name, reply.Status), nil
}

// Watch calls see with a topology's status, when its plan or state changes and
// at an interval, until see returns false.
func (o *Observer) Watch(ctx context.Context, name string, interval time.Duration, see func(api.Status) bool) error {
	return o.Control.Until(ctx, interval, func() (bool, error) {
		status, err := o.Status(ctx, name)
		return err == nil && !see(status), err
	})
}
