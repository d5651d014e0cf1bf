package child

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// A Death is why a worker ended.
type Death struct {
	frame.Fault
	Killed bool // from outside, so that nothing points to the script
}

func (d *Death) Error() string { return d.Cause }

// What Go's runtime, V8, the C library and the race detector print when the kernel
// refuses memory, and what goja panics with when asked for an absurd amount.
var outOfMemory = regexp.MustCompile(`(?i)out of memory|bad_alloc|cannot allocate|failed to allocate|pthread_create failed|(len|cap) out of range|output length overflow`)

// explainExit explains the end of a reaped worker that sent no Fault.
func (p *Process) explainExit() *Death {
	death := &Death{Fault: frame.Fault{Call: frame.NoCall}}
	stderr, status := string(p.stderr), p.cmd.ProcessState
	firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	// Windows has no signals: there, a killed process just ends in silence.
	signalled := !status.Exited() || runtime.GOOS == "windows" && stderr == ""
	switch {
	case p.timedOut:
		death.Cause = frame.TimedOut(p.timeout)
	case p.garbled != nil:
		death.Cause = p.engine.explainGarbled(p.garbled)
	case outOfMemory.MatchString(stderr):
		death.Cause = frame.OutOfMemory
	case strings.Contains(stderr, "stack overflow"):
		death.Cause = frame.StackOverflow
	case signalled:
		death.Killed = true
		death.Cause = fmt.Sprintf("its worker was ended from outside, again and again (%v); see whether the machine is short of memory", status)
	default:
		death.Cause = strings.TrimSpace(fmt.Sprintf("its worker crashed (%v) %s", status, firstLine))
	}
	return death
}

// A head keeps the start of what is written to it, where a crash names its cause.
type head []byte

func (h *head) Write(b []byte) (int, error) {
	const limit = 4 << 10
	*h = append(*h, b[:min(len(b), limit-len(*h))]...)
	return len(b), nil
}
