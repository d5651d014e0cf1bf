// Package jsruntime runs operators written in JavaScript or TypeScript.
//
// [Build] bundles a script with its imports. A [Script] runs the bundle on
// records, and a [ScriptSource] runs one that makes them. Both run it in the worker
// processes of a [Pool], each a program that calls [Serve], so that no script can harm
// its host: it has no file, network or process access, and one that loops for ever,
// allocates without end or overflows its stack costs at most a worker.
//
// A call may be run more than once, but only one run's records and state are
// ever returned. docs/operators.md describes what a script sees.
package jsruntime

import (
	"encoding/json"
	"io"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/build"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/bundle"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/library"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/worker"
)

// A Source is the script in the file Path or, if Code or Line is set, inline
// Code that starts on Line of the topology file Path. Inline code is parsed as
// TypeScript, and its imports resolve from Path's folder.
type Source struct {
	Path, Code string
	Line       int
	Root       string // if set, a folder, with links followed, outside which nothing is imported
}

// A Bundle is a script with everything that it imports.
type Bundle struct {
	Code        []byte   // begins with its format's version; at most 8 MB
	Impure      bool     // it may read the clock, randomness or the peer's name
	EventTimers bool     // it sets timers in event time
	Exports     []string // sorted
	Files       []string // that it was made from, as absolute paths with links followed
}

// Build bundles a script without running it. The same files give the same
// bytes. An error reads "file:line:column: what; remedy", one on each line.
func Build(source Source) (Bundle, error) {
	out, err := build.Run(build.Input(source))
	return Bundle(out), err
}

// Serve turns this process into a worker, given its standard input and output.
// It caps the process's memory and ignores SIGINT and SIGTERM. It returns when
// in closes or a script is beyond saving; the process must then exit.
func Serve(in io.Reader, out io.Writer) error { return worker.Serve(in, out) }

// Config says how to run a script.
type Config struct {
	Operator, Peer string // names, for messages and ctx.meta
	Code           []byte // of a Bundle
	Params         json.RawMessage
	TZ             string        // the zone of local time, as an IANA name; UTC if empty
	SkipErrors     bool          // on_error: skip
	Timeout        time.Duration // for one record; 10 s if zero
	Workers        int           // the most jobs at once; 1 if zero
	Fixed          bool          // keep exactly Workers copies, even when idle

	// VirtualStart, unless it is 0, gives the script a virtual clock, which only goja has. That shows
	// this time in Unix milliseconds while the module loads, and then the Now of each job.
	VirtualStart int64
}

// WakePort has a record for each time that a source on a virtual clock wakes. Its sleeps take no
// real time, so this is how its reader knows when to stop.
const WakePort = worker.WakePort

const defaultTimeout = 10 * time.Second

func (c Config) load() *frame.Load {
	if c.Timeout <= 0 {
		c.Timeout = defaultTimeout
	}
	return &frame.Load{
		Operator: c.Operator, Peer: c.Peer, Code: c.Code, Params: c.Params, SkipErrors: c.SkipErrors, Timeout: c.Timeout,
		Zone: c.TZ, VirtualStart: c.VirtualStart, Libraries: library.For(bundle.Code(c.Code)),
	}
}
