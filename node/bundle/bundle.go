// Package bundle turns a parsed topology into a deployment: its description, its built
// scripts and, for the console to edit, its source files.
//
// It is for the daemon and the commands. Other programs call node.Load.
package bundle

import (
	"errors"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// maxDescription keeps a deploy within what gossip carries.
const maxDescription = 768 << 10

// Build expands t, builds its scripts, and finds every mistake that can be found
// without running them. It needs no daemon.
func Build(t *topology.Topology) (api.Deployment, error) { return new(bundler).bundle(t) }

// BuildFrom is Build, and also returns the files that went into the scripts.
func BuildFrom(t *topology.Topology) (api.Deployment, []string, error) {
	b := &bundler{}
	d, err := b.bundle(t)
	return d, b.inputs, err
}

func (b *bundler) bundle(t *topology.Topology) (api.Deployment, error) {
	d := api.Deployment{Bundles: map[string][]byte{}}
	if err := t.Expand(b.exportsOf); err != nil {
		return d, err
	}
	var errs []error
	size := 0
	for _, op := range t.Operators {
		script := op.Script
		if script == nil {
			continue
		}
		bundle, err := b.build(jsruntime.Source{Path: script.Path, Code: script.Code, Line: script.Line})
		if err == nil {
			err = checkExports(t, op, bundle.Exports)
		}
		errs = append(errs, err)
		script.Hash, script.Impure = wire.BundleHash(bundle.Code), bundle.Impure
		if script.EventTimers = bundle.EventTimers && op.Key != ""; script.EventTimers {
			if op.Browser == topology.BrowserOnly {
				errs = append(errs, t.Errorf(op, "%s sets timers in event time, which a tab does not keep; let it run on a daemon", op.Name))
			}
			op.Browser = topology.BrowserNever
		}
		size += len(bundle.Code) - len(d.Bundles[script.Hash])
		d.Bundles[script.Hash] = bundle.Code
	}
	err := errors.Join(errs...)
	if err != nil {
		return d, err
	}
	if _, err := plan.Compile(t); err != nil {
		return d, t.Errorf(nil, "%v", err)
	}
	d.Description, err = t.Encode()
	switch {
	case size > api.MaxCode:
		err = t.Errorf(nil, "the scripts bundle to %d MB, and the limit is %d MB; import less", size>>20, api.MaxCode>>20)
	case len(d.Description) > maxDescription:
		err = t.Errorf(nil, "the description takes %d KB, and the limit is %d KB; move large params into a file that the script imports",
			len(d.Description)>>10, maxDescription>>10)
	}
	return d, err
}

func (b *bundler) exportsOf(path string) ([]string, error) {
	bundle, err := b.build(jsruntime.Source{Path: path})
	return bundle.Exports, err
}

func checkExports(t *topology.Topology, op *topology.Operator, exports []string) error {
	has := func(name string) bool { return slices.Contains(exports, name) }
	switch {
	case len(op.From) == 0 && !has("start"):
		return t.Errorf(op, "%s has no `from`, so it is a source; give it `from`, or write `export function start(ctx)` in its script", op.Name)
	case len(op.From) > 0 && !has("default"):
		return t.Errorf(op, "the script of %s has no function to call for each record; write `export default function (record, ctx)`", op.Name)
	case op.Key == "" && (has("finish") || has("timer")):
		return t.Errorf(op, "the script of %s exports finish or timer, which are called for each key; give the operator a `key`", op.Name)
	}
	return nil
}

// A bundler builds scripts, and notes the files that went into them.
type bundler struct {
	root   string // if set, they must lie under it
	inputs []string
}

func (b *bundler) build(source jsruntime.Source) (jsruntime.Bundle, error) {
	source.Root = b.root
	bundle, err := jsruntime.Build(source)
	b.inputs = append(b.inputs, bundle.Files...)
	return bundle, err
}

// RefuseStreams returns an error if t uses a standard stream, which a daemon lacks.
func RefuseStreams(t *topology.Topology) error {
	for _, op := range t.Operators {
		for _, c := range []*topology.Connector{op.Source, op.Sink} {
			if c.UsesStream() {
				return t.Errorf(op, "%s uses %s, which works only under `wlsp2p run`; use a file, or follow an operator with `wlsp2p tail`", op.Name, c.Type)
			}
		}
	}
	return nil
}
