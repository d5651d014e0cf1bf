//go:build !linux

package mesh

import (
	"errors"
	"syscall"
)

func dependent() *syscall.SysProcAttr { return nil }

func onMainThread() bool { return false } // without namespaces, any thread will do

func (*thread) isolate() (int, error) { return 0, errors.New("network namespaces need Linux") }
