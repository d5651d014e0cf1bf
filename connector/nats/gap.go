package nats

import (
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"
)

// gaps tells the user of the messages that a source's stream no longer has.
type gaps struct {
	*source
	limited bool            // only its limits remove messages, and no reader does
	often   *rate.Sometimes // limits may remove them all the time
}

// within returns the source's position, moved to within what the stream has.
func (g gaps) within(state jetstream.StreamState) position {
	at := g.at
	switch {
	case at.Sequence > state.LastSeq:
		g.lostTail(state.LastSeq + 1)
		at.Sequence = state.LastSeq
	case g.limited && at.Sequence > 0 && at.Sequence+1 < state.FirstSeq:
		g.removed(state.FirstSeq)
		at.Sequence = state.FirstSeq - 1
	}
	return at
}

// before looks at what lies between the source's position and the next message that it reads.
func (g gaps) before(next uint64) {
	switch at := g.at.Sequence; {
	case next <= at:
		g.lostTail(next)
	case g.limited && at > 0 && at+1 < next && len(g.Spec.Topics) == 0: // a filter leaves gaps of its own
		g.often.Do(func() { g.removed(next) })
	}
}

func (g gaps) lostTail(next uint64) {
	g.Health.Notice("the stream %s has a gap: it was read up to message %d, and has lost its tail or been made anew; "+
		"the source goes on at message %d, and what the stream lost unread is gone", g.Spec.Stream, g.at.Sequence, next)
}

func (g gaps) removed(next uint64) {
	g.Health.Notice("the stream %s has a gap: its messages %d to %d were removed unread, and any that were for this source are lost; "+
		"raise the stream's limits", g.Spec.Stream, g.at.Sequence+1, next-1)
}
