package scheduler

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// pinned returns the one peer that a connector can run on, if that is known.
func pinned(g *plan.Graph, s *plan.Stage, pin string) string {
	switch c := s.Connector(); {
	case pin != "" || c == nil || s.Each():
		return pin
	case c.Type == topology.TypeStdin, c.Type == topology.TypeStdout, tied(s) && len(s.Op.Place.Allow) == 0:
		return g.Deploy.GetDeployer()
	}
	return ""
}

// tied reports whether it matters to users where s runs: it has a file, or an address.
func tied(s *plan.Stage) bool {
	c := s.Connector()
	return c.Local() || c != nil && c.Listen != ""
}

// possession names what ties a connector to its peer.
func possession(c *topology.Connector) string {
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
	if only := pinned(g, s, pin); only != "" && only != p.Id {
		return "does not have " + possession(s.Connector())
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
	case pin != "" && len(place.Allow) > 0 && !listed(place.Allow, p):
		return "has its file, and is no longer in place.allow; allow it again, or use another file"
	case len(place.Allow) > 0 && !listed(place.Allow, p):
		return "is not in place.allow"
	case listed(place.Deny, p):
		return "is in place.deny"
	case s.Each() && !listed(place.Each, p):
		return "is not in place.each"
	case len(lacks(s, p)) > 0:
		return fmt.Sprintf("lacks %s in its environment", strings.Join(lacks(s, p), " and "))
	case c.Local() && p.Id != g.Deploy.GetDeployer() && !shares(p, c):
		return fmt.Sprintf("does not share %s: start it with --files and a folder that holds the file", c.Written)
	case !p.Alive && tied(s):
		return "has " + possession(c) + ", and is away"
	case !p.Alive:
		return "is away"
	}
	return ""
}

// lacks lists the variables that s needs and p is known not to have.
func lacks(s *plan.Stage, p *wire.Peer) []string {
	if len(p.Lacks) == 0 {
		return nil
	}
	return slices.DeleteFunc(s.Remote().Variables(), func(name string) bool { return !slices.Contains(p.Lacks, name) })
}

func listed(entries []string, p *wire.Peer) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return matches(entry, p) })
}

func isLabel(entry string) bool { return strings.Contains(entry, "=") }

// matches reports whether an entry of an allow or deny list names p.
func matches(entry string, p *wire.Peer) bool {
	if key, value, labelled := strings.Cut(entry, "="); labelled {
		have, ok := p.Labels[key]
		return ok && have == value
	}
	if strings.Contains(entry, "/") { // since a parse that fails is dear, and this is asked of every peer
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			return slices.ContainsFunc(p.Ips, func(ip string) bool {
				addr, err := netip.ParseAddr(ip)
				return err == nil && prefix.Contains(addr)
			})
		}
	}
	return entry == p.Name || entry == p.Id || slices.Contains(p.Ips, entry)
}

// shares reports whether a connector's path is in a folder that p has opened to
// all topologies. The peer itself has the last word, since it can see links.
func shares(p *wire.Peer, c *topology.Connector) bool {
	return slices.ContainsFunc(p.Files, func(folder string) bool {
		inside, err := filepath.Rel(folder, c.Path)
		return err == nil && filepath.IsLocal(inside) || filepath.IsLocal(c.Written)
	})
}
