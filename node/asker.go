package node

import (
	"context"
	"errors"
	"time"

	"github.com/wlsp2p/wlsp2p/actors"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var errNoAnswer = errors.New("no answer")

// An asker puts one question to actors, as often as need be. An answer to an earlier
// try will do, or a peer that is slower than the tries would never be heard.
type asker[T any] struct {
	*actors.Client
	answers chan T
}

// newAsker returns an asker for answers of type T. The caller must Close it.
func newAsker[T any](s *actors.System) asker[T] {
	answers := make(chan T, 1)
	return asker[T]{s.NewClient("", func(_ wire.Address, msg any) any {
		if answer, ok := msg.(T); ok && len(answers) == 0 {
			answers <- answer
		}
		return nil
	}), answers}
}

// ask sends the question, and returns the first answer, or errNoAnswer once the time is up.
func (a asker[T]) ask(ctx context.Context, patience time.Duration, question any, to ...wire.Address) (answer T, err error) {
	for _, address := range to {
		a.Send(address, question)
	}
	select {
	case answer = <-a.answers:
	case <-time.After(patience):
		err = errNoAnswer
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return answer, err
}

func askOnce[T any](ctx context.Context, s *actors.System, patience time.Duration, question any, to wire.Address) (T, error) {
	a := newAsker[T](s)
	defer a.Close()
	return a.ask(ctx, patience, question, to)
}
