package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// deployIn is how long a deploy is repeated. It covers sending the code.
const deployIn = time.Minute

// foundOrUpdate publishes d as a new topology, or as an update of the one of that name.
// It returns the id of the deploy, once a supervisor has answered.
func (dr *Deployer) foundOrUpdate(ctx context.Context, base *Precondition, name string, d api.Deployment) (string, error) {
	listing, err := dr.Control.LookUp(ctx, name, true)
	if err != nil {
		return "", err
	}
	if listing.GetState().Over() {
		if err := base.check(name, listing.State, listing.LastDeploy); err != nil {
			return "", err
		}
	} else if listing != nil {
		status, err := dr.Control.Await(ctx, name, &wire.Command{}, func(s *wire.Status) bool { return s.State.Over() || s.Quorum })
		if err == nil {
			err = base.check(name, status.State, status.LastDeploy)
		}
		if err != nil {
			return "", err
		}
		if !status.State.Over() {
			update := dr.draft(name, d)
			update.Incarnation, update.Life, update.CreatedMs = listing.Incarnation, listing.Life, listing.CreatedMs
			update.Base, update.ResetOperators, update.RollbackOf = status.LastDeploy, d.Reset, d.RollbackOf
			err := dr.publish(ctx, update, d.Bundles, func() (bool, error) {
				reply, err := dr.Control.Command(ctx, name, &wire.Command{})
				status = reply.GetStatus()
				return status.GetLastDeploy() != update.Base || status.GetState().Over(), err
			})
			switch {
			case err != nil || status.LastDeploy == update.Id:
				return update.Id, err
			case !status.State.Over(): // else it ended just now, and starts over
				return "", base.raced(name)
			}
		}
	}
	founding := dr.draft(name, d)
	return founding.Id, dr.found(ctx, base, listing, founding, d.Bundles)
}

// FoundStopped founds a topology that waits for the pages of a backup, and returns its incarnation.
func (dr *Deployer) FoundStopped(ctx context.Context, g *plan.Graph, d api.Deployment) (string, error) {
	name := g.Topology.Name
	old, err := dr.predecessor(ctx, name)
	if err == nil && old != nil && (!old.Status.State.Over() || len(old.Status.Rejects) > 0) {
		err = api.Errorf(http.StatusConflict, "there is a topology named %s already; `wlsp2p remove --keep-sessions %[1]s` makes way for the backup", name)
	}
	if err = cmp.Or(err, dr.refuseCycle(ctx, g)); err != nil {
		return "", err
	}
	listing, err := dr.Control.LookUp(ctx, name, true)
	if err != nil {
		return "", err
	}
	if _, err := dr.confine(ctx, nil, g.Topology, &d); err != nil {
		return "", err
	}
	d.By = cmp.Or(d.By, api.CallerOf(ctx).Name)
	founding := dr.draft(name, d)
	founding.Restores = true
	err = dr.found(ctx, nil, listing, founding, d.Bundles)
	return founding.Incarnation, err
}

// draft returns what an update and a founding deploy have in common.
func (dr *Deployer) draft(name string, d api.Deployment) *wire.Deploy {
	self := dr.Mesh.Self()
	return &wire.Deploy{Id: rand.Text(), Name: name, Description: d.Description, Deployer: self.Id, TimeMs: time.Now().UnixMilli(), By: cmp.Or(d.By, self.Name)}
}

// found publishes a deploy as a new incarnation, which follows the one in last, if that is not nil.
func (dr *Deployer) found(ctx context.Context, base *Precondition, last *wire.Listing, founding *wire.Deploy, bundles map[string][]byte) error {
	name := founding.Name
	founding.Incarnation, founding.Founder = rand.Text()[:16], dr.founder()
	founding.Life, founding.CreatedMs = last.GetLife()+1, founding.TimeMs
	return dr.publish(ctx, founding, bundles, func() (bool, error) {
		listing, err := dr.Control.LookUp(ctx, name, false)
		if listing.GetLife() >= founding.Life && listing.Incarnation != founding.Incarnation {
			err = base.raced(name)
		}
		return listing.GetIncarnation() == founding.Incarnation, err
	})
}

// founder chooses the first keeper of a topology. Of two daemons only one votes. That
// should be this one, since a topology that uses its files cannot run without it anyway.
func (dr *Deployer) founder() string {
	if daemons := scheduler.Steadiest(dr.Control.Peers()); len(daemons) > 2 {
		return daemons[0].Id
	}
	return dr.Mesh.Self().Id
}

// publish repeats a signed deploy, and serves its code, until it is answered.
func (dr *Deployer) publish(ctx context.Context, d *wire.Deploy, bundles map[string][]byte, answered func() (bool, error)) error {
	server := dr.Control.Actors.NewClient(wire.DeployActor(d.Id), func(_ wire.Address, msg any) any {
		request, ok := msg.(*wire.CodeRequest)
		if !ok {
			return nil
		}
		code := &wire.Code{Deploy: d.Id, Bundles: map[string][]byte{}}
		for _, hash := range request.Hashes {
			code.Bundles[hash] = bundles[hash]
		}
		return code
	})
	defer server.Close()

	signed := dr.Mesh.Sign(wire.Encode(d))
	var first, last time.Time
	return dr.Control.Until(ctx, 4*control.Poll, func() (bool, error) {
		if first.IsZero() {
			first = time.Now()
		} else if done, err := answered(); done || err != nil {
			return done, err
		}
		switch {
		case time.Since(first) > deployIn:
			return false, errors.New("no supervisor answered the deploy; see `wlsp2p peers`, and deploy again")
		case d.Founder != "" && !dr.Control.Peers().Find(d.Founder).GetAlive():
			return false, api.Errorf(http.StatusServiceUnavailable, "%s went away while it was founding %s; deploy again", dr.Control.Peers().Name(d.Founder), d.Name)
		case time.Since(last) < control.AskAgain:
			return false, nil
		}
		last = time.Now()
		return false, dr.Mesh.Publish(ctx, signed)
	})
}
