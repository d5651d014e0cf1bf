package node

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
	"github.com/wlsp2p/wlsp2p/node/harness"
	"github.com/wlsp2p/wlsp2p/node/testfile"
)

// testMemory bounds the output of a case, and the state of each of its operators.
const testMemory = 256 << 20

// TestOptions say how [Test] behaves. All are optional.
type TestOptions struct {
	Connectors *connector.Registry // that the topology may name; nil for the built-in ones
	Set        map[string]string   // values for its vars, unless a case has its own
	Case       string              // only the cases whose names hold this text are run

	OnFile func(path string) // is told of each file that the topology is made from
}

// Test runs the cases in a NAME.test.yaml on the topology beside it, in virtual time. It opens no
// connector and needs no daemon, but the program must call [ServeWorker]. An error is a mistake in
// either file, and comes with the outcomes of the cases before it.
func Test(ctx context.Context, path string, o TestOptions) (outcomes []testfile.Outcome, _ error) {
	engine, err := ownEngine()
	if err != nil {
		return nil, err
	}
	f, err := testfile.Read(path)
	if err != nil {
		return nil, err
	}
	h := harness.Harness{Workers: jsruntime.NewPool(engine, 0), Connectors: cmp.Or(o.Connectors, Connectors()), Memory: testMemory}
	var d api.Deployment
	var bundledWith map[string]string
	for _, c := range f.Cases {
		if !strings.Contains(strings.ToLower(c.Name), strings.ToLower(o.Case)) {
			continue
		}
		set := map[string]string{}
		maps.Copy(set, o.Set)
		if maps.Copy(set, c.Set); bundledWith == nil || !maps.Equal(set, bundledWith) {
			if d, err = o.bundle(f.Topology, h.Connectors, set); err != nil {
				return outcomes, err
			}
			bundledWith = set
		}
		outcome, err := f.Run(ctx, h, d, c)
		if err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

func (o TestOptions) bundle(path string, connectors *connector.Registry, set map[string]string) (api.Deployment, error) {
	t, err := topology.LoadWith(path, connectors, set)
	if err != nil {
		return api.Deployment{}, err
	}
	d, files, err := bundle.BuildFrom(t)
	for _, file := range files {
		report(o.OnFile, file)
	}
	return d, err
}
