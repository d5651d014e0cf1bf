package connector

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	intakeBytes    = 4 << 20
	intakeMessages = 8192
	chunkBytes     = 1 << 20

	// offerPatience is how long an offer waits for the topology to want it.
	offerPatience = time.Second
)

// A Message is what came from outside in one piece. It is committed whole.
type Message struct {
	Records    []record.Record
	Checkpoint []byte // replaces the stored one, unless it is nil
	// Ack, if any, is called once the message is committed, in the order of the
	// messages, and perhaps after its connection is lost. It must not block for long.
	Ack func()

	warning string
	failure error
}

func (m Message) weight() int64 {
	return int64(min(max(record.Size(m.Records), intakeBytes/intakeMessages), intakeBytes))
}

// An Intake is the bounded queue between a Receiver and its instance, for which
// it is a Source.
type Intake struct {
	env      Env
	receiver Receiver
	queue    chan *Message // of pointers, since even an empty one has room for all
	offers   chan *Message // unbuffered, so that one that is not taken leaves no trace
	room     *semaphore.Weighted

	ctx       context.Context
	stop      context.CancelFunc
	receiving sync.WaitGroup
	failure   error // that Read has come to

	mu           sync.Mutex
	checkpoint   []byte     // after what Read has returned
	unconfirmed  [][]func() // for each chunk
	acknowledged uint64     // chunks
}

// NewIntake returns the source that a receiver feeds, once it is opened.
func NewIntake(ctx context.Context, env Env, receiver Receiver) *Intake {
	in := &Intake{
		env: env, receiver: receiver,
		queue: make(chan *Message, intakeMessages), offers: make(chan *Message), room: semaphore.NewWeighted(intakeBytes),
	}
	in.ctx, in.stop = context.WithCancel(ctx)
	return in
}

// Take decodes a payload in the source's format, and puts it. One that cannot be
// read follows `on_error`: it is skipped and acknowledged, or fails the topology
// once those before it are through.
func (in *Intake) Take(ctx context.Context, topic string, payload []byte, ack func()) error {
	return in.Put(ctx, in.Parse(topic, payload, ack))
}

// Parse returns the message that Take would put.
func (in *Intake) Parse(topic string, payload []byte, ack func()) Message {
	meta := Meta("topic", topic[:min(len(topic), maxTopic)])
	records, err := Decode(in.env.Spec.Format, payload, meta)
	if len(topic) > maxTopic { // no queue or commit counts a record's meta
		err = fmt.Errorf("its topic has %d bytes, and the limit is %d", len(topic), maxTopic)
	}
	if err == nil {
		return Message{Records: records, Ack: ack}
	}
	err = fmt.Errorf("a message on %s cannot be read: %w", record.Excerpt([]byte(topic)), err)
	if in.env.SkipErrors {
		return Message{Records: []record.Record{Skipped(err, payload, meta)}, Ack: ack, warning: "skipped: " + err.Error()}
	}
	return Message{failure: fmt.Errorf("%w: %s; to pass over such messages, deploy with `on_error: skip`", err, record.Excerpt(payload))}
}

// Put waits until there is room for a message. Its only error is the context's.
func (in *Intake) Put(ctx context.Context, m Message) error {
	if err := in.room.Acquire(ctx, m.weight()); err != nil {
		return err
	}
	in.queue <- &m
	return nil
}

// Offer is Put for a sender that can be told to come back later. It reports
// whether the message is on its way to a commit. If not, none of it is kept.
func (in *Intake) Offer(ctx context.Context, m Message) bool {
	ctx, cancel := context.WithTimeout(ctx, offerPatience)
	defer cancel()
	if in.room.Acquire(ctx, m.weight()) != nil {
		return false
	}
	select {
	case in.offers <- &m:
		return true
	case <-ctx.Done():
		in.room.Release(m.weight())
		return false
	}
}

// Checkpoint returns the last one that the instance has taken, or was opened with.
func (in *Intake) Checkpoint() []byte {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.checkpoint
}

// Open starts the receiver, and does not wait for it to connect.
func (in *Intake) Open(checkpoint []byte) ([]byte, error) {
	in.checkpoint = checkpoint
	in.receiving.Go(func() {
		err := in.env.persist(in.ctx, func() error {
			if err := in.receiver.Receive(in.ctx, in); err != nil {
				return err
			}
			return io.ErrUnexpectedEOF
		})
		_ = in.Put(in.ctx, Message{failure: err}) // which fails only once nobody reads
	})
	return checkpoint, nil
}

// Read returns whole messages, so it may exceed the limit.
func (in *Intake) Read(ctx context.Context, limit int) (work.Chunk, error) {
	var acks []func()
	chunk, taken, size := work.Chunk{Checkpoint: in.Checkpoint()}, 0, 0
	for in.failure == nil && len(chunk.Records) < limit && taken < intakeMessages && size < chunkBytes {
		m, ok := in.next(ctx, taken == 0)
		if !ok {
			break
		}
		in.room.Release(m.weight())
		if in.failure = m.failure; m.failure != nil {
			break
		}
		taken, size = taken+1, size+record.Size(m.Records)
		chunk.Records = append(chunk.Records, m.Records...)
		if m.warning != "" {
			chunk.Logs = append(chunk.Logs, work.Log{Level: "warn", Text: m.warning})
		}
		if m.Checkpoint != nil {
			chunk.Checkpoint = m.Checkpoint
		}
		if m.Ack != nil {
			acks = append(acks, m.Ack)
		}
	}
	if taken == 0 && in.failure != nil {
		return work.Chunk{}, in.failure
	} else if taken == 0 {
		return work.Chunk{}, ctx.Err()
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.checkpoint, in.unconfirmed = chunk.Checkpoint, append(in.unconfirmed, acks)
	return chunk, nil
}

func (in *Intake) next(ctx context.Context, wait bool) (m *Message, ok bool) {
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
func (in *Intake) Acknowledge(chunks uint64) {
	in.mu.Lock()
	n := chunks - in.acknowledged
	due := in.unconfirmed[:n]
	in.unconfirmed, in.acknowledged = in.unconfirmed[n:], chunks
	in.mu.Unlock()
	for _, acks := range due {
		for _, ack := range acks {
			ack()
		}
	}
	clear(due)
}

// Wary returns a Receiver that connects only while all that its instance has taken is
// committed. An instance that has been replaced, and cannot hear of it, commits
// nothing. So it soon stops taking the session away from its successor.
func Wary(r Receiver) Receiver { return wary{r} }

type wary struct{ Receiver }

func (w wary) Receive(ctx context.Context, in *Intake) error {
	for in.owes() {
		if err := Pause(ctx, 0); err != nil {
			return err
		}
	}
	return w.Receiver.Receive(ctx, in)
}

func (in *Intake) owes() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.unconfirmed) > 0
}

// Close returns once the receiver has disconnected.
func (in *Intake) Close() error {
	in.stop()
	in.receiving.Wait()
	return nil
}
