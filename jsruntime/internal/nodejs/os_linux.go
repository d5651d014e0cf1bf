package nodejs

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// beyondHeap covers buffers, which lie outside the heap, and Node's own needs.
const beyondHeap = 512 << 20

// tie makes a worker end with its daemon even in an endless loop, where it reads no input.
func tie(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// CapMemory has the kernel refuse a worker more memory than a script may use.
func CapMemory(pid int, heap int64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_DATA, nil, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, uint64(heap+beyondHeap))
	return unix.Prlimit(pid, unix.RLIMIT_DATA, &limit, nil)
}
