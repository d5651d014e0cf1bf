package chaos

// The networks that rounds are played on, and what befalls them.

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// A Layout is how the daemons of a round are connected.
type Layout string

// The layouts.
const (
	LAN       Layout = "lan"       // three to five, side by side
	Pair      Layout = "pair"      // two, of which one votes
	Homes     Layout = "homes"     // d1 has a public address, and each other is in a home behind NAT
	Forwarded Layout = "forwarded" // d1 is in a home too, and announces a name and a forwarded port
	Sites     Layout = "sites"     // d1 and d2 are side by side, d3 and d4 each in a home, and both follow a log there
)

// layouts lists each layout as often as it should be drawn.
var layouts = []Layout{LAN, LAN, LAN, Pair, Homes, Homes, Forwarded, Sites}

const (
	forwardedName = "home.test"
	outerPort     = 5000
	innerPort     = 4001

	standingLoss = 2 // percent, in the rounds that have any
)

// A Network is where the daemons of a round are.
type Network struct {
	Layout Layout
	NATs   []mesh.NAT // one for each daemon; empty if it has a public address
	Loss   int        // percent of the packets that come to each daemon
}

func newNetwork(rnd *rand.Rand) Network {
	n := Network{Layout: layouts[rnd.IntN(len(layouts))], NATs: make([]mesh.NAT, 3+rnd.IntN(2))}
	public := len(n.NATs)
	switch n.Layout {
	case LAN:
		public = 3 + rnd.IntN(3)
		n.NATs = make([]mesh.NAT, public)
	case Pair:
		n.NATs, public = n.NATs[:2], 2
	case Homes:
		public = 1
	case Forwarded:
		public = 0
	case Sites:
		n.NATs, public = make([]mesh.NAT, 4), 2
	}
	for d := public; d < len(n.NATs); d++ {
		n.NATs[d] = []mesh.NAT{mesh.KeepsPorts, mesh.KeepsPorts, mesh.RandomPorts}[rnd.IntN(3)]
	}
	if rnd.IntN(5) == 0 {
		n.Loss = standingLoss
	}
	return n
}

// Daemons returns how many there are.
func (n Network) Daemons() int { return len(n.NATs) }

func (n Network) String() string {
	var parts []string
	for d, nat := range n.NATs {
		parts = append(parts, fmt.Sprint("d", d+1, map[mesh.NAT]string{mesh.KeepsPorts: " behind NAT", mesh.RandomPorts: " behind strict NAT"}[nat]))
	}
	if n.Loss > 0 {
		parts = append(parts, fmt.Sprintf("%d%% loss", n.Loss))
	}
	return fmt.Sprintf("%s (%s)", n.Layout, strings.Join(parts, ", "))
}

// allows reports whether a mesh on this network should get over a fault by itself.
func (n Network) allows(f Fault) bool {
	switch f.Kind {
	case PowerCut: // daemons look for each other only on their LAN
		return n.Layout == LAN || n.Layout == Pair
	case Sever: // a third must reach both
		return n.Layout == LAN || f.Daemons[0] > 0
	case Readdress: // a home can find only a daemon that has stayed where it was, or that has a name
		return n.Layout != Homes && n.Layout != Sites || f.Daemons[0] > 0
	case Partition:
		return len(f.Daemons) < n.Daemons()
	}
	return true
}

// populate starts the daemons, and waits until they see each other.
func (r *round) populate(ctx context.Context) (err error) {
	for i, nat := range r.script.NATs {
		if r.mesh.Home = nil; nat != "" {
			if r.mesh.Home, err = r.mesh.AddHome(nat); err != nil {
				return err
			}
		}
		add := r.mesh.Add
		if i == 0 && r.script.Layout == Forwarded {
			add = r.addForwarded
		}
		d, err := add(ctx)
		if err == nil && r.script.Loss > 0 {
			err = d.Lose(r.script.Loss)
		}
		if err != nil {
			return err
		}
	}
	return r.mesh.AwaitLinks(ctx)
}

func (r *round) addForwarded(ctx context.Context, flags ...string) (*mesh.Daemon, error) {
	d, err := r.mesh.Add(ctx, append(flags, "--port", fmt.Sprint(innerPort), "--announce", fmt.Sprint(forwardedName, ":", outerPort))...)
	if err != nil {
		return nil, err
	}
	return d, errors.Join(d.Home.Forward(outerPort, d, innerPort), r.mesh.SetHosts(d.Home.IP+" "+forwardedName))
}

// readdress gives each of some daemons, or else its router, an address that nobody has had.
// It is called with the network's lock held.
func (r *round) readdress(daemons ...*mesh.Daemon) (err error) {
	for _, d := range daemons {
		switch r.addresses++; {
		case d.Home != nil:
			err = errors.Join(err, d.Home.Move(fmt.Sprint("203.0.113.", 100+r.addresses)))
		case r.ipv6:
			err = errors.Join(err, d.Move(fmt.Sprint("2001:db8::", r.addresses)))
		default:
			err = errors.Join(err, d.Move(fmt.Sprint("198.51.100.", 100+r.addresses)))
		}
	}
	if r.script.Layout == Forwarded {
		err = errors.Join(err, r.mesh.SetHosts(r.mesh.Daemons[0].Home.IP+" "+forwardedName))
	}
	if r.severed != nil {
		err = errors.Join(err, r.mesh.Sever(r.severed[0], r.severed[1]))
	}
	return err
}
