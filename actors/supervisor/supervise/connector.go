package supervise

// What a supervisor makes of connectors, lookups and buffers.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

// How long an update waits for a server that does not answer. Behind a buffer, that
// is seldom what it waits for.
const (
	outagePatience   = 2 * time.Second
	bufferedPatience = 30 * time.Second
)

// A daemon tells nobody what its environment holds. It is given a standby, which says
// what it lacks of the variables that the topology names. That holds until it restarts,
// or says that its secrets have changed.
type lacks map[run][]string

type run struct {
	peer      string
	startedMs int64
	secrets   uint64 // their revision
}

func runOf(p *wire.Peer) run { return run{p.GetId(), p.GetStartedMs(), p.GetSecretsRevision()} }

// mark returns peers with what they lack, and forgets the runs that are over.
func (l lacks) mark(peers wire.Peers) wire.Peers {
	maps.DeleteFunc(l, func(r run, _ []string) bool { return runOf(peers.Find(r.peer)) != r })
	if len(l) == 0 {
		return peers
	}
	peers = slices.Clone(peers)
	for i, p := range peers {
		if names := l[runOf(p)]; names != nil {
			peers[i] = proto.CloneOf(p)
			peers[i].Lacks = names
		}
	}
	return peers
}

// heed takes in an instance's health, and reports whether the plan may have to change for it.
func (s *Supervisor) heed(r *wire.Report) bool {
	in := s.view.Instance(r.Instance)
	if in == nil || r.Health == nil {
		return false
	}
	names := r.Health.GetLacks()
	if len(names) == 0 || s.view.Stage(in.Stage).Remote() == nil {
		return s.head().Update != nil
	}
	key := run{in.Peer, in.PeerStartedMs, s.peers.Find(in.Peer).GetSecretsRevision()}
	if s.lacks == nil {
		s.lacks = lacks{}
	}
	s.lacks[key] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.lacks[key], names))))
	s.peers = s.lacks.mark(s.peers)
	return true
}

// stalled reports whether records wait for a server that is down, or for room among the
// rejects. An update does not wait with them, since it may be what mends that.
func (s *Supervisor) stalled() bool {
	return s.rejectsFull() || slices.ContainsFunc(s.head().Plan.Instances, func(in *wire.Instance) bool {
		stage, patience := s.view.Stage(in.Stage), outagePatience
		if stage.Op.Buffer != nil {
			patience = bufferedPatience
		}
		return stage.Kind != plan.Source && s.tally.report(in.Id).GetHealth().GetOutageMs() >= patience.Milliseconds()
	})
}

// announceNotices publishes the notices that are new in a report.
func (s *Supervisor) announceNotices(r, last *wire.Report) {
	in, notices := s.view.Instance(r.Instance), r.Health.GetNotices()
	news := r.Health.GetNoticed() - min(last.GetHealth().GetNoticed(), r.Health.GetNoticed())
	if in == nil || s.peers.Find(in.Peer).GetBrowser() {
		return
	}
	for _, notice := range notices[len(notices)-int(min(news, uint64(len(notices)))):] {
		s.event("notice", in.Peer, "%s: %s", in.Stage, notice)
	}
}

// pin notes in p whose file an instance opens, as it becomes active.
func pin(p *wire.Plan, stage *plan.Stage, in *wire.Instance) {
	if stage.Each() {
		unit := stage.Unit(int(in.Partitions[0]))
		p.Pins = with(p.Pins, unit, cmp.Or(p.Pins[unit], in.Peer))
	} else if stage.Connector().Local() {
		p.Pins = with(p.Pins, stage.Name, in.Peer)
	}
}

// relieved reports whether another instance has taken over a partition of `place.each`.
func relieved(stage *plan.Stage, in *wire.Instance, wanted []*wire.Instance) bool {
	return stage.Each() && slices.ContainsFunc(wanted, func(w *wire.Instance) bool { return !w.Standby && slices.Equal(w.Partitions, in.Partitions) })
}

// absentees warns of the peers that `place.each` names in vain.
func (s *Supervisor) absentees() (warnings []string) {
	for _, stage := range s.view.Stages {
		if !stage.Each() {
			continue
		}
		if reasons := filter.Absent(s.view.Graph, stage, s.peers); reasons != nil {
			warnings = append(warnings, fmt.Sprintf("%s does not run on all its peers: %s", stage.Name, strings.Join(reasons, "; ")))
		}
		if !s.view.Vacant(plan.Lane{Origin: stage, Partition: stage.Partitions - 1}) {
			warnings = append(warnings, fmt.Sprintf("%s has run on the limit of %d peers, and starts on no more; give it another name, or deploy with --fresh",
				stage.Name, stage.Partitions))
		}
	}
	return warnings
}

// health returns what to show of an instance's. Once the topology has ended, only a failure says anything.
func (s *Supervisor) health(stage *plan.Stage, r *wire.Report) *wire.Health {
	switch h := r.GetHealth(); {
	case stage.Connector() == nil && stage.Remote() == nil:
		return nil
	case s.head().State == wire.State_STATE_RUNNING, h.GetState() == wire.Health_STATE_FAILED:
		return h
	}
	return nil
}

// backlog returns what the buffer of a stage holds, or nil if it has none.
func (s *Supervisor) backlog(stage *plan.Stage, units map[string]*wire.Counts) *wire.Backlog {
	buffer := s.view.BufferOf(stage)
	if buffer == nil {
		return nil
	}
	c := units[buffer.Unit(0)].Plus(nil)
	b := &wire.Backlog{Max: buffer.Buffer.Max, Dropped: c.Errors}
	if live := s.held(buffer); live != nil {
		b.Records, b.Bytes, b.Full = live.Records, live.Bytes, live.Full
	} else if !s.head().State.Over() {
		b.Records, b.Bytes = c.In-c.Out-c.Errors, c.BytesDone
	}
	return b
}

func (s *Supervisor) held(buffer *plan.Stage) *wire.Backlog {
	return s.tally.report(s.view.Holder(plan.Lane{Origin: buffer}).GetId()).GetBacklog()
}

// bottleneck is the controller's, as far as servers and buffers bear it out.
func (s *Supervisor) bottleneck() (operator, why string) {
	if operator, why = s.controller.Bottleneck(s.view.Graph); operator == "" {
		return "", ""
	}
	stage := s.view.Stage(operator)
	if buffer := s.view.BufferOf(stage); buffer != nil && !s.held(buffer).GetFull() {
		return "", ""
	}
	if stage.Remote() != nil && slices.ContainsFunc(s.view.Active(stage), func(in *wire.Instance) bool {
		return s.tally.report(in.Id).GetHealth().GetState() == wire.Health_STATE_RETRYING
	}) {
		why = "it waits for its server, and has no room in a `buffer:`"
	}
	return operator, why
}
