package node

// A live query is a topology whose stdout is its caller. Every daemon stores a
// listing of every name for good, so queries take turns at a few names.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	maxQueries = 64 // at once, on one daemon
	sweepEvery = 5 * time.Second
)

var queryName = regexp.MustCompile(`^query-[0-9a-f]{8}-\d+$`)

func (n *Node) queryNames() []string {
	id, names := sha256.Sum256([]byte(n.mesh.Self().Id)), make([]string, maxQueries)
	for i := range names {
		names[i] = fmt.Sprintf("query-%x-%d", id[:4], i+1)
	}
	return names
}

// callers are the names that are taken, each with its stdout once it has one.
type callers struct {
	mu     sync.Mutex
	byName map[string]io.Writer

	closing context.Context // ends before the actors do, which wait for their sinks
}

// claim returns the first of some names that was free, or nothing.
func (c *callers) claim(names ...string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]io.Writer{}
	}
	for _, name := range names {
		if _, taken := c.byName[name]; !taken {
			c.byName[name] = nil
			return name
		}
	}
	return ""
}

func (c *callers) connect(name string, w io.Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byName[name] = w
}

func (c *callers) release(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
}

func (c *callers) writer(name string) io.Writer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

// A caller hands results to the one goroutine that emits them.
type caller struct {
	results chan api.Results
	gone    <-chan struct{}
}

func (c caller) send(r api.Results) {
	select {
	case c.results <- r:
	case <-c.gone:
	}
}

// Write takes whole lines. Once the caller has gone it drops them, since the topology is being stopped.
func (c caller) Write(lines []byte) (int, error) {
	var r api.Results
	for line := range bytes.Lines(bytes.Clone(lines)) {
		r.Records = append(r.Records, json.RawMessage(bytes.TrimSpace(line)))
	}
	c.send(r)
	return len(lines), nil
}

// Query implements api.Daemon.
func (n *Node) Query(ctx context.Context, d api.Deployment, emit func(api.Results) error) error {
	if err := n.mustBeAdmin("query live streams"); err != nil {
		return err
	}
	name := n.callers.claim(n.queryNames()...)
	if name == "" {
		return api.Errorf(http.StatusTooManyRequests, "%s is running %d live queries, which is the limit; end one of them", n.Name(), maxQueries)
	}
	defer n.callers.release(name)
	d, err := n.asQuery(d, name)
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "%v", err)
	}
	g, err := n.vet(d)
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if err := n.stopQuery(ctx, name); err != nil { // first, so that none of its results come to us
		return err
	}
	defer func() { // if this fails, the sweep does it
		ctx, cancel := context.WithTimeout(n.callers.closing, sweepEvery)
		defer cancel()
		_ = n.stopQuery(ctx, name)
	}()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(n.callers.closing, func() { cancel(fmt.Errorf("%s is shutting down", n.Name())) })()
	to := caller{make(chan api.Results), ctx.Done()}
	n.callers.connect(name, to)

	status, err := n.deploy(ctx, nil, g, d)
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
	go func() { outcome <- n.followQuery(ctx, name, to) }()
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
func (n *Node) asQuery(d api.Deployment, name string) (api.Deployment, error) {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return d, err
	}
	for _, op := range t.Operators {
		switch {
		case op.Channel() != nil:
			op.Place.Allow = []string{n.mesh.Self().Id}
		case op.Source != nil && op.Source.Type == topology.TypeStdin:
			return d, errors.New("a query of live streams runs in the daemon, and cannot read standard input; save it to a file")
		case op.Sink != nil && (op.Sink.Type != topology.TypeStdout || op.Sink.Format != topology.FormatJSONL):
			return d, fmt.Errorf("%s must write JSON lines to stdout; for any other sink, deploy the topology", op.Name)
		}
	}
	t.Name, d.Fresh, d.Force = name, true, true
	d.Description, err = t.Encode()
	return d, err
}

// followQuery passes on a query's warnings until it ends, and says how it did.
func (n *Node) followQuery(ctx context.Context, name string, to caller) error {
	read, waiting := &wire.Command_ReadLogs{}, ""
	return n.until(ctx, 2*followEvery, func() (bool, error) {
		reply, err := n.command(ctx, name, &wire.Command{Verb: &wire.Command_ReadLogs_{ReadLogs: read}})
		if u, paused := errors.AsType[unreachable](err); paused && !ended(u.listing.State) {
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

func (n *Node) stopQuery(ctx context.Context, name string) error {
	listing, err := n.lookUp(ctx, name, false)
	if listing != nil && !listing.State.Over() {
		_, err = n.Remove(ctx, name, true, true)
	}
	return err
}

// sweepQueries stops this daemon's queries that have no caller, as after a crash.
func (n *Node) sweepQueries() {
	ctx, cancel := context.WithCancel(context.Background())
	n.callers.closing = ctx
	var sweeping sync.WaitGroup
	n.onClose(func() error { cancel(); sweeping.Wait(); return nil })
	if !n.Admin() {
		return
	}
	names := n.queryNames()
	sweep := func() (bool, error) {
		catalog, err := n.catalog(ctx)
		for _, name := range names {
			if l := catalog.Listings[name]; l != nil && !l.State.Over() && n.callers.claim(name) != "" {
				if err := n.stopQuery(ctx, name); err != nil {
					log.Debugw("cannot stop a query whose caller has gone", "name", name, "err", err)
				}
				n.callers.release(name)
			}
		}
		return false, err
	}
	sweeping.Go(func() { _ = n.until(ctx, sweepEvery, sweep) }) // it fails only when the daemon closes
}
