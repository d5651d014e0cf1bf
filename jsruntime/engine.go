package jsruntime

import (
	"context"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/nodejs"
)

// An Engine is what runs scripts: [Goja], or the result of [FindNode].
type Engine interface {
	// Speed measures the engine on this machine, on the scale by which peers are compared.
	// That takes about a tenth of a second.
	Speed() (float64, error)

	workers() child.Engine
}

// Goja returns the built-in engine. Its workers are started by command, which must call [Serve].
func Goja(command ...string) Engine { return gojaEngine(command) }

type gojaEngine []string

func (gojaEngine) Speed() (float64, error) { return Speed(), nil }
func (g gojaEngine) workers() child.Engine { return child.Goja(g) }

// FindNode returns the Node.js on the PATH, where heavy scripts are many times faster
// than on goja. Its sandbox is weaker: see docs/operators.md.
func FindNode(ctx context.Context) (Engine, error) {
	node, err := nodejs.Find(ctx)
	if err != nil {
		return nil, err
	}
	return nodeEngine{&node}, nil
}

type nodeEngine struct{ *nodejs.Node }

func (n nodeEngine) workers() child.Engine { return child.Node{Node: *n.Node} }
