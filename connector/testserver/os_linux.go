package testserver

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
)

// unprivileged makes a process die with the thread that starts it. Under root it
// gets a user namespace, in which it is not root and yet owns root's files:
// PostgreSQL refuses to run as root, and Mosquitto would change its user.
func unprivileged() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 {
		const nobody = 65534
		attr.Cloneflags = syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// loopback returns an address of its own for each server, so that nothing takes
// the port of one that is down.
func loopback() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(254), rand.IntN(256), 1+rand.IntN(254))
}
