package replica

// A group with one voter could commit on its own disk alone. While a learner is alive and
// keeps up, it is a mirror: the leader applies no entry that it lacks. So the voter's loss costs nothing
// that was confirmed, and the mirror's loss costs only the time to notice it.

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	vouchEvery     = 2 * time.Second  // how often a voter tells its mirrors that they lack nothing
	mirrorPatience = 30 * time.Second // with one that is alive and stores nothing, as when its disk hangs
)

// A mirror is what the leader knows of one.
type mirror struct {
	match uint64    // the last entry that it has
	moved time.Time // when it last got further, or lacked nothing
}

// A decision is an entry that Raft has committed, with the ledger's entry in it, if any.
type decision struct {
	*raftpb.Entry
	entry *wire.Entry
}

func (d decision) changesKeepers() bool { return d.GetType() == raftpb.EntryConfChange }

// soleVoter returns the keeper that has the only vote, or nil.
func (g *group) soleVoter() (sole *wire.Keeper) {
	for _, k := range g.keepers() {
		if k.Voter && sole != nil {
			return nil
		} else if k.Voter {
			sole = k
		}
	}
	return sole
}

// followMirrors notes how far each mirror has come, takes on the learners that keep up, and gives up those that do not.
func (g *group) followMirrors() {
	sole := g.serving && g.soleVoter() != nil
	if !sole && len(g.decided) == 0 { // until then, some may have been decided by one vote
		clear(g.mirrors)
	}
	if !sole && len(g.mirrors) == 0 {
		return
	}
	maps.DeleteFunc(g.mirrors, func(id uint64, _ mirror) bool { return g.keeper(id) == nil || !g.alive(id) })
	g.node.WithProgress(func(id uint64, kind raft.ProgressType, p tracker.Progress) {
		switch m, is := g.mirrors[id]; {
		case !is && sole && kind == raft.ProgressTypeLearner && g.keepsUp(id, p) && p.Match > g.stalled[id]:
			g.mirrors[id], g.k.vouched = mirror{p.Match, g.k.now}, time.Time{}
		case is && (p.Match > m.match || len(g.decided) == 0):
			g.mirrors[id] = mirror{p.Match, g.k.now}
		case is && g.k.now.Sub(m.moved) >= mirrorPatience:
			delete(g.mirrors, id)
			g.stalled[id] = p.Match
		}
	})
}

// applicable returns how many of the decided entries every mirror has.
func (g *group) applicable() int {
	upTo := uint64(math.MaxUint64)
	for _, m := range g.mirrors {
		upTo = min(upTo, m.match)
	}
	if n := slices.IndexFunc(g.decided, func(d decision) bool { return d.GetIndex() > upTo }); n >= 0 {
		return n
	}
	return len(g.decided)
}

// vouch tells each mirror for which ledgers it has all that is confirmed. The time is ours, so
// that a message that has waited, such as for a sleeping laptop, claims no more than was true.
func (k *Keeper) vouch() {
	if k.now.Sub(k.vouched).Abs() < vouchEvery {
		return
	}
	k.vouched = k.now
	whole := map[string][]string{}
	k.eachGroup(func(g *group) {
		for id, m := range g.mirrors {
			if peer := g.peerOf(id); m.match >= g.Applied {
				whole[peer] = append(whole[peer], g.Incarnation)
			}
		}
	})
	for _, peer := range slices.Sorted(maps.Keys(whole)) {
		k.send(keeperOn(peer), &wire.Vouch{TimeMs: k.now.UnixMilli(), Incarnations: whole[peer]})
	}
}

func (k *Keeper) takeVouch(peer string, m *wire.Vouch) {
	for _, incarnation := range m.Incarnations {
		if g := k.groups[incarnation]; g != nil && g.soleVoter().GetPeer() == peer {
			g.wholeMs, g.wholeUnsaved = m.TimeMs, true
		}
	}
}

// saveWhole stores the time of the last vouch. To spare an idle disk, that is done only beside
// other writes, and when the voter is lost.
func (g *group) saveWhole() {
	if g.wholeUnsaved {
		g.k.disk.Set(wholeKey(g.Incarnation), binary.AppendVarint(nil, g.wholeMs))
		g.wholeUnsaved = false
	}
}

func (g *group) loadWhole() { g.wholeMs, _ = binary.Varint(g.k.disk.Get(wholeKey(g.Incarnation))) }
