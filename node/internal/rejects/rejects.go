// Package rejects works on the records that operators have refused, which wait in their
// topology's ledger.
package rejects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// A Queue reads, drops and retries the rejects that ledgers hold.
type Queue struct {
	Mesh    *p2p.Mesh
	Control *control.Client
}

func (q *Queue) selectRejects(ctx context.Context, name, operator string) (*selection, error) {
	if err := access.RefuseGuest(q.Mesh); err != nil {
		return nil, err
	}
	if _, err := q.Control.Existing(ctx, name); err != nil {
		return nil, err
	}
	r := &selection{control: q.Control, name: name, operator: operator}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	named := func(op *wire.StatusOperator) bool { return op.Name == operator }
	if operator != "" && r.status.Rejects[operator] == 0 && !slices.ContainsFunc(r.status.Operators, named) {
		return nil, api.Errorf(http.StatusNotFound, "%s has no operator %q; `wlsp2p status %[1]s` lists them", name, operator)
	}
	return r, nil
}

// Rejects implements api.Daemon.
func (q *Queue) Rejects(ctx context.Context, name, operator string, late bool, emit func(api.Reject) error) error {
	r, err := q.selectRejects(ctx, name, operator)
	if err != nil {
		return err
	}
	r.late = late
	return r.each(ctx, func(entries []*wire.KeptReject) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			err = emit(present.Reject(entries[i]))
		}
		return err
	})
}

// DropRejects implements api.Daemon.
func (q *Queue) DropRejects(ctx context.Context, name, operator string) (api.Taken, error) {
	return q.MoveRejects(ctx, name, operator, func([]api.Reject) error { return nil })
}

// MoveRejects hands the rejects to store, a page at a time, and drops those that it has taken.
func (q *Queue) MoveRejects(ctx context.Context, name, operator string, store func([]api.Reject) error) (api.Taken, error) {
	taken := api.Taken{Obstacles: []string{}}
	if err := access.MustBeAdmin(q.Mesh, "drop rejects"); err != nil {
		return taken, err
	}
	r, err := q.selectRejects(ctx, name, operator)
	if err != nil {
		return taken, err
	}
	err = r.each(ctx, func(entries []*wire.KeptReject) error {
		var shown []api.Reject
		var takes []*wire.TakeRejects_Take
		for _, e := range entries {
			shown, takes = append(shown, present.Reject(e)), append(takes, &wire.TakeRejects_Take{Serial: e.Serial, UpTo: e.Count})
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
func (q *Queue) RetryRejects(ctx context.Context, name, operator string) (api.Taken, error) {
	taken := api.Taken{Obstacles: []string{}}
	if err := access.MustBeAdmin(q.Mesh, "retry rejects"); err != nil {
		return taken, err
	}
	r, err := q.selectRejects(ctx, name, operator)
	if err != nil || r.count() == 0 {
		return taken, err
	}
	switch s := r.status; {
	case s.State == wire.State_STATE_FINISHED:
		return taken, api.Errorf(http.StatusConflict, "%s has finished, and takes no more records; correct the cause, and deploy it again", name)
	case control.Ended(s.State) || s.Halt != nil:
		return taken, api.Errorf(http.StatusConflict, "%s is not running; start or deploy it first", name)
	case s.Updating:
		return taken, api.Errorf(http.StatusConflict, "an update of %s has yet to take effect; retry once it has", name)
	}
	v, err := q.Control.LatestVersion(ctx, name)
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
