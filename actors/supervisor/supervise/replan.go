package supervise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
)

// How long an update waits for a server that does not answer. Behind a buffer, that
// is seldom what it waits for.
const (
	outagePatience   = 2 * time.Second
	bufferedPatience = 30 * time.Second
)

// A planner turns the scheduler's placement, and users' choices, into the next plan.
type planner struct {
	*shared
	keepers    *keeperChooser
	scheduling *scheduling

	choices     map[string]*wire.Choice // asked for, and not yet in the plan; nil is `auto`
	awaitsLinks bool                    // the first mapping waits for link reports
	blocked     string                  // why some stage can run nowhere
	short       []string                // stages that have fewer peers than was asked
	planned     bool                    // the plan is the one that we want
}

// stalled reports whether records wait for a server that is down, or for room among the
// rejects. An update does not wait with them, since it may be what fixes that.
func (pl *planner) stalled() bool {
	return pl.rejectsFull() || slices.ContainsFunc(pl.head().Plan.Instances, func(in *wire.Instance) bool {
		stage, patience := pl.view.Stage(in.Stage), outagePatience
		if stage.Op.Buffer != nil {
			patience = bufferedPatience
		}
		return stage.Kind != plan.Source && pl.tally.report(in.Id).GetHealth().GetOutageMs() >= patience.Milliseconds()
	})
}

// pin notes in p whose file an instance opens, as it becomes active.
func pin(p *wire.Plan, stage *plan.Stage, in *wire.Instance) {
	if stage.Each() {
		unit := stage.Unit(int(in.Partitions[0]))
		p.Pins = with(p.Pins, unit, cmp.Or(p.Pins[unit], in.Peer))
	} else if stage.Connector().Local() {
		p.Pins = with(p.Pins, stage.Name, in.Peer)
	}
}

// relieved reports whether another instance has taken over a partition of `place.each`.
func relieved(stage *plan.Stage, in *wire.Instance, wanted []*wire.Instance) bool {
	return stage.Each() && slices.ContainsFunc(wanted, func(w *wire.Instance) bool { return !w.Standby && slices.Equal(w.Partitions, in.Partitions) })
}

// replan proposes the next step towards the placement that the scheduler wants.
// It edits next, the surviving plan, into that step.
//
// There is one way to start, move, clone and recover a stage. Each instance
// that it lacks is added as a standby; when all of those are ready, they become
// active and the instances that they replace are dropped, in one entry.
func (pl *planner) replan(next *wire.Plan, changes scheduler.Changes) {
	head, choices := pl.head(), changes.Stages
	if pl.awaitsLinks = choices == nil; pl.awaitsLinks {
		pl.blocked, pl.planned = "", false
		return
	}
	pl.scheduling.storePriority(next)
	next.Relays = changes.Relays
	pl.blocked, pl.short = explain(pl.view.Graph, choices, next)
	if head.Update != nil && (pl.blocked != "" && pl.placeable(head.Update) || pl.stalled()) {
		pl.decide(&wire.Entry{Change: &wire.Entry_Cutover{Cutover: &wire.Cutover{}}})
		return
	}

	started := slices.ContainsFunc(next.Instances, func(in *wire.Instance) bool { return !in.Standby })
	wanted := map[*plan.Stage][]*wire.Instance{}
	ready := map[*plan.Stage]bool{}
	allReady := pl.blocked == ""
	for _, stage := range pl.view.Stages {
		if started || pl.blocked == "" { // else it would hold files and workers for nothing
			wanted[stage] = instancesFor(stage, choices[stage.Name], next)
		}
		ready[stage] = !slices.ContainsFunc(wanted[stage], func(in *wire.Instance) bool {
			return in.Standby && !pl.tally.report(in.Id).GetReady()
		})
		allReady = allReady && ready[stage]
	}

	old := next.Instances
	next.Instances = nil
	for _, stage := range pl.view.Stages {
		first := len(next.Instances)
		// A source starts only once every operator has confirmed, and at first
		// so does a sink: a topology that cannot start leaves its output alone.
		if ready[stage] && (started && stage.Kind != plan.Source || allReady && (started || !pl.keepers.awaited())) {
			for _, in := range wanted[stage] {
				in.Standby = false
				pin(next, stage, in)
			}
		} else {
			for _, in := range wanted[stage] { // a clone need not wait for the slowest of those that start with it
				if started && (stage.Kind == plan.Stateless || stage.Each()) && pl.tally.report(in.Id).GetReady() {
					in.Standby = false
					pin(next, stage, in)
				}
			}
			for _, in := range old {
				if in.Stage == stage.Name && !in.Standby && !slices.Contains(wanted[stage], in) && !relieved(stage, in, wanted[stage]) && pl.mayGoOn(stage, in) {
					next.Instances = append(next.Instances, in)
				}
			}
		}
		next.Instances = append(next.Instances, wanted[stage]...)
		// One order, so that equal plans compare equal.
		slices.SortFunc(next.Instances[first:], func(a, b *wire.Instance) int { return cmp.Compare(a.Id, b.Id) })
	}

	if pl.planned = proto.Equal(next, head.Plan); pl.planned {
		pl.proposed = time.Time{}
		return
	}
	next.Retired = pl.tally.retired(next.Instances)
	pl.decide(&wire.Entry{Change: &wire.Entry_Replan{Replan: next}})
}

