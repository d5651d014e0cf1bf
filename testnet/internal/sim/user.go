package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	incarnation  = "x"
	maxRevisions = 300 // several times what the worst storm takes
	maxFixes     = 30  // that are refused, before the user starts the old version again so that partitions draw level
)

// The user sits at the first daemon, and does what the command line does.
type user struct {
	*world
	listing  *wire.Listing
	versions int
	fixes    int          // that it has tried since the topology failed
	deploy   *wire.Deploy // that has not been answered

	halt    *wire.Halt // that is wanted; its turn is 0 until a status gives it
	restart time.Time  // when a topology that is stopped is started
	asked   bool       // for a status

	clearSince time.Time // it has had no rejects
}

func (u *user) home() wire.Address { return u.daemons[0].address("user") }

func (u *user) listed(l *wire.Listing) {
	if i := slices.IndexFunc(u.readers, func(r *reader) bool { return r.name == l.Name }); i >= 0 {
		u.readers[i].listed(l)
		return
	}
	if u.listing == nil || l.Compare(u.listing) > 0 {
		u.listing = l
	}
	if l.Revision > maxRevisions {
		u.fail("the supervisor keeps changing its mind")
	}
	if l.State == wire.State_STATE_FAILED && l.Reason != theBug {
		u.fail("the topology failed: %s", l.Reason)
	}
}

func (u *user) receive(from wire.Address, name string, msg any) {
	switch m := msg.(type) {
	case *wire.Reply:
		u.takeStatus(m.Status)
	case *wire.RejectsPage:
		u.takeRejects(from, m)
	}
	deploys := []*wire.Deploy{u.deploy}
	for _, r := range u.readers {
		deploys = append(deploys, r.deploy)
	}
	for _, d := range deploys {
		if _, ok := msg.(*wire.CodeRequest); ok && d != nil && name == wire.DeployActor(d.Id) {
			u.post(u.home(), wire.Mail{To: from, Body: &wire.Code{Deploy: d.Id, Bundles: map[string][]byte{wire.BundleHash(code): code}}})
		}
	}
}

// attend repeats a deploy until it is answered, and recovers the topology if
// most of its voters are destroyed.
func (u *user) attend() {
	u.after(300*time.Millisecond, u.attend)
	if d := u.daemons[0]; !d.up || d.frozen {
		return
	}
	if u.versions == 0 {
		u.update()
	}
	if u.deploy != nil && u.listing.GetLastDeploy() != u.deploy.Base {
		u.deploy = nil
	}
	if u.listing.GetState() != wire.State_STATE_FAILED {
		u.fixes = 0
	} else if u.deploy == nil && u.fixes < maxFixes {
		u.note("fix")
		u.job.fixed, u.fixes = true, u.fixes+1
		u.update()
	}
	if u.deploy != nil {
		u.post(u.home(), wire.Mail{To: wire.Everyone, Body: &wire.Signed{Payload: wire.Encode(u.deploy), Credential: []byte(u.deploy.Deployer)}})
	}

	u.tend()

	var left wire.Peers
	for _, d := range u.daemons {
		left = append(left, &wire.Peer{Id: d.id, Alive: !d.destroyed})
	}
	if keepers := u.listing.GetKeepers(); len(keepers) > 0 && !left.Quorum(keepers) {
		if i := slices.IndexFunc(keepers, func(k *wire.Keeper) bool { return left.Find(k.Peer).Alive }); i >= 0 {
			u.note("recover", keepers[i].Peer)
			u.post(u.home(), wire.Mail{
				To:   wire.Address{Peer: keepers[i].Peer, Actor: wire.KeeperActor},
				Body: &wire.Salvage{Incarnation: incarnation, Era: u.listing.Era, Force: true},
			})
		}
	}
}

// update deploys the next version, unless one is under way.
func (u *user) update() {
	if u.deploy != nil {
		return
	}
	u.versions++
	scripts := u.versions
	if u.listing.GetState() == wire.State_STATE_FAILED && u.chance(0.5) { // a fix that changes every script may be refused
		scripts = u.job.failing
	}
	description, err := u.job.describe(scripts, pick(u.rand, u.job.shapes))
	if err != nil {
		u.fail("%v", err)
	}
	u.deploy = &wire.Deploy{
		Id: fmt.Sprint("v", u.versions), Name: "sim", Incarnation: incarnation, Description: description,
		Deployer: u.daemons[0].id, Base: u.listing.GetLastDeploy(), Life: 1,
	}
	if u.versions == 1 {
		u.deploy.Founder = pick(u.rand, u.daemons).id
	} else {
		u.note("update", u.versions)
	}
}

// steer migrates or scales some operator.
func (u *user) steer() {
	movable := slices.DeleteFunc(slices.Clone(u.job.nodes), func(n node) bool { return n.kind == fileSource || n.kind == sink || n.kind == audit })
	choose := &wire.Command_Choose{Operator: pick(u.rand, movable).name, Choice: &wire.Choice{Peers: uint32(1 + u.rand.IntN(3))}}
	if u.chance(0.4) {
		choose.Choice = &wire.Choice{Peer: pick(u.rand, u.daemons).id}
	}
	u.choose(choose)
}

// spread scales every keyed operator to four or five daemons.
func (u *user) spread() {
	for _, n := range u.job.nodes {
		if n.kind == counter {
			u.choose(&wire.Command_Choose{Operator: n.name, Choice: &wire.Choice{Peers: uint32(4 + u.rand.IntN(2))}})
		}
	}
}

func (u *user) choose(choose *wire.Command_Choose) {
	u.note("steer", choose)
	u.tell(&wire.Command{Incarnation: incarnation, Verb: &wire.Command_Choose_{Choose: choose}})
}

// tell sends to all the keepers, one of which may lead.
func (u *user) tell(body any) {
	for _, k := range u.listing.GetKeepers() {
		u.post(u.home(), wire.Mail{To: wire.Address{Peer: k.Peer, Actor: wire.KeeperActor}, Body: body})
	}
}
