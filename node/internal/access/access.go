// Package access checks that this daemon's role in the mesh allows what is asked of it.
package access

import (
	"net/http"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// IsAdmin reports whether this daemon may deploy and invite.
func IsAdmin(mesh *p2p.Mesh) bool { return mesh.Self().Role == wire.Role_ROLE_ADMIN }

// MustBeAdmin returns an error, which says that only an admin may do verb, unless this daemon is one.
func MustBeAdmin(mesh *p2p.Mesh, verb string) error {
	if IsAdmin(mesh) {
		return nil
	}
	return api.Errorf(http.StatusForbidden, "%s has the role %s, and only an admin may %s; do it on a daemon that founded the mesh, "+
		"or joined with `wlsp2p invite --role admin`", mesh.Self().Name, RoleName(mesh.Self().Role), verb)
}

// RefuseGuest returns an error on a guest, to which the mesh would otherwise look empty or silent.
func RefuseGuest(mesh *p2p.Mesh) error {
	if mesh.Self().Role != wire.Role_ROLE_GUEST {
		return nil
	}
	return api.Errorf(http.StatusForbidden, "%s is a guest, and is told of no topologies; ask on a host or an admin", mesh.Self().Name)
}

// RoleName returns a role as users write it.
func RoleName(r wire.Role) string { return strings.ToLower(strings.TrimPrefix(r.String(), "ROLE_")) }
