package replica

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A ledger may hold gigabytes, so it does not travel in Raft's snapshot message.
// That message only tells a follower to pull a copy, page by page, into its
// spare slot. With the last page the follower steps the message, and the slots
// change places in one commit. Its old copy is whole until then.

// How long each side waits for the other. One page may take long on a slow link.
const (
	offerPatience = 3 * time.Second // for the first pull, and for Raft's word after the last page
	pagePatience  = 2 * time.Minute
)

// An offeredCopy is the leader's side.
type offeredCopy struct {
	id       uint64
	view     ledger.Reader // nil until the first pull
	thaw     func()
	metadata []byte
	expires  time.Time
}

func (c *offeredCopy) release() {
	if c.view != nil {
		c.thaw()
		c.view = nil
	}
}

func (g *group) offerCopy(keeper uint64) {
	if g.copies == nil {
		g.copies = map[uint64]*offeredCopy{}
	}
	if g.copies[keeper] == nil {
		g.copies[keeper] = &offeredCopy{}
	}
	g.copies[keeper].expires = g.k.now.Add(offerPatience)
}

func (g *group) sendPage(peer string, pull *wire.SnapshotPull) {
	c := g.copies[pull.Keeper]
	if c == nil || g.peerOf(pull.Keeper) != peer {
		return
	}
	if c.view == nil || c.id != pull.Copy {
		if len(pull.Cursor) > 0 {
			c.expires = g.k.now // we no longer have that copy, and will offer another
			return
		}
		c.release()
		snapshot, _ := g.log.Snapshot()
		c.id, c.metadata = pull.Copy, wire.Encode(snapshot.Metadata)
		c.view, c.thaw = g.k.disk.Freeze()
	}
	c.expires = g.k.now.Add(offerPatience)

	page := &wire.SnapshotPage{Incarnation: g.Incarnation, Copy: c.id, Cursor: pull.Cursor, Metadata: c.metadata}
	prefix, end := ledger.Range(slotPrefix(g.Incarnation, g.Slot))
	room := g.k.limits.Page
	c.view.Scan(slices.Concat(prefix, pull.Cursor), end, func(key, value []byte) bool {
		key = bytes.Clone(key[len(prefix):])
		if room <= 0 {
			page.Next, c.expires = key, g.k.now.Add(pagePatience)
			return false
		}
		page.Keys, page.Values = append(page.Keys, key), append(page.Values, bytes.Clone(value))
		room -= len(key) + len(value)
		return true
	})
	g.k.send(keeperOn(peer), page)
}

// expireCopies lets go of the copies that have arrived or been abandoned.
func (g *group) expireCopies() {
	waiting := map[uint64]bool{}
	g.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		waiting[id] = p.State == tracker.StateSnapshot
	})
	for _, id := range slices.Sorted(maps.Keys(g.copies)) {
		if c := g.copies[id]; !waiting[id] || !g.alive(id) || g.k.now.After(c.expires) {
			c.release()
			delete(g.copies, id)
			g.node.ReportSnapshot(id, raft.SnapshotFailure) // ignored unless it is waiting
		}
	}
}

// A fetch is the follower's side.
type fetch struct {
	message      *raftpb.Message
	pull         *wire.SnapshotPull
	asked, heard time.Time
	wait         time.Duration // before asking again, which on a slow link only adds to the queue
}

func (g *group) startFetch(m *raftpb.Message) {
	if m.GetTerm() < g.node.BasicStatus().GetTerm() || g.adopting || g.k.full(g.k.self) {
		return
	}
	g.clearSpare()
	g.fetch = &fetch{message: m, heard: g.k.now, wait: askAgain}
	g.pullFrom(&wire.SnapshotPull{Incarnation: g.Incarnation, Keeper: g.Id, Copy: g.k.rand.Uint64()})
}

func (g *group) clearSpare() {
	spare, used := g.slot(1-g.Slot), false
	from, to := ledger.Range(spare.prefix)
	g.k.disk.Scan(from, to, func(_, _ []byte) bool { used = true; return false })
	if used {
		spare.clear()
		g.k.disk.Reclaim(from, to)
	}
}

func (g *group) pullFrom(pull *wire.SnapshotPull) {
	g.fetch.pull, g.fetch.asked = pull, g.k.now
	g.k.send(keeperOn(g.peerOf(g.fetch.message.GetFrom())), pull)
}

func (g *group) tickFetch() {
	switch f := g.fetch; {
	case f == nil:
	case g.k.now.Sub(f.heard) > pagePatience || g.k.full(g.k.self):
		g.fetch = nil
		g.clearSpare()
	case g.k.now.Sub(f.asked) > f.wait:
		f.wait *= 2
		g.pullFrom(f.pull)
	}
}

func (g *group) takePage(peer string, page *wire.SnapshotPage) {
	f, metadata := g.fetch, new(raftpb.SnapshotMetadata)
	if f == nil || g.k.full(g.k.self) || peer != g.peerOf(f.message.GetFrom()) || page.Copy != f.pull.Copy || !bytes.Equal(page.Cursor, f.pull.Cursor) ||
		len(page.Keys) != len(page.Values) || proto.Unmarshal(page.Metadata, metadata) != nil {
		return
	}
	// A late repeat of the first pull makes the leader start over, as of a later index.
	if len(page.Cursor) > 0 && !proto.Equal(metadata, f.message.Snapshot.Metadata) {
		g.startFetch(f.message)
		return
	}
	f.wait = max(askAgain, 2*g.k.now.Sub(f.heard))
	f.message.Snapshot, f.heard = &raftpb.Snapshot{Metadata: metadata}, g.k.now
	spare := g.slot(1 - g.Slot)
	for i, key := range page.Keys {
		spare.Set(key, page.Values[i])
	}
	if len(page.Next) > 0 {
		g.pullFrom(&wire.SnapshotPull{Incarnation: g.Incarnation, Keeper: g.Id, Copy: page.Copy, Cursor: page.Next})
		return
	}
	g.fetch, g.adopting = nil, true
	g.ignore(g.node.Step(f.message))
}

// adopt puts the fetched copy in place of the old one, once Raft has taken it.
func (g *group) adopt(snapshot *raftpb.Snapshot) {
	g.Slot, g.Applied = 1-g.Slot, snapshot.Metadata.GetIndex()
	g.clearSpare()
	g.log.reset(snapshot)
	g.k.mustSync, g.mustSave = true, true
	var err error
	g.ledger, err = ledger.Open(g.slot(g.Slot))
	g.k.fail(err)
}
