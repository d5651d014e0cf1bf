package nodejs

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxData covers the heap, buffers, which lie outside it, and Node's own needs.
const maxData = 1536 << 20

// tie makes a worker end with its daemon even in an endless loop, where it reads no input.
func tie(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// CapMemory has the kernel refuse a worker more memory than a script may use.
func CapMemory(pid int) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_DATA, nil, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, maxData)
	return unix.Prlimit(pid, unix.RLIMIT_DATA, &limit, nil)
}
