//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// The keys of a script's values.
type (
	daemonsKey struct{}
	testKey    struct{}
)

// daemons are those of one script, by name.
type daemons map[string]*daemon

type daemon struct {
	process *os.Process
	done    chan struct{}
	err     error // set before done closes
}

func (d *daemon) running() bool {
	select {
	case <-d.done:
		return false
	default:
		return true
	}
}

// daemon NAME ARG... runs `wlsp2p join` on loopback, in the folder NAME and with
// its output in NAME.log, and waits until it answers. The script fails if it
// exits without `ended` having been asked.
func startDaemon(ts *testscript.TestScript, args []string) {
	name, all := args[0], ts.Value(daemonsKey{}).(daemons)
	log, err := os.Create(ts.MkAbs(name + ".log"))
	ts.Check(err)
	defer log.Close()
	cmd := exec.Command("wlsp2p", append([]string{"join", "--dir", name, "--name", name, "--listen", "127.0.0.1"}, args[1:]...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), log, log
	cmd.Env = []string{"GORACE=" + ts.Getenv("GORACE"), "TMPDIR=" + ts.Getenv("TMPDIR")}
	ts.Check(cmd.Start())

	d := &daemon{process: cmd.Process, done: make(chan struct{})}
	all[name] = d
	go func() {
		d.err = cmd.Wait()
		close(d.done)
	}()
	t := ts.Value(testKey{}).(testscript.T)
	ts.Defer(func() {
		crashed := all[name] == d && !d.running()
		_ = d.process.Kill() // it may have ended
		<-d.done
		if crashed {
			output, _ := os.ReadFile(log.Name())
			t.Fatal("daemon ", name, " ended by itself: ", d.err, "\n", string(output))
		}
	})

	ts.Check(await(func() error {
		if !d.running() {
			ts.Fatalf("the daemon did not start")
		}
		client, err := api.NewClient(ts.MkAbs(name))
		if err == nil {
			_, err = client.Peers(context.Background())
		}
		return err
	}))
}

func findDaemon(ts *testscript.TestScript, name string) *daemon {
	d := ts.Value(daemonsKey{}).(daemons)[name]
	if d == nil {
		ts.Fatalf("no daemon is named %s", name)
	}
	return d
}

// signal NAME TERM|KILL sends a daemon that signal.
func signalDaemon(ts *testscript.TestScript, args []string) {
	signal, ok := map[string]os.Signal{"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}[args[1]]
	if !ok {
		ts.Fatalf("unknown signal %s", args[1])
	}
	ts.Check(findDaemon(ts, args[0]).process.Signal(signal))
}

// ended NAME STATUS waits for a daemon to exit with that status, which is -1 if it was killed.
func daemonEnded(ts *testscript.TestScript, args []string) {
	d := findDaemon(ts, args[0])
	ts.Check(await(func() error {
		if d.running() {
			return os.ErrDeadlineExceeded
		}
		return nil
	}))
	delete(ts.Value(daemonsKey{}).(daemons), args[0])
	expectStatus(ts, args[1], d.err)
}
