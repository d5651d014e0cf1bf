package control

import (
	"context"
	"errors"
	"time"

	"github.com/wlsp2p/wlsp2p/actors"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// ErrNoAnswer says that a request was not answered in time.
var ErrNoAnswer = errors.New("no answer")

// A Requester sends one request to actors, and may repeat it. It accepts an answer to an
// earlier try, since otherwise a peer that is slower than the tries would never be heard.
type Requester[T any] struct {
	*actors.Client
	answers chan T
}

// NewRequester returns a Requester for answers of type T. The caller must Close it.
func NewRequester[T any](s *actors.System) Requester[T] { return NewNamedRequester[T](s, "") }

// NewNamedRequester is NewRequester for answers that go to an actor of a known name.
func NewNamedRequester[T any](s *actors.System, name string) Requester[T] {
	answers := make(chan T, 1)
	return Requester[T]{s.NewClient(name, func(_ wire.Address, msg any) any {
		if answer, ok := msg.(T); ok && len(answers) == 0 {
			answers <- answer
		}
		return nil
	}), answers}
}

// Ask sends the request, and returns the first answer, or ErrNoAnswer once the time is up.
func (r Requester[T]) Ask(ctx context.Context, patience time.Duration, request any, to ...wire.Address) (answer T, err error) {
	for _, address := range to {
		r.Send(address, request)
	}
	select {
	case answer = <-r.answers:
	case <-time.After(patience):
		err = ErrNoAnswer
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return answer, err
}

// AskOnce sends a request once, and waits for its answer.
func AskOnce[T any](ctx context.Context, s *actors.System, patience time.Duration, request any, to wire.Address) (T, error) {
	r := NewRequester[T](s)
	defer r.Close()
	return r.Ask(ctx, patience, request, to)
}
