//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// patience only ends a wait that would otherwise hang.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"wlsp2p": main})
}

// TestCommands runs the scripts in testdata, with this test's binary as wlsp2p.
// Each must leave no process and no temporary file behind.
func TestCommands(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	deadline, _ := t.Deadline()
	testscript.Run(t, testscript.Params{
		Dir: "testdata", Deadline: deadline, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLE", filepath.Join(root, "examples", "late-flights"))
			env.Setenv("WLSP2P_DIR", filepath.Join(env.WorkDir, "a"))
			env.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
			env.Values[daemonsKey{}], env.Values[testKey{}] = daemons{}, env.T()
			env.Values[contractKey{}] = &contract{}
			temp := env.Getenv("TMPDIR")
			env.Defer(func() {
				if err := await(func() error { return leftovers(env.WorkDir, temp) }); err != nil {
					env.T().Fatal(err)
				}
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"alerts":     command(1, alerts),
			"api":        command(4, callAPI),
			"capture":    command(1, capture),
			"daemon":     command(1, startDaemon),
			"ended":      command(2, daemonEnded),
			"eventually": command(2, eventually),
			"exits":      command(2, exits),
			"get":        command(2, get),
			"signal":     command(2, signalDaemon),
			"untried":    command(0, untried),
		},
	})
}

// command makes a script command of at least n arguments, which cannot be negated.
func command(n int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < n {
			ts.Fatalf("this command takes %d arguments or more, and no !", n)
		}
		run(ts, args)
	}
}

// capture VARIABLE sets it to the last standard output.
func capture(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

// exits STATUS PROGRAM ARG... is exec, for a program that must end with that status.
func exits(ts *testscript.TestScript, args []string) {
	expectStatus(ts, args[0], ts.Exec(args[1], args[2:]...))
}

func expectStatus(ts *testscript.TestScript, want string, err error) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != want {
		ts.Fatalf("the exit status is %d, want %s", got, want)
	}
}

// eventually PATTERN PROGRAM ARG... repeats a program until its output matches.
func eventually(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	ts.Check(await(func() error {
		err := ts.Exec(args[1], args[2:]...)
		if pattern.MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
			return nil
		}
		return errors.Join(fmt.Errorf("the output never matched %#q", args[0]), err)
	}))
}

// get DAEMON PATH [AUTHORIZATION] prints the status and body of an API request.
// TOKEN in the last argument stands for the daemon's own.
func get(ts *testscript.TestScript, args []string) {
	endpoint, err := api.ReadEndpoint(ts.MkAbs(args[0]))
	ts.Check(err)
	request, err := http.NewRequest(http.MethodGet, endpoint.URL+args[1], nil)
	ts.Check(err)
	for _, value := range args[2:] {
		request.Header.Set("Authorization", strings.ReplaceAll(value, "TOKEN", endpoint.Token))
	}
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	fmt.Fprintln(ts.Stdout(), response.Status)
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}

// await repeats try until it succeeds, or returns its last error.
func await(try func() error) error {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil || time.Since(began) > patience {
			return err
		}
	}
}

// leftovers names a file in temp, or a process that was started in work.
func leftovers(work, temp string) error {
	if files, err := os.ReadDir(temp); err != nil {
		return err
	} else if len(files) > 0 {
		return fmt.Errorf("%s was left in the temporary folder", files[0].Name())
	}
	processes, err := process.Processes()
	for _, p := range processes {
		if dir, _ := p.Cwd(); strings.HasPrefix(dir+"/", work+"/") {
			line, _ := p.Cmdline()
			return fmt.Errorf("process %d was left running: %s", p.Pid, line)
		}
	}
	return err
}
