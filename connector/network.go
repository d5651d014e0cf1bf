package connector

import (
	"context"
	"errors"
	"hash/crc32"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A connector that talks over the network is a Receiver, a Sender or a
// Transactor. Making one connects to nothing, since a standby is made while
// another instance is at work. Its methods try once, and return soon after
// their context ends. This package repeats them with back-off, keeps their
// health, and takes the secrets out of their errors.

// A Receiver is a source that cannot be read again.
type Receiver interface {
	// Receive connects, calls Health.OK, and hands messages to the queue until
	// the context ends or the connection is lost. It disconnects before it returns.
	Receive(ctx context.Context, queue *Queue) error
}

// A Subscriber is a Receiver for which its server keeps something while it is away,
// such as a session or a consumer.
type Subscriber interface {
	// End has the server forget it. It never overlaps with Receive.
	End(ctx context.Context) error
}

// A Sender is a sink that writes each record at least once.
type Sender interface {
	// Connect comes before the first Send, and after each that has failed but for a
	// record that is Rejected.
	Connect(ctx context.Context) error
	// Send returns how many of the first items the far side has confirmed. An
	// error is about the next one. Without an error it may stop early, after at
	// least one, so that a slow server's progress is committed.
	Send(ctx context.Context, items []Item) (int, error)
	Close() error
}

// A Transactor is a sink that writes each record exactly once, because it
// stores its progress together with the records.
type Transactor interface {
	// Claim connects, and comes before the first Commit and after each that has
	// failed. In one transaction it raises the generation that is stored under
	// the fence's name, and returns the progress that is stored there, if any.
	// It returns ErrFenced if the stored generation is higher.
	Claim(ctx context.Context, fence Fence) (progress string, err error)
	// Commit stores all the items and the progress, or nothing. It returns
	// ErrFenced unless the stored generation is still the fence's. If it is
	// Rejected, it is called with fewer items, to find the one at fault.
	Commit(ctx context.Context, fence Fence, items []Item, progress string) error
	Close() error
}

// A Fence keeps an instance that has been replaced from writing.
type Fence struct {
	Name       string // of one sink in one incarnation
	Generation int64  // higher for each instance
}

// ErrFenced says that a later instance has claimed the sink.
var ErrFenced = errors.New("a later instance of the sink has taken over")

// An Item is a record on its way out.
type Item struct {
	record.Record
	ID string // 32 hex digits; the same whenever this record is sent to this sink again; empty for a Transactor

	place work.Place
}

// Serial returns a number that is the same whenever this record is sent again, and differs for
// those around it. It tells records apart where there is no room for an ID.
func (it Item) Serial() uint64 {
	const apart = 1009 // a prime, so that the records of one offset seldom meet those of another
	return uint64(crc32.ChecksumIEEE([]byte(it.place.Lane))) + it.place.Offset + apart*it.place.Index
}

// Limits on the items of one Send or Commit. One record may be larger.
const (
	MaxItems     = 1000
	maxItemBytes = 1 << 20
)

type (
	fatal    struct{ error }
	rejected struct{ error }
)

func (e fatal) Unwrap() error    { return e.error }
func (e rejected) Unwrap() error { return e.error }

// Fatal marks an error that trying again cannot mend, such as a table that does
// not exist. It fails the topology.
func Fatal(err error) error { return fatal{err} }

// Rejected marks the refusal, for good, of one record. That follows `on_error`.
func Rejected(err error) error { return rejected{err} }

// IsFatal reports whether Fatal has marked err.
func IsFatal(err error) bool { return errors.As(err, new(fatal)) }

// IsRejected reports whether Rejected has marked err.
func IsRejected(err error) bool { return errors.As(err, new(rejected)) }
