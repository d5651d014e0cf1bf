// Package state reads what a topology has committed: an operator's keys for a user to look at,
// or all of it as a backup, from which it also starts topologies.
package state

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// A Store reads and restores the ledgers of topologies.
type Store struct {
	Mesh     *p2p.Mesh
	Control  *control.Client
	Deployer *deploy.Deployer
}

// State implements api.Store. It holds one page at a time, so a key is as it was when its page was read.
func (s *Store) State(ctx context.Context, name, operator, key string, emit func(api.KeyState) error) error {
	if err := access.RefuseGuest(s.Mesh); err != nil {
		return err
	}
	listing, err := s.Control.Existing(ctx, name)
	if err != nil {
		return err
	}
	request := &wire.ReadState{Incarnation: listing.Incarnation, Operator: operator, Keys: spellings(key)}
	for found := false; ; {
		page, err := control.ReadLedger[*wire.StatePage](ctx, s.Control, name, request)
		if err != nil {
			return err
		}
		g, err := plan.Read(page.Deploy)
		if err == nil {
			err = checkStateful(g, operator, listing.State)
		}
		if err != nil {
			return err
		}
		r := renderer{g, map[string]*query.Program{}}
		for _, k := range page.Keys {
			if err := emit(r.render(k)); err != nil {
				return err
			}
		}
		if found = found || len(page.Keys) > 0; len(page.Cursor) > 0 {
			request = &wire.ReadState{Incarnation: listing.Incarnation, Operator: operator, Cursor: page.Cursor}
		} else if key != "" && !found {
			return api.Errorf(http.StatusNotFound, "%s has no state for the key %s", operator, key)
		} else {
			return nil
		}
	}
}

func checkStateful(g *plan.Graph, operator string, state wire.State) error {
	name := g.Topology.Name
	stages := slices.DeleteFunc(slices.Clone(g.Stages), func(s *plan.Stage) bool { return cmp.Or(s.Op.Of, s.Op.Name) != operator })
	switch {
	case len(stages) == 0:
		return api.Errorf(http.StatusNotFound, "%s has no operator %q; `wlsp2p status %[1]s` lists them", name, operator)
	case !slices.ContainsFunc(stages, func(s *plan.Stage) bool { return s.Kind == plan.Keyed || s.Kind == plan.Source && s.Script() != nil }):
		return api.Errorf(http.StatusConflict, "%s keeps no state; scripts with a `key` do, scripts that are sources, and queries that group, join or rank", operator)
	case state.Over():
		return api.Errorf(http.StatusConflict, "%s has finished, and its state went with that", name)
	}
	return nil
}

// spellings returns the canonical keys that a user may mean. A shell takes the quotes
// off "42", so that is the text as well as the number. A query's key is a list.
func spellings(typed string) (keys []string) {
	if typed == "" {
		return nil
	}
	quoted := string(record.AppendQuoted(nil, []byte(typed)))
	for _, value := range []string{typed, quoted, "[" + typed + "]", "[" + quoted + "]"} {
		if record.Validate([]byte(value)) == nil {
			keys = append(keys, record.Key([]byte(`{"key":`+value+`}`), []string{"key"}))
		}
	}
	return keys
}

// A renderer turns stored state into JSON.
type renderer struct {
	*plan.Graph
	programs map[string]*query.Program // by stage
}

func (r renderer) render(k *wire.StatePage_Key) api.KeyState {
	shown := api.KeyState{Key: jsonOrNull([]byte(k.State.Key)), State: k.State.State}
	if k.State.TimerMs != 0 {
		shown.Timer = time.UnixMilli(k.State.TimerMs).UTC()
	}
	switch stage := r.Stage(k.Stage); {
	case stage == nil:
	case stage.Kind == plan.Source:
		shown.State = jsruntime.SourceState(k.State.State)
	case stage.Step() != nil:
		shown.Part, shown.Timer, shown.State = stage.Name, time.Time{}, r.summary(stage, k.State)
	}
	shown.State = jsonOrNull(shown.State)
	return shown
}

// summary shows the packed state of a query's step by what that would emit if its input ended.
func (r renderer) summary(stage *plan.Stage, k *wire.KeyState) []byte {
	if r.programs[stage.Name] == nil {
		step := *stage.Step()
		if g := step.Group; g != nil && !step.Windowed() { // a running total has nothing left to emit, unless it is final
			step.Group = new(*g)
			step.Group.Final = true
		}
		r.programs[stage.Name], _ = query.NewProgram(&step, stage.Name, true) // without it, there is only the size
	}
	rows := []json.RawMessage{}
	if program := r.programs[stage.Name]; program != nil {
		job := work.Job{Hook: work.OnFinish, Calls: []work.Call{{}}, Keys: []work.KeyState{{Key: k.Key, State: k.State, Timer: k.TimerMs}}, Now: time.Now().UnixMilli()}
		for _, output := range program.Run(job).Outputs {
			if output.Port == "" {
				rows = append(rows, output.Data)
			}
		}
	}
	summary, _ := json.Marshal(map[string]any{"bytes": len(k.State), "rows": rows}) // records are JSON
	return summary
}

func jsonOrNull(data []byte) json.RawMessage {
	if !json.Valid(data) {
		return json.RawMessage("null")
	}
	return data
}
