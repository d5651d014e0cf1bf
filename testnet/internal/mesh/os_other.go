//go:build !linux

package mesh

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
)

func dependent() *syscall.SysProcAttr { return nil }

func contained(...string) *exec.Cmd { return &exec.Cmd{Err: errors.New("PID namespaces need Linux")} }

func onMainThread() bool { return false } // without namespaces, any thread will do

func (*thread) isolate() (int, error) { return 0, errors.New("network namespaces need Linux") }

func (*thread) cover(_, _ string) error { return errors.New("mount namespaces need Linux") }

func (*thread) openTun(string) (*os.File, error) { return nil, errors.New("tun devices need Linux") }

func fillQueues(net.Conn) error { return errors.New("a flood needs Linux") }
