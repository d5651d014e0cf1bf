package supervise

import (
	"fmt"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	logBytes     = 4 << 20 // kept for a topology
	logPage      = 1 << 20
	lineOverhead = 64
)

// A logRing holds a topology's latest log lines, numbered from 0. They are not
// in the ledger, so a new supervisor starts with none.
type logRing struct {
	lines []*wire.LogLine
	first uint64
	bytes int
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

// read returns a page of lines from a number on, and the number that follows.
func (r *logRing) read(from uint64) (lines []*wire.LogLine, next uint64) {
	if from < r.first && len(r.lines) > 0 {
		lines = append(lines, &wire.LogLine{TimeMs: r.lines[0].TimeMs, Level: "warn", Text: fmt.Sprintf("%d earlier lines are no longer kept", r.first-from)})
	}
	next = max(from, r.first)
	for room := logPage; room > 0 && next-r.first < uint64(len(r.lines)); next++ {
		line := r.lines[next-r.first]
		lines, room = append(lines, line), room-len(line.Text)-lineOverhead
	}
	return lines, next
}
