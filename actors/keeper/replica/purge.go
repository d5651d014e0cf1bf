package replica

// Format 1 stored deploys with their secrets written out. An admin replaces those in each
// ledger. What is left then lies in logs, and in the files of the store, which keep a value
// for a while after it is deleted.

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// proposeScrub takes an admin's replacement for a deploy.
func (g *group) proposeScrub(peer string, s *wire.Scrub) {
	if g.serving && g.k.peers.Find(peer).GetRole() == wire.Role_ROLE_ADMIN {
		g.propose(&wire.Entry{Peer: peer, Change: &wire.Entry_Scrub{Scrub: s}})
	}
}

// cleanLog notes when the ledger has secrets written out. Once it no longer has, it drops the
// log that led there. A keeper that still needs that gets a copy of the ledger instead.
func (g *group) cleanLog() {
	if g.ledger == nil {
		return
	}
	if head := g.ledger.Head(); head != g.inspected {
		g.inspected = head
		_, g.headExposed = g.ledger.Deploys()
	}
	installs := func(e *raftpb.Entry) bool { return g.decode(e).GetInstall() != nil }
	switch {
	case g.headExposed:
		g.Exposed, g.mustSave = true, g.mustSave || !g.Exposed
	case g.Exposed && !slices.ContainsFunc(g.log.between(g.Applied, g.log.last()), installs):
		g.log.dropUpTo(g.Applied)
		g.Exposed, g.mustSave = false, true
		g.k.purgeSoon()
	}
}

// purgeSoon has the disk purged after the next commit, or after the next start if a crash comes first.
func (k *Keeper) purgeSoon() {
	k.disk.Set([]byte(purgeKey), []byte("1"))
	k.mustPurge = true
}

// purge follows a commit. It waits while a copy is being read from the disk.
func (k *Keeper) purge() error {
	if !k.mustPurge {
		return nil
	}
	if done, err := k.disk.Purge(); !done || err != nil {
		return err
	}
	k.mustPurge = false
	k.disk.Delete([]byte(purgeKey))
	return k.disk.Commit(false)
}
