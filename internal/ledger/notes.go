package ledger

// A supervisor's notes: the counts of stateless instances, which commit nothing, and the latest
// lines of the log. They ride along with commits, so they seldom cost a sync.

import (
	"encoding/binary"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	maxLogBytes   = 1 << 20
	chunkOverhead = 128 // which bounds the number of chunks too
)

func chunkKey(serial uint64) []byte { return binary.BigEndian.AppendUint64([]byte(chunkTag), serial) }

// note stores notes, unless it has later ones. Their lines may repeat some that it has.
func (l *Ledger) note(n *wire.Notes) {
	old := l.notes
	if n.Term < old.Term || n.Term == old.Term && n.Serial <= old.Serial {
		return
	}
	notes := &wire.Notes{
		Term: n.Term, Serial: n.Serial, Tallies: n.Tallies, NextLine: max(n.NextLine, old.NextLine),
		FirstChunk: old.FirstChunk, LastChunk: old.LastChunk, ChunkBytes: old.ChunkBytes,
	}
	if fresh := min(notes.NextLine-old.NextLine, uint64(len(n.Lines))); fresh > 0 && l.Head().State != wire.State_STATE_REMOVED {
		chunk := wire.Encode(&wire.Notes{Lines: n.Lines[len(n.Lines)-int(fresh):], NextLine: n.NextLine})
		notes.LastChunk++
		notes.ChunkBytes += int64(len(chunk)) + chunkOverhead
		l.store.Insert(chunkKey(notes.LastChunk), chunk)
	}
	for notes.ChunkBytes > maxLogBytes && notes.FirstChunk < notes.LastChunk {
		notes.FirstChunk++
		notes.ChunkBytes -= int64(len(l.store.Get(chunkKey(notes.FirstChunk)))) + chunkOverhead
		l.store.Delete(chunkKey(notes.FirstChunk))
	}
	l.putNotes(notes)
}

func (l *Ledger) putNotes(notes *wire.Notes) {
	l.notes = notes
	l.store.Set([]byte(notesTag), wire.Encode(notes))
}

func (l *Ledger) discardLog() {
	if notes := proto.CloneOf(l.notes); notes.FirstChunk < notes.LastChunk {
		l.store.DeleteRange(Range([]byte(chunkTag)))
		notes.FirstChunk, notes.ChunkBytes = notes.LastChunk, 0
		l.putNotes(notes)
	}
}

// chunksFrom returns the chunks that have the stored lines from a number on, oldest first.
func (l *Ledger) chunksFrom(line uint64) (chunks []*wire.Notes) {
	for serial := l.notes.LastChunk; serial > l.notes.FirstChunk && line < l.notes.NextLine; serial-- {
		chunk := &wire.Notes{}
		if proto.Unmarshal(l.store.Get(chunkKey(serial)), chunk) != nil || chunk.NextLine <= line {
			break
		}
		chunks = append(chunks, chunk)
	}
	slices.Reverse(chunks)
	return chunks
}

// Retired returns, by stateless stage, the work of the instances that p no longer has. Both the
// plan and the notes say that, and either may be the later.
func Retired(p *wire.Plan, notes *wire.Notes) map[string]*wire.Counts {
	noted := map[string]*wire.Counts{}
	for _, t := range notes.GetTallies() {
		if !slices.ContainsFunc(p.Instances, func(in *wire.Instance) bool { return in.Id == t.Instance }) {
			noted[t.Stage] = t.Counts.Plus(noted[t.Stage])
		}
	}
	retired := map[string]*wire.Counts{}
	maps.Copy(retired, p.Retired)
	for stage, c := range noted {
		if c.In >= retired[stage].GetIn() {
			retired[stage] = c
		}
	}
	return retired
}
