package mesh

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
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

// ownMounts gives the calling thread mounts that nobody else sees.
func ownMounts() error {
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace, which needs root: %w", err)
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	return nil
}

// cover shows t, and what it starts, one file in place of another.
func (t *thread) cover(path, with string) error {
	return t.do(func() error {
		if err := ownMounts(); err != nil {
			return err
		}
		return syscall.Mount(with, path, "", syscall.MS_BIND, "")
	})
}

// openTun makes a device in t's namespace. Each read of the file is an IP packet
// that it has sent, and each write one that it receives.
func (t *thread) openTun(name string) (tun *os.File, err error) {
	err = t.do(func() error {
		request, err := unix.NewIfreq(name)
		if err != nil {
			return err
		}
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
			unix.Close(fd)
			return err
		}
		tun = os.NewFile(uintptr(fd), name) // only now can it be polled
		return nil
	})
	return tun, err
}

// fillQueues makes a TCP connection speed up until it loses packets. The machine's default may be BBR, which does not.
func fillQueues(conn net.Conn) (err error) {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
	return errors.Join(closed, err)
}
