package child

import (
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// An Engine is what a worker runs on: [Goja] or [Node].
type Engine interface {
	// command returns the command that starts a worker, which may use so many bytes.
	command(memory int64) (*exec.Cmd, error)
	// boot prepares a worker that has just started.
	boot(p *process, memory int64)
	// shares reports whether a worker can hold several scripts, and keep them apart.
	shares() bool
	// timesScript reports whether a worker enforces the script's timeout by itself.
	timesScript() bool
	// limit sets how long a worker whose script has the given timeout may be silent.
	limit(c *Copy, timeout time.Duration)
	// accepts reports whether a worker's message is valid. job is the one that it follows, or nil.
	accepts(m frame.Message, job *frame.Job) bool
	// explainGarbled tells the user why a worker's output could not be read.
	explainGarbled(err error) string
}

// Goja is the built-in engine: a command, with its arguments, that serves on goja.
// Its workers time their scripts, and no script can change what writes their answers.
type Goja []string

func (g Goja) command(int64) (*exec.Cmd, error) {
	if len(g) == 0 {
		return nil, errors.New("no command is configured")
	}
	return exec.Command(g[0], g[1:]...), nil
}

func (Goja) boot(p *process, memory int64)          { p.stdin.send(0, &frame.Limit{Bytes: memory}) }
func (Goja) shares() bool                           { return true }
func (Goja) timesScript() bool                      { return true }
func (Goja) limit(*Copy, time.Duration)             {}
func (Goja) accepts(frame.Message, *frame.Job) bool { return true }

func (Goja) explainGarbled(err error) string {
	return fmt.Sprintf("its worker does not speak this version's protocol (%v); restart the daemon", err)
}
