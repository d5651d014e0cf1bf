package jsruntime

import (
	"context"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/nodejs"
)

// A Node runs scripts on the machine's own Node.js, where heavy ones are many times
// faster than on goja. Its sandbox is weaker: see docs/operators.md.
type Node struct {
	Speed float64 // on the scale of the function Speed

	node nodejs.Node
}

// FindNode returns the node on the PATH, once it has run a worker.
func FindNode(ctx context.Context) (*Node, error) {
	node, err := nodejs.Find(ctx)
	if err != nil {
		return nil, err
	}
	speed, err := node.Speed()
	return &Node{speed, node}, err
}

func (c Config) engine() child.Engine {
	if c.Node != nil {
		return child.Engine{Node: &c.Node.node}
	}
	return child.Engine{Command: c.Command}
}
