package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
)

// carries reports whether next has a stage that can go on with s's units.
func carries(s *plan.Stage, next *plan.Graph) bool {
	n := next.Stage(s.Name)
	return n != nil && n.Kind == s.Kind && n.Partitions == s.Partitions && n.Rereadable() == s.Rereadable() &&
		(!s.Rereadable() || !resets(s, next)) && // its offsets are places in its file
		(s.Kind != plan.Keyed || n.Op.Key == s.Op.Key && readsState(n, s))
}

// readsState reports whether n can read the state of s. Any script may go on with another's.
func readsState(n, s *plan.Stage) bool {
	if n.Step() == nil || s.Step() == nil {
		return n.Step() == s.Step()
	}
	return n.Step().Continues(s.Step())
}

// sameFile reports whether n, a stage of the next version, names the file that s
// has. On any peer but the deployer, a relative path does not depend on where
// the topology file was.
func (l *Ledger) sameFile(s, n *plan.Stage) bool {
	was, is := s.Connector(), n.Connector()
	if was.Abilities.Hosted && is.Abilities.Hosted {
		return was.Type == is.Type && was.Written == is.Written
	}
	remote := l.Head().Plan.Pins[s.Name] != l.place.Deploy.Deployer
	return was.Local() && is.Local() && was.Type == is.Type && (was.Path == is.Path || remote && was.Written == is.Written)
}

// moved reports whether next gives a connector another file, or another way of
// reading or writing it, so that its checkpoint means nothing. A change of
// `place` does not: a connector stays on the peer where it has opened its file.
func (l *Ledger) moved(s *plan.Stage, next *plan.Graph) bool {
	n := next.Stage(s.Name)
	was, is := s.Connector(), n.Connector()
	switch {
	case was == nil || is == nil:
		return was != is
	case was.Networked() && is.Networked() && !was.Local() && !is.Local(): // it can ask its server whether the checkpoint holds
		return was.Type != is.Type
	case !l.sameFile(s, n), was.Local() && len(n.Op.Place.Allow) == 0 && len(s.Op.Place.Allow) == 0 && !s.Each() && l.place.Deploy.Deployer != next.Deploy.Deployer:
		return true
	case s.Kind == plan.Sink:
		return was.Format != is.Format || was.Abilities.Rolls != is.Abilities.Rolls
	case was.Networked(): // a SQLite database, whose source judges its own checkpoint
		return false
	}
	same := *is
	same.Rate, same.Path, same.Written, same.Within = was.Rate, was.Path, was.Written, was.Within // none changes a record
	if was.Abilities.Hosted {
		same.Remote = was.Remote // the way to its server
	}
	if was.Follow && !l.firstRules { // it reads nothing twice, so the causes of its rejects can be mended
		same.Types, same.Decimal, same.Columns, same.Header, same.Delimiter = was.Types, was.Decimal, was.Columns, was.Header, was.Delimiter
		same.Multiline, same.Start = was.Multiline, was.Start
		if was.Encoding == "" {
			same.Encoding = ""
		}
	}
	return !reflect.DeepEqual(*was, same)
}

// reopens reports whether a connector starts anew under next. One that has
// handled nothing does, since the fix may be to its file or its place. A sink
// that appends cannot, since it would forget how long its file was.
func (l *Ledger) reopens(s *plan.Stage, next *plan.Graph) bool {
	if s.Kind == plan.Sink && !s.Op.Sink.Append && !next.Stage(s.Name).Op.Sink.Append && l.units[s.Unit(0)].Counts.GetIn() == 0 {
		return true
	}
	return l.moved(s, next) || s.Rereadable() && !l.begun(s)
}

// begun reports whether a consumer has committed any of a source's lane.
func (l *Ledger) begun(s *plan.Stage) bool {
	return slices.ContainsFunc(s.Units(), func(lane string) bool { return greatest(l.positions(s, lane)).GetOffset() > 0 })
}

// orphans says what next would lose or double, or nothing. Unless it is final,
// the old version will first deliver all that it has, and bring its lanes level.
func (l *Ledger) orphans(next *plan.Graph, final bool) string {
	switch _, why := l.firstOrphan(next, final); {
	case why == "":
		return ""
	case l.firstRules: // every keeper must give the same words
		return why + "; " + remedy(nil)
	default:
		return why + "; " + remedy(l.obstacles(next, final))
	}
}

