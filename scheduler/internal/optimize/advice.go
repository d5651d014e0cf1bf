package optimize

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An Advice is the placement that utility prefers. It overrules rank.
type Advice struct {
	Peers  map[string][]string // by stage
	Relays []*wire.Relay
	Cause  string
}

// Advice returns what a finished descent has found, or nil if rank's choice is as good as any.
func (d *Descent) Advice() *Advice {
	ranked := d.final.score(d.present)
	if d.final.Allows(ranked, d.final.score(d.best), d.networkAllowance(nearby)) {
		return nil
	}
	target := d.target()
	a, score := &Advice{Peers: map[string][]string{}, Relays: target.Relays}, d.final.score(target)
	for _, stage := range d.Graph.Stages {
		a.Peers[stage.Name] = d.peersOf(target, stage)
	}
	a.Cause = fmt.Sprintf("that makes the delay %.0f ms and the utility %.3g, where rank alone would give %.0f ms and %.3g",
		1000*score.Delay, score.Utility, 1000*ranked.Delay, ranked.Utility)
	return a
}
