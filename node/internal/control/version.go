package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Version is the latest deploy of a topology, as an admin signed it.
type Version struct {
	*plan.Graph
	Signed  *wire.Signed
	Archive []byte // of its sources; empty if the ledger has none
	Status  *wire.Status
}

// LatestVersion fetches a topology's latest deploy from its keepers. They need not be admins, so it checks the signature.
func (cl *Client) LatestVersion(ctx context.Context, name string) (*Version, error) {
	reply, err := cl.Command(ctx, name, &wire.Command{})
	if err != nil {
		return nil, err
	}
	status := reply.Status
	supervisor := wire.Address{Peer: status.Supervisor, Actor: wire.KeeperActor}
	held, err := AskOnce[*wire.Sources](ctx, cl.Actors, ElectionIn, &wire.ReadSources{Incarnation: status.Incarnation}, supervisor)
	if err != nil {
		return nil, fmt.Errorf("%s, which supervises %s, does not send its description: %w", cl.Peers().Name(status.Supervisor), name, err)
	}
	g, err := cl.ReadSigned(held.Deploy)
	if err == nil && (g.Deploy.Incarnation != status.Incarnation || g.Topology.Name != name) {
		err = errors.New("it is another topology's")
	}
	if err != nil {
		return nil, fmt.Errorf("what %s holds of %s cannot be used: %w", cl.Peers().Name(status.Supervisor), name, err)
	}
	return &Version{g, held.Deploy, held.Archive, status}, nil
}

// ReadSigned compiles a deploy that an admin has signed.
func (cl *Client) ReadSigned(signed *wire.Signed) (*plan.Graph, error) {
	author, role, err := cl.Mesh.Verify(signed)
	if err != nil {
		return nil, err
	}
	g, err := plan.Read(signed)
	if err == nil && !g.SignedFor(cl.Mesh.Self().Id, author, role) {
		return nil, errors.New("it is not signed by an admin")
	}
	return g, err
}
