package node

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const maxTTL = 10 * 365 * 24 * time.Hour

// Peers implements api.Daemon.
func (n *Node) Peers(context.Context) ([]api.Peer, error) {
	var peers []api.Peer
	census, members, own := n.census(), n.peers(), n.mesh.Self().Metrics
	for _, p := range members {
		peer := api.Peer{
			Name: p.Name, ID: p.Id, Kind: "daemon", Alive: p.Alive, Version: p.Version, Cores: int(p.Cores),
			Rank: rounded(scheduler.Rank(p)), Role: roleName(p.Role), Self: p.Id == n.mesh.Self().Id, Speed: rounded(p.Speed),
			Labels: p.Labels, Capabilities: p.Capabilities, Paused: p.Paused, View: p.View, Priority: p.Priority,
		}
		peer.Transport, peer.BytesIn, peer.BytesOut = n.mesh.Traffic(p.Id)
		if p.Browser {
			peer.Kind = "browser"
		}
		if m := p.Metrics; m != nil {
			peer.Battery, peer.CPU, peer.Load = m.Battery, rounded(m.Cpu), rounded(m.Load)
			peer.MemoryTotal, peer.MemoryFree = m.MemoryTotal, m.MemoryFree
		}
		if l := own.Link(p.Id); l != nil && p.Alive {
			peer.DelayMs, peer.Bandwidth = new(float64(l.DelayUs)/1000), uint64(l.Bandwidth)
		}
		census.describe(&peer, members)
		peers = append(peers, peer)
	}
	return peers, nil
}

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

func roleName(r wire.Role) string { return strings.ToLower(strings.TrimPrefix(r.String(), "ROLE_")) }

// Invite implements api.Daemon.
func (n *Node) Invite(_ context.Context, r api.InviteRequest) (string, error) {
	link := r.URL || r.View != ""
	if link && r.Role == "" {
		r.Role = "guest"
	}
	role := wire.Role(wire.Role_value["ROLE_"+strings.ToUpper(r.Role)])
	switch {
	case role == wire.Role_ROLE_UNSPECIFIED:
		return "", api.Errorf(http.StatusBadRequest, "there is no role %q; the roles are admin, host and guest", r.Role)
	case link && role != wire.Role_ROLE_GUEST:
		return "", api.Errorf(http.StatusBadRequest, "a browser link is always a guest's, and cannot have the role %s", r.Role)
	case link && n.web.http == nil:
		return "", api.Errorf(http.StatusConflict, "%s serves no page for a link to lead to", n.Name())
	case r.TTL <= 0 || r.TTL > maxTTL.Seconds():
		return "", api.Errorf(http.StatusBadRequest, "an invite must last some time, and ten years at most")
	}
	if err := n.mustBeAdmin("invite"); err != nil {
		return "", err
	}
	invite, err := n.mesh.Issue(p2p.Terms{
		Role: role, TTL: time.Duration(r.TTL * float64(time.Second)), Labels: r.Labels, Browser: link, View: r.View, Priority: r.Priority,
	})
	if err != nil {
		return "", api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if link {
		invite = n.origin() + "/#" + invite
	}
	return invite, nil
}

// Revoke implements api.Daemon.
func (n *Node) Revoke(_ context.Context, peer string) error {
	if err := n.mustBeAdmin("revoke"); err != nil {
		return err
	}
	p, err := n.peer(peer)
	if err != nil {
		return err
	}
	if err := n.mesh.Revoke(p.Id); err != nil {
		return api.Errorf(http.StatusConflict, "%v", err)
	}
	return nil
}

// peer finds a member by name or id.
func (n *Node) peer(name string) (*wire.Peer, error) {
	peers := n.peers()
	if i := slices.IndexFunc(peers, func(p *wire.Peer) bool { return p.Name == name || p.Id == name }); i >= 0 {
		return peers[i], nil
	}
	return nil, api.Errorf(http.StatusNotFound, "no peer is named %q; `wlsp2p peers` lists them", name)
}
