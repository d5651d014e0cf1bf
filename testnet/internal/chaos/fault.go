package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// A Kind is what a fault does.
type Kind string

// The kinds of fault. Each is undone after a while, except Sever and the commands from Migrate on.
const (
	Kill      Kind = "kill"
	KillAll   Kind = "kill-all"
	Freeze    Kind = "freeze"
	Terminate Kind = "terminate"
	Partition Kind = "partition"
	CutOff    Kind = "cut-off"   // a partition of one site, for long enough that all give it up
	Lose      Kind = "lose"      // some of the packets that come to a daemon
	Readdress Kind = "readdress" // a daemon is cut off, if at all, and then it or its router has a new address
	PowerCut  Kind = "power-cut" // all are killed, and start again at new addresses
	Sever     Kind = "sever"     // two daemons cannot reach each other for the rest of the round
	Migrate   Kind = "migrate"
	Stop      Kind = "stop"
	Scale     Kind = "scale"
	Redeploy  Kind = "redeploy"
	Retry     Kind = "retry"
)

// kinds lists each kind as often as it should be drawn.
var kinds = []Kind{
	Kill, Kill, Kill, KillAll, Freeze, Freeze, Terminate, Migrate, Scale, Redeploy, Stop, Stop, Retry, Retry,
	Partition, Partition, Lose, Lose, Readdress, Readdress, Readdress, PowerCut, PowerCut, Sever, Sever, Sever,
}

// movable lists the operators that are moved and scaled.
var movable = append([]string{"split", "left", "right", "totals", "totals"}, workload.Queries...)

// A Fault is timed by the output and not by the clock, so that it finds records
// under way on a machine of any speed.
type Fault struct {
	Kind  Kind
	At    int           // percent of the output that has been written
	Delay time.Duration // after that, to strike during the recovery from another
	Hold  time.Duration // until it is undone

	Daemons  []int // that it strikes, or migrates to, from 0 and ascending
	Operator string
	Peers    int  // to scale to
	Percent  int  // of packets to lose
	IPv6     bool // whether the addresses after a power cut are
}

func (f Fault) String() string {
	text := fmt.Sprintf("at %d%%", f.At)
	if f.Delay > 0 {
		text += fmt.Sprint(" + ", f.Delay)
	}
	var names []string
	for _, d := range f.Daemons {
		names = append(names, fmt.Sprint("d", d+1))
	}
	switch text += ", " + string(f.Kind); f.Kind {
	case Migrate:
		return fmt.Sprintf("%s %s to %s", text, f.Operator, names[0])
	case Scale:
		return fmt.Sprintf("%s %s to %d", text, f.Operator, f.Peers)
	case Redeploy, Stop, Retry:
		return text
	case Sever:
		return fmt.Sprintf("%s %s from %s", text, names[0], names[1])
	case Lose:
		text += fmt.Sprintf(" %d%% at", f.Percent)
	case PowerCut:
		if f.IPv6 {
			text += " to IPv6"
		}
	}
	return fmt.Sprintf("%s %s for %v", text, strings.Join(names, " "), f.Hold)
}

// A Script is all that a seed decides.
type Script struct {
	Network
	Home   int // the daemon that deploys, and so has the files
	Faults []Fault
}

// NewScript returns the script of a seed.
func NewScript(seed uint64) Script {
	rnd := rand.New(rand.NewPCG(seed, 0))
	s := Script{Network: newNetwork(rnd)}
	s.Home = rnd.IntN(s.Daemons())
	for i, at := 0, 1+rnd.IntN(20); i < faultsPerRound; i++ {
		f := newFault(rnd, s.Daemons())
		for !s.allows(f) {
			f = newFault(rnd, s.Daemons())
		}
		if i == 0 && s.Layout == Sites {
			f = Fault{Kind: CutOff, Daemons: []int{2 + rnd.IntN(2)}, Hold: 3*time.Second + upTo(rnd, 5*time.Second)}
		}
		if i > 0 && rnd.IntN(3) == 0 {
			f.Delay = upTo(rnd, 500*time.Millisecond)
		} else if i > 0 {
			at = min(at+10+rnd.IntN(35), 99) // so that some strike the end of the stream
		}
		f.At = at
		s.Faults = append(s.Faults, f)
	}
	return s
}

func newFault(rnd *rand.Rand, daemons int) Fault {
	f := Fault{Kind: kinds[rnd.IntN(len(kinds))], Daemons: []int{rnd.IntN(daemons)}}
	switch f.Kind {
	case Kill, Terminate:
		f.Hold = upTo(rnd, time.Second)
	case KillAll, PowerCut:
		f.Daemons, f.IPv6 = nil, f.Kind == PowerCut && rnd.IntN(3) == 0
		for d := range daemons {
			f.Daemons = append(f.Daemons, d)
		}
	case Sever:
		f.Daemons = slices.Sorted(slices.Values(rnd.Perm(daemons)[:2]))
	case Partition:
		if other := rnd.IntN(daemons); other > f.Daemons[0] {
			f.Daemons = append(f.Daemons, other)
		}
		fallthrough
	case Freeze:
		// Silence is taken for death after 2.5 s. A third of these last longer.
		f.Hold = upTo(rnd, 3750*time.Millisecond)
	case Lose:
		f.Percent, f.Hold = 5+rnd.IntN(36), upTo(rnd, 4*time.Second)
	case Readdress:
		f.Hold = max(upTo(rnd, 6*time.Second)-3*time.Second, 0)
	case Migrate:
		f.Operator = movable[rnd.IntN(len(movable))]
	case Scale:
		f.Operator, f.Peers, f.Daemons = movable[rnd.IntN(len(movable))], 2+rnd.IntN(daemons-1), nil
	case Redeploy, Stop, Retry:
		f.Daemons = nil
	}
	return f
}

func upTo(rnd *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(rnd.Int64N(int64(d))).Round(10 * time.Millisecond)
}
