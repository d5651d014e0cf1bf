//go:build unix

package p2p

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestFrozenPeer(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	var stderr bytes.Buffer
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childDir+"="+t.TempDir(), childInvite+"="+a.invite(host))
	child.Stderr = &stderr
	stdout, err := child.StdoutPipe()
	check(t, err)
	stdin, err := child.StdinPipe()
	check(t, err)
	check(t, child.Start())
	a.sees("a child")
	started := a.peer("child").StartedMs
	for lines := bufio.NewScanner(stdout); lines.Text() != "a child"; {
		if !lines.Scan() {
			t.Fatal("the child ended before it saw a")
		}
	}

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
	if stderr.Len() > 0 {
		t.Errorf("the child was not quiet:\n%s", &stderr)
	}
}
