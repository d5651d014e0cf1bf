package rejects

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

// retryPatience is how long a retry waits for records that do not move.
const retryPatience = 10 * time.Second

var errStuck = errors.New("the records do not move")

// A selection is the rejects of one topology, or of one of its operators.
type selection struct {
	control        *control.Client
	name, operator string
	late           bool         // the late records instead
	status         *wire.Status // the latest
}

func (r *selection) refresh(ctx context.Context) error {
	reply, err := r.control.Command(ctx, r.name, &wire.Command{})
	switch {
	case err != nil:
		return err
	case r.status != nil && r.status.Incarnation != reply.Status.Incarnation:
		return api.Errorf(http.StatusConflict, "%s has started over meanwhile", r.name)
	}
	r.status = reply.Status
	return nil
}

func (r *selection) keeper() wire.Address {
	return wire.Address{Peer: r.status.Supervisor, Actor: wire.KeeperActor}
}

// count returns how many there were at the last refresh.
func (r *selection) count() (n uint64) {
	for operator, count := range r.status.Rejects {
		if r.operator == "" || r.operator == operator {
			n += count
		}
	}
	return n
}

func (r *selection) read(ctx context.Context, after uint64) (*wire.RejectsPage, error) {
	for patience := control.AskAgain; ; patience *= 2 {
		request := &wire.ReadRejects{Incarnation: r.status.Incarnation, After: after, Late: r.late}
		page, err := control.AskOnce[*wire.RejectsPage](ctx, r.control.Actors, patience, request, r.keeper())
		if !errors.Is(err, control.ErrNoAnswer) {
			return page, err
		}
		if err := r.refresh(ctx); err != nil { // it may have another supervisor
			return nil, err
		}
	}
}

// each visits the entries that there are now, oldest first and a page at a time.
func (r *selection) each(ctx context.Context, visit func([]*wire.KeptReject) error) error {
	for after, last := uint64(0), uint64(0); ; {
		page, err := r.read(ctx, after)
		if err != nil || len(page.Entries) == 0 {
			return err
		}
		after, last = page.Entries[len(page.Entries)-1].Serial, cmp.Or(last, page.LastSerial)
		err = visit(slices.DeleteFunc(page.Entries, func(e *wire.KeptReject) bool {
			return e.Serial > last || r.operator != "" && e.Operator != r.operator
		}))
		if err != nil || after >= last {
			return err
		}
	}
}

// take removes rejects from the ledger, and returns once all are gone. They are retried by the
// version whose id is deploy, or dropped if that is empty. takes is sorted by serial.
func (r *selection) take(ctx context.Context, deploy string, takes []*wire.TakeRejects_Take) error {
	client := r.control.Actors.NewClient("", func(wire.Address, any) any { return nil })
	defer client.Close()
	var sent time.Time
	var progress [2]uint64
	moved := time.Now()
	return r.control.Until(ctx, control.Poll, func() (bool, error) {
		if len(takes) == 0 {
			return true, nil
		}
		page, err := r.read(ctx, takes[0].Serial-1)
		if err != nil {
			return false, err
		}
		var left uint64
		if takes, left = remaining(takes, page); progress != [2]uint64{left, page.Retrying} {
			progress, moved, sent = [2]uint64{left, page.Retrying}, time.Now(), time.Time{}
		}
		switch {
		case len(takes) == 0:
			return true, nil
		case deploy != "" && page.Deploy != deploy:
			return false, api.Errorf(http.StatusConflict, "%s has changed or stopped meanwhile; the rejects that were not retried are still there", r.name)
		case time.Since(moved) > retryPatience:
			return false, api.Errorf(http.StatusServiceUnavailable,
				"records do not move in %s, so the rest of its rejects stay; see `wlsp2p status %[1]s`", r.name)
		case (deploy == "" || page.Retrying == 0 || page.Full) && time.Since(sent) > control.AskAgain: // so that lanes stay bounded
			sent = time.Now()
			client.Send(r.keeper(), &wire.TakeRejects{Incarnation: r.status.Incarnation, Deploy: deploy, Takes: takes})
		}
		return false, nil
	})
}

// remaining returns the takes that are not known to be done, given a page that begins at the
// first of them. left counts their rejects within that page.
func remaining(takes []*wire.TakeRejects_Take, page *wire.RejectsPage) (rest []*wire.TakeRejects_Take, left uint64) {
	for _, take := range takes {
		n, found := slices.BinarySearchFunc(page.Entries, take.Serial, func(e *wire.KeptReject, serial uint64) int { return cmp.Compare(e.Serial, serial) })
		switch {
		case found && page.Entries[n].Taken < take.UpTo:
			rest, left = append(rest, take), left+take.UpTo-page.Entries[n].Taken
		case n > 0 && n == len(page.Entries): // beyond the page
			rest = append(rest, take)
		}
	}
	return rest, left
}

// awaitRetries waits until the stages that were given rejects have committed what they made of them.
func (r *selection) awaitRetries(ctx context.Context) error {
	left, moved := uint64(0), time.Now()
	return r.control.Until(ctx, control.Poll, func() (bool, error) {
		page, err := r.read(ctx, wire.MaxNumber)
		if page.GetRetrying() != left {
			left, moved = page.GetRetrying(), time.Now()
		} else if err == nil && time.Since(moved) > retryPatience {
			err = errStuck
		}
		return left == 0, err
	})
}
