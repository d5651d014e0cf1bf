package replica

import (
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// receive steps a Raft message, into a new replica if a leader has added us.
func (k *Keeper) receive(peer string, envelope *wire.RaftMessage) {
	g := k.groups[envelope.Incarnation]
	if envelope.Gone != 0 {
		if g != nil && g.Era == envelope.Era && g.serving && g.peerOf(envelope.Gone) == peer {
			g.gone[envelope.Gone] = true
			g.reshape()
		}
		return
	}
	m := new(raftpb.Message)
	if proto.Unmarshal(envelope.Body, m) != nil {
		return
	}
	last := k.dropped[envelope.Incarnation]
	if g != nil {
		last = g.Replica
	}
	fromLeader := m.GetType() == raftpb.MsgApp || m.GetType() == raftpb.MsgHeartbeat
	if fromLeader && (last == nil || envelope.Era > last.Era || envelope.Era == last.Era && m.GetTo() > last.Id) {
		if g != nil {
			g.drop()
		}
		g = k.startGroup(&wire.Replica{Incarnation: envelope.Incarnation, Era: envelope.Era, Id: m.GetTo()})
	}
	switch {
	case g == nil && fromLeader:
		k.send(keeperOn(peer), &wire.RaftMessage{Incarnation: envelope.Incarnation, Era: envelope.Era, Gone: m.GetTo()})
	case g != nil && g.Era == envelope.Era && g.Id == m.GetTo():
		g.receive(peer, m)
	}
}

func (g *group) receive(peer string, m *raftpb.Message) {
	if known := g.keeper(m.GetFrom()); known != nil && known.Peer != peer {
		return
	}
	if (len(m.Entries) > 0 || m.GetType() == raftpb.MsgSnap) && g.sitsOut(g.k.self) {
		return
	}
	g.senders[m.GetFrom()] = peer
	g.stir()
	switch status := g.node.BasicStatus(); m.GetType() {
	case raftpb.MsgSnap:
		g.startFetch(m)
		return
	case raftpb.MsgHeartbeat:
		// A heartbeat's commit index is one that we have confirmed having. If we
		// lack it, our store was deleted or restored, and has forgotten promises.
		// The leader then adds us anew.
		if m.GetTerm() >= status.GetTerm() && m.GetCommit() > max(g.log.last(), status.GetCommit()) {
			log.Warnw("this daemon's copy of a ledger is older than the other keepers remember; fetching it anew", "incarnation", g.Incarnation)
			g.drop()
			return
		}
	case raftpb.MsgPreVote, raftpb.MsgVote:
		if g.ledger == nil {
			return // with no log to compare, it would vote for anybody
		}
		if m.GetFrom() == status.Lead {
			g.ignore(g.node.ForgetLeader()) // it has restarted, or stepped down
		}
	}
	g.ignore(g.node.Step(m))
}
