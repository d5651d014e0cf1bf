package node

import (
	"context"
	"errors"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/daemon"
	"github.com/wlsp2p/wlsp2p/node/internal/members"
)

// HandOverIn is how long a daemon that has been told to stop should give [Node.HandOver].
const HandOverIn = members.HandOverIn

// A Node is a daemon that runs in this process. Its methods may be called concurrently.
type Node struct{ daemon *daemon.Daemon }

// Start starts a daemon, which runs until it is closed. ctx bounds only the start.
func Start(ctx context.Context, c Config) (*Node, error) {
	if c.Dir == "" {
		return nil, errors.New("a daemon needs a folder for its identity; set Config.Dir, or --dir")
	}
	resolved, err := c.resolve()
	if err != nil {
		return nil, err
	}
	d, err := daemon.Start(ctx, resolved)
	if err != nil {
		return nil, err
	}
	return &Node{d}, nil
}

// Deploy starts a topology from [Load] on the mesh, or updates the one of that name. It returns
// once the topology runs or cannot, and the status says which.
func (n *Node) Deploy(ctx context.Context, d api.Deployment) (api.Status, error) {
	return n.daemon.API.Deploy(ctx, d)
}

// Status describes a topology of the mesh.
func (n *Node) Status(ctx context.Context, name string) (api.Status, error) {
	return n.daemon.API.Status(ctx, name)
}

// API returns all that the HTTP API offers, such as Stop, Tail and Invite, as direct calls.
func (n *Node) API() api.Daemon { return n.daemon.API }

// Name returns the daemon's name in the mesh.
func (n *Node) Name() string { return n.daemon.Mesh.Self().Name }

// Admin reports whether the daemon may deploy and invite.
func (n *Node) Admin() bool { return access.IsAdmin(n.daemon.Mesh) }

// Secured returns a browser link at the daemon's HTTPS address, if it has one, and
// whether browsers will warn of the certificate there.
func (n *Node) Secured(link string) (_ string, warns bool) {
	if n.daemon.Web == nil {
		return link, false
	}
	return n.daemon.Web.Secured(link)
}

// Left is closed once the daemon has left the mesh, as by `wlsp2p leave`.
func (n *Node) Left() <-chan struct{} { return n.daemon.API.Left() }

// Evicted is closed when the daemon learns that its membership was ended.
func (n *Node) Evicted() <-chan struct{} { return n.daemon.Mesh.Evicted() }

// HandOver asks the mesh to take the daemon's operators and ledgers, and waits
// until all have moved that can. The daemon stays a member.
func (n *Node) HandOver(ctx context.Context) error { return n.daemon.API.HandOver(ctx) }

// Close stops the daemon at once. That loses nothing, but its topologies pause for less
// time if HandOver comes first.
func (n *Node) Close() error { return n.daemon.Close() }
