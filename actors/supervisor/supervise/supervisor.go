// Package supervise makes what runs match what a ledger says should run.
//
// A Supervisor compares its topology's plan with the directory and with what
// instances report, and proposes the next plan. It is a step function, and holds
// nothing that a successor could not work out again.
package supervise

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const (
	tick     = 50 * time.Millisecond
	askAgain = 400 * time.Millisecond

	// keeperGrace is how long a keeper may be away before another takes its
	// place, which costs a copy of the ledger.
	keeperGrace = 5 * time.Second
	// keepersFirst is how long a new topology waits for its keepers, so that it
	// can lose one as soon as it runs.
	keepersFirst = 3 * time.Second
)

// A Supervisor runs one topology for one term. It is not safe for concurrent use.
type Supervisor struct {
	self  string
	view  ledger.View
	peers wire.Peers
	now   time.Time
	began time.Time
	mail  []wire.Mail

	round    uint64
	assigned map[string]time.Time // by peer: when it was last sent this round
	tally    tally

	controller  scheduler.Controller
	decisions   []*wire.Decision // the latest
	awaitsLinks bool             // the first mapping waits for link reports
	unstored    time.Time        // since when the plan has had an old priority

	choices   map[string]*wire.Choice // asked for, and not yet in the plan; nil is `auto`
	former    []*wire.Instance        // the last plan that had any
	blocked   string                  // why some stage can run nowhere
	short     []string                // stages that have fewer peers than was asked
	planned   bool                    // the plan is the one that we want
	proposed  time.Time               // when a decision on this revision was last proposed
	ending    *ending
	drain     drain
	roster    ledger.Roster
	awaySince map[string]time.Time // by keeper's peer

	crashes  crashes
	lacks    lacks
	rejects  rejectNews
	logs     logRing
	progress progress
}

// NewSupervisor returns a supervisor on peer self. Its first messages must be
// wire.Peers and a ledger.View. attempt counts those that have crashed in this term: peers
// heed only the latest round, so this one numbers its own above theirs.
func NewSupervisor(self string, attempt uint64) *Supervisor {
	return &Supervisor{
		self: self, round: attempt << 32, assigned: map[string]time.Time{}, choices: map[string]*wire.Choice{}, awaySince: map[string]time.Time{},
	}
}

// Step takes one message, and returns the mail to send.
func (s *Supervisor) Step(now time.Time, from wire.Address, msg any) []wire.Mail {
	s.now, s.mail = now, nil
	switch m := msg.(type) {
	case wire.Peers:
		s.peers = s.lacks.mark(m)
	case ledger.View:
		s.setView(m)
	}
	if s.view.Placement == nil {
		return nil
	}
	switch m := msg.(type) {
	case *wire.Report:
		last := s.tally.report(m.Instance)
		if !s.tally.take(from.Peer, m) {
			return nil
		}
		s.followPriority(m, last)
		s.announceNotices(m, last)
		if s.controller.Measure(now, m); !s.heed(m) && last != nil && s.ending == nil && last.Ready == m.Ready && last.Failure == m.Failure && last.Halted == m.Halted {
			return nil // nothing that a plan rests on is new, and the controller will ask for a tick
		}
	case *wire.LinkReport:
		if !s.controller.TakeLinkReport(now, from.Peer, m) {
			return nil // the controller will ask for a tick
		}
	case ledger.Unsound:
		if in := s.view.Instance(m.Instance); in != nil {
			s.shun(in, "sent a commit that was not sound")
		}
	case *wire.Crashed:
		s.takeCrash(from.Peer, m.Instance)
	case *wire.Unassigned:
		s.assignRelays()
		return s.mail
	case *wire.Lull:
		s.answerLull(from.Peer, m)
		return s.mail
	case *wire.Logs:
		s.takeLogs(from.Peer, m)
		return nil
	case *wire.Subscribe:
		if from.Peer == s.self { // whose host has checked the reader's role
			s.subscribe(m)
		}
		return s.mail
	case ledger.Query:
		s.controller.Watched(now, m.Command.GetViewerPriority())
		refusal := s.obey(m.From.Peer, m.Command)
		s.reconcile()
		s.answer(m, refusal)
		return s.mail
	case proto.Message: // such as a guest may send
		return nil
	}
	s.reconcile()
	return s.mail
}

// Wake returns when a wire.Tick is wanted, or zero.
func (s *Supervisor) Wake() (at time.Time) {
	if s.view.Placement == nil {
		return at
	}
	if s.ending != nil || !s.proposed.IsZero() || len(s.unheard()) > 0 || s.awaitsKeepers() || s.awaitsLinks || s.head().Halt.Pauses() {
		return s.now.Add(tick)
	}
	if s.adapts() {
		at = s.controller.Wake()
	}
	dues := []time.Time{s.unstored.Add(storePriorityAfter), s.rejects.due}
	for _, since := range s.awaySince {
		dues = append(dues, since.Add(keeperGrace))
	}
	for _, due := range dues {
		if due.After(s.now) {
			at = wire.Earliest(at, due)
		}
	}
	return at
}

func (s *Supervisor) head() *wire.Head { return s.view.Head }

