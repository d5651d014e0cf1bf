package testnet_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// onSmallDisk restarts a daemon with its folder on a file system of its own.
func (s *scene) onSmallDisk(d *mesh.Daemon) {
	d.Kill()
	s.must(d.MountDisk(32 << 20))
	s.restart(d)
}

// fill takes all the room that is left on a daemon's disk, as another program might, and returns how to undo that.
func (s *scene) fill(d *mesh.Daemon) (empty func()) {
	f, err := os.CreateTemp(fmt.Sprintf("/proc/%d/root%s", d.Pid(), d.Dir), "filler")
	s.must(err)
	s.Cleanup(func() { f.Close() })
	for block := make([]byte, 4096); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		s.Fatal(err)
	}
	return func() { s.must(f.Truncate(0)) }
}

func TestADaemonWithAFullDiskWaitsAndCanBeRestarted(t *testing.T) {
	needRoot(t)
	s := newScene(t, 1)
	s.onSmallDisk(s.home)
	s.deploy()
	empty := s.fill(s.home)
	s.awaitState(s.home, api.Pending, "the disk of d1 is full")
	s.home.Kill()
	s.restart(s.home)
	s.fill(s.home) // the store has deleted its old logs
	s.awaitState(s.home, api.Pending, "the disk of d1 is full")
	empty()
	s.finishExactly()
}

func TestATopologyCanBeRemovedFromAFullDisk(t *testing.T) {
	needRoot(t)
	s := newScene(t, 1)
	s.onSmallDisk(s.home)
	s.deploy()
	s.fill(s.home)
	s.awaitState(s.home, api.Pending, "is full")
	if out := s.run(s.home, "peers"); !strings.Contains(out, "disk full") {
		t.Errorf("peers says:\n%s", out)
	}
	s.run(s.home, "remove", "--force", "--now", s.topology.Name)
}

func TestKeepersGoOnWithoutOneWhoseDiskIsFull(t *testing.T) {
	needRoot(t)
	s := newScene(t, 3)
	for _, d := range s.mesh.Daemons[:2] {
		s.onSmallDisk(d)
	}
	s.deploy()
	s.awaitStatus(s.home, func(status api.Status) error {
		if len(status.Voters) != 3 {
			return fmt.Errorf("the voters are %v", status.Voters)
		}
		return nil
	})
	full := s.mesh.Daemon(s.status().Supervisor)
	if full == s.home {
		full = s.mesh.Daemons[0]
	}
	empty := s.fill(full)
	s.awaitStatus(s.home, func(status api.Status) error {
		if status.Supervisor == full.Name || !slices.ContainsFunc(status.Warnings, func(w string) bool { return strings.Contains(w, "is full") }) {
			return fmt.Errorf("%s supervises, with the warnings %q", status.Supervisor, status.Warnings)
		}
		return nil
	})
	s.flows()
	empty()
	s.finishExactly()
}
