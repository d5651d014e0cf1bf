package ledger

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// publish puts a stage for channels behind an operator. That renumbers routes, so
// instances start anew, as for an update. But the code is the same and no stage
// goes away, so lanes need not be level, and it takes this one entry.
//
// A script source goes on, since one without state would start over. It may: all
// that it talks to are new instances, which know only the new routes.
func (l *Ledger) publish(operator string) {
	head := proto.CloneOf(l.Head())
	next, err := plan.Read(head.Deploy, append(head.Published, operator)...)
	if err != nil || len(next.Published) == len(head.Published) {
		return
	}
	head.Revision++
	head.Published = next.Published
	var spared []string
	head.Plan.Instances = slices.DeleteFunc(head.Plan.Instances, func(in *wire.Instance) bool {
		s := l.place.Stage(in.Stage)
		stays := !in.Standby && s.Kind == plan.Source && stores(s) && s.Subscribes() == nil && s.Op.Browser == topology.BrowserNever
		if stays {
			spared = append(spared, s.Unit(0))
		}
		return !stays
	})
	l.fence(spared...)

	var units []*wire.Unit
	for _, s := range next.Stages {
		for _, name := range s.Units() {
			units = append(units, l.successor(s, name, next))
		}
	}
	for _, u := range units {
		l.putUnit(u)
	}
	l.putHead(next, head)
}

// stillPublished lists the operators that the next version should publish: those
// that somebody reads. A version that is stuck keeps all, since the helpers of
// the others could not deliver what they hold.
func (l *Ledger) stillPublished(stuck bool) []string {
	channels := l.Channels()
	return slices.DeleteFunc(slices.Clone(l.Head().Published), func(operator string) bool {
		return !stuck && len(channels[operator].Subscribers)+len(channels[operator].Awaited) == 0
	})
}

// awaiting lists, by operator of g, the topologies that are waiting to read it.
func awaiting(g *plan.Graph, others []*wire.Listing) map[string][]string {
	readers := map[string][]string{}
	for _, other := range others {
		for _, stream := range other.Reads {
			output, ours := strings.CutPrefix(stream, g.Topology.Name+".")
			operator, port, _ := strings.Cut(output, ".")
			if in, err := g.Output(operator, port); ours && err == nil && other.State == wire.State_STATE_RUNNING {
				readers[in.Operator] = append(readers[in.Operator], other.Name+"/"+stream)
				slices.Sort(readers[in.Operator])
			}
		}
	}
	return readers
}

// Channels returns the channels and subscribers of each published operator.
func (l *Ledger) Channels() map[string]*wire.Channels {
	all := map[string]*wire.Channels{}
	for _, operator := range l.place.Published {
		all[operator] = checkpoint(l, l.place.ChannelOf(operator), &wire.Channels{})
	}
	return all
}

// Subscriptions returns how each source that reads another topology stands.
func (l *Ledger) Subscriptions() map[string]*wire.Subscription {
	all := map[string]*wire.Subscription{}
	for _, stream := range l.place.Reads() {
		all[stream] = checkpoint(l, l.place.Stage(stream), &wire.Subscription{})
	}
	return all
}

func checkpoint[T proto.Message](l *Ledger, s *plan.Stage, into T) T {
	_ = proto.Unmarshal(l.units[s.Unit(0)].Checkpoint, into) // its holder reports damage
	return into
}
