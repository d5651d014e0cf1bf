package child

import (
	"bytes"
	"math"
	"os/exec"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/nodejs"
)

// nodeBeat is how long a worker on Node may go on to further calls without saying so.
const nodeBeat = 50 * time.Millisecond

const unsound = "its worker sent what is not a valid result; look for code that changes the language's built-in objects"

// Node is the engine of an installed Node.js. Its worker shares its one thread with the script,
// so it cannot time the script, and a script can change what writes its answers. The daemon checks both,
// and gives it no second script.
type Node struct{ nodejs.Node }

func (n Node) command(memory int64) (*exec.Cmd, error) { return n.Command(memory), nil }
func (Node) shares() bool                              { return false }
func (Node) timesScript() bool                         { return false }
func (Node) explainGarbled(error) string               { return unsound }

// boot gives a worker that has just started its code.
func (Node) boot(p *process, memory int64) {
	if nodejs.CapMemory(p.cmd.Process.Pid, memory) == nil { // else it is gone, and the first Receive says why
		p.stdin.add(func(buf []byte) []byte { return append(buf, nodejs.Code...) })
	}
}

// limit sets how long the script on Node may be silent.
func (Node) limit(c *Copy, timeout time.Duration) {
	c.timeout, c.tick = timeout, min(max(timeout/8, nodeBeat), frame.BeatInterval)
	c.patience = int32(min((timeout+nodeBeat)/c.tick+1, math.MaxInt32-1))
	c.respite = int32(maxSilence * frame.BeatInterval / c.tick)
}

// accepts reports whether a message, which follows a job if that is not nil, keeps the promises of package work.
func (Node) accepts(m frame.Message, job *frame.Job) bool {
	var records record.Scanner
	switch m := m.(type) {
	case *frame.Chunk:
		return isState(m.State) && !slices.ContainsFunc(m.Records, func(r record.Record) bool { return !isRecord(&records, r.Data) })
	case *frame.Result:
		return job != nil && soundResult(&records, m.Result, job.Job)
	}
	return true
}

func soundResult(records *record.Scanner, r work.Result, job work.Job) bool {
	last := 0
	for _, o := range r.Outputs {
		if o.Call < last || o.Call >= r.Done || !isRecord(records, o.Data) {
			return false
		}
		last = o.Call
	}
	if r.Done != len(job.Calls) {
		return r.Done < len(job.Calls) && (r.Done > 0 || r.Done == 0 && r.Failure != "")
	}
	return r.Failure == "" && slices.EqualFunc(r.Keys, job.Keys, func(is, was work.KeyState) bool { return is.Key == was.Key && isState(is.State) })
}

func isRecord(records *record.Scanner, data []byte) bool {
	return records.Validate(data) == nil && bytes.IndexByte(data, '\n') < 0
}

func isState(data []byte) bool { return len(data) == 0 || record.Validate(data) == nil }
