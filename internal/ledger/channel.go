package ledger

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// publish puts a stage for channels behind an operator. That renumbers routes, so
// instances start anew, as for an update. But the code is the same and no stage
// goes away, so lanes need not be level, and it takes this one entry.
//
// The script sources that p spares go on, since one without state would start over.
// They may: all that they talk to are new instances, which know only the new routes.
func (l *Ledger) publish(p *wire.Publish) {
	head := proto.CloneOf(l.Head())
	next, err := plan.Read(head.Deploy, append(head.Published, p.Operator)...)
	if err != nil || len(next.Published) == len(head.Published) {
		return
	}
	next.Deploy.ResetOperators = nil // which was done when it took effect
	head.Revision++
	head.Published = next.Published
	var spared []string
	head.Plan.Instances = slices.DeleteFunc(head.Plan.Instances, func(in *wire.Instance) bool {
		stays := slices.Contains(p.Spared, in.Id)
		if stays {
			spared = append(spared, l.place.Units(in)...)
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

// widens reports whether s subscribes to a stream of which next needs more, so that
// what s has stored will not do for next.
func widens(s *plan.Stage, next *plan.Graph) bool {
	if s.Subscribes() == nil || !carries(s, next) {
		return false
	}
	is := next.Stage(s.Name).Subscribes()
	return is != nil && !s.Subscribes().Need.Covers(is.Need)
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
