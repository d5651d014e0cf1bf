//go:build unix

package worker

import (
	"io"
	"os"
	"syscall"
)

// pollable makes a pipe wait in Go's poller. A read that blocks in the kernel
// keeps the worker's one processor from the script until the runtime notices.
func pollable(in io.Reader) io.Reader {
	file, ok := in.(*os.File)
	if !ok {
		return in
	}
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return in
	}
	fd, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return in
	}
	_ = syscall.SetNonblock(fd, true) // failing that, reads block, which is only slower
	return os.NewFile(uintptr(fd), file.Name())
}
