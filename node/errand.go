package node

// An errand is slow work that an admin asks of another daemon.

import (
	"context"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const maxErrands = 4 // of one kind that wait their turn

// runErrands has an actor do what admins ask of it, one at a time, until the daemon
// closes. busy is the answer when too many wait.
func runErrands[Request any](n *Node, actor string, busy any, do func(context.Context, Request) any) {
	ctx, cancel := context.WithCancel(context.Background())
	type letter struct {
		from    wire.Address
		request Request
	}
	letters := make(chan letter, maxErrands)
	client := n.actors.NewClient(actor, func(from wire.Address, msg any) any {
		request, ok := msg.(Request)
		if !ok || n.peers().Find(from.Peer).GetRole() != wire.Role_ROLE_ADMIN {
			return nil
		}
		select {
		case letters <- letter{from, request}:
			return nil
		default:
			return busy
		}
	})
	var server sync.WaitGroup
	server.Go(func() {
		for {
			select {
			case l := <-letters:
				client.Send(l.from, do(ctx, l.request))
			case <-ctx.Done():
				return
			}
		}
	})
	n.onClose(func() error { cancel(); server.Wait(); return nil })
}

// sendErrand asks once, and waits for the answer. It returns errNoAnswer if the daemon
// goes away, or the time is up.
func sendErrand[Answer any](ctx context.Context, n *Node, to wire.Address, request any, patience time.Duration) (answer Answer, err error) {
	answers := make(chan Answer, 1)
	client := n.actors.NewClient("", func(from wire.Address, msg any) any {
		if answer, ok := msg.(Answer); ok && from.Peer == to.Peer && len(answers) == 0 {
			answers <- answer
		}
		return nil
	})
	defer client.Close()
	client.Send(to, request)
	began := time.Now()
	err = n.until(ctx, poll, func() (bool, error) {
		switch {
		case len(answers) > 0:
			answer = <-answers
			return true, nil
		case !n.peers().Find(to.Peer).GetAlive(), time.Since(began) > patience:
			return false, errNoAnswer
		}
		return false, nil
	})
	return answer, err
}
