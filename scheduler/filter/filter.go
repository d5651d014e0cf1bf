package filter

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MayRelay reports whether p may be at an end of a relay, or in its middle.
func MayRelay(g *plan.Graph, p *wire.Peer) bool {
	if !p.Daemon() || p.Leaving {
		return false
	}
	charge, mobile := OnBattery(p)
	return (!mobile || charge >= LowBattery) && !slices.ContainsFunc(g.Stages, func(stage *plan.Stage) bool { return p.Among(stage.Op.Place.Deny) })
}

// Absent says, for each peer that a source's `place.each` names and that cannot run it, why not.
func Absent(g *plan.Graph, stage *plan.Stage, peers wire.Peers) (reasons []string) {
	for _, p := range peers {
		if why := Unfit(g, stage, "", p); why != "" && !p.Browser && p.Among(stage.Op.Place.Each) {
			reasons = append(reasons, p.Name+" "+why)
		}
	}
	return reasons
}

// Pinned returns the one peer that a connector can run on, if that is known.
func Pinned(g *plan.Graph, s *plan.Stage, pin string) string {
	switch c := s.Connector(); {
	case pin != "" || c == nil || s.Each():
		return pin
	case c.UsesStream(), Tied(s) && len(s.Op.Place.Allow) == 0:
		return g.Deploy.GetDeployer()
	}
	return ""
}

// Tied reports whether it matters to users where s runs: it has a file, or an address.
func Tied(s *plan.Stage) bool { return s.Connector().Tied() }

// Possession names what ties a connector to its peer.
func Possession(c *topology.Connector) string {
	if c.Local() {
		return "its file"
	}
	return "its address"
}

// Unfit says why p may not run s, to follow its name, or nothing if it may. The
// pin is the peer on which a connector has opened its file.
func Unfit(g *plan.Graph, s *plan.Stage, pin string, p *wire.Peer) string {
	place, browser := s.Op.Place, s.Op.Browser
	if s.Helper() {
		// It sees the operator's records, and runs none of its code.
		if place.Requires = nil; browser != topology.BrowserNever || s.Buffer != nil {
			place.Allow = nil // it may list only tabs, or the peer whose absence a buffer is for
		}
		browser = topology.BrowserNever
	}
	if s.Kind == plan.Source && s.Op.Sensor() {
		place.Requires = append(slices.Clip(place.Requires), s.Op.Source.Kind)
	}
	if only := Pinned(g, s, pin); only != "" && only != p.Id {
		return "does not have " + Possession(s.Connector())
	}
	for _, capability := range place.Requires {
		if !slices.Contains(p.Capabilities, capability) {
			return "lacks the capability " + capability
		}
	}
	switch c := s.Connector(); {
	case browser == topology.BrowserOnly && !p.Browser:
		return "is not a browser"
	case browser == topology.BrowserNever && p.Browser:
		return "is a browser, and the operator has not opted in with `browser:`"
	case !p.Browser && p.Role < wire.Role_ROLE_HOST:
		return "is a guest"
	case p.View != "":
		return "only watches"
	case p.Paused:
		return "is paused"
	case p.Browser && p.Cores == 0 && s.Script() != nil:
		return "lends no cores"
	case pin != "" && len(place.Allow) > 0 && !p.Among(place.Allow):
		return "has its file, and is no longer in place.allow; allow it again, or use another file"
	case len(place.Allow) > 0 && !p.Among(place.Allow):
		return "is not in place.allow"
	case p.Among(place.Deny):
		return "is in place.deny"
	case s.Each() && !p.Among(place.Each):
		return "is not in place.each"
	case lacks(s, p) != "":
		return lacks(s, p)
	case c.Local() && p.Id != g.Deploy.GetDeployer() && !shares(p, c):
		return fmt.Sprintf("does not share %s: start it with --files and a folder that holds the file", c.Written)
	case !p.Alive && Tied(s):
		return "has " + Possession(c) + ", and is away"
	case !p.Alive:
		return "is away"
	}
	return ""
}

// lacks says what s needs and p is known not to have, or nothing. A daemon reports
// a secret of the mesh that it knows of, but does not hold, with the prefix of a placeholder.
func lacks(s *plan.Stage, p *wire.Peer) string {
	if len(p.Lacks) == 0 {
		return ""
	}
	var unset []string
	for _, name := range s.Remote().Variables() {
		switch lacked := slices.Contains(p.Lacks, name); {
		case lacked && !topology.IsVariable(name):
			return "has not been given its secrets, since no daemon that holds them is alive (start one, or deploy the file again)"
		case lacked:
			unset = append(unset, name)
		case slices.Contains(p.Lacks, topology.SealedPrefix+name):
			return fmt.Sprintf("has not been given the secret %s, since its --allow leaves it out, or no daemon that holds it is alive", name)
		}
	}
	if unset == nil {
		return ""
	}
	return fmt.Sprintf("lacks %s in its environment", strings.Join(unset, " and "))
}

func isLabel(entry string) bool { return strings.Contains(entry, "=") }

// shares reports whether a connector's path is in a folder that p has opened to
// all topologies. The peer itself has the last word, since it can see links.
func shares(p *wire.Peer, c *topology.Connector) bool {
	return slices.ContainsFunc(p.Files, func(folder string) bool {
		inside, err := filepath.Rel(folder, c.Path)
		return err == nil && filepath.IsLocal(inside) || filepath.IsLocal(c.Written)
	})
}

// ClusterMayRun reports whether some peer of a cluster may be able to run a stage.
func ClusterMayRun(summary *wire.Summary, stage *plan.Stage) bool {
	lacks := func(trait string) bool {
		return !summary.GetMoreTraits() && !slices.Contains(summary.GetTraits(), trait)
	}
	place := stage.Op.Place
	switch {
	case stage.Helper():
		return true
	case slices.ContainsFunc(place.Requires, lacks), stage.Op.Browser == topology.BrowserOnly && lacks(wire.TraitBrowser):
		return false
	}
	return len(place.Allow) == 0 || slices.ContainsFunc(place.Allow, func(entry string) bool { return !isLabel(entry) || !lacks(entry) })
}