func (s *Supervisor) setView(v ledger.View) {
	old := s.view
	s.view = v
	if old.Placement == nil {
		s.began, s.tally = s.now, newTally(v.Head.Plan.Retired)
		s.progress.start(time.UnixMilli(v.Head.CreatedMs))
		s.rejects.told = v.Rejects.GetEver()
	}
	if v.Complete != old.Complete {
		s.newRound()
	}
	if v.Placement == old.Placement {
		return
	}
	s.announce(old.Placement)
	s.tally.follow(s.now, v.Placement)
	s.proposed = time.Time{}
	if old.Placement != nil && old.Head.Plan.GetPriority() != v.Head.Plan.GetPriority() {
		s.unstored = time.Time{} // or a number that changes during each commit would make plans without end
	}
	if len(v.Head.Plan.Instances) > 0 {
		s.former = v.Head.Plan.Instances
	} else {
		s.ending, s.crashes = nil, nil // over, or an update has started everything anew
	}
	maps.DeleteFunc(s.choices, func(stage string, c *wire.Choice) bool {
		return v.Stage(stage) == nil || sameChoice(c, v.Head.Plan.Choices[stage])
	})
	s.newRound()
	if old.Placement != nil { // those that have nothing left to run must hear it too
		for _, peer := range old.Head.Hosts() {
			s.assign(peer)
		}
	}
	s.assignRelays()
}

func (s *Supervisor) reconcile() {
	s.chooseKeepers()
	s.shunTabs()
	s.announceRejects()
	s.awaitsLinks = false
	if state := s.head().State; state == wire.State_STATE_RUNNING && !s.conclude() && !s.drained() {
		next := s.surviving()
		changes := s.schedule(next, s.adapts())
		s.replan(next, changes)
		s.subscribeToLinks(changes.Subscriptions)
	} else if state != wire.State_STATE_RUNNING && !state.Over() && len(s.choices) > 0 {
		s.decide(&wire.Entry{Change: &wire.Entry_Replan{Replan: s.withChoices()}})
	}
	for _, peer := range s.unheard() {
		if s.now.Sub(s.assigned[peer]) >= askAgain {
			s.assign(peer)
		}
	}
}

// newRound asks every instance for a fresh report.
func (s *Supervisor) newRound() {
	s.round++
	clear(s.assigned)
}

func (s *Supervisor) assign(peer string) {
	s.assigned[peer] = s.now
	to := wire.Address{Peer: peer, Actor: wire.PeerActor}
	if p := s.peers.Find(peer); p.GetRole() >= wire.Role_ROLE_HOST {
		s.send(to, &wire.Assign{Head: s.head(), Term: s.view.Term, Round: s.round, Complete: s.view.Complete})
	} else if p.GetBrowser() {
		s.send(to, s.view.TabAssign(peer, s.self, s.view.Term, s.round))
	}
}

// assignRelays sends the plan to its relays, but for those that have just been sent it.
func (s *Supervisor) assignRelays() {
	for _, r := range s.head().Plan.Relays {
		if s.now.Sub(s.assigned[r.Via]) >= askAgain {
			s.assign(r.Via)
		}
	}
}

// unheard lists the peers that have an instance which has not answered this
// round, or is not yet ready: the report that says so may have been lost.
func (s *Supervisor) unheard() (peers []string) {
	for _, in := range s.head().Plan.Instances {
		r := s.tally.report(in.Id)
		if s.present(in) && !slices.Contains(peers, in.Peer) && (!s.current(r) || !r.Ready && r.Failure == "") {
			peers = append(peers, in.Peer)
		}
	}
	return peers
}

// current reports whether r answers this round.
func (s *Supervisor) current(r *wire.Report) bool {
	return r.GetTerm() == s.view.Term && r.GetRound() == s.round
}

// present reports whether an instance, and the daemon that was given it, are still there.
func (s *Supervisor) present(in *wire.Instance) bool {
	p := s.peers.Find(in.Peer)
	return p.GetAlive() && p.StartedMs == in.PeerStartedMs && !s.crashes.has(in.Id)
}

// decide proposes an entry that holds only if the head is still the one we saw.
func (s *Supervisor) decide(e *wire.Entry) {
	if s.now.Sub(s.proposed) >= askAgain && s.peers.Quorum(s.head().Keepers) {
		s.proposed, e.Base = s.now, s.head().Revision
		s.propose(e)
	}
}

func (s *Supervisor) propose(e *wire.Entry) {
	s.send(wire.Address{Peer: s.self, Actor: wire.KeeperActor}, ledger.Proposal{Incarnation: s.head().Incarnation, Entry: e})
}

func (s *Supervisor) send(to wire.Address, body any) {
	s.mail = append(s.mail, wire.Mail{To: to, Body: body})
}

func (s *Supervisor) chooseKeepers() {
	keepers, away := s.head().Keepers, map[string]time.Time{}
	for _, k := range keepers {
		if !s.peers.Find(k.Peer).GetAlive() {
			away[k.Peer] = cmp.Or(s.awaySince[k.Peer], s.now)
		}
	}
	s.awaySince = away
	voters, learners := scheduler.Keepers(keepers, s.self, s.peers, func(peer string) bool { return s.now.Sub(away[peer]) >= keeperGrace })
	if s.roster.Base != s.head().Revision || !slices.Equal(voters, s.roster.Voters) || !slices.Equal(learners, s.roster.Learners) {
		s.roster = ledger.Roster{Incarnation: s.head().Incarnation, Base: s.head().Revision, Voters: voters, Learners: learners}
		s.send(wire.Address{Peer: s.self, Actor: wire.KeeperActor}, s.roster)
	}
}

// keepersSettled reports whether the keepers are those of the roster.
func (s *Supervisor) keepersSettled() bool {
	keepers := s.head().Keepers
	return len(keepers) == len(s.roster.Voters)+len(s.roster.Learners) && !slices.ContainsFunc(keepers, func(k *wire.Keeper) bool {
		if k.Voter {
			return !slices.Contains(s.roster.Voters, k.Peer)
		}
		return !slices.Contains(s.roster.Learners, k.Peer)
	})
}

func (s *Supervisor) awaitsKeepers() bool {
	return !s.keepersSettled() && s.now.Sub(s.began) < keepersFirst
}
