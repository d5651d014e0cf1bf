package connector

import (
	"bytes"
	"context"
	"slices"
)

// A queue may outlast its instance, so that a source keeps its connection through an
// update. It is parked when one instance ends, and resumed by the next.

// idMark stands between a receiver's checkpoint, which is JSON, and the id of the
// queue that stored it.
const idMark = "\nintake " // stored, so its spelling stays

// sign returns a receiver's checkpoint as the ledger stores it.
func (in *Queue) sign(checkpoint []byte) []byte {
	return slices.Concat(checkpoint, []byte(idMark), []byte(in.id))
}

// unsign undoes sign. A checkpoint without an id is the receiver's alone.
func unsign(stored []byte) (checkpoint []byte, id string) {
	checkpoint, rest, _ := bytes.Cut(stored, []byte(idMark))
	return checkpoint, string(rest)
}

// Park says that the instance has ended, and that no call of its is under way. The
// receiver goes on filling the queue, but a Wary one does not connect again.
func (in *Queue) Park() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.parked = true
	in.env.Health.park()
}

// Resume gives a parked queue to an instance whose ledger has a checkpoint, and so many
// records in all. Messages that were committed are acknowledged, and the others will be
// read again. It reports false if the ledger is not as this queue left it, as when
// another has been at work meanwhile. Then it can only be closed.
func (in *Queue) Resume(stored []byte, taken uint64, health *Health) bool {
	checkpoint, id := unsign(stored)
	in.mu.Lock()
	read, committed, records := slices.Concat(in.unconfirmed...), 0, in.taken
	for ; committed < len(read) && records < taken; committed++ {
		records += uint64(len(read[committed].Records))
	}
	if id != in.id || records != taken {
		in.mu.Unlock()
		return false
	}
	in.again = slices.Concat(read[committed:], in.again)
	in.checkpoint, in.taken, in.unconfirmed, in.acknowledged, in.parked = checkpoint, taken, nil, 0, false
	in.mu.Unlock()
	acknowledge(read[:committed])
	in.env.Health.resume(health)
	return true
}

// Wary returns a Receiver that connects only while it has an instance, and all that this
// has taken is committed. An instance that has been replaced, and cannot hear of it,
// commits nothing. So it soon stops taking the session away from its successor.
func Wary(r Receiver) Receiver { return wary{r} }

type wary struct{ Receiver }

func (w wary) Receive(ctx context.Context, in *Queue) error {
	for in.mayBeReplaced() {
		if err := Pause(ctx, 0); err != nil {
			return err
		}
	}
	return w.Receiver.Receive(ctx, in)
}

func (in *Queue) mayBeReplaced() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.parked || len(in.unconfirmed) > 0
}
