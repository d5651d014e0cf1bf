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

// FindNode returns the node on the PATH, once it has run a worker to score it.
func FindNode(ctx context.Context) (*Node, error) {
	n, err := FindNodeUnscored(ctx)
	if err != nil {
		return nil, err
	}
	n.Speed, err = n.node.Speed()
	return n, err
}

// FindNodeUnscored saves the tenth of a second that FindNode takes to score, and sets Speed to 1.
func FindNodeUnscored(ctx context.Context) (*Node, error) {
	node, err := nodejs.Find(ctx)
	if err != nil {
		return nil, err
	}
	return &Node{1, node}, nil
}

func (c Config) engine() child.Engine {
	if c.Node != nil {
		return child.Engine{Node: &c.Node.node}
	}
	return child.Engine{Command: c.Command}
}
