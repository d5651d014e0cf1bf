package testnet_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// A command is `wlsp2p testnet` with a temporary folder of its own, by which
// all that it makes can be found.
type command struct {
	*exec.Cmd
	ctx context.Context
	tmp string
}

func newCommand(ctx context.Context, t *testing.T, binary string, args ...string) command {
	c := command{exec.CommandContext(ctx, binary, append([]string{"testnet"}, args...)...), ctx, t.TempDir()}
	c.Env = append(os.Environ(), "TMPDIR="+c.tmp)
	return c
}

// daemons counts the processes that have a --dir in the command's folder.
func (c command) daemons() (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if args, _ := os.ReadFile(path); bytes.Contains(args, []byte("--dir\x00"+c.tmp)) {
			n++
		}
	}
	return n
}

func (c command) checkCleanedUp(t *testing.T) {
	t.Helper()
	if left, err := os.ReadDir(c.tmp); err != nil || len(left) > 0 || c.daemons() > 0 {
		t.Errorf("it left %d daemons and the files %v (%v)", c.daemons(), left, err)
	}
}

// signalOnceDeployed runs the command, and signals it while the example runs.
func (c command) signalOnceDeployed(t *testing.T, signal os.Signal) error {
	t.Helper()
	stderr, err := c.StderrPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.HasPrefix(lines.Text(), "Deployed"); {
		t.Log(lines.Text())
	}
	if n := c.daemons(); n != 2 {
		t.Errorf("%d daemons run, want 2", n)
	}
	if err := c.Process.Signal(signal); err != nil {
		t.Error(err)
	}
	_, _ = io.Copy(t.Output(), stderr)
	return c.Wait()
}

func TestTestnetRunsTheExample(t *testing.T) {
	c := newCommand(admitDaemons(t, 3), t, binary)
	out, err := c.CombinedOutput()
	if err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	for _, want := range []string{"late     runs on d", "kept by d1, d2, d3", "4,349 flights were late, from 173 origins", "DFW 269"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
	c.checkCleanedUp(t)
}

func TestTestnetCleansUpWhenInterrupted(t *testing.T) {
	c := newCommand(admitDaemons(t, 2), t, binary, "--daemons", "2")
	if err := c.signalOnceDeployed(t, os.Interrupt); err != nil {
		t.Error(err)
	}
	c.checkCleanedUp(t)
}

func TestDaemonsDieWithTestnet(t *testing.T) {
	c := newCommand(admitDaemons(t, 2), t, binary, "--daemons", "2")
	if c.signalOnceDeployed(t, syscall.SIGKILL) == nil {
		t.Error("it ended before it was killed")
	}
	if err := mesh.Await(c.ctx, func() error {
		if n := c.daemons(); n > 0 {
			return fmt.Errorf("%d daemons run on", n)
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
}

func TestChaos(t *testing.T) {
	t.Run("alone", chaos) // this test is not parallel, since its daemons run under the race detector
}

func chaos(t *testing.T) {
	needRoot(t)
	executable, err := build(t.TempDir(), *raceChaos || *raceAll)
	if err != nil {
		t.Fatal(err)
	}
	c := newCommand(admitDaemons(t, 5), t, executable, "chaos", "--seed", "4", "--rounds", "2", "--json")
	c.Stderr = t.Output()
	out, err := c.Output()
	var rounds []testnet.Round
	if err != nil || json.Unmarshal(out, &rounds) != nil || len(rounds) != 2 {
		logs, _ := filepath.Glob(filepath.Join(c.tmp, "*", "daemons.log"))
		for _, path := range logs {
			log, _ := os.ReadFile(path)
			t.Logf("%s:\n%s", path, log)
		}
		t.Fatalf("%v: %s", err, out)
	}
	for i, r := range rounds {
		if r.Seed != uint64(4+i) || r.Landed == 0 || r.Failure != "" {
			t.Errorf("round %d is %+v", i, r)
		}
	}
	c.checkCleanedUp(t)
}
