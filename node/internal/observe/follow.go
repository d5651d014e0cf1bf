package observe

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

const (
	followEvery = 100 * time.Millisecond
	tapBudget   = 2 << 20 // bytes from each instance, each followEvery
	tapQueue    = 1024    // samples

	claimEvery = 500 * time.Millisecond
)

// Logs implements api.Daemon. It follows until the topology ends.
func (o *Observer) Logs(ctx context.Context, name string, follow bool, emit func(api.LogLine) error) error {
	if err := access.RefuseGuest(o.Mesh); err != nil {
		return err
	}
	read := &wire.Command_ReadLogs{}
	return o.Control.Until(ctx, followEvery, func() (bool, error) {
		for began := time.Now(); ; {
			reply, err := o.Control.Command(ctx, name, &wire.Command{Verb: &wire.Command_ReadLogs_{ReadLogs: read}})
			if u, paused := errors.AsType[control.Unreachable](err); paused && follow && !control.Ended(u.Listing.State) {
				return false, nil
			} else if err != nil {
				return false, err
			}
			if len(reply.Lines) == 0 {
				return !follow || control.Ended(reply.Status.State), nil
			}
			read = &wire.Command_ReadLogs{Term: reply.Status.Term, From: reply.NextLine}
			for _, l := range reply.Lines {
				if err := emit(api.LogLine{Time: time.UnixMilli(l.TimeMs), Operator: l.Operator, Peer: l.Peer, Level: l.Level, Text: l.Text}); err != nil {
					return false, err
				}
			}
			if last := reply.Lines[len(reply.Lines)-1]; last.TimeMs >= began.UnixMilli() && !control.Ended(reply.Status.State) {
				return !follow, nil // we have caught up, and a busy script would keep us here for ever
			}
		}
	})
}

// Tail implements api.Daemon. It follows until the topology ends.
func (o *Observer) Tail(ctx context.Context, name, output string, emit func(api.Sample) error) error {
	return o.tap(ctx, name, output, tapBudget, followEvery, emit)
}

// tap samples an output: it takes up to budget bytes from each instance in every interval.
func (o *Observer) tap(ctx context.Context, name, output string, budget uint32, every time.Duration, emit func(api.Sample) error) error {
	return o.tapRecords(ctx, name, output, &wire.Tap{Budget: budget}, every, func(records []record.Record, skipped uint64) error {
		sample := api.Sample{Skipped: skipped}
		for _, r := range records {
			sample.Records = append(sample.Records, json.RawMessage(r.Data))
		}
		return emit(sample)
	})
}

// tapRecords is tap, with the budget and the options of like.
func (o *Observer) tapRecords(ctx context.Context, name, output string, like *wire.Tap, every time.Duration, emit func(records []record.Record, skipped uint64) error) error {
	if err := access.RefuseGuest(o.Mesh); err != nil {
		return err
	}
	samples := make(chan *wire.Sample, tapQueue)
	var overflow atomic.Uint64
	viewer := o.Control.Actors.NewClient("", func(_ wire.Address, msg any) any {
		if sample, ok := msg.(*wire.Sample); ok {
			select {
			case samples <- sample:
			default:
				overflow.Add(sample.Skipped + uint64(len(sample.Records.GetSizes())))
			}
		}
		return nil
	})
	defer viewer.Close()

	// Taps are renewed only between samples, so a slow reader gets no more credit.
	renew := func() (over bool, err error) {
		reply, err := o.Control.Command(ctx, name, &wire.Command{})
		if u, paused := errors.AsType[control.Unreachable](err); paused {
			return control.Ended(u.Listing.State), nil
		} else if err != nil {
			return false, err
		}
		status := reply.Status
		operator, port := output, ""
		named := func(op *wire.StatusOperator) bool { return op.Name == operator }
		if !slices.ContainsFunc(status.Operators, named) { // another topology's stream has dots in its own name
			operator, port, _ = strings.Cut(output, ".")
		}
		i := slices.IndexFunc(status.Operators, named)
		if i < 0 {
			return false, api.Errorf(http.StatusNotFound, "%s has no operator %q; `wlsp2p status %[1]s` lists them", name, operator)
		}
		for _, in := range status.Operators[i].Instances {
			viewer.Send(wire.Address{Peer: in.Peer, Actor: wire.InstanceActor(status.Incarnation, in.Id)}, &wire.Tap{Port: port, Budget: like.Budget, Meta: like.Meta})
		}
		return control.Ended(status.State), nil
	}

	ticker := time.NewTicker(every)
	defer ticker.Stop()
	over, err := renew()
	if over {
		return api.Errorf(http.StatusConflict, "%s is not running, and a tail shows only new records", name)
	}
	if priority := o.Mesh.Self().Priority; priority > 0 && err == nil {
		defer o.claimPriority(ctx, name, priority)()
	}
	for first := true; err == nil && (!over || len(samples) > 0); {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-ticker.C:
			if len(samples) == 0 {
				over, err = renew()
			}
		case s := <-samples:
			records, _ := s.Records.Unpack() // a malformed sample shows as none
			if skipped := s.Skipped + overflow.Swap(0); first || skipped > 0 || len(records) > 0 {
				first, err = false, emit(records, skipped)
			}
		}
	}
	return err
}

// claimPriority tells a supervisor that a viewer of some priority watches, until stop is
// called. It runs apart from the tap, since a slow reader renews its taps only seldom.
func (o *Observer) claimPriority(ctx context.Context, name string, priority float64) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var claiming sync.WaitGroup
	claiming.Go(func() {
		_ = o.Control.Until(ctx, claimEvery, func() (bool, error) {
			_, _ = o.Control.Command(ctx, name, &wire.Command{ViewerPriority: priority}) // the tail reports what is wrong
			return false, nil
		})
	})
	return func() {
		cancel()
		claiming.Wait()
	}
}
