package connector

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

const (
	queueBytes    = 4 << 20
	queueMessages = 8192
	chunkBytes    = 1 << 20

	// offerPatience is how long an offer waits for the topology to want it.
	offerPatience = time.Second
)

// weight is how much of a queue's room a message takes.
func (m *Message) weight() int64 {
	return int64(min(max(m.size()+len(m.Checkpoint), queueBytes/queueMessages), queueBytes))
}

// A Queue is the bounded queue between a Receiver and its instance.
type Queue struct {
	id       string // in each checkpoint, to show which queue has stored it
	env      Env
	receiver Receiver
	queue    chan *Message // of pointers, since even an empty one has room for all
	offers   chan *Message // unbuffered, so that one that is not taken leaves no trace
	room     *semaphore.Weighted

	ctx       context.Context
	stop      context.CancelFunc
	receiving sync.WaitGroup
	again     []*Message // to be read before the queue
	density   density

	mu           sync.Mutex
	checkpoint   []byte       // after what Read has returned
	unconfirmed  [][]*Message // for each chunk
	acknowledged uint64       // chunks
	taken        uint64       // the records in the ledger, before those that are unconfirmed
	parked       bool
}

// NewQueue returns an empty Queue. Open starts the receiver that fills it.
func NewQueue(ctx context.Context, env Env, receiver Receiver) *Queue {
	in := &Queue{
		id: rand.Text()[:12], env: env, receiver: receiver,
		queue: make(chan *Message, queueMessages), offers: make(chan *Message), room: semaphore.NewWeighted(queueBytes),
	}
	in.ctx, in.stop = context.WithCancel(ctx)
	return in
}

// Take decodes a payload in the source's `format`, and waits until there is room for it. Scripts
// see the topic as ctx.meta.topic. ack, which may be nil, is called once the message is committed.
func (in *Queue) Take(ctx context.Context, topic string, payload []byte, ack func()) error {
	return in.Put(ctx, in.env.Parse(topic, payload, ack))
}

// Put waits until there is room for a message. Its only error is the context's.
func (in *Queue) Put(ctx context.Context, m Message) error {
	if err := in.room.Acquire(ctx, m.weight()); err != nil {
		return err
	}
	in.queue <- &m
	return nil
}

// Offer is Put for a sender that can be told to come back later. It reports
// whether the message is on its way to a commit. If not, none of it is kept.
func (in *Queue) Offer(ctx context.Context, m Message) bool {
	ctx, cancel := context.WithTimeout(ctx, offerPatience)
	defer cancel()
	if in.room.Acquire(ctx, m.weight()) != nil {
		return false
	}
	m.awaited = true
	select {
	case in.offers <- &m:
		return true
	case <-ctx.Done():
		in.room.Release(m.weight())
		return false
	}
}

// Checkpoint returns the receiver's last one that the instance has taken, or was opened with.
func (in *Queue) Checkpoint() []byte {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.checkpoint
}

// Open starts the receiver, and does not wait for it to connect. The ledger has a
// checkpoint, and so many records in all. Open returns the checkpoint to store next.
func (in *Queue) Open(stored []byte, taken uint64) []byte {
	checkpoint, _ := unsign(stored)
	in.checkpoint, in.taken = checkpoint, taken
	in.receiving.Go(func() {
		err := in.env.persist(in.ctx, func() error {
			if err := in.receiver.Receive(in.ctx, in); err != nil {
				return err
			}
			return io.ErrUnexpectedEOF
		})
		_ = in.Put(in.ctx, Message{failure: err}) // which fails only once nobody reads
	})
	return in.sign(checkpoint)
}

// Read returns whole messages, so it may exceed the limit.
func (in *Queue) Read(ctx context.Context, limit int) (chunk work.Chunk, _ error) {
	in.gather(limit)
	var messages []*Message
	checkpoint := in.Checkpoint()
	for size := 0; len(chunk.Records) < limit && len(messages) < queueMessages && size < chunkBytes; {
		m, ok := in.next(ctx, len(messages) == 0)
		if !ok {
			break
		} else if m.failure != nil {
			in.again = slices.Insert(in.again, 0, m) // nothing gets past it
			break
		}
		messages, size = append(messages, m), size+m.size()
		chunk.Records, chunk.Awaited = append(chunk.Records, m.Records...), chunk.Awaited || m.awaited
		if m.unread != nil {
			chunk.Unread = append(chunk.Unread, *m.unread)
		}
		if m.warning != "" {
			chunk.Logs = append(chunk.Logs, work.Log{Level: "warn", Text: m.warning})
		}
		if m.Checkpoint != nil {
			checkpoint = m.Checkpoint
		}
	}
	if len(messages) == 0 && len(in.again) > 0 {
		return work.Chunk{}, in.again[0].failure
	} else if len(messages) == 0 {
		return work.Chunk{}, ctx.Err()
	}
	in.density.add(len(messages))
	chunk.Checkpoint = in.sign(checkpoint)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.checkpoint, in.unconfirmed = checkpoint, append(in.unconfirmed, messages)
	return chunk, nil
}

func (in *Queue) next(ctx context.Context, wait bool) (m *Message, ok bool) {
	if len(in.again) > 0 {
		m, in.again[0], in.again = in.again[0], nil, in.again[1:]
		return m, true
	}
	if m, ok = in.dequeue(ctx, wait); ok {
		in.room.Release(m.weight())
	}
	return m, ok
}

func (in *Queue) dequeue(ctx context.Context, wait bool) (m *Message, ok bool) {
	select {
	case m = <-in.queue:
		return m, true
	case m = <-in.offers:
		return m, true
	default:
	}
	if wait {
		select {
		case m = <-in.queue:
			return m, true
		case m = <-in.offers:
			return m, true
		case <-ctx.Done():
		}
	}
	return m, false
}

// Acknowledge says that the first so many chunks of all are committed. It may be
// called during a Read, but not during another Acknowledge.
func (in *Queue) Acknowledge(chunks uint64) {
	in.mu.Lock()
	n := int(chunks - in.acknowledged)
	due := slices.Concat(in.unconfirmed[:n]...)
	in.unconfirmed, in.acknowledged = slices.Delete(in.unconfirmed, 0, n), chunks
	for _, m := range due {
		in.taken += uint64(len(m.Records))
	}
	in.mu.Unlock()
	acknowledge(due)
}

func acknowledge(messages []*Message) {
	for _, m := range messages {
		if m.Ack != nil {
			m.Ack()
		}
	}
}

// Close returns once the receiver has disconnected.
func (in *Queue) Close() error {
	in.stop()
	in.receiving.Wait()
	return nil
}
