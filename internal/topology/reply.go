package topology

import (
	"net/netip"
	"slices"
	"strings"
)

// Upstream returns the operators that op reads, directly or not, and op itself.
func (t *Topology) Upstream(op *Operator) []*Operator {
	found := []*Operator{op}
	for i := 0; i < len(found); i++ {
		for _, in := range found[i].reads() {
			if from := t.Operator(in.Operator); from != nil && !slices.Contains(found, from) {
				found = append(found, from)
			}
		}
	}
	return found
}

func (op *Operator) awaitsReply() bool { return op.Source != nil && op.Source.Abilities.AwaitsReply }

// placeReplies puts each sink that replies on the daemon of the source whose requests it answers,
// since only that one has the connection. It reports either of the two without the other.
func (t *Topology) placeReplies(r *report) {
	answered := map[*Operator]bool{}
	for _, sink := range t.Operators {
		if sink.Sink == nil || !sink.Sink.Abilities.Replies && !sink.Sink.Trial {
			continue
		}
		sources := slices.DeleteFunc(t.Upstream(sink), func(op *Operator) bool { return !op.awaitsReply() })
		for _, source := range sources {
			answered[source] = true
		}
		switch {
		case sink.Sink.Trial, len(sources) == 0 && t.edited:
		case len(sources) == 0:
			r.at(sink, "sink", "it has no request to answer; give the http source that it reads `reply: true`")
		case slices.ContainsFunc(sources, func(op *Operator) bool { return !slices.Equal(op.Place.Allow, sources[0].Place.Allow) }):
			r.at(sink, "sink", "it answers sources that have different `place`s; make a reply sink for each")
		case sink.has("place") && !slices.Equal(sink.Place.Allow, sources[0].Place.Allow):
			r.at(sink, "place", "a reply sink runs where its source does; remove `place:`")
		default:
			sink.Place.Allow = sources[0].Place.Allow
		}
	}
	for _, op := range t.Operators {
		switch {
		case !op.awaitsReply():
		case !answered[op]:
			r.at(op, "source.reply", "nothing would answer its requests; lead its records to a sink of `type: reply`")
		case len(op.Place.Each) > 0 || len(op.Place.Allow) > 1 || slices.ContainsFunc(op.Place.Allow, mayNameSeveral):
			r.at(op, "place", "a source that awaits replies runs on one daemon, with its reply sink; name that alone in `place.allow`")
		}
	}
}

// mayNameSeveral reports whether an entry of `place.allow` is a label or an address, and not a peer's name or id.
func mayNameSeveral(entry string) bool {
	_, err := netip.ParseAddr(entry)
	return err == nil || strings.ContainsAny(entry, "=/")
}
