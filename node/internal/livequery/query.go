// Package livequery runs queries over the streams of a mesh. A live query is a topology
// whose stdout sink writes to its caller. Every daemon stores a listing of every name for
// good, so queries reuse a few names.
package livequery

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
	"github.com/wlsp2p/wlsp2p/node/internal/lifecycle"
	"github.com/wlsp2p/wlsp2p/p2p"
)

var log = logging.Logger("wlsp2p/node")

const (
	maxQueries  = 64 // at once, on one daemon
	sweepEvery  = 5 * time.Second
	followEvery = 200 * time.Millisecond
)

// A Runner runs live queries. Sweep must be called before Query.
type Runner struct {
	Mesh      *p2p.Mesh
	Control   *control.Client
	Deployer  *deploy.Deployer
	Lifecycle *lifecycle.Manager
	Callers   *Callers

	closing context.Context // ends before the actors stop, since they wait for their sinks
}

func (q *Runner) queryNames() []string {
	id, names := sha256.Sum256([]byte(q.Mesh.Self().Id)), make([]string, maxQueries)
	for i := range names {
		names[i] = fmt.Sprintf("query-%x-%d", id[:4], i+1)
	}
	return names
}

// Query implements api.Daemon.
func (q *Runner) Query(ctx context.Context, d api.Deployment, emit func(api.Results) error) error {
	if err := access.MustBeAdmin(q.Mesh, "query live streams"); err != nil {
		return err
	}
	name := q.Callers.claim(q.queryNames()...)
	if name == "" {
		return api.Errorf(http.StatusTooManyRequests, "%s is running %d live queries, which is the limit; end one of them", q.Mesh.Self().Name, maxQueries)
	}
	defer q.Callers.release(name)
	d, err := q.asQuery(d, name)
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "%v", err)
	}
	g, err := q.Deployer.Vet(d)
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if err := q.stopQuery(ctx, name); err != nil { // first, so that none of its results come to us
		return err
	}
	defer func() { // if this fails, the sweep does it
		ctx, cancel := context.WithTimeout(q.closing, sweepEvery)
		defer cancel()
		_ = q.stopQuery(ctx, name)
	}()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(q.closing, func() { cancel(fmt.Errorf("%s is shutting down", q.Mesh.Self().Name)) })()
	to := caller{make(chan api.Results), ctx.Done()}
	q.Callers.connect(name, to)

	status, err := q.Deployer.Apply(ctx, nil, g, d)
	if err == nil && status.State == api.Pending {
		err = api.Errorf(http.StatusServiceUnavailable, "the query cannot start: %s", status.Reason)
		for _, stream := range g.Reads() {
			if why, ok := strings.CutPrefix(status.Reason, "waiting for "+stream+": "); ok {
				err = api.Errorf(http.StatusNotFound, "cannot read %s: %s", stream, why)
			}
		}
	}
	if err == nil {
		err = emit(api.Results{Subscribed: true})
	}
	if err != nil {
		return err
	}
	outcome := make(chan error, 1)
	go func() { outcome <- q.followQuery(ctx, name, to) }()
	for err == nil {
		select {
		case r := <-to.results:
			err = emit(r)
		case err := <-outcome:
			return err
		}
	}
	return err
}

// asQuery returns d under a name, with its subscriptions on this daemon. If that
// dies they fall silent and expire, and do not hold their producers up for good.
func (q *Runner) asQuery(d api.Deployment, name string) (api.Deployment, error) {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return d, err
	}
	for _, op := range t.Operators {
		switch {
		case op.Channel() != nil:
			op.Place.Allow = []string{q.Mesh.Self().Id}
		case op.Source.UsesStream():
			return d, errors.New("a query of live streams runs in the daemon, and cannot read standard input; save it to a file")
		case op.Sink != nil && (!op.Sink.UsesStream() || op.Sink.Format != topology.FormatJSONL):
			return d, fmt.Errorf("%s must write JSON lines to stdout; for any other sink, deploy the topology", op.Name)
		}
	}
	t.Name, d.Fresh, d.Force = name, true, true
	d.Description, err = t.Encode()
	return d, err
}

// followQuery passes on a query's warnings until it ends, and says how it did.
func (q *Runner) followQuery(ctx context.Context, name string, to caller) error {
	read, waiting := &wire.Command_ReadLogs{}, ""
	return q.Control.Until(ctx, followEvery, func() (bool, error) {
		reply, err := q.Control.Command(ctx, name, &wire.Command{Verb: &wire.Command_ReadLogs_{ReadLogs: read}})
		if u, paused := errors.AsType[control.Unreachable](err); paused && !control.Ended(u.Listing.State) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		status := reply.Status
		read = &wire.Command_ReadLogs{Term: status.Term, From: reply.NextLine}
		for _, line := range reply.Lines {
			if line.Level != "fatal" {
				to.send(api.Results{Warning: line.Text})
			}
		}
		if status.State == wire.State_STATE_PENDING && status.Settled && status.Reason != waiting {
			to.send(api.Results{Warning: status.Reason})
		}
		switch waiting = status.Reason; status.State {
		case wire.State_STATE_FAILED:
			return false, errors.New(status.Reason)
		case wire.State_STATE_STOPPED, wire.State_STATE_REMOVED:
			return false, fmt.Errorf("the query was ended, since someone has %s %s", status.State.Word(), name)
		}
		return status.State.Over(), nil
	})
}

func (q *Runner) stopQuery(ctx context.Context, name string) error {
	listing, err := q.Control.LookUp(ctx, name, false)
	if listing != nil && !listing.State.Over() {
		_, err = q.Lifecycle.Remove(ctx, name, api.Removal{Now: true, Force: true})
	}
	return err
}

// Sweep removes this daemon's queries that have no caller, as after a crash, until stop
// is called. That also ends the running queries.
func (q *Runner) Sweep() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	q.closing = ctx
	var sweeping sync.WaitGroup
	stop = func() { cancel(); sweeping.Wait() }
	if !access.IsAdmin(q.Mesh) {
		return stop
	}
	names := q.queryNames()
	sweep := func() (bool, error) {
		catalog, err := q.Control.Catalog(ctx)
		for _, name := range names {
			if l := catalog.Listings[name]; l != nil && !l.State.Over() && q.Callers.claim(name) != "" {
				if err := q.stopQuery(ctx, name); err != nil {
					log.Debugw("cannot stop a query whose caller has gone", "name", name, "err", err)
				}
				q.Callers.release(name)
			}
		}
		return false, err
	}
	sweeping.Go(func() { _ = q.Control.Until(ctx, sweepEvery, sweep) }) // it fails only when the daemon closes
	return stop
}
