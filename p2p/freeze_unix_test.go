//go:build unix

package p2p

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestFrozenPeer(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childDir+"="+t.TempDir(), childInvite+"="+a.invite(host))
	child.Stdout, child.Stderr = &stdout, &stderr
	stdin, err := child.StdinPipe()
	check(t, err)
	check(t, child.Start())
	a.sees("a child")
	started := a.peer("child").StartedMs
	first := a.peer("child").Metrics
	eventually(t, "the child is past its start", func() bool { return a.peer("child").Metrics != first })

	check(t, child.Process.Signal(syscall.SIGSTOP))
	a.sees("a (child)")
	check(t, child.Process.Signal(syscall.SIGCONT))
	a.sees("a child")
	if got := a.peer("child").StartedMs; got != started {
		t.Errorf("a thaw changed StartedMs from %d to %d", started, got)
	}

	stdin.Close()
	check(t, child.Wait())
	a.sees("a (child)")
	if !strings.HasPrefix(stdout.String(), "a child\n") {
		t.Errorf("the child saw:\n%s", &stdout)
	}
	if stderr.Len() > 0 {
		t.Errorf("the child was not quiet:\n%s", &stderr)
	}
}
