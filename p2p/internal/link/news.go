package link

// Each daemon passes on over each link whatever is new to it: cards, removals and presences. Unlike
// GossipSub this loses nothing, and a new link brings each end all that the other has.

import (
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// maxHeld bounds the fingerprints that are remembered of one link. A full roster has fewer.
const maxHeld = 1 << 16

// told is how much the daemon at the end of a link knows. The goroutine that speaks to it owns the first three fields.
type told struct {
	roster    roster.Version
	presences liveness.Version
	tabs      map[peer.ID]*roster.Card

	stale atomic.Bool // there may be news

	mu   sync.Mutex
	held map[uint64]bool // what it has shown that it has, since it was last told any
}

func fingerprint(parts ...[]byte) uint64 {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum64()
}

func signedPrint(s *wire.Signed) uint64 { return fingerprint(s.GetSignature()) }

func presencePrint(p *wire.Presence) uint64 {
	return fingerprint(wire.Encode(&wire.Presence{Peer: p.Peer, StartedMs: p.StartedMs, Serial: p.Serial, Doubted: p.Doubted}))
}

// fingerprints names all that the sender of some news has.
func fingerprints(news *wire.Roster) []uint64 {
	prints := slices.Clone(news.Held)
	for _, s := range slices.Concat(news.Cards, news.Removals) {
		prints = append(prints, signedPrint(s))
	}
	for _, tab := range news.Tabs {
		prints = append(prints, signedPrint(tab.Card))
	}
	for _, p := range news.Presences {
		prints = append(prints, presencePrint(p))
	}
	return prints
}

// hold notes what the peer has sent, which need not be sent back.
func (t *told) hold(news *wire.Roster) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, mark := range fingerprints(news) {
		if t.held == nil {
			t.held = map[uint64]bool{}
		}
		if len(t.held) < maxHeld {
			t.held[mark] = true
		}
	}
}

// newsFor returns what the peer lacks, and counts it as told.
func (t *Table) newsFor(to *told) *wire.Roster {
	to.mu.Lock()
	held := to.held
	to.held = nil
	to.mu.Unlock()

	// In this order, each part comes with those that it relies on.
	t.mu.RLock()
	presences, version := t.detector.Since(to.presences)
	t.mu.RUnlock()
	tabs := t.tabChanges(to, held)
	var news *wire.Roster
	news, to.roster = t.Roster.Since(to.roster)

	has := func(s *wire.Signed) bool { return held[signedPrint(s)] }
	news.Cards, news.Removals, news.Tabs = slices.DeleteFunc(news.Cards, has), slices.DeleteFunc(news.Removals, has), tabs
	news.Presences = slices.DeleteFunc(presences, func(p *wire.Presence) bool { return held[presencePrint(p)] })
	to.presences = version
	return news
}

// introduction returns what follows our hello: the proof that we are a member, and what we need not be told.
func (t *Table) introduction() *wire.Roster {
	held := fingerprints(t.newsFor(new(told)))
	t.mu.RLock()
	defer t.mu.RUnlock()
	return &wire.Roster{Cards: t.Roster.Lineage(t.Host.ID()), Presences: []*wire.Presence{t.detector.Own()}, Held: held}
}
