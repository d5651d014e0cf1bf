package node

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/wlsp2p/wlsp2p/jsruntime"
)

// workerArgument is the only argument of a process that a daemon starts to run scripts in.
const workerArgument = "worker"

// emulator is the program through which a build for another processor starts its workers. `make test-arm` sets it when linking.
var emulator string

// servesWorkers is set once ServeWorker has returned. A program that does not call it would
// run its own main again in every worker.
var servesWorkers atomic.Bool

// ServeWorker lets a program be its own script worker. Call it first in main, or in TestMain.
// In a process whose only argument is "worker", it runs scripts and then exits. In any other
// it returns at once.
func ServeWorker() {
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		servesWorkers.Store(true)
		return
	}
	if err := jsruntime.Serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "wlsp2p:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// ownEngine returns goja, with this program as its workers.
func ownEngine() (jsruntime.Engine, error) {
	if !servesWorkers.Load() {
		return nil, errors.New("scripts run in copies of this program, which must call node.ServeWorker first in main")
	}
	self, err := os.Executable()
	if emulator != "" {
		return jsruntime.Goja(emulator, self, workerArgument), err
	}
	return jsruntime.Goja(self, workerArgument), err
}
