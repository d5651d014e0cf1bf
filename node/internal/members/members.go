// Package members lists, invites and revokes the peers of a mesh, and takes this daemon
// out of it.
package members

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
	"github.com/wlsp2p/wlsp2p/node/internal/web"
	"github.com/wlsp2p/wlsp2p/p2p"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const maxTTL = 10 * 365 * 24 * time.Hour

// A Directory lists, invites and revokes the members of the mesh.
type Directory struct {
	Mesh    *p2p.Mesh
	Control *control.Client
	Web     *web.Server // nil if the daemon serves nothing
	Version string

	clusters clusterCache
}

// Peers implements api.Daemon.
func (d *Directory) Peers(context.Context) ([]api.Peer, error) {
	var peers []api.Peer
	clusters, members, own := d.clusterMap(), d.Control.Peers(), d.Mesh.Self().Metrics
	skews := d.Mesh.ClockSkews()
	for _, p := range members {
		peer := api.Peer{
			Name: p.Name, ID: p.Id, Kind: "daemon", Alive: p.Alive, Version: p.Version, Cores: int(p.Cores),
			Rank: present.Rounded(scheduler.Rank(p)), Role: access.RoleName(p.Role), Self: p.Id == d.Mesh.Self().Id, Speed: present.Rounded(p.Speed),
			Labels: p.Labels, Capabilities: p.Capabilities, Paused: p.Paused, View: p.View, Priority: p.Priority,
			ClockSkew:    skews[p.Id].Round(time.Second).Seconds(),
			MemoryBudget: p.Memory, Flash: p.Flash, DiskFull: p.DiskFull,
		}
		peer.Transport, peer.BytesIn, peer.BytesOut = d.Mesh.Traffic(p.Id)
		if peer.Linked = peer.Transport != ""; p.Browser {
			peer.Kind = "browser"
		}
		if m := p.Metrics; m != nil {
			peer.Battery, peer.CPU, peer.Load = m.Battery, present.Rounded(m.Cpu), present.Rounded(m.Load)
			peer.MemoryTotal, peer.MemoryFree = m.MemoryTotal, m.MemoryFree
		}
		if l := own.Link(p.Id); l != nil && p.Alive {
			peer.DelayMs, peer.Bandwidth = new(float64(l.DelayUs)/1000), uint64(l.Bandwidth)
		}
		clusters.describe(&peer, members)
		peers = append(peers, peer)
	}
	return peers, nil
}

// Invite implements api.Daemon.
func (d *Directory) Invite(ctx context.Context, r api.InviteRequest) (string, error) {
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
	case link && d.Web == nil:
		return "", api.Errorf(http.StatusConflict, "%s serves no page for a link to lead to", d.Mesh.Self().Name)
	case r.TTL <= 0 || r.TTL > maxTTL.Seconds():
		return "", api.Errorf(http.StatusBadRequest, "an invite must last some time, and ten years at most")
	}
	if err := access.MustBeAdmin(d.Mesh, "invite"); err != nil {
		return "", err
	}
	if err := d.checkView(ctx, r.View); err != nil {
		return "", err
	}
	invite, err := d.Mesh.Issue(p2p.Terms{
		Role: role, TTL: time.Duration(r.TTL * float64(time.Second)), Labels: r.Labels, Browser: link, View: r.View, Priority: r.Priority,
	})
	if err != nil {
		return "", api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if link {
		invite = d.Web.Origin() + "/#" + invite
	}
	return invite, nil
}

// Revoke implements api.Daemon.
func (d *Directory) Revoke(_ context.Context, peer string) error {
	if err := access.MustBeAdmin(d.Mesh, "revoke"); err != nil {
		return err
	}
	p, err := d.Control.Peer(peer)
	if err != nil {
		return err
	}
	if err := d.Mesh.Revoke(p.Id); err != nil {
		return api.Errorf(http.StatusConflict, "%v", err)
	}
	return nil
}

// About implements api.Daemon.
func (d *Directory) About(context.Context) (api.About, error) {
	self := d.Mesh.Self()
	about := api.About{Name: self.Name, ID: self.Id, Role: access.RoleName(self.Role), Version: d.Version}
	if d.Web != nil {
		about.URL, about.CommandURL = d.Web.Origin(), d.Web.CommandURL()
		if link, _ := d.Web.Secured(about.URL); strings.HasPrefix(link, "https:") {
			about.HTTPS = strings.TrimSuffix(link, "/#")
		}
	}
	return about, nil
}