func (l *Ledger) firstOrphan(next *plan.Graph, final bool) (_ *plan.Stage, why string) {
	for _, s := range l.place.Stages {
		why := cmp.Or(l.strands(s, next), l.orphansState(s, next), l.erasesOutput(s, next), l.missesTable(s, next), l.doublesTable(s, next))
		if final || l.loadsTable() {
			why = cmp.Or(why, l.orphansJournal(s, next))
		}
		if final {
			why = cmp.Or(why, l.orphansOutputs(s, next), l.mergesPositions(s, next), l.mayChangeKeys(s, next), l.orphansRetries(s, next))
		}
		if why != "" {
			return s, why
		}
	}
	return nil, ""
}

// strands finds a query whose state means something else to next, though its text may be the same.
func (l *Ledger) strands(s *plan.Stage, next *plan.Graph) string {
	n := next.Stage(s.Name)
	if s.Step() == nil || n == nil || n.Step() == nil || resets(s, next) {
		return ""
	}
	why := s.Step().Strands(n.Step(), func(yield func(string, []byte) bool) {
		more := true
		for _, unit := range s.Units() {
			if from, to := Range(unitPrefix(keysTag, unit)); more {
				l.store.Scan(from, to, func(key, value []byte) bool {
					stored, _ := l.readKey(unit, string(key[len(from):]), value) // its holder reports damage
					more = yield(string(key[len(from):]), stored.GetState())
					return more
				})
			}
		}
	})
	if why == "" {
		return ""
	}
	return fmt.Sprintf("the query %s %s", cmp.Or(s.Op.Of, s.Name), why)
}

func (l *Ledger) orphansState(s *plan.Stage, next *plan.Graph) string {
	switch carried := carries(s, next); {
	case resets(s, next) && (!carried || !s.Consumer()):
	case !carried && s.Buffer != nil && slices.ContainsFunc(s.Units(), l.hasKeys):
		return fmt.Sprintf("the update removes the buffer of %s, which still holds records; keep it until `wlsp2p status` shows it empty", s.Op.Name)
	case !carried && readsFile(s) && readsFile(next.Stage(s.Name)) && l.begun(s):
		return fmt.Sprintf("source %s is part of the way through %s, and the update changes `follow` or `place.each`, "+
			"which would read it again; give the new source another name", s.Name, cmp.Or(s.Op.Source.Path, s.Op.Source.Written))
	case !carried && redivides(s, next.Stage(s.Name)) && l.begun(s):
		return fmt.Sprintf("the update changes the `partitions` of the source %s, which would lose its place; give the new source another name", s.Name)
	case !carried && s.Step() != nil && slices.ContainsFunc(s.Units(), l.hasKeys):
		return fmt.Sprintf("the update removes the query %s, or changes what it groups, joins or aggregates, which would orphan its state", cmp.Or(s.Op.Of, s.Name))
	case !carried && s.Kind != plan.Sink && s.Kind != plan.View && slices.ContainsFunc(s.Units(), l.hasKeys):
		return fmt.Sprintf("the update removes %s, or changes its key or partitions, which would orphan its state", s.Name)
	case carried && readsFile(s) && readsFile(next.Stage(s.Name)) && l.moved(s, next) && l.begun(s):
		return fmt.Sprintf("source %s is part of the way through %s, and the update gives it another file, format or deploying peer, "+
			"which would orphan its position; give the new source another name", s.Name, cmp.Or(s.Op.Source.Path, s.Op.Source.Written))
	case carried && s.Consumer() && l.revives(s, next):
		return fmt.Sprintf("%s has already reached the end of its input, and the update gives it more", s.Op.Name)
	}
	return ""
}

// unpublished counts the records that a sink has taken into files that no reader can see yet.
func (l *Ledger) unpublished(s *plan.Stage) uint64 {
	if s.Kind != plan.Sink {
		return 0
	}
	return waiting(s, l.units[s.Unit(0)])
}

// orphansJournal finds a sink that next would take from its unpublished records.
func (l *Ledger) orphansJournal(s *plan.Stage, next *plan.Graph) string {
	if l.unpublished(s) == 0 || carries(s, next) && !l.moved(s, next) {
		return ""
	}
	return fmt.Sprintf("%s has records that it has yet to publish, and the update removes it, or changes its path or format; "+
		"deploy the fix without that change first", s.Name)
}

// erasesOutput finds a sink of next that would start anew on the file that s is writing.
func (l *Ledger) erasesOutput(s *plan.Stage, next *plan.Graph) string {
	if s.Kind != plan.Sink || s.Op.Sink.Networked() || s.Op.Sink.Discards() || l.units[s.Unit(0)].Counts.GetIn() == 0 || carries(s, next) && !l.moved(s, next) {
		return ""
	}
	for _, n := range next.Stages {
		if n.Kind == plan.Sink && !n.Op.Sink.Abilities.Rolls && l.sameFile(s, n) {
			return fmt.Sprintf("the update would start %s anew, and erase what %s has written there; keep the sink's name, "+
				"format and deploying peer, or give it another file", s.Op.Sink.Path, s.Name)
		}
	}
	return ""
}

