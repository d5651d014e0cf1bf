package replica

import (
	"fmt"
	"math"
	"slices"

	logging "github.com/ipfs/go-log/v2"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A log may outgrow its limits for the sake of a keeper or an instance that is catching up: so many
// times in memory, and so many on the disk. A copy of a large ledger may take an hour.
const overtime, overtimeOnDisk = 32, 512

// A raftLog is a group's log. It is on disk, and in memory too. There its oldest entries may
// be hollow, with all but their data.
type raftLog struct {
	*raft.MemoryStorage
	g      *group
	bytes  int    // of the data in memory
	hollow uint64 // the last such entry
	shed   int64  // bytes of theirs, until the last of them is dropped
}

func openLog(g *group) (*raftLog, error) {
	l := &raftLog{MemoryStorage: raft.NewMemoryStorage(), g: g}
	if g.Compacted > 0 {
		if err := l.ApplySnapshot(snapshotAt(g.Compacted, g.CompactedTerm, g.keepers())); err != nil {
			return nil, err
		}
	}
	var entries []*raftpb.Entry
	for e := range readEach[raftpb.Entry](g.k, logPrefix(g.Incarnation)) {
		if want := g.Compacted + 1 + uint64(len(entries)); e.GetIndex() != want {
			return nil, fmt.Errorf("the log of %s lacks entry %d", g.Incarnation, want)
		}
		if entries, l.bytes = append(entries, e), l.bytes+len(e.Data); e.GetIndex() <= g.Applied {
			l.hollowOut(e)
		}
	}
	if last := g.Compacted + uint64(len(entries)); g.Commit > last || g.Applied > g.Commit {
		return nil, fmt.Errorf("the log of %s ends at entry %d, before those it has committed", g.Incarnation, last)
	}
	return l, l.Append(entries)
}

func (l *raftLog) hollowOut(e *raftpb.Entry) {
	l.bytes, l.shed, l.hollow, e.Data = l.bytes-len(e.Data), l.shed+int64(len(e.Data)), e.GetIndex(), nil
}

// Entries implements raft.Storage. It reads hollow ones from the disk.
func (l *raftLog) Entries(lo, hi, maxSize uint64) (entries []*raftpb.Entry, _ error) {
	if lo > l.hollow || lo <= l.g.Compacted {
		return l.MemoryStorage.Entries(lo, hi, maxSize)
	}
	for index, size := lo, uint64(0); index < hi; index++ {
		e := new(raftpb.Entry)
		if err := decode(l.g.k.disk.Get(logKey(l.g.Incarnation, index)), e); err != nil || e.GetIndex() != index {
			l.g.k.fail(fmt.Errorf("the log of %s lacks entry %d", l.g.Incarnation, index))
			return nil, raft.ErrCompacted // the one error that Raft does not panic at
		}
		if size += uint64(proto.Size(e)); size > maxSize && len(entries) > 0 {
			break
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func snapshotAt(index, term uint64, keepers []*wire.Keeper) *raftpb.Snapshot {
	conf := &raftpb.ConfState{AutoLeave: new(false)}
	for _, k := range keepers {
		if k.Voter {
			conf.Voters = append(conf.Voters, k.Id)
		} else {
			conf.Learners = append(conf.Learners, k.Id)
		}
	}
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: &index, Term: &term, ConfState: conf}}
}

// InitialState implements raft.Storage. The ledger's head is the one record of
// who is in the group.
func (l *raftLog) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	g := l.g
	hard := &raftpb.HardState{Term: new(g.Term), Vote: new(g.Vote), Commit: new(g.Commit)}
	return hard, snapshotAt(0, 0, g.keepers()).Metadata.ConfState, nil
}

// Snapshot implements raft.Storage. The snapshot holds no data: it tells a
// follower to fetch a copy of the ledger.
func (l *raftLog) Snapshot() (*raftpb.Snapshot, error) {
	return snapshotAt(l.g.saved, l.termAt(l.g.saved), l.g.keepers()), nil
}

func (l *raftLog) last() uint64 {
	index, _ := l.LastIndex() // it never fails in memory
	return index
}

func (l *raftLog) termAt(index uint64) uint64 {
	term, err := l.Term(index)
	l.g.k.fail(err)
	return term
}

// between returns the entries after one index, up to and including another, as they are in memory.
func (l *raftLog) between(after, upTo uint64) []*raftpb.Entry {
	if after >= upTo {
		return nil
	}
	entries, err := l.MemoryStorage.Entries(after+1, upTo+1, math.MaxUint64)
	l.g.k.fail(err)
	return entries
}

// append adds entries, in place of any from their first index on.
func (l *raftLog) append(entries []*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	disk, incarnation := l.g.k.disk, l.g.Incarnation
	for _, e := range l.between(entries[0].GetIndex()-1, l.last()) {
		disk.Delete(logKey(incarnation, e.GetIndex()))
		l.bytes -= len(e.Data)
	}
	for _, e := range entries {
		disk.Set(logKey(incarnation, e.GetIndex()), l.g.k.deflate(wire.Encode(e)))
		l.bytes += len(e.Data)
	}
	l.g.k.fail(l.Append(entries))
}

// reset empties the log, for a ledger that was copied as of a snapshot.
func (l *raftLog) reset(snapshot *raftpb.Snapshot) {
	g := l.g
	g.k.disk.DeleteRange(ledger.Range(logPrefix(g.Incarnation)))
	g.k.fail(l.ApplySnapshot(snapshot))
	g.Compacted, g.CompactedTerm = snapshot.Metadata.GetIndex(), snapshot.Metadata.GetTerm()
	l.bytes, l.hollow, l.shed = 0, 0, 0
}

// room returns the bytes that the log may have.
func (l *raftLog) room() int {
	k := l.g.k
	return min(k.limits.LogBytes, k.limits.Memory/max(len(k.groups), 2))
}

// compact drops the older half of a log that has outgrown its limits. The
// ledger itself is the snapshot, and is written in the same commit.
func (l *raftLog) compact() {
	g, limits := l.g, l.g.k.limits
	count, room := int(l.last()-g.Compacted), l.room()
	if count <= limits.LogEntries && int64(l.bytes)+l.shed <= int64(room) {
		return
	}
	upTo := g.Applied
	if count <= overtimeOnDisk*limits.LogEntries && l.shed <= overtimeOnDisk*int64(limits.LogBytes) {
		upTo = min(upTo, l.needed())
	}
	index, bytes := g.Compacted, l.bytes
	for _, e := range l.between(g.Compacted, upTo) {
		if count <= limits.LogEntries/2 && bytes <= room/2 && index >= l.hollow {
			break
		}
		index, count, bytes = e.GetIndex(), count-1, bytes-len(e.Data)
	}
	l.dropUpTo(index)
}

// shrink hollows out what has been applied, if the log takes too much memory. Raft weighs
// those entries as it advances, so this must come after that.
func (l *raftLog) shrink() {
	if g := l.g; l.bytes > min(overtime*l.room(), g.k.limits.Memory) {
		for _, e := range l.between(max(l.hollow, g.Compacted), g.Applied) {
			l.hollowOut(e)
		}
	}
}

// dropUpTo drops the entries up to one that has been applied.
func (l *raftLog) dropUpTo(index uint64) {
	g := l.g
	for _, e := range l.between(g.Compacted, index) {
		l.bytes -= len(e.Data)
	}
	if index > g.Compacted {
		g.k.disk.DeleteRange(logKey(g.Incarnation, g.Compacted), logKey(g.Incarnation, index+1))
		g.Compacted, g.CompactedTerm = index, l.termAt(index)
		if g.mustSave = true; index >= l.hollow {
			l.shed = 0
		}
		g.k.fail(l.Compact(index))
	}
}

// needed returns the index after which somebody is still reading the log.
func (l *raftLog) needed() uint64 {
	g, index := l.g, uint64(math.MaxUint64)
	if !g.leading() {
		return index
	}
	if slices.ContainsFunc(g.ledger.Head().Plan.Instances, (*wire.Instance).GetStandby) {
		index = l.hollow // its grant is made of the entries in memory
	}
	g.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if g.alive(id) {
			index = min(index, max(p.Match, p.PendingSnapshot))
		}
	})
	return index
}

// raftLogger puts Raft's log into ours. Its warnings are routine after any fault.
type raftLogger struct{ *logging.ZapEventLogger }

func (l raftLogger) Info(v ...any)                    { l.Debug(v...) }
func (l raftLogger) Infof(format string, v ...any)    { l.Debugf(format, v...) }
func (l raftLogger) Warning(v ...any)                 { l.Debug(v...) }
func (l raftLogger) Warningf(format string, v ...any) { l.Debugf(format, v...) }
