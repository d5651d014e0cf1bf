package connector

import "context"

// A ReceiverFunc is a Receiver that is only a function.
type ReceiverFunc func(ctx context.Context, queue *Queue) error

// Receive calls f.
func (f ReceiverFunc) Receive(ctx context.Context, queue *Queue) error { return f(ctx, queue) }

// A SenderFunc is a Sender that keeps no connection, and writes one item at a time.
type SenderFunc func(ctx context.Context, item Item) error

// Connect does nothing.
func (SenderFunc) Connect(context.Context) error { return nil }

// Send calls f for each item, up to the first error.
func (f SenderFunc) Send(ctx context.Context, items []Item) (int, error) {
	for i, item := range items {
		if err := f(ctx, item); err != nil {
			return i, err
		}
	}
	return len(items), nil
}

// Close does nothing.
func (SenderFunc) Close() error { return nil }
