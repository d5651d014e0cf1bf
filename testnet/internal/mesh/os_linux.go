package mesh

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// dependent makes a process die with the thread that starts it. A process group
// of its own keeps the terminal's Ctrl-C from it.
func dependent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// contained returns a command that is the first process of a PID namespace. When
// it ends, the kernel ends all that it started, stopped or not, and it can signal
// nothing else. It needs root, and is not root itself: as root, Chromium puts some
// of its processes ahead of the daemons, and its pages behind everything.
func contained(args ...string) *exec.Cmd {
	cmd := exec.Command("unshare", append([]string{"--mount-proc", "unshare", "--map-user=1000", "--map-group=1000"}, args...)...)
	cmd.SysProcAttr = dependent()
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID
	return cmd
}

func onMainThread() bool { return syscall.Gettid() == os.Getpid() }

// isolate moves t to a new network namespace, and returns the thread's id.
func (t *thread) isolate() (id int, err error) {
	if err := t.do(func() error {
		id = syscall.Gettid()
		return syscall.Unshare(syscall.CLONE_NEWNET)
	}); err != nil {
		return 0, fmt.Errorf("making a network namespace, which needs root: %w", err)
	}
	return id, nil
}
