// Command deploy joins a mesh, publishes a topology on its deploy topic, and
// leaves. It needs no daemon on its own machine. See docs/pubsub.md.
//
//	wlsp2p check --bundle topology.yaml | WLSP2P_INVITE=wls1... deploy
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/p2p"
)

// patience is how long an answer is waited for before the question is repeated.
const patience = 2 * time.Second

func main() {
	listen := flag.String("listen", "", "the `IP` to listen on (default: all)")
	flag.Parse()
	if err := run(p2p.Config{Invite: os.Getenv("WLSP2P_INVITE"), Listen: *listen, NoFound: true, Visitor: true}); err != nil {
		fmt.Fprintln(os.Stderr, "deploy:", err)
		os.Exit(1)
	}
}

func run(config p2p.Config) (err error) {
	var input struct {
		Description json.RawMessage
		Bundles     map[string][]byte
	}
	var topology struct{ Name string }
	if err := errors.Join(json.NewDecoder(os.Stdin).Decode(&input), json.Unmarshal(input.Description, &topology)); err != nil {
		return fmt.Errorf("standard input is not from `wlsp2p check --bundle`: %w", err)
	}
	if config.Dir, err = os.MkdirTemp("", "deploy"); err != nil {
		return err
	}
	defer os.RemoveAll(config.Dir)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the mesh did not take the deploy in a minute; see its daemons' logs"))
	defer cancel()
	mesh, err := p2p.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mesh.Leave(context.WithoutCancel(ctx)), mesh.Close()) }()

	d := deployer{mesh, mesh.Attach("inbox").Root, make(chan *p2p.Catalog, 1)}
	deploy := &p2p.Deploy{Id: rand.Text(), Name: topology.Name, Description: input.Description, Deployer: mesh.Self().Id}
	if err := d.serve(&p2p.Code{Deploy: deploy.Id, Bundles: input.Bundles}); err != nil {
		return err
	}
	return d.publish(ctx, deploy)
}

type deployer struct {
	mesh     *p2p.Mesh
	actors   *actor.RootContext
	catalogs chan *p2p.Catalog
}

// serve starts the two actors that daemons write to: one for the code, and a
// keeper that knows of no topologies.
func (d deployer) serve(code *p2p.Code) error {
	props := actor.PropsFromFunc(func(c actor.Context) {
		switch m := c.Message().(type) {
		case *p2p.CodeRequest:
			c.Request(c.Sender(), code)
		case *p2p.Catalog:
			if m.Ask {
				c.Request(c.Sender(), &p2p.Catalog{})
			} else if len(d.catalogs) == 0 {
				d.catalogs <- m
			}
		}
	})
	_, errCode := d.actors.SpawnNamed(props, "deploy/"+code.Deploy)
	_, errKeeper := d.actors.SpawnNamed(props, "keeper")
	return errors.Join(errCode, errKeeper)
}

// publish founds or updates a topology. Any message may be lost, so it repeats itself until it is answered.
func (d deployer) publish(ctx context.Context, deploy *p2p.Deploy) error {
	daemon, err := d.findDaemon(ctx)
	if err != nil {
		return err
	}
	old, err := d.lookUp(ctx, daemon, deploy.Name)
	if err != nil {
		return err
	}
	if old == nil || old.State.Over() { // one that is stopped still has its state, and is updated
		deploy.Incarnation, deploy.Life, deploy.CreatedMs = rand.Text()[:16], old.GetLife()+1, time.Now().UnixMilli()
		deploy.Founder = daemon
	} else {
		deploy.Incarnation, deploy.Life, deploy.CreatedMs = old.Incarnation, old.Life, old.CreatedMs
		deploy.Base = old.LastDeploy
	}
	payload, err := proto.Marshal(deploy)
	if err != nil {
		return err
	}
	for signed := d.mesh.Sign(payload); ; time.Sleep(300 * time.Millisecond) {
		listing, err := d.lookUp(ctx, daemon, deploy.Name)
		if err != nil {
			return err
		}
		if listing.GetLastDeploy() != deploy.Id {
			if err := d.mesh.Publish(ctx, signed); err != nil {
				return err
			}
			continue
		}
		answer, _ := d.actors.RequestFuture(keeper(listing.Supervisor), &p2p.Command{Incarnation: deploy.Incarnation}, patience).Result()
		if reply, ok := answer.(*p2p.Reply); ok {
			if refusal := reply.GetStatus().GetRefusal(); refusal != "" {
				return errors.New(refusal)
			}
			fmt.Println("deployed", deploy.Name)
			return nil
		}
	}
}

func (d deployer) findDaemon(ctx context.Context) (id string, _ error) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		for _, p := range d.mesh.Peers() {
			if p.Daemon() && !p.Leaving { // a visitor, such as this program, is always leaving
				return p.Id, nil
			}
		}
	}
	return "", context.Cause(ctx)
}

// lookUp returns a daemon's listing of a name, or nil if it has none.
func (d deployer) lookUp(ctx context.Context, daemon, name string) (*p2p.Listing, error) {
	for {
		d.actors.Send(keeper(daemon), &p2p.Catalog{Ask: true})
		select {
		case catalog := <-d.catalogs:
			for _, listing := range catalog.Listings {
				if listing.Name == name {
					return listing, nil
				}
			}
			return nil, nil
		case <-time.After(patience):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func keeper(daemon string) *actor.PID { return actor.NewPID(daemon, "keeper") }
