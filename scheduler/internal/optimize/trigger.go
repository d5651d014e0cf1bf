package optimize

import (
	"fmt"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	defaultThreshold = 0.1
	jitter           = 0.001 // seconds; daemons report no smaller change of a delay
)

// An Assessment is the outcome of a descent.
type Assessment struct {
	Model    *Model
	best     arrangement
	Utility  float64 // where the topology is
	OnLAN    bool    // the topology is, or its delay does not count
	Cut      bool    // its records wait, since two of its peers cannot reach each other
	nearBest bool    // it has some of the utility left that rank may give up
	budgets  []*wire.Budget
	Verdict
}

// A Verdict says where the topology should go. Without a cause, it should stay.
type Verdict struct {
	Target arrangement
	Cause  string
}

// A trigger is a topology's `reconfigure:`, applied to how it is doing and could.
type trigger struct {
	topology.Reconfigure
	now, best mapping.Score
}

func newTrigger(t *topology.Topology, now, best mapping.Score) trigger {
	if t.Reconfigure == nil {
		return trigger{topology.Reconfigure{Threshold: new(defaultThreshold)}, now, best}
	}
	return trigger{*t.Reconfigure, now, best}
}

// budget is the utility that may be lost.
func (t trigger) budget() float64 {
	if t.Threshold == nil {
		return math.Inf(1)
	}
	return *t.Threshold * math.Abs(t.best.Utility)
}

// fires says why a mapping with the score s should give way to the best, if it should.
func (t trigger) fires(s mapping.Score) string {
	switch {
	case t.best.Cuts < s.Cuts:
		return "two of its peers cannot reach each other"
	case !discernible(t.best, s), s.Cuts > 0:
	case s.Excess > 0 && t.best.Excess < (1-defaultThreshold)*s.Excess && s.Narrowest < t.MinBandwidth:
		return fmt.Sprintf("a link offers %s, under the bound of %s", bitRate(s.Narrowest), bitRate(t.MinBandwidth))
	case s.Excess > 0 && t.best.Excess < (1-defaultThreshold)*s.Excess:
		return fmt.Sprintf("the delay is %.0f ms, over the bound of %s", 1000*s.Delay, t.MaxDelay)
	case t.best.Utility-s.Utility > t.budget():
		return fmt.Sprintf("utility is %.3g, and could be %.3g", s.Utility, t.best.Utility)
	case t.Threshold != nil && t.best.Utility == s.Utility && s.Delay-t.best.Delay > max(local, *t.Threshold*s.Delay) && s.Utility == 0:
		return fmt.Sprintf("the delay is %.0f ms, and could be %.0f", 1000*s.Delay, 1000*t.best.Delay)
	case t.Threshold != nil && t.best.Utility == 0 && s.Utility == 0 && s.Bandwidth < (1-*t.Threshold)*t.best.Bandwidth:
		return fmt.Sprintf("a link offers %.0f%% of what it needs, and could offer %.0f%%", 100*s.Bandwidth, 100*t.best.Bandwidth)
	}
	return ""
}

// discernible reports whether two scores differ by more than measurements waver.
func discernible(a, b mapping.Score) bool {
	apart := func(x, y float64) bool { return min(x, y) < (1-mapping.Tolerance)*max(x, y) }
	return math.Abs(a.Delay-b.Delay) > jitter || apart(a.Bandwidth, b.Bandwidth) || apart(a.CPU, b.CPU) || apart(a.Excess, b.Excess)
}

func bitRate(bytes float64) string { return fmt.Sprintf("%.3g Mbps", bytes*8/1e6) }

// Assess decides what follows from a finished descent. If one cluster can fix the trouble by moving its
// own operators, that is preferred, since it moves the fewest and the least far.
func (d *Descent) Assess() *Assessment {
	b := d.final
	if !d.shortlisted { // else a repair would rest on guesses, where the best does not
		b = d.problem(slices.Concat(d.best.sites(), d.neighbours())...)
	}
	t := newTrigger(d.Graph.Topology, b.score(d.present), b.score(d.best))
	a := &Assessment{Model: d.Model, best: d.best, Utility: t.now.Utility, Cut: t.now.Cuts > 0, OnLAN: t.now.Network <= d.networkAllowance(local)}
	// In a large mesh the first mapping may be far from the best, and beside a c that rests on it no delay would matter.
	if first := d.State.FirstNetworkDelay; t.best.Cuts == 0 && (first == nil || d.shortlisted && t.best.Network < (1-defaultThreshold)**first) {
		d.State.FirstNetworkDelay = &t.best.Network
	}
	calm := b.AsGood(t.now, t.best, d.networkAllowance(local)) && (t.budget() > 0 || t.now.Network <= local)
	a.nearBest = t.now.Utility > t.best.Utility-mapping.Tolerance/2*math.Abs(t.best.Utility)
	a.budgets, a.Verdict = d.checkBudgets(b, t, calm)
	switch cause, direct := t.fires(t.now), (arrangement{at: d.present.at}); {
	case slices.ContainsFunc(d.present.Relays, func(r *wire.Relay) bool { return !d.View.Knows(r.A, []string{r.B}) }):
		a.Verdict = Verdict{} // the link that the relay avoids may not exist, which an estimate would hide
	case a.Cause != "":
	case cause != "" && !calm:
		if a.Verdict = (Verdict{d.target(), cause}); t.fires(d.final.score(a.Target)) != "" {
			a.Target = d.best
		}
	case len(d.present.Relays) > 0 && !t.now.Better(b.score(direct)):
		a.Verdict = Verdict{direct, "the direct links are as good again"}
	}
	return a
}

// UtilityOf returns that of an arrangement which an assessment of this descent has given.
func (d *Descent) UtilityOf(a arrangement) float64 { return d.problem(a.sites()...).score(a).Utility }

// In returns a copy of the assessment for use in a later decision.
func (a *Assessment) In(e *Env) *Assessment {
	next := *a
	next.Model = a.Model.in(e)
	return &next
}
