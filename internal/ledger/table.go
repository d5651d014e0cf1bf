package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A join reads its tables once, from their start to their end.

// loadsTable reports whether a join has yet to read a table to its end, or to the end of a change. Until then
// it takes nothing else, and so could not reach the cuts.
func (l *Ledger) loadsTable() bool {
	for _, origin := range l.place.Stages {
		for _, hop := range origin.Hops {
			partial := func(lane string) bool {
				return slices.ContainsFunc(l.positionsOf([]*plan.Stage{hop.Stage}, lane), func(at *wire.Position) bool { return !origin.Whole(at) })
			}
			if hop.Stage.Table(hop.Input) && slices.ContainsFunc(origin.Units(), partial) {
				return true
			}
		}
	}
	return false
}

// missesTable finds a join of next that would need a table again, of which some
// has been read and is gone.
func (l *Ledger) missesTable(origin *plan.Stage, next *plan.Graph) string {
	begun := func(lane string) bool { return greatest(l.positions(origin, lane)).GetOffset() > 0 }
	if !origin.Origin() || !carries(origin, next) || resets(origin, next) || !slices.ContainsFunc(origin.Units(), begun) {
		return ""
	}
	had := tableRoutes(origin)
	wanted := tableRoutes(next.Stage(origin.Name))
	for _, route := range slices.Sorted(maps.Keys(wanted)) { // every keeper must give the same words
		if old, join := had[route], wanted[route]; old == nil || !carries(old, next) || resets(old, next) {
			return fmt.Sprintf("the table %s has been read already, and the update needs it again for %s; give the table another name, so that it is read anew",
				origin.Op.Name, cmp.Or(join.Op.Of, join.Name))
		}
	}
	return ""
}

// doublesTable finds a join that would keep its rows of a table which next reads again.
func (l *Ledger) doublesTable(join *plan.Stage, next *plan.Graph) string {
	if !carries(join, next) || resets(join, next) {
		return ""
	}
	for _, feed := range join.Feeds {
		isTable := func(hop int) bool { return join.Table(feed.Origin.Hops[hop].Input) }
		if table := feed.Origin; resets(table, next) && !table.Changes() && slices.ContainsFunc(feed.Hops, isTable) && l.begun(table) {
			return fmt.Sprintf("%s holds the rows of the table %s, and would get them a second time", writtenAs(join), table.Op.Name)
		}
	}
	return ""
}

// tableRoutes returns the joins that read an origin as a table, by what happens
// to its records on the way.
func tableRoutes(origin *plan.Stage) map[string]*plan.Stage {
	routes := map[string]*plan.Stage{}
	for _, hop := range origin.Hops {
		if !hop.Stage.Table(hop.Input) {
			continue
		}
		way := []string{hop.Stage.Name}
		for h := hop.Parent; h >= 0; h = origin.Hops[h].Parent {
			if s := origin.Hops[h].Stage; s.Script() != nil {
				way = append(way, s.Script().Hash, string(s.Op.Params))
			} else if s.Op.Lookup != nil {
				way = append(way, s.Op.Lookup.URL, s.Op.Lookup.Into)
			} else {
				way = append(way, s.Step().String())
			}
		}
		routes[strings.Join(way, "\n")] = hop.Stage
	}
	return routes
}
