package mesh

import (
	"fmt"
	"os"
	"syscall"
)

// dependent makes a process die with the thread that starts it. A process group
// of its own keeps the terminal's Ctrl-C from it.
func dependent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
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
