package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A version is a topology's latest, as an admin has signed it.
type version struct {
	*plan.Graph
	signed  *wire.Signed
	archive []byte // of its sources; empty if the ledger has none
	status  *wire.Status
}

// latestVersion asks a topology's keepers, which may be mere hosts, and checks their answer.
func (n *Node) latestVersion(ctx context.Context, name string) (*version, error) {
	reply, err := n.command(ctx, name, &wire.Command{})
	if err != nil {
		return nil, err
	}
	status := reply.Status
	supervisor := wire.Address{Peer: status.Supervisor, Actor: wire.KeeperActor}
	held, err := askOnce[*wire.Sources](ctx, n.actors, electionIn, &wire.ReadSources{Incarnation: status.Incarnation}, supervisor)
	if err != nil {
		return nil, fmt.Errorf("%s, which supervises %s, does not send its description: %w", n.peers().Name(status.Supervisor), name, err)
	}
	g, err := n.readSigned(held.Deploy)
	if err == nil && (g.Deploy.Incarnation != status.Incarnation || g.Topology.Name != name) {
		err = errors.New("it is another topology's")
	}
	if err != nil {
		return nil, fmt.Errorf("what %s holds of %s cannot be used: %w", n.peers().Name(status.Supervisor), name, err)
	}
	return &version{g, held.Deploy, held.Archive, status}, nil
}

// readSigned compiles a deploy that an admin has signed.
func (n *Node) readSigned(signed *wire.Signed) (*plan.Graph, error) {
	author, role, err := n.mesh.Verify(signed)
	if err != nil {
		return nil, err
	}
	g, err := plan.Read(signed)
	if err == nil && !g.SignedFor(n.mesh.Self().Id, author, role) {
		return nil, errors.New("it is not signed by an admin")
	}
	return g, err
}