func (l *Ledger) orphansOutputs(s *plan.Stage, next *plan.Graph) string {
	undelivered := func(lane string) bool { return least(l.positions(s, lane)).GetOffset() < l.units[lane].Next }
	if !stores(s) || carries(s, next) && !widens(s, next) || !slices.ContainsFunc(s.Units(), undelivered) {
		return ""
	}
	if widens(s, next) {
		return fmt.Sprintf("the update needs records or fields of %s that were left out of what is waiting to be read; "+
			"deploy the fix without that change first", s.Name)
	}
	keep := "keep it"
	if s.Helper() && s.Buffer == nil {
		keep = "keep it and its readers, with `deterministic: false`,"
	}
	return fmt.Sprintf("the update would orphan output of %s that has not been delivered; %s until that is done", s.Op.Name, keep)
}

// mergesPositions finds a consumer of next that takes over a lane of s from
// several that stand at different offsets. No offset would be right for it.
func (l *Ledger) mergesPositions(s *plan.Stage, next *plan.Graph) string {
	if !s.Origin() || !carries(s, next) {
		return ""
	}
	for _, hop := range next.Stage(s.Name).Hops {
		before := l.predecessors(s, hop.Stage, next)
		if len(before) == 0 || len(before) == 1 && before[0].Name == hop.Stage.Name && carries(before[0], next) {
			continue
		}
		for _, lane := range s.Units() {
			if at := l.positionsOf(before, lane); least(at).Compare(greatest(at)) != 0 {
				hint := ""
				if hop.Stage.Helper() {
					hint = fmt.Sprintf(" (%s needs `deterministic: true` for that)", hop.Stage.Op.Name)
				}
				return fmt.Sprintf("the readers of %s stopped at different records, and the update changes what lies between them at %s, "+
					"which would repeat some; deploy the fix without that change first%s", s.Op.Name, hop.Stage.Op.Name, hint)
			}
		}
	}
	return ""
}

// mayChangeKeys finds a keyed stage whose partitions stand at different offsets of a lane, when
// next changes an operator on the way. A record between those offsets might go to another
// partition than before: to one that is past it, or to one that has yet to get it.
func (l *Ledger) mayChangeKeys(s *plan.Stage, next *plan.Graph) string {
	if s.Kind != plan.Keyed || !carries(s, next) || l.firstRules {
		return ""
	}
	for _, feed := range s.Feeds {
		uneven := func(lane string) bool {
			at := l.positionsOf([]*plan.Stage{s}, lane)
			return least(at).Compare(greatest(at)) != 0
		}
		if carries(feed.Origin, next) && slices.ContainsFunc(feed.Origin.Units(), uneven) &&
			!slices.Equal(computations(feed.Origin, s.Name), computations(next.Stage(feed.Origin.Name), s.Name)) {
			return fmt.Sprintf("the partitions of %s stopped at different records, and the update changes what lies between %s and it, "+
				"which could lose or repeat some; deploy the fix without that change first, or let them draw level with `wlsp2p start %s`",
				cmp.Or(s.Op.Of, s.Name), feed.Origin.Op.Name, l.Head().Name)
		}
	}
	return ""
}

// computations describes what is done to a record on each route from an origin to a consumer.
func computations(origin *plan.Stage, consumer string) (routes []string) {
	for _, hop := range origin.Hops {
		if hop.Stage.Name != consumer {
			continue
		}
		steps := []any{hop.Port}
		for hop.Parent >= 0 {
			hop = origin.Hops[hop.Parent]
			op := hop.Stage.Op
			steps = append(steps, hop.Port, op.Script, op.Params, op.Step, op.Lookup)
		}
		text, _ := json.Marshal(steps) // as they are deployed
		routes = append(routes, string(text))
	}
	slices.Sort(routes)
	return routes
}

// revives reports whether next gives a consumer that has ended an input that has not.
func (l *Ledger) revives(s *plan.Stage, next *plan.Graph) bool {
	if !slices.ContainsFunc(s.Units(), func(name string) bool { return l.units[name].Ended }) {
		return false
	}
	had := inputs(s)
	return slices.ContainsFunc(next.Stage(s.Name).Feeds, func(feed plan.Feed) bool {
		return !slices.Contains(had, feed.Origin.Unit(0)) || !carries(l.place.Stage(feed.Origin.Name), next)
	})
}
