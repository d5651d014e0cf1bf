package lifecycle

import (
	"context"
	"net/http"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
)

const maxScale = 1024

// Place implements api.Daemon.
func (m *Manager) Place(ctx context.Context, name, operator string, p api.Placement) (api.Status, error) {
	if err := access.MustBeAdmin(m.Mesh, "move or scale an operator"); err != nil {
		return api.Status{}, err
	}
	var choice *wire.Choice
	switch {
	case p.Peers < 0 || p.Peers > maxScale:
		return api.Status{}, api.Errorf(http.StatusBadRequest, "an operator runs on 1 to %d peers", maxScale)
	case p.Peer != "":
		peer, err := m.Control.Peer(p.Peer)
		if err != nil {
			return api.Status{}, err
		}
		choice = &wire.Choice{Peer: peer.Id, Peers: uint32(p.Peers)}
	case p.Peers > 0:
		choice = &wire.Choice{Peers: uint32(p.Peers)}
	}
	command := &wire.Command{Verb: &wire.Command_Choose_{Choose: &wire.Command_Choose{Operator: operator, Choice: choice}}}
	status, err := m.Control.Await(ctx, name, command, func(s *wire.Status) bool {
		return slices.ContainsFunc(s.Operators, func(op *wire.StatusOperator) bool { return op.Name == operator && proto.Equal(op.Choice, choice) })
	})
	if err == nil {
		status, err = m.Control.Await(ctx, name, &wire.Command{}, (*wire.Status).GetSettled)
	}
	if err != nil {
		return api.Status{}, err
	}
	return present.Status(m.Control.Peers(), name, status), nil
}
