package connector

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// writeFor is how long a write goes on before what it has done is committed, which
// bounds what a crash repeats.
const writeFor = time.Second

// A Batcher writes an instance's records through a Sender. It groups them into batches, gives each
// its id, and retries what fails.
type Batcher struct {
	env       Env
	sender    Sender
	connected bool

	// By lane: the last record that was refused, if a write has stopped among those of its offset. The
	// instance then commits the reject, and this as its checkpoint, and writes the whole offset again.
	refused progress
}

// NewBatcher returns a Batcher that has not yet connected.
func NewBatcher(env Env, sender Sender) *Batcher {
	return &Batcher{env: env, sender: sender, refused: noProgress()}
}

// Open returns once the sender has connected, or has been given up on.
func (o *Batcher) Open(ctx context.Context, checkpoint []byte) error {
	if len(checkpoint) > 0 {
		if err := json.Unmarshal(checkpoint, &o.refused); err != nil {
			return fmt.Errorf("its checkpoint is damaged: %w", err)
		}
	}
	err := o.env.persist(ctx, func() error { return o.sender.Connect(ctx) })
	if o.connected = err == nil; o.connected {
		o.env.Health.OK("")
	}
	return err
}

// Write returns once the far side has some of the records, or it has been given up on.
func (o *Batcher) Write(ctx context.Context, records []record.Record, places []work.Place) (w work.Written) {
	rest := make([]Item, len(records))
	exact, _ := o.sender.(*once) // which goes by places, and needs no ids
	for i, at := range places {
		if rest[i] = (Item{Record: records[i], place: at}); exact == nil {
			rest[i].ID = o.id(at)
		}
	}
	var refused Item // the last
	for began := time.Now(); len(rest) > 0 && w.Failure == ""; {
		if o.refused.has(rest[0]) {
			rest = rest[1:]
			continue
		}
		err := o.env.persist(ctx, func() error {
			items := rest
			if exact == nil || !exact.bulk {
				items = rest[:fit(rest)]
			}
			if n := slices.IndexFunc(items, o.refused.has); n > 0 {
				items = items[:n]
			}
			n, err := o.send(ctx, items)
			rest = rest[n:]
			return err
		})
		switch {
		case IsRejected(err) && o.env.SkipErrors:
			w.Logs = append(w.Logs, work.Log{Level: "warn", Text: fmt.Sprintf("skipped: %v (on record %s)", err, record.Excerpt(rest[0].Data))})
			w.Refused = append(w.Refused, work.Refusal{Record: len(records) - len(rest), Cause: err.Error()})
			refused, rest = rest[0], rest[1:]
		case IsRejected(err):
			w.Failure = fmt.Sprintf("%v (on record %s); %s", err, record.Excerpt(rest[0].Data), onErrorAdvice)
		case err != nil:
			w.Failure = err.Error()
		}
		// Once its server's position has passed a record that was refused, only the ledger's reject knows of it.
		if exact != nil && len(w.Refused) > 0 || len(rest) > 0 && rest[0].place.Index == 0 && time.Since(began) >= writeFor {
			break
		}
	}
	w.Left = len(rest)
	o.forget(places[:len(places)-len(rest)])
	if at := refused.place; len(w.Refused) > 0 && len(rest) > 0 && rest[0].place.Lane == at.Lane && rest[0].place.Offset == at.Offset {
		o.refused.Lanes[at.Lane] = markOf(refused)
	}
	if len(o.refused.Lanes) > 0 {
		w.Checkpoint, _ = json.Marshal(o.refused) // which has only texts and numbers
	}
	return w
}

// forget drops the refusals in offsets that lie before some that are written.
func (o *Batcher) forget(written []work.Place) {
	maps.DeleteFunc(o.refused.Lanes, func(lane string, mark [3]uint64) bool {
		return slices.ContainsFunc(written, func(at work.Place) bool { return at.Lane == lane && (at.Epoch != mark[0] || at.Offset > mark[1]) })
	})
}

func (o *Batcher) send(ctx context.Context, items []Item) (int, error) {
	if !o.connected {
		if err := o.sender.Connect(ctx); err != nil {
			return 0, err
		}
	}
	n, err := o.sender.Send(ctx, items)
	if o.connected = err == nil || IsRejected(err); o.connected || n > 0 {
		o.env.Health.OK("")
	}
	return n, err
}

// fit returns how many of the first items make one Send.
func fit(items []Item) (n int) {
	for size := 0; n < min(len(items), MaxItems); n++ {
		if size += len(items[n].Data); size > maxItemBytes && n > 0 {
			break
		}
	}
	return n
}

// id returns the id of the record at a place in its lane. The formula must never change, since
// servers use stored ids to find repeats.
func (o *Batcher) id(at work.Place) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d %d %d", o.env.Incarnation, o.env.Operator, at.Lane, at.Epoch, at.Offset, at.Index))
	return hex.EncodeToString(sum[:16])
}

// Close closes the sender.
func (o *Batcher) Close() error { return o.sender.Close() }
