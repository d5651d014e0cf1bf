package node

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
)

// A Purpose is what a topology is loaded for. Each refuses what cannot work there.
type Purpose int

const (
	// ForDeploy refuses stdin and stdout, and includes the source files, for the console to edit.
	ForDeploy Purpose = iota
	// ForRun refuses the streams of other topologies, and sources that could take another reader's messages.
	ForRun
	// ForCheck refuses only what is invalid everywhere.
	ForCheck
)

// LoadOptions say how a topology is loaded. The zero value is for [Node.Deploy].
type LoadOptions struct {
	For        Purpose
	Connectors *connector.Registry // that the file may name; nil for the built-in ones
	Set        map[string]string   // values for ${NAME}, which go before the file's own `vars`

	// The rest apply to ForRun, and are the flags of `wlsp2p run` with the same names.
	From    map[string]string // for an operator, the file to read in its place; - is standard input
	Follow  bool              // keep reading the files of From as they grow
	Print   []string          // operators whose output goes to standard output
	Write   bool              // write to the sinks, which From and Print otherwise turn off
	Consume bool              // allow sources that could take another reader's messages; see also RunOptions.Consume
}

// Load reads a topology file, checks it and bundles its scripts. It needs no daemon.
// Errors name the file and the line.
func Load(path string, o LoadOptions) (api.Deployment, error) {
	t, err := topology.LoadWith(path, cmp.Or(o.Connectors, Connectors()), o.Set)
	if err != nil {
		return api.Deployment{}, err
	}
	switch o.For {
	case ForRun:
		return o.bundleForRun(t)
	case ForCheck:
		return bundle.Build(t)
	}
	if err := bundle.RefuseStreams(t); err != nil {
		return api.Deployment{}, err
	}
	return bundle.WithSources(t)
}

func (o LoadOptions) bundleForRun(t *topology.Topology) (d api.Deployment, err error) {
	for _, op := range slices.Sorted(maps.Keys(o.From)) {
		err = errors.Join(err, t.ReplaceSource(op, o.From[op]))
		if o.Follow {
			t.Follow(op)
		}
	}
	for _, op := range o.Print {
		err = errors.Join(err, t.Print(op))
	}
	if err != nil {
		return d, err
	}
	if len(o.From)+len(o.Print) > 0 && !o.Write {
		if err := t.DisarmSinks(); err != nil {
			return d, err
		}
	}
	if d, err = bundle.Build(t); err != nil {
		return d, err
	}
	for _, op := range t.Operators {
		if op.Source == nil || o.Consume {
			continue
		}
		if why := op.Source.Competes(); why != "" {
			return d, t.Errorf(op, "%s could take messages that another reader should get, since %s; add --consume to run it all the same", op.Name, why)
		}
	}
	for _, op := range t.Operators {
		if op.Channel() != nil {
			return d, t.Errorf(op, "%s is another topology's stream, and `run` has no other topologies; deploy this one, or read a file in its place with `--from %[1]s=FILE`", op.Name)
		}
	}
	return d, nil
}
