package control

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// readIn is how long a keeper may take over a read. One may be 48 MB of code, on a slow link.
const readIn = time.Minute

// A Read is a request that a topology's leading keeper answers from the ledger.
type Read interface{ GetIncarnation() string }

// ReadLedger repeats a read until it is answered, by whichever keeper leads by then.
func ReadLedger[T any](ctx context.Context, cl *Client, name string, request Read) (answer T, err error) {
	requester := NewRequester[T](cl.Actors)
	defer requester.Close()
	for patience := time.Second; patience < readIn; patience *= 2 {
		reply, err := cl.Command(ctx, name, &wire.Command{Incarnation: request.GetIncarnation()})
		if err != nil {
			return answer, err
		}
		answer, err = requester.Ask(ctx, patience, request, wire.Address{Peer: reply.Status.Supervisor, Actor: wire.KeeperActor})
		if !errors.Is(err, ErrNoAnswer) {
			return answer, err
		}
	}
	return answer, api.Errorf(http.StatusServiceUnavailable, "the keepers of %s do not answer; see `wlsp2p status %[1]s`", name)
}
