// Package supervise makes what runs match what a ledger says should run.
//
// A Supervisor compares its topology's plan with the directory and with what
// instances report, and proposes the next plan. It is a step function, and holds
// nothing that a successor could not work out again.
package supervise

import (
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// adapts reports whether the topology runs steadily enough for its figures to mean something.
func (s *Supervisor) adapts() bool {
	head := s.head()
	return head.State == wire.State_STATE_RUNNING && head.Update == nil && !head.Halt.Pauses() && s.ender.ending == nil &&
		s.planner.blocked == "" && len(s.planner.choices) == 0 && s.peers.Quorum(head.Keepers)
}

const (
	tick     = 50 * time.Millisecond
	askAgain = 400 * time.Millisecond
)

// A Supervisor runs one topology for one term. It passes each message to the parts whose job it
// concerns, and then reconciles. It is not safe for concurrent use.
type Supervisor struct {
	*shared
	lacks lacks

	// Each part uses only those above it.
	assigner   *assigner
	announcer  *announcer
	noter      *noter
	keepers    *keeperChooser
	scheduling *scheduling
	planner    *planner
	tabs       *tabChecker
	ender      *ender
	publisher  *publisher
	status     *statusWriter
	recorder   *recorder
}

// NewSupervisor returns a supervisor on peer self. Its first messages must be
// wire.Peers and a ledger.View. attempt counts those that have crashed in this term: peers
// heed only the latest round, so this one numbers its own above theirs.
func NewSupervisor(self string, attempt uint64) *Supervisor {
	sh := &shared{self: self}
	s := &Supervisor{shared: sh, announcer: &announcer{shared: sh}, scheduling: &scheduling{shared: sh}}
	s.assigner = &assigner{shared: sh, round: attempt << 32, assigned: map[string]time.Time{}}
	s.noter = &noter{shared: sh, logs: &s.announcer.logs, serial: attempt << 32}
	s.keepers = &keeperChooser{shared: sh}
	s.planner = &planner{shared: sh, keepers: s.keepers, scheduling: s.scheduling, choices: map[string]*wire.Choice{}}
	s.tabs = &tabChecker{shared: sh, scheduling: s.scheduling, planner: s.planner}
	s.ender = &ender{shared: sh, assigner: s.assigner, tabs: s.tabs}
	s.publisher = &publisher{shared: sh, planner: s.planner, ender: s.ender}
	s.status = &statusWriter{shared: sh, keepers: s.keepers, scheduling: s.scheduling, planner: s.planner, ender: s.ender}
	s.recorder = &recorder{shared: sh, status: s.status}
	return s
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
		s.recorder.take(m, last)
		s.scheduling.followPriority(m, last)
		s.announcer.announceNotices(m, last)
		if in := s.view.Instance(m.Instance); in != nil {
			s.announcer.announceTroubles(s.view.Stage(in.Stage))
		}
		if m.Counts.GetIn() != last.GetCounts().GetIn() {
			s.noter.touch()
		}
		if s.scheduling.controller.Measure(now, m); !s.takeHealth(m) && last != nil && s.ender.ending == nil && last.Ready == m.Ready && last.Failure == m.Failure && last.Halted == m.Halted {
			return s.mail // nothing that a plan rests on is new, and the controller will ask for a tick
		}
	case *wire.LinkReport:
		if !s.scheduling.controller.TakeLinkReport(now, from.Peer, m) {
			return nil // the controller will ask for a tick
		}
	case ledger.Unsound:
		if in := s.view.Instance(m.Instance); in != nil {
			s.tabs.exclude(in, "sent a commit that was not sound")
		}
	case *wire.Crashed:
		s.takeCrash(from.Peer, m.Instance)
	case *wire.Unassigned:
		s.assigner.assignRelays()
		return s.mail
	case *wire.Lull:
		s.answerLull(from.Peer, m)
		return s.mail
	case *wire.Logs:
		s.announcer.takeLogs(from.Peer, m)
		s.noter.touch()
		return nil
	case *wire.Subscribe:
		if from.Peer == s.self { // whose host has checked the reader's role
			s.publisher.subscribe(m)
		}
		return s.mail
	case ledger.Query:
		s.scheduling.controller.Watched(now, m.Command.GetViewerPriority())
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
	if s.ender.ending != nil || !s.proposed.IsZero() || len(s.assigner.unheard()) > 0 || s.keepers.awaited() || s.planner.awaitsLinks || s.head().Halt.Pauses() {
		return s.now.Add(tick)
	}
	if s.adapts() {
		at = s.scheduling.controller.Wake()
	}
	dues := []time.Time{s.scheduling.unstored.Add(storePriorityAfter), s.announcer.rejects.due}
	for _, since := range s.keepers.awaySince {
		dues = append(dues, since.Add(keeperGrace))
	}
	for _, a := range s.announcer.alarms {
		dues = append(dues, a.due)
	}
	if due := s.noter.wake(); !due.IsZero() {
		dues = append(dues, due)
		if !due.After(s.now) {
			dues = append(dues, s.now.Add(tick))
		}
	}
	for _, due := range dues {
		if due.After(s.now) {
			at = wire.Earliest(at, due)
		}
	}
	return at
}

func (s *Supervisor) setView(v ledger.View) {
	old := s.view
	if old.Placement != nil && old.Head.State != v.Head.State {
		s.recorder.catchUp()
	}
	s.view = v
	if old.Placement == nil {
		s.keepers.began, s.tally = s.now, newTally(s.now, v)
		next := v.Notes.GetNextLine()
		s.announcer.logs = logRing{began: next, first: next, from: next, to: next}
		s.status.progress.start(time.UnixMilli(v.Head.CreatedMs))
	}
	if old.Placement == nil || old.Head.Restoring { // the rejects that it finds have been told of
		s.announcer.rejects.told = v.Rejects.GetEver()
	}
	if v.Complete != old.Complete {
		s.assigner.newRound()
	}
	if v.Placement == old.Placement {
		return
	}
	s.announcer.announce(old.Placement)
	s.tally.follow(s.now, v.Placement)
	s.noter.touch() // a failure is logged, and a stage that is gone has no counts
	s.proposed = time.Time{}
	if old.Placement != nil && old.Head.Plan.GetPriority() != v.Head.Plan.GetPriority() {
		s.scheduling.unstored = time.Time{} // or a number that changes during each commit would make plans without end
	}
	if len(v.Head.Plan.Instances) > 0 {
		s.status.former = v.Head.Plan.Instances
	} else {
		s.ender.ending, s.crashes = nil, nil // over, or an update has started everything anew
	}
	maps.DeleteFunc(s.planner.choices, func(stage string, c *wire.Choice) bool {
		return v.Stage(stage) == nil || sameChoice(c, v.Head.Plan.Choices[stage])
	})
	s.assigner.newRound()
	if old.Placement != nil { // those that have nothing left to run must hear it too
		for _, peer := range old.Head.Hosts() {
			s.assigner.assign(peer)
		}
	}
	s.assigner.assignRelays()
}

func (s *Supervisor) reconcile() {
	s.keepers.choose()
	s.tabs.excludeFailed()
	s.announcer.announceRejects()
	s.planner.awaitsLinks = false
	if state := s.head().State; state == wire.State_STATE_RUNNING && !s.ender.conclude() && !s.ender.drained() {
		next := s.planner.surviving()
		changes := s.scheduling.schedule(next, s.adapts())
		s.planner.replan(next, changes)
		s.scheduling.subscribeToLinks(changes.Subscriptions)
	} else if state != wire.State_STATE_RUNNING && !state.Over() && len(s.planner.choices) > 0 {
		s.decide(&wire.Entry{Change: &wire.Entry_Replan{Replan: s.planner.withChoices()}})
	}
	s.announcer.announcePending(s.status.blocked())
	for _, stage := range s.view.Stages {
		s.announcer.announceTroubles(stage)
	}
	s.noter.note()
	for _, peer := range s.assigner.unheard() {
		if s.now.Sub(s.assigner.assigned[peer]) >= askAgain {
			s.assigner.assign(peer)
		}
	}
}
