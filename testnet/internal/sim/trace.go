package sim

import (
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// describe returns a message as one line of a trace, with no addresses in memory.
func describe(msg any) string {
	var detail any = ""
	switch m := msg.(type) {
	case *wire.RaftMessage:
		body := new(raftpb.Message)
		if proto.Unmarshal(m.Body, body) == nil {
			detail = fmt.Sprintf("%q", raft.DescribeMessage(body, func([]byte) string { return "" }))
		}
	case lane.Batch:
		detail = fmt.Sprint(m.Header, " records:", len(m.Records))
	case ledger.View:
		detail = fmt.Sprint("revision:", m.Head.Revision, " updating:", m.Head.Update != nil, " ", m.Head.Keepers, " ", m.Head.Plan)
	case *wire.Assign:
		detail = fmt.Sprint("revision:", m.Head.Revision, " term:", m.Term, " round:", m.Round)
	case wire.Peers:
		var alive []string
		for _, p := range m {
			if p.Alive {
				alive = append(alive, p.Id)
			}
		}
		detail = alive
	case ledger.Proposal:
		detail = m.Entry
	case *wire.Signed, *wire.SnapshotPage, *wire.Page:
	case proto.Message, ledger.Roster, instance.Failed:
		detail = m
	}
	return fmt.Sprintf("%T %v", msg, detail)
}
