package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

// DryRun implements api.History.
func (dr *Deployer) DryRun(ctx context.Context, d api.Deployment) (api.DryRun, error) {
	return dr.DryRunOn(ctx, dr.Mesh.Self().Id, d)
}

// DryRunOn is DryRun for a deploy that the daemon with the id home would sign.
func (dr *Deployer) DryRunOn(ctx context.Context, home string, d api.Deployment) (api.DryRun, error) {
	g, err := dr.Admit(d)
	if err != nil {
		return api.DryRun{}, err
	}
	t := g.Topology
	old, err := dr.predecessor(ctx, t.Name)
	if err = cmp.Or(err, dr.refuseCycle(ctx, g), checkUpdate(old, t, d)); err != nil {
		return api.DryRun{}, err
	}
	startsOver := old == nil || d.Fresh || old.Status.State.Over()
	if !startsOver && old.Deploy.Deployer != home && stayingFiles(old, d) != nil {
		t, home = stayingFiles(old, d), old.Deploy.Deployer
	} else if _, err := dr.confine(ctx, old, t, &d); err != nil {
		return api.DryRun{}, err
	}
	if old == nil {
		run := compare(topology.New(t.Name), t, &wire.Rehearsal{})
		run.Action, run.Settings = api.ActionCreate, []string{}
		return run, nil
	}
	typed := t.Hide()
	rehearsal, err := dr.rehearse(ctx, old, t, &wire.Deploy{Name: t.Name, Deployer: home, ResetOperators: d.Reset})
	if err != nil {
		return api.DryRun{}, err
	}
	if startsOver {
		rehearsal = &wire.Rehearsal{Stateful: rehearsal.Stateful, Discarded: rehearsal.Stateful}
		if d.Fresh && !d.Force && len(old.Status.Rejects) > 0 {
			rehearsal.Refusal = fmt.Sprintf("it holds rejects; see `wlsp2p rejects %s`, or discard them with --force", t.Name)
		}
	}
	inForce, err := control.ReadLedger[*wire.Install](ctx, dr.Control, t.Name, &wire.ReadVersion{Incarnation: old.Status.Incarnation})
	if err != nil {
		return api.DryRun{}, err
	}
	forgetLines(old.Topology, inForce.Code)
	forgetLines(t, d.Bundles)
	held := func(op, name string) string { return dr.SecretOf(old.Deploy.Id, op, name) }
	Reveal(old.Topology, held)
	Reveal(t, func(op, name string) string { return cmp.Or(typed[name], held(op, name)) })
	run := compare(old.Topology, t, rehearsal)
	if startsOver {
		run.Action = api.ActionStartOver
	}
	return run, nil
}

// rehearse asks the keepers what an update to t would do. t has no secrets written out.
func (dr *Deployer) rehearse(ctx context.Context, old *control.Version, t *topology.Topology, update *wire.Deploy) (_ *wire.Rehearsal, err error) {
	if update.Description, err = t.Encode(); err != nil {
		return nil, err
	}
	request := &wire.Rehearse{Incarnation: old.Status.Incarnation, Deploy: &wire.Signed{Payload: wire.Encode(update)}}
	return control.ReadLedger[*wire.Rehearsal](ctx, dr.Control, t.Name, request)
}

// forgetLines names the scripts of t by what they run, so that a comment above one does not count as a change to it.
func forgetLines(t *topology.Topology, bundles map[string][]byte) {
	for _, op := range t.Operators {
		if op.Script != nil && len(bundles[op.Script.Hash]) > 0 {
			op.Script.Hash = wire.BundleHash(jsruntime.Executable(bundles[op.Script.Hash]))
		}
	}
}

// compare describes an update.
func compare(old, next *topology.Topology, r *wire.Rehearsal) api.DryRun {
	run := api.DryRun{Name: next.Name, Action: api.ActionNone, Refusal: r.Refusal, Reset: r.Obstacles}
	run.Settings = slices.DeleteFunc(differing(keysOf(old), keysOf(next)), func(key string) bool { return key == "operators" || key == "sources" })
	before, was := written(old)
	after, is := written(next)
	for _, name := range append(after, slices.DeleteFunc(before, func(name string) bool { return is[name] != nil })...) {
		c := api.Change{Name: name, Change: "same", Keys: []string{}, State: fate(name, r)}
		switch keys := differing(was[name], is[name]); {
		case was[name] == nil:
			c.Change = "added"
		case is[name] == nil:
			c.Change = "removed"
		case len(keys) > 0:
			c.Change, c.Keys = "changed", keys
		}
		if c.Change != "same" || len(run.Settings)+len(r.Discarded) > 0 {
			run.Action = api.ActionUpdate
		}
		run.Operators = append(run.Operators, c)
	}
	return run
}

func fate(operator string, r *wire.Rehearsal) string {
	switch {
	case slices.Contains(r.Obstacles, operator):
		return "in the way"
	case slices.Contains(r.Discarded, operator):
		return "discarded"
	case slices.Contains(r.Stateful, operator):
		return "kept"
	}
	return "none"
}

// settings are the JSON texts of the keys of a topology or an operator.
type settings map[string]string

// writtenKeys has the keys of a description that a topology file spells otherwise.
var writtenKeys = map[string]string{"skip_errors": "on_error", "keep_errors": "on_error", "step": "query", "of": "query"}

func keysOf(v any) settings {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(v) // as it is deployed
	_ = json.Unmarshal(data, &fields)
	s := settings{}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		s[cmp.Or(writtenKeys[field], field)] += field + string(fields[field])
	}
	return s
}

// written returns the operators of t as its author knows them, in order. All the steps of a query count as its `query`.
func written(t *topology.Topology) (names []string, operators map[string]settings) {
	operators = map[string]settings{}
	for _, op := range t.Operators {
		name, keys := cmp.Or(op.Of, op.Name), keysOf(op)
		if operators[name] == nil {
			names, operators[name] = append(names, name), settings{}
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if compiled := op.Of != "" || op.Step != nil; compiled && slices.Contains([]string{"name", "from", "key", "script"}, key) {
				operators[name]["query"] += keys[key]
			} else if !compiled || key == "query" {
				operators[name][key] += keys[key]
			} else {
				operators[name][key] = keys[key]
			}
		}
	}
	return names, operators
}

func differing(a, b settings) []string {
	keys := slices.AppendSeq(slices.AppendSeq([]string{}, maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return a[key] == b[key] })
}
