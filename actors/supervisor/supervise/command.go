package supervise

import (
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// obey carries out a command from peer, or says why not.
func (s *Supervisor) obey(peer string, c *wire.Command) (refusal string) {
	if c.GetHalt() == nil && c.GetResume() == nil && c.GetChoose() == nil {
		return ""
	}
	if s.peers.Find(peer).GetRole() != wire.Role_ROLE_ADMIN {
		return "only an admin may change a topology; run this on a daemon that joined with `wlsp2p invite --role admin`"
	}
	switch next := s.head().Turn + 1; {
	case c.GetChoose() != nil:
		return s.planner.choose(c.GetChoose().Operator, c.GetChoose().Choice)
	case !s.peers.Quorum(s.head().Keepers): // or it might take effect long after it was refused
	case c.GetHalt().GetTurn() == next:
		s.propose(&wire.Entry{Change: &wire.Entry_Halt{Halt: c.GetHalt()}})
	case c.GetResume().GetTurn() == next:
		s.propose(&wire.Entry{Change: &wire.Entry_Resume{Resume: c.GetResume()}})
	}
	return ""
}

func (pl *planner) choose(operator string, c *wire.Choice) (refusal string) {
	if refusal := pl.refusal(operator, c); refusal != "" {
		return refusal
	}
	delete(pl.choices, operator)
	if !sameChoice(c, pl.head().Plan.Choices[operator]) {
		pl.choices[operator] = c
	}
	return ""
}

// refusal says why a user may not make a choice for an operator, or returns "".
func (pl *planner) refusal(operator string, c *wire.Choice) string {
	head, stage := pl.head(), pl.view.Stage(operator)
	switch {
	case head.State.Over():
		return fmt.Sprintf("%s is not running", head.Name)
	case stage == nil || stage.Helper():
		return fmt.Sprintf("%s has no operator %q; `wlsp2p status %[1]s` lists them", head.Name, operator)
	case c != nil && stage.Each():
		return fmt.Sprintf("%s runs on every peer of its `place.each`; change that, and deploy again", operator)
	case c.GetPeers() > 1 && (stage.Kind == plan.Source && !stage.Divided() || stage.Kind == plan.Sink):
		return fmt.Sprintf("%s is a source or a sink, and runs on one peer", operator)
	case (stage.Kind == plan.Keyed || stage.Divided()) && int(c.GetPeers()) > stage.Partitions:
		return fmt.Sprintf("%s has %d partitions, so it runs on %[2]d peers at most", operator, stage.Partitions)
	}
	if id := c.GetPeer(); id != "" {
		p := pl.peers.Find(id)
		if p == nil {
			return "no peer has the id " + id
		}
		if why := scheduler.Unfit(pl.view.Graph, stage, head.Plan.Pins[operator], p); why != "" {
			return fmt.Sprintf("%s cannot run on %s, which %s", operator, p.Name, why)
		}
	}
	return ""
}

func (s *Supervisor) answer(q ledger.Query, refusal string) {
	reply := &wire.Reply{Error: refusal, Status: s.status.describe(q.Counts)}
	reply.Status.Owed = q.Owed
	s.status.showChannels(reply.Status, q)
	s.recorder.showLatency(reply.Status)
	if read := q.Command.GetReadSeries(); read != nil {
		reply.Series = s.recorder.read(read.AfterMs)
	}
	if read := q.Command.GetReadLogs(); read != nil {
		from := read.From
		if read.Term != s.view.Term {
			from = min(from, s.announcer.logs.began) // the last supervisor had lines that were not stored
		}
		reply.Lines, reply.NextLine = s.announcer.logs.read(from, q.Log...)
	}
	if q.Command.GetExplain() != nil {
		reply.Explanation = scheduler.Explain(s.scheduling.snapshot())
		reply.Explanation.Decisions = slices.Clone(s.scheduling.decisions)
		for _, op := range reply.Explanation.Operators {
			for _, p := range op.Peers {
				p.Eligible = s.planner.refusal(op.Name, &wire.Choice{Peer: p.Peer}) == ""
			}
		}
	}
	if q.Command.GetCount() != nil {
		s.noter.sendOnceStored(q.From, reply)
	} else {
		s.send(q.From, reply)
	}
}
