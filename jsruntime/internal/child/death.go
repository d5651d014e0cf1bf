package child

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// A Death is why a copy of a script ended.
type Death struct {
	frame.Fault
	Killed bool // from outside, so that nothing points to the script
	// Doubtful says that a neighbour may be to blame. The script now has fewer
	// neighbours, and in the end none, so trying again will tell.
	Doubtful bool
}

func (d *Death) Error() string { return d.Cause }

// What Go's runtime, V8, the C library and the race detector print when the kernel
// refuses memory, and what goja panics with when asked for an absurd amount.
var outOfMemory = regexp.MustCompile(`(?i)out of memory|bad_alloc|cannot allocate|failed to allocate|pthread_create failed|(len|cap) out of range|output length overflow`)

// explainExit explains the end of a reaped worker, for the copies that it still held.
func (p *process) explainExit() Death {
	death := Death{Fault: frame.Fault{Call: frame.NoCall}}
	stderr, status := string(p.stderr), p.cmd.ProcessState
	firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	// Windows has no signals: there, a killed process just ends in silence.
	signalled := !status.Exited() || runtime.GOOS == "windows" && stderr == ""
	switch {
	case p.evicted.Load():
		death.Killed, death.Cause = true, crowdedOut(p.pool.memory)
	case p.garbled != nil:
		death.Cause = p.pool.engine.explainGarbled(p.garbled)
	case outOfMemory.MatchString(stderr):
		death.Cause = frame.OutOfMemory(p.pool.workerMemory())
	case strings.Contains(stderr, "stack overflow"):
		death.Cause = frame.StackOverflow
	case signalled, status.Success() && p.pool.engine.shares(): // the latter to be rid of a neighbour that would not stop
		death.Killed = true
		death.Cause = fmt.Sprintf("its worker was ended from outside, again and again (%v); see whether the machine is short of memory", status)
	default:
		death.Cause = strings.TrimSpace(fmt.Sprintf("its worker crashed (%v) %s", status, firstLine))
	}
	return death
}

func crowdedOut(memory int64) string {
	return fmt.Sprintf("the script ran out of memory, again and again; all the workers here may use %d MB together, and its own was the largest", memory>>20)
}

// A head keeps the start of what is written to it, where a crash names its cause.
type head []byte

func (h *head) Write(b []byte) (int, error) {
	const limit = 4 << 10
	*h = append(*h, b[:min(len(b), limit-len(*h))]...)
	return len(b), nil
}
