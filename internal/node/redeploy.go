package node

// A topology's files are those of the daemon that signed its deploy. So when
// another admin edits it, that daemon signs the edit too, provided that it opens
// no file there that the topology did not have. It is sent only the text, and
// bundles that itself, so the sources that it signs are those of what runs.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/api"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	maxRedeploys = 4 // that wait their turn
	redeployIn   = 2 * deployIn
)

// tied reports whether the topology has files, or listens on the deploying daemon or would start to.
// Files count wherever they are placed, since whoever signs a path lets it be any file of its own.
func (o *original) tied() bool {
	return o.Topology.HasFiles() || slices.ContainsFunc(o.status.Operators, func(op *wire.StatusOperator) bool {
		stage := o.Stage(op.Name)
		if stage == nil {
			return false
		}
		c := stage.Connector()
		return c != nil && c.Listen != "" && (len(stage.Op.Place.Allow) == 0 || op.Pin == o.Deploy.Deployer)
	})
}

func overreach(t, old *topology.Topology, home string) error {
	if op := t.Overreach(old); op != nil {
		return t.Errorf(op, "%s names a new file, or uses one in a new way or place, which only %s may decide, since it has this topology's files; "+
			"make this change in the console of %[2]s", op.Name, home)
	}
	return nil
}

// redeployFrom has another daemon deploy an edit.
func (n *Node) redeployFrom(ctx context.Context, home string, text api.Draft) error {
	name := n.peers().Name(home)
	ctx, cancel := context.WithTimeoutCause(ctx, redeployIn+electionIn,
		api.Errorf(http.StatusServiceUnavailable, "%s, which has the topology's files, has not answered; see whether the edit is in force, or deploy again", name))
	defer cancel()
	answers := make(chan *wire.Redeployed, 1)
	client := n.actors.NewClient("", func(from wire.Address, msg any) any {
		if answer, ok := msg.(*wire.Redeployed); ok && from.Peer == home && len(answers) == 0 {
			answers <- answer
		}
		return nil
	})
	defer client.Close()
	client.Send(wire.Address{Peer: home, Actor: wire.RedeployActor},
		&wire.Redeploy{Topology: text.Topology, Revision: text.Revision, Files: text.Files, Fresh: text.Fresh})
	return n.until(ctx, poll, func() (bool, error) {
		switch {
		case len(answers) > 0:
			if refusal := (<-answers).Error; refusal != "" {
				return true, api.Errorf(http.StatusConflict, "%s", refusal)
			}
			return true, nil
		case !n.peers().Find(home).GetAlive():
			return false, api.Errorf(http.StatusServiceUnavailable, "%s has the topology's files, and is away; deploy again when it is back", name)
		}
		return false, nil
	})
}

// serveRedeploys answers other admins until the daemon closes.
func (n *Node) serveRedeploys() {
	ctx, cancel := context.WithCancel(context.Background())
	type letter struct {
		from wire.Address
		*wire.Redeploy
	}
	letters := make(chan letter, maxRedeploys)
	client := n.actors.NewClient(wire.RedeployActor, func(from wire.Address, msg any) any {
		request, ok := msg.(*wire.Redeploy)
		if !ok || n.peers().Find(from.Peer).GetRole() != wire.Role_ROLE_ADMIN {
			return nil
		}
		select {
		case letters <- letter{from, request}:
			return nil
		default:
			return &wire.Redeployed{Error: n.Name() + " is busy with other edits; deploy again"}
		}
	})
	var server sync.WaitGroup
	server.Go(func() {
		for {
			select {
			case l := <-letters:
				answer := &wire.Redeployed{}
				if err := n.redeploy(ctx, api.Draft{Topology: l.Topology, Revision: l.Revision, Files: l.Files, Fresh: l.Fresh}); err != nil {
					answer.Error = err.Error()
				}
				client.Send(l.from, answer)
			case <-ctx.Done():
				return
			}
		}
	})
	n.onClose(func() error { cancel(); server.Wait(); return nil })
}

func (n *Node) redeploy(ctx context.Context, text api.Draft) error {
	ctx, cancel := context.WithTimeoutCause(ctx, redeployIn, errors.New("the edit has not come into force in time; see the topology's status"))
	defer cancel()
	d, err := n.prepare(ctx, text, true)
	if err != nil {
		return err
	}
	if len(d.Problems) > 0 {
		p := d.Problems[0]
		return fmt.Errorf("%s refuses the edit: %s:%d: %s", n.Name(), p.File, p.Line, p.Message)
	}
	return n.deployPrepared(ctx, d)
}
