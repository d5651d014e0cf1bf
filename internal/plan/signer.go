package plan

import "github.com/wlsp2p/wlsp2p/internal/wire"

// SignedFor reports whether a peer may act on g's deploy, given its author.
func (g *Graph) SignedFor(peer, author string, role wire.Role) bool {
	return role == wire.Role_ROLE_ADMIN && author == g.Deploy.Signer() && g.Binds(peer)
}

// Binds reports whether the deploy's signer is good enough for a peer. A deploy may use
// any file of its deployer, so that daemon takes no other admin's word for one that has files.
func (g *Graph) Binds(peer string) bool {
	d := g.Deploy
	return peer != d.Deployer || d.Signer() == d.Deployer || !g.Topology.HasFiles()
}
