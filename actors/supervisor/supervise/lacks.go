package supervise

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// lacks holds the variables and secrets that daemons are known not to have. A daemon tells nobody what
// its environment holds. Instead it is given a standby, which reports what it lacks of those that the
// topology names. That holds until the daemon restarts, or says that its secrets have changed.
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

// takeHealth takes in an instance's health, and reports whether the plan may have to change for it.
func (s *Supervisor) takeHealth(r *wire.Report) bool {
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
