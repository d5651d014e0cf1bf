package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// An Outcome says what became of a fault.
type Outcome struct {
	Fault
	Landed  bool   // it struck after the first record and before the last
	Refusal string // why a command failed, which it may while daemons are away
}

func (o Outcome) String() string {
	switch {
	case o.Refusal != "":
		return fmt.Sprintf("%v (refused: %s)", o.Fault, o.Refusal)
	case !o.Landed:
		return fmt.Sprintf("%v (missed the stream)", o.Fault)
	}
	return o.Fault.String()
}

// strike carries out a fault, and undoes it.
func (r *round) strike(ctx context.Context, o *Outcome) error {
	switch operator := workload.Name + "/" + o.Operator; o.Kind {
	case Migrate:
		return r.command(ctx, o, "migrate", operator, r.mesh.Daemons[o.Daemons[0]].Name)
	case Scale:
		return r.command(ctx, o, "scale", operator, fmt.Sprint(o.Peers))
	case Stop: // keepStarted undoes it
		for _, name := range r.stoppable() {
			if err := r.command(ctx, o, "stop", name); err != nil {
				return err
			}
		}
		return nil
	case Retry:
		return r.command(ctx, o, "rejects", pickyName, "--retry")
	case Redeploy:
		r.editing.Lock()
		defer r.editing.Unlock()
		r.topology.Operators["split"].Params["unread"] = o.Fault.String()
		// One that comes too late starts it over, which must not wipe out the evidence.
		for _, op := range r.topology.Operators {
			if op.Sink != nil {
				op.Sink.Append = true
			}
		}
		path, err := r.topology.Save()
		if err != nil {
			return err
		}
		return r.command(ctx, o, "deploy", path)
	}

	var victims []*mesh.Daemon
	for _, d := range o.Daemons {
		victims = append(victims, r.mesh.Daemons[d])
	}
	if slices.Contains([]Kind{Partition, CutOff, Readdress, PowerCut, Sever}, o.Kind) {
		r.network.Lock()
		defer r.network.Unlock()
	}
	if slices.Contains([]Kind{Kill, KillAll, Freeze, Terminate, PowerCut}, o.Kind) {
		for _, d := range o.Daemons {
			r.processes[d].Lock()
			defer r.processes[d].Unlock()
		}
	}
	o.Landed = r.flowing()
	undo, err := r.harm(ctx, o.Fault, victims)
	if err != nil {
		return err
	}
	if !sleep(ctx, o.Hold) {
		return context.Cause(ctx)
	}
	return undo()
}

// keepStarted starts a topology whenever it finds it stopped. A `stop` that was refused
// for want of an answer may yet take effect, so this goes on until the context ends.
func (r *round) keepStarted(ctx context.Context, name string) {
	for sleep(ctx, 200*time.Millisecond) {
		r.editing.Lock() // or a redeploy might start it first, and this start it over
		if status, err := r.home.Status(ctx, name); err == nil && status.State == api.Stopped {
			_, _ = r.home.Run(ctx, "start", name) // it is tried again
		}
		r.editing.Unlock()
	}
}

func (r *round) harm(ctx context.Context, f Fault, victims []*mesh.Daemon) (undo func() error, err error) {
	restart := func() error { return mesh.Restart(ctx, victims...) }
	switch f.Kind {
	case Partition, CutOff:
		return r.mesh.Heal, r.mesh.Partition(victims...)
	case Readdress:
		return func() error { return errors.Join(r.readdress(victims...), r.mesh.Heal()) }, r.mesh.Partition(victims...)
	case Sever:
		r.severed = victims
		return func() error { return nil }, r.mesh.Sever(victims[0], victims[1])
	case Lose:
		return func() error { return victims[0].Lose(r.script.Loss) }, victims[0].Lose(f.Percent)
	case Freeze:
		return victims[0].Thaw, victims[0].Freeze()
	case Terminate:
		return restart, victims[0].Terminate(ctx)
	}
	for _, d := range victims {
		d.Kill()
	}
	if f.Kind == PowerCut {
		r.ipv6 = f.IPv6
		return restart, r.readdress(victims...)
	}
	return restart, nil
}

func (r *round) command(ctx context.Context, o *Outcome, args ...string) error {
	flowing := r.flowing()
	_, err := r.home.Run(ctx, args...)
	if exit, ok := errors.AsType[*mesh.ExitError](err); ok && exit.Code == 1 {
		o.Refusal = strings.TrimSpace(exit.Stderr)
		return nil
	}
	o.Landed = flowing
	return err
}

// sleep reports whether it slept to the end.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
