package ledger

// An update may reset operators: it discards their keys, or a source's position, and keeps the rest.

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// writtenAs returns the operator that a user wrote for a stage.
func writtenAs(s *plan.Stage) string { return cmp.Or(s.Op.Of, s.Op.Name) }

// resets reports whether next discards the state of s. What a buffer or a sink holds is records, and stays.
func resets(s *plan.Stage, next *plan.Graph) bool {
	return (s.Kind == plan.Source || s.Kind == plan.Keyed) && slices.Contains(next.Deploy.GetResetOperators(), writtenAs(s))
}

// reset discards the keys of the stages that next resets, and counts them. It returns nil if it resets none.
func (l *Ledger) reset(next *plan.Graph) *wire.Halted {
	stages := slices.DeleteFunc(slices.Clone(l.place.Stages), func(s *plan.Stage) bool { return !resets(s, next) })
	if len(stages) == 0 {
		return nil
	}
	discarded := &wire.Halted{}
	discarded.Keys, discarded.Windows = l.countKeys(stages)
	for _, s := range stages {
		l.dropKeys(s.Name + "/")
		if view := l.place.KeeperOf(writtenAs(s)); view != nil { // which would go on showing the keys that are gone
			l.dropKeys(view.Name + "/")
		}
	}
	return discarded
}

// obstacles returns the operators that next must reset too in order to be taken. It returns nil if that would not do.
func (l *Ledger) obstacles(next *plan.Graph, final bool) (operators []string) {
	trial := *next
	trial.Deploy = proto.CloneOf(next.Deploy)
	for {
		s, _ := l.firstOrphan(&trial, final)
		if s == nil {
			return operators
		}
		if slices.Contains(trial.Deploy.ResetOperators, writtenAs(s)) {
			return nil
		}
		operators, trial.Deploy.ResetOperators = append(operators, writtenAs(s)), append(trial.Deploy.ResetOperators, writtenAs(s))
	}
}

// remedy says how to deploy an update that has those obstacles.
func remedy(obstacles []string) string {
	const fresh = "to start over, deploy with --fresh"
	if len(obstacles) == 0 {
		return fresh
	}
	whose := "its"
	if len(obstacles) > 1 {
		whose = "their"
	}
	return "to discard " + whose + " state alone, deploy with --reset " + strings.Join(obstacles, " --reset ") + "; " + fresh
}

// Rehearse says what an update would do now, and changes nothing.
func (l *Ledger) Rehearse(deploy *wire.Signed) *wire.Rehearsal {
	stuck := l.Head().State == wire.State_STATE_FAILED
	next, err := plan.Read(deploy, l.stillPublished(stuck)...)
	if err != nil {
		return &wire.Rehearsal{Refusal: err.Error()}
	}
	l.firstRules = false
	r := &wire.Rehearsal{Refusal: l.orphans(next, stuck), Obstacles: l.obstacles(next, stuck)}
	for _, s := range l.place.Stages {
		if !l.hasState(s) {
			continue
		}
		r.Stateful = append(r.Stateful, writtenAs(s))
		if !carries(s, next) || l.reopens(s, next) || resets(s, next) {
			r.Discarded = append(r.Discarded, writtenAs(s))
		}
	}
	return r
}

// hasState reports whether a stage has keys, or a position in its input or output.
func (l *Ledger) hasState(s *plan.Stage) bool {
	return !s.Helper() && (s.Rereadable() && l.begun(s) || slices.ContainsFunc(s.Units(), func(unit string) bool {
		return l.hasKeys(unit) || len(l.units[unit].Checkpoint) > 0
	}))
}

func (l *Ledger) hasKeys(unit string) bool {
	from, to := Range(unitPrefix(keysTag, unit))
	return len(keysIn(l.store, from, to, 1)) > 0
}
