package control

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// Halt drains a topology in order to stop, finish or remove it, and returns its status once that is done.
func (cl *Client) Halt(ctx context.Context, name string, halt *wire.Halt) (*wire.Status, error) {
	before, err := cl.Await(ctx, name, &wire.Command{}, (*wire.Status).GetQuorum)
	if err != nil || before.State == wire.State_STATE_REMOVED {
		return before, err
	}
	status := before
	for lost := true; lost && err == nil; { // if another halt got this turn number, try again with the next
		halt = &wire.Halt{Turn: status.Turn + 1, Outcome: halt.Outcome, Now: halt.Now, Force: halt.Force}
		status, err = cl.Await(ctx, name, &wire.Command{Incarnation: before.Incarnation, Verb: &wire.Command_Halt{Halt: halt}}, func(s *wire.Status) bool {
			lost = s.Halt.GetTurn() == halt.Turn && !s.Halt.Satisfies(halt)
			return lost || s.State == wire.State_STATE_REMOVED || s.Turn >= halt.Turn && s.Halt == nil
		})
	}
	switch {
	case err != nil:
		return nil, err
	case status.State == wire.State_STATE_REMOVED:
	case status.Halted.GetTurn() < halt.Turn:
		return nil, api.Errorf(http.StatusConflict, "someone has started or deployed %s meanwhile; see `wlsp2p status %[1]s`", name)
	case halt.Outcome == wire.State_STATE_REMOVED && status.Halted.Refused:
		return nil, api.Errorf(http.StatusConflict, "%s is left as it was, since %s", name, holdings(name, status.Halted))
	case halt.Outcome == wire.State_STATE_REMOVED, !Ended(status.State):
		return nil, api.Errorf(http.StatusConflict, "another command to stop or remove %s came at the same time; see `wlsp2p status %[1]s`", name)
	}
	return status, nil
}

// holdings says what a removal would have lost, and what to do about that.
func holdings(name string, h *wire.Halted) string {
	var held, remedies []string
	if h.Owed > 0 {
		held = append(held, english.Plural(int(h.Owed), "record", "")+" that a sink has yet to get")
		remedies = append(remedies, "let it deliver them")
	}
	if h.Rejects > 0 {
		held = append(held, english.Plural(int(h.Rejects), "reject", ""))
		remedies = append(remedies, fmt.Sprintf("see `wlsp2p rejects %s`", name))
	}
	return fmt.Sprintf("it holds %s; %s, or discard them with --force", strings.Join(held, ", and "), strings.Join(remedies, " and "))
}
