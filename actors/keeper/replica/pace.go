package replica

// When proposals enter the logs. Every sync rewrites at least a page of the disk, so a leader
// holds commits back where that lets them share one: for the commits of the stages behind them,
// and while syncs are sustained. Followers sync only what leaders send, so this paces them too.

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Pace bounds the rate of sustained syncs. The zero one holds nothing back.
type Pace struct {
	Every    time.Duration
	Burst    int           // syncs that may come without a pause, after a rest
	Gather   time.Duration // how long a commit waits for those that follow it
	Patience time.Duration // how long one that nothing waits for may wait for another
}

// The paces of a ledger whose keepers all have solid disks, and of one with a keeper on flash.
var (
	solidPace = Pace{Every: 30 * time.Millisecond, Burst: 50, Gather: 10 * time.Millisecond, Patience: 1500 * time.Millisecond}
	flashPace = Pace{Every: 500 * time.Millisecond, Burst: 8, Gather: 50 * time.Millisecond, Patience: 1500 * time.Millisecond}
)

// hurryFor is how long all of a topology's commits go unpaced after an urgent one. It covers
// the stages behind that one, and the time between two marks of a file source.
const hurryFor = time.Second

// A pacer is the state of that for all of a daemon's groups.
type pacer struct {
	holding  []*group
	rested   time.Time // when the whole burst will be allowed again
	earliest time.Time // by the pace, of the most pressing proposal
	gathered time.Time // when the first proposal stops waiting for others
	pace     Pace      // the slowest of theirs
	now      bool      // a proposal may not wait at all
}

// hold queues a proposal for the next release.
func (g *group) hold(e *wire.Entry) {
	k, p, pace := g.k, &g.k.pacer, g.pace()
	if len(g.held) == 0 && !slices.Contains(p.holding, g) {
		p.holding = append(p.holding, g)
	}
	commit := e.GetCommit()
	g.held = append(g.held, &raftpb.Entry{Data: wire.Encode(e)})
	g.followed = commit.GetFollowed() || commit.GetPatient() && g.followed
	if commit == nil || commit.Urgent {
		g.hurried, p.now = k.now.Add(hurryFor), p.now || !g.followed
	}
	earliest := p.rested.Add(-time.Duration(pace.Burst) * pace.Every)
	if earliest.Before(k.now) || k.now.Before(g.hurried) {
		earliest = k.now
	}
	if commit.GetPatient() && !k.now.Before(g.hurried) {
		earliest = k.now.Add(pace.Patience)
	} else {
		p.gathered = wire.Earliest(p.gathered, k.now.Add(pace.Gather))
	}
	p.earliest = wire.Earliest(p.earliest, earliest)
	if pace.Every > p.pace.Every {
		p.pace = pace
	}
}

func (g *group) pace() Pace {
	if slices.ContainsFunc(g.keepers(), func(k *wire.Keeper) bool { return g.k.peers.Find(k.Peer).GetFlash() }) {
		return g.k.limits.Flash
	}
	return g.k.limits.Solid
}

// due returns when the held proposals are to be released, or zero if there are none.
func (p *pacer) due() time.Time {
	awaited := slices.ContainsFunc(p.holding, func(g *group) bool { return g.followed })
	if awaited && p.gathered.After(p.earliest) {
		return p.gathered
	}
	return p.earliest
}

// release gives Raft the held proposals if they are due: all of a group's in one message, so
// that its followers get them in one too.
func (k *Keeper) release() {
	p := &k.pacer
	if len(p.holding) == 0 || !p.now && k.now.Before(p.due()) {
		return
	}
	for _, g := range p.holding {
		if len(g.held) == 0 { // it has resigned
			continue
		}
		g.stir()
		if err := g.node.Step(&raftpb.Message{Type: raftpb.MsgProp.Enum(), From: new(g.Id), Entries: g.held}); err != nil {
			g.ignore(err)
			clear(g.proposed)
			clear(g.retriever.needed)
		}
		g.held, g.followed = nil, false
	}
	// Syncs that could not be paced are not made up for later.
	debt := min(max(p.rested.Sub(k.now), 0), time.Duration(p.pace.Burst)*p.pace.Every)
	*p = pacer{rested: k.now.Add(debt + p.pace.Every)}
}