// withChoices returns a copy of the plan, with the choices that wait to enter it.
func (pl *planner) withChoices() *wire.Plan {
	next := proto.CloneOf(pl.head().Plan)
	for stage, c := range pl.choices {
		next.Choices = with(next.Choices, stage, c)
	}
	maps.DeleteFunc(next.Choices, func(_ string, c *wire.Choice) bool { return c == nil })
	return next
}

// mayGoOn reports whether an instance that is being replaced may work until then.
// A tab whose owner has paused it, or turned its sensor off, may not.
func (pl *planner) mayGoOn(stage *plan.Stage, in *wire.Instance) bool {
	return scheduler.Unfit(pl.view.Graph, stage, pl.head().Plan.Pins[stage.Name], pl.peers.Find(in.Peer)) == ""
}

// surviving returns withChoices, less the instances whose peers are gone.
func (pl *planner) surviving() *wire.Plan {
	next := pl.withChoices()
	next.Instances = slices.DeleteFunc(next.Instances, func(in *wire.Instance) bool { return !pl.present(in) })
	return next
}

// instancesFor returns the instances that run a stage as chosen: those of p that
// fit, and new standbys for the rest.
func instancesFor(stage *plan.Stage, choice load.Assignment, p *wire.Plan) []*wire.Instance {
	if stage.Divided() { // each partition has a connector of its own
		choice = choice.Singly()
	}
	instances := make([]*wire.Instance, len(choice.Peers))
	for n, peer := range choice.Peers {
		share := choice.Shares[n]
		if i := slices.IndexFunc(p.Instances, func(in *wire.Instance) bool {
			return in.Stage == stage.Name && in.Peer == peer.Id && slices.Equal(in.Partitions, share.Partitions)
		}); i >= 0 {
			instances[n] = p.Instances[i]
		} else {
			p.LastInstance++
			instances[n] = &wire.Instance{
				Id: p.LastInstance, Stage: stage.Name, Peer: peer.Id, PeerStartedMs: peer.StartedMs, Partitions: share.Partitions, Standby: true,
			}
		}
		instances[n].Workers = share.Workers // a tab's owner may lend more cores, or fewer
	}
	return instances
}

// explain says why the first stage that has no peer has none, and which stages
// have fewer than the user asked for.
func explain(g *plan.Graph, choices map[string]load.Assignment, p *wire.Plan) (blocked string, short []string) {
	for _, stage := range g.Stages {
		switch c, want := choices[stage.Name], int(p.Choices[stage.Name].GetPeers()); {
		case len(c.Peers) == 0 && blocked == "":
			blocked = fmt.Sprintf("waiting for a peer that can run %s: %s", stage.Op.Name, c.Reason)
		case len(c.Peers) > 0 && len(c.Peers) < want:
			short = append(short, fmt.Sprintf("%s runs on %d of the %d peers asked for, since no more are fit", stage.Name, len(c.Peers), want))
		}
	}
	return blocked, short
}

// placeable reports whether a waiting version could run. If it can and the old
// one cannot, waiting for the old one would keep a fix from ever taking effect.
func (pl *planner) placeable(u *wire.Update) bool {
	next, err := plan.Read(u.Deploy)
	if err != nil {
		return false
	}
	blocked, _ := explain(next, scheduler.Place(next, nil, pl.peers), &wire.Plan{})
	return blocked == ""
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func sameChoice(a, b *wire.Choice) bool {
	return a.GetPeer() == b.GetPeer() && a.GetPeers() == b.GetPeers()
}
