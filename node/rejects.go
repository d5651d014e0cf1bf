package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// retryPatience is how long a retry waits for records that do not move.
const retryPatience = 10 * time.Second

var errStuck = errors.New("the records do not move")

// rejects are those of one topology, or of one of its operators.
type rejects struct {
	*Node
	name, operator string
	late           bool         // the late records instead
	status         *wire.Status // the latest
}

func (n *Node) rejectsOf(ctx context.Context, name, operator string) (*rejects, error) {
	if err := n.refuseGuest(); err != nil {
		return nil, err
	}
	if _, err := n.existing(ctx, name); err != nil {
		return nil, err
	}
	r := &rejects{Node: n, name: name, operator: operator}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	named := func(op *wire.StatusOperator) bool { return op.Name == operator }
	if operator != "" && r.status.Rejects[operator] == 0 && !slices.ContainsFunc(r.status.Operators, named) {
		return nil, api.Errorf(http.StatusNotFound, "%s has no operator %q; `wlsp2p status %[1]s` lists them", name, operator)
	}
	return r, nil
}

func (r *rejects) refresh(ctx context.Context) error {
	reply, err := r.command(ctx, r.name, &wire.Command{})
	switch {
	case err != nil:
		return err
	case r.status != nil && r.status.Incarnation != reply.Status.Incarnation:
		return api.Errorf(http.StatusConflict, "%s has started over meanwhile", r.name)
	}
	r.status = reply.Status
	return nil
}

func (r *rejects) keeper() wire.Address {
	return wire.Address{Peer: r.status.Supervisor, Actor: wire.KeeperActor}
}

// count returns how many there were at the last refresh.
func (r *rejects) count() (n uint64) {
	for operator, count := range r.status.Rejects {
		if r.operator == "" || r.operator == operator {
			n += count
		}
	}
	return n
}

func (r *rejects) read(ctx context.Context, after uint64) (*wire.RejectsPage, error) {
	for patience := askAgain; ; patience *= 2 {
		request := &wire.ReadRejects{Incarnation: r.status.Incarnation, After: after, Late: r.late}
		page, err := askOnce[*wire.RejectsPage](ctx, r.actors, patience, request, r.keeper())
		if !errors.Is(err, errNoAnswer) {
			return page, err
		}
		if err := r.refresh(ctx); err != nil { // it may have another supervisor
			return nil, err
		}
	}
}

// each visits the entries that there are now, oldest first and a page at a time.
func (r *rejects) each(ctx context.Context, visit func([]*wire.KeptReject) error) error {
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

// take has the ledger carry out takes, which are in the order of their serials: as
// retries by the version deploy, or else as drops. It returns once all are done.
func (r *rejects) take(ctx context.Context, deploy string, takes []*wire.TakeRejects_Take) error {
	client := r.actors.NewClient("", func(wire.Address, any) any { return nil })
	defer client.Close()
	var sent time.Time
	var progress [2]uint64
	moved := time.Now()
	return r.until(ctx, poll, func() (bool, error) {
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
		case (deploy == "" || page.Retrying == 0 || page.Full) && time.Since(sent) > askAgain: // so that lanes stay bounded
			sent = time.Now()
			client.Send(r.keeper(), &wire.TakeRejects{Incarnation: r.status.Incarnation, Deploy: deploy, Takes: takes})
		}
		return false, nil
	})
}

// remaining returns the takes that a page, which begins at the first of them, does not
// show to be done, and how many rejects they stand for as far as it shows.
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

// Rejects implements api.Daemon.
func (n *Node) Rejects(ctx context.Context, name, operator string, late bool, emit func(api.Reject) error) error {
	r, err := n.rejectsOf(ctx, name, operator)
	if err != nil {
		return err
	}
	r.late = late
	return r.each(ctx, func(entries []*wire.KeptReject) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			err = emit(presentReject(entries[i]))
		}
		return err
	})
}

func presentReject(e *wire.KeptReject) api.Reject {
	r := e.Reject
	shown := api.Reject{Operator: e.Operator, Time: time.UnixMilli(r.RefusedMs), Error: r.Cause, Record: r.Data, Count: e.Count - e.Taken}
	if r.Unread != nil {
		if shown.Record = record.AppendQuoted(nil, r.Data); !utf8.Valid(r.Data) {
			shown.Base64 = r.Data
		}
	} else if len(r.Data) == 0 {
		shown.Record = nil
	}
	if r.LateFor != nil {
		shown.EventTime, shown.Watermark = time.UnixMilli(r.Time).UTC(), time.UnixMilli(r.LateFor.Time).UTC()
		shown.Error = "it came after its window had closed"
	}
	source := record.Record{Meta: r.Meta}
	if source.CatchUp(); len(source.Meta) > len("{}") {
		shown.Meta = json.RawMessage(source.Meta)
	}
	return shown
}

