package supervise

import (
	"cmp"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const (
	// keeperGrace is how long a keeper may be away before another takes its
	// place, which costs a copy of the ledger.
	keeperGrace = 5 * time.Second
	// keepersFirst is how long a new topology waits for its keepers, so that it
	// can lose one as soon as it runs.
	keepersFirst = 3 * time.Second
)

// A keeperChooser decides which daemons keep the topology's ledger.
type keeperChooser struct {
	*shared
	began     time.Time            // when the supervisor got its first view
	roster    ledger.Roster        // as last asked for
	awaySince map[string]time.Time // by keeper's peer
}

func (kc *keeperChooser) choose() {
	keepers, away := kc.head().Keepers, map[string]time.Time{}
	for _, k := range keepers {
		if !kc.peers.Find(k.Peer).GetAlive() {
			away[k.Peer] = cmp.Or(kc.awaySince[k.Peer], kc.now)
		}
	}
	kc.awaySince = away
	voters, learners := scheduler.Keepers(keepers, kc.self, kc.peers, func(peer string) bool { return kc.now.Sub(away[peer]) >= keeperGrace })
	if kc.roster.Base != kc.head().Revision || !slices.Equal(voters, kc.roster.Voters) || !slices.Equal(learners, kc.roster.Learners) {
		kc.roster = ledger.Roster{Incarnation: kc.head().Incarnation, Base: kc.head().Revision, Voters: voters, Learners: learners}
		kc.send(wire.Address{Peer: kc.self, Actor: wire.KeeperActor}, kc.roster)
	}
}

// settled reports whether the keepers are those of the roster.
func (kc *keeperChooser) settled() bool {
	keepers := kc.head().Keepers
	return len(keepers) == len(kc.roster.Voters)+len(kc.roster.Learners) && !slices.ContainsFunc(keepers, func(k *wire.Keeper) bool {
		if k.Voter {
			return !slices.Contains(kc.roster.Voters, k.Peer)
		}
		return !slices.Contains(kc.roster.Learners, k.Peer)
	})
}

func (kc *keeperChooser) awaited() bool {
	return !kc.settled() && kc.now.Sub(kc.began) < keepersFirst
}
