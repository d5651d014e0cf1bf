package gossip

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

// check decodes a rumor, and refuses it if its author may not publish it or it is a replay.
func (g *Gossip) check(t Topic, author peer.ID, data []byte) (proto.Message, error) {
	var rumor wire.Rumor
	if err := proto.Unmarshal(data, &rumor); err != nil {
		return nil, err
	}
	m := frame.New(rumor.Type)
	if m == nil {
		return nil, fmt.Errorf("unknown type %q", rumor.Type)
	}
	if err := proto.Unmarshal(rumor.Body, m); err != nil {
		return nil, err
	}
	if err := g.allowed(t, author, m); err != nil {
		return nil, err
	}
	card, err := g.net.Roster.Member(author)
	if err != nil || rumor.StartedMs < card.Peer.StartedMs || !g.replays.fresh(author, &rumor, time.Now()) {
		return nil, errors.New("it is too old")
	}
	return m, nil
}

// allowed reports why author may not publish m on a topic, if it may not.
func (g *Gossip) allowed(t Topic, author peer.ID, m proto.Message) error {
	card, err := g.net.Roster.Member(author)
	if err != nil {
		return fmt.Errorf("only members can publish, and this peer is none (%w); join with a new invite", err)
	}
	signed, isSigned := m.(*wire.Signed)
	_, isMetrics := m.(*wire.Metrics)
	switch {
	case card.Peer.Browser && !isMetrics:
		return errors.New("a tab may publish only its metrics")
	case t == Deploy && card.Role < topics[t].writer:
		return errors.New("only an admin can deploy; run this on an admin's machine, or join with an invite from `wlsp2p invite --role admin`")
	case card.Role < topics[t].writer:
		return errors.New("a guest cannot publish; join with a host's or an admin's invite")
	case t == Hosts && isSigned:
		return errors.New("a signed message belongs on the deploy topic")
	case t == Deploy:
		if c, err := card.Mesh.Author(invite.ForPayload, signed); err != nil || c.Key != card.Key {
			return errors.New("a deploy must be signed by the admin who publishes it")
		}
	}
	return nil
}

// GossipSub remembers messages for seenFor, and drops repeats within that time.
// Older ones are caught by their distance from their author's latest.
const (
	seenFor = 2 * time.Minute
	maxLag  = seenFor / 2
)

// replays tells old rumors from new ones without comparing two machines' clocks.
type replays struct {
	mu     sync.Mutex
	latest map[peer.ID]mark // one for each member that has published
}

type mark struct {
	startedMs, uptimeMs int64
	heard               time.Time
}

func (r *replays) fresh(author peer.ID, rumor *wire.Rumor, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.latest[author]
	if rumor.StartedMs > last.startedMs || rumor.StartedMs == last.startedMs && rumor.UptimeMs > last.uptimeMs {
		if r.latest == nil {
			r.latest = map[peer.ID]mark{}
		}
		r.latest[author] = mark{rumor.StartedMs, rumor.UptimeMs, now}
		return true
	}
	lag := time.Duration(last.uptimeMs-rumor.UptimeMs)*time.Millisecond + now.Sub(last.heard)
	return rumor.StartedMs == last.startedMs && lag < maxLag
}

// keep forgets the authors that are no longer members, since tabs come and go.
func (r *replays) keep(member func(peer.ID) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.latest, func(id peer.ID, _ mark) bool { return !member(id) })
}
