package ledger

// The rows of a view are the keys of the stage that keeps it. Each is a Records of one, whose
// offset says when it came.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// ReadView returns the committed rows of an operator's view, oldest first, or nil if it has no such view.
func (l *Ledger) ReadView(m *wire.ReadView) (*wire.Sample, error) {
	stage := l.place.KeeperOf(m.Operator)
	if stage == nil {
		return nil, nil
	}
	u := l.units[stage.Unit(0)]
	final := fmt.Sprint(l.Head().State.Word(), " ", u.Generation, ".", u.Commits)
	if m.Final == final {
		return &wire.Sample{Final: final}, nil
	}
	var rows []record.Record
	for _, k := range l.viewKeys(u.Name) {
		row, err := k.Row()
		if err != nil {
			return nil, fmt.Errorf("%w: the view of %s in %s: %w", ErrDamaged, m.Operator, l.Head().Name, err)
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b record.Record) int { return cmp.Compare(a.Offset, b.Offset) })
	return &wire.Sample{Number: 1, Records: wire.Pack(rows), Partial: len(u.Checkpoint) > 0, Final: final}, nil
}

func (l *Ledger) viewKeys(unit string) (keys []*wire.KeyState) {
	from, to := Range(unitPrefix(keysTag, unit))
	l.store.Scan(from, to, func(key, value []byte) bool {
		if k, err := l.readKey(unit, string(key[len(from):]), value); err == nil { // its holder reports damage
			keys = append(keys, k)
		}
		return true
	})
	return keys
}

// dropAllButViews drops every key, except that a finished topology goes on showing its views.
func (l *Ledger) dropAllButViews() {
	kept := map[string][]*wire.KeyState{}
	for _, s := range l.place.Stages {
		if s.Kind == plan.View && l.Head().State == wire.State_STATE_FINISHED {
			kept[s.Unit(0)] = l.viewKeys(s.Unit(0))
		}
	}
	l.dropKeys("")
	for unit, keys := range kept {
		for _, k := range keys {
			l.putKey(unit, k)
		}
	}
}

// viewsOpenLane reports whether u keeps a view of a lane that has not ended. Whether the
// topology must wait for that lane is for its other readers to say.
func (l *Ledger) viewsOpenLane(u *wire.Unit) bool {
	return slices.ContainsFunc(l.place.Stages, func(s *plan.Stage) bool {
		return s.Kind == plan.View && s.Unit(0) == u.Name && slices.ContainsFunc(inputs(s), func(lane string) bool { return !l.units[lane].Ended })
	})
}
