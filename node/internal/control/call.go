package control

// Remote calls, by which an admin has another daemon do slow work.

import (
	"context"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const maxWaiting = 4 // calls that may queue at one actor

// ServeCalls starts an actor that answers admins' calls with do, one at a time, until
// stop is called. busy is the answer when too many wait.
func ServeCalls[Request any](cl *Client, actor string, busy any, do func(context.Context, Request) any) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	type call struct {
		from    wire.Address
		request Request
	}
	calls := make(chan call, maxWaiting)
	client := cl.Actors.NewClient(actor, func(from wire.Address, msg any) any {
		request, ok := msg.(Request)
		if !ok || cl.Peers().Find(from.Peer).GetRole() != wire.Role_ROLE_ADMIN {
			return nil
		}
		select {
		case calls <- call{from, request}:
			return nil
		default:
			return busy
		}
	})
	var server sync.WaitGroup
	server.Go(func() {
		for {
			select {
			case c := <-calls:
				client.Send(c.from, do(ctx, c.request))
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); server.Wait() }
}

// Call sends a request to ServeCalls on another daemon, and waits for the answer. It returns ErrNoAnswer if the daemon
// goes away, or the time is up.
func Call[Answer any](ctx context.Context, cl *Client, to wire.Address, request any, patience time.Duration) (answer Answer, err error) {
	answers := make(chan Answer, 1)
	client := cl.Actors.NewClient("", func(from wire.Address, msg any) any {
		if answer, ok := msg.(Answer); ok && from.Peer == to.Peer && len(answers) == 0 {
			answers <- answer
		}
		return nil
	})
	defer client.Close()
	client.Send(to, request)
	began := time.Now()
	err = cl.Until(ctx, Poll, func() (bool, error) {
		switch {
		case len(answers) > 0:
			answer = <-answers
			return true, nil
		case !cl.Peers().Find(to.Peer).GetAlive(), time.Since(began) > patience:
			return false, ErrNoAnswer
		}
		return false, nil
	})
	return answer, err
}
