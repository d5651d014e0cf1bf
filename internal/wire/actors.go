package wire

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// The actors that every daemon has.
const (
	PeerActor   = "peer"
	KeeperActor = "keeper"
	ViewsActor  = "views"

	CoordinatorActor = "coordinator"
	RedeployActor    = "redeploy"
	SessionsActor    = "sessions"
)

// Everyone is the address of mail that is published to all daemons.
var Everyone = Address{Peer: "*", Actor: PeerActor}

// SupervisorActor names the supervisor of an incarnation.
func SupervisorActor(incarnation string) string { return "supervisor/" + incarnation }

// InstanceActor names an operator's instance.
func InstanceActor(incarnation string, id uint64) string {
	return "instance/" + incarnation + "/" + strconv.FormatUint(id, 10)
}

// IsInstanceActor reports whether actor names an instance of an incarnation.
func IsInstanceActor(incarnation, actor string) bool {
	return strings.HasPrefix(actor, "instance/"+incarnation+"/")
}

// DeployActor names the actor that serves a deploy's code.
func DeployActor(id string) string { return "deploy/" + id }

// Tick is the message that tells a step function that the time it asked to be
// woken at has come.
type Tick struct{}

// Earliest returns the first of two times to be woken at, where zero is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Peers is the message that tells a step function what the directory holds.
type Peers []*Peer

// Find returns the peer with that id, or nil. The getters of a nil peer
// describe one that is not alive.
func (ps Peers) Find(id string) *Peer {
	for _, p := range ps {
		if p.Id == id {
			return p
		}
	}
	return nil
}

// Name returns what users call a peer: its name, or its id once it has left.
func (ps Peers) Name(id string) string {
	if p := ps.Find(id); p != nil {
		return p.Name
	}
	return id
}

// Daemon reports whether p is alive and may keep ledgers.
func (p *Peer) Daemon() bool {
	return p.GetAlive() && !p.Browser && p.Role >= Role_ROLE_HOST
}

// Quorum reports whether most of the voters among keepers are alive.
func (ps Peers) Quorum(keepers []*Keeper) bool {
	balance := 0
	for _, k := range keepers {
		switch {
		case !k.Voter:
		case ps.Find(k.Peer).GetAlive():
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// Roomy returns the peers whose disks are not full.
func (ps Peers) Roomy() Peers { return slices.DeleteFunc(slices.Clone(ps), (*Peer).GetDiskFull) }

// KeysShare says that keyed state may take one part in so many of a daemon's memory.
const KeysShare = 4