// DropRejects implements api.Daemon.
func (n *Node) DropRejects(ctx context.Context, name, operator string) (api.Taken, error) {
	return n.MoveRejects(ctx, name, operator, func([]api.Reject) error { return nil })
}

// MoveRejects hands the rejects to store, a page at a time, and drops those that it has taken.
func (n *Node) MoveRejects(ctx context.Context, name, operator string, store func([]api.Reject) error) (api.Taken, error) {
	taken := api.Taken{Obstacles: []string{}}
	if err := n.mustBeAdmin("drop rejects"); err != nil {
		return taken, err
	}
	r, err := n.rejectsOf(ctx, name, operator)
	if err != nil {
		return taken, err
	}
	err = r.each(ctx, func(entries []*wire.KeptReject) error {
		var shown []api.Reject
		var takes []*wire.TakeRejects_Take
		for _, e := range entries {
			shown, takes = append(shown, presentReject(e)), append(takes, &wire.TakeRejects_Take{Serial: e.Serial, UpTo: e.Count})
			taken.Taken += e.Count - e.Taken
		}
		if err := store(shown); err != nil {
			return err
		}
		return r.take(ctx, "", takes)
	})
	err = cmp.Or(err, r.refresh(ctx))
	taken.Left = r.count()
	return taken, err
}

// RetryRejects implements api.Daemon.
func (n *Node) RetryRejects(ctx context.Context, name, operator string) (api.Taken, error) {
	taken := api.Taken{Obstacles: []string{}}
	if err := n.mustBeAdmin("retry rejects"); err != nil {
		return taken, err
	}
	r, err := n.rejectsOf(ctx, name, operator)
	if err != nil || r.count() == 0 {
		return taken, err
	}
	switch s := r.status; {
	case s.State == wire.State_STATE_FINISHED:
		return taken, api.Errorf(http.StatusConflict, "%s has finished, and takes no more records; correct the cause, and deploy it again", name)
	case ended(s.State) || s.Halt != nil:
		return taken, api.Errorf(http.StatusConflict, "%s is not running; start or deploy it first", name)
	case s.Updating:
		return taken, api.Errorf(http.StatusConflict, "an update of %s has yet to take effect; retry once it has", name)
	}
	v, err := n.latestVersion(ctx, name)
	if err != nil {
		return taken, err
	}
	obstacles := map[string]uint64{}
	err = r.each(ctx, func(entries []*wire.KeptReject) error {
		var takes []*wire.TakeRejects_Take
		for _, e := range entries {
			if e.Obstacle != "" {
				obstacles[e.Operator+" cannot take %s: "+e.Obstacle] += e.Count - e.Taken
				continue
			}
			taken.Taken += e.Count - e.Taken
			if records, err := reread(v.Graph, e.Reject); err == nil { // else it is refused again
				takes = append(takes, &wire.TakeRejects_Take{Serial: e.Serial, UpTo: e.Count, Records: wire.Pack(records)})
			}
		}
		return r.take(ctx, v.Deploy.Id, takes)
	})
	if err == nil {
		err = r.awaitRetries(ctx)
	}
	if taken.UnderWay = errors.Is(err, errStuck); err == nil || taken.UnderWay {
		err = r.refresh(ctx)
	}
	for _, obstacle := range slices.Sorted(maps.Keys(obstacles)) {
		taken.Obstacles = append(taken.Obstacles, fmt.Sprintf(obstacle, english.Plural(int(obstacles[obstacle]), "reject", "")))
	}
	taken.Left = r.count()
	return taken, err
}

// reread returns the records that g makes of what a source could not read. For any other reject there are none.
func reread(g *plan.Graph, r *wire.Reject) (records []record.Record, err error) {
	if r.Unread == nil {
		return nil, nil
	}
	stage := g.Stage(r.Stage)
	switch {
	case stage == nil || stage.Connector() == nil:
		return nil, errors.New("its source is gone")
	case stage.Connector().Networked():
		records, err = connector.Reread(stage.Connector(), r.Data, r.Meta)
	default:
		records, err = format.Reread(stage.Connector(), work.Unread{Payload: r.Data, Context: r.Unread.Context})
	}
	for i := range records {
		records[i].Time, records[i].Meta = time.Now().UnixMilli(), r.Meta
	}
	return records, err
}

// awaitRetries waits until the stages that were given rejects have committed what they made of them.
func (r *rejects) awaitRetries(ctx context.Context) error {
	left, moved := uint64(0), time.Now()
	return r.until(ctx, poll, func() (bool, error) {
		page, err := r.read(ctx, wire.MaxNumber)
		if page.GetRetrying() != left {
			left, moved = page.GetRetrying(), time.Now()
		} else if err == nil && time.Since(moved) > retryPatience {
			err = errStuck
		}
		return left == 0, err
	})
}
