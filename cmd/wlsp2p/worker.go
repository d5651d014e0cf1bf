package main

import (
	"os"

	"github.com/wlsp2p/wlsp2p/jsruntime"
)

// workerCommand is the hidden subcommand that a daemon runs its scripts in.
const workerCommand = "worker"

func serveWorker() {
	if err := jsruntime.Serve(os.Stdin, os.Stdout); err != nil {
		exit(err)
	}
	os.Exit(0)
}

func workerArgv() ([]string, error) {
	self, err := os.Executable()
	return []string{self, workerCommand}, err
}
