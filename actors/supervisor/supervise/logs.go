package supervise

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	logBytes     = 4 << 20 // kept for a topology
	logPage      = 1 << 20
	lineOverhead = 64
)

// What may be stored of a log, so that a script which prints every record wears no disk out.
// Past that, the latest lines are stored now and then.
const (
	storedBurst  = 256 << 10 // bytes
	storedRate   = 1 << 10   // bytes a second
	excerptEvery = 10        // seconds
)

// A logRing holds the latest lines that a supervisor has got. Their numbers go on from those in the ledger.
type logRing struct {
	lines []*wire.LogLine
	began uint64 // the number of this supervisor's first line
	first uint64
	bytes int

	from, to uint64    // the lines that have been chosen to be stored
	rested   time.Time // when the whole burst may be stored again
}

func (r *logRing) next() uint64 { return r.first + uint64(len(r.lines)) }

// unstored returns the lines to store, and the number that follows them. The ledger has those before stored.
// The last words of a topology that has ended do not wait for their turn.
func (r *logRing) unstored(now time.Time, stored uint64, ended bool) (lines []*wire.LogLine, next uint64) {
	owed := max(r.rested.Sub(now), 0)
	room := storedBurst - int(owed.Seconds()*storedRate)
	if ended {
		room = max(room, excerptEvery*storedRate)
	}
	start, size := r.next(), 0
	for ; start > max(r.to, r.first) && size < room; start-- {
		size += len(r.lines[start-1-r.first].Text) + lineOverhead
	}
	if whole := start <= r.to; whole || room >= excerptEvery*storedRate {
		if !whole {
			r.from = start
		}
		r.to, r.rested = r.next(), now.Add(owed+time.Duration(size)*time.Second/storedRate)
	}
	if from := max(r.from, r.first, stored); from < r.to {
		return slices.Clone(r.lines[from-r.first : r.to-r.first]), r.to
	}
	return nil, stored
}

func (an *announcer) takeLogs(peer string, logs *wire.Logs) {
	m := an.tally.members[logs.Instance]
	if m == nil || m.Peer != peer {
		return
	}
	stage := an.view.Stage(m.Stage)
	for _, line := range logs.Lines {
		text := line.Text
		// To scripts and connectors, `on_error: keep` is `skip`.
		if cause, ok := strings.CutPrefix(text, "skipped: "); ok && stage != nil && stage.Op.KeepErrors {
			text = "set aside: " + cause
		}
		an.logs.add(&wire.LogLine{TimeMs: line.TimeMs, Operator: m.Stage, Peer: an.peers.Name(peer), Level: line.Level, Text: text})
	}
}

func (r *logRing) add(line *wire.LogLine) {
	r.lines = append(r.lines, line)
	for r.bytes += len(line.Text) + lineOverhead; r.bytes > logBytes; r.first++ {
		r.bytes -= len(r.lines[0].Text) + lineOverhead
		r.lines[0], r.lines = nil, r.lines[1:]
	}
}

// read returns a page of lines from a number on, and the number that follows. Those that
// are older than its own come from the ledger's chunks.
func (r *logRing) read(from uint64, chunks ...*wire.Notes) (lines []*wire.LogLine, next uint64) {
	next = from
	room := logPage
	take := func(number uint64, line *wire.LogLine) {
		if number > next {
			lines = append(lines, &wire.LogLine{TimeMs: line.TimeMs, Level: "warn", Text: fmt.Sprintf("%d earlier lines are no longer kept", number-next)})
		}
		lines, next, room = append(lines, line), number+1, room-len(line.Text)-lineOverhead
	}
	for _, chunk := range chunks {
		for i, line := range chunk.Lines {
			if number := chunk.NextLine - uint64(len(chunk.Lines)-i); number >= next && number < r.first {
				take(number, line)
			}
		}
	}
	for number := max(next, r.first); room > 0 && number < r.next(); number++ {
		take(number, r.lines[number-r.first])
	}
	return lines, next
}
