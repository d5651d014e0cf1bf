package sim

// What must hold at every moment of a run. These checks name a broken rule at once, where the
// output would show it only much later, or as a topology that never finishes.

import (
	"bytes"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A place is where a record stands in a source's lane.
type place struct {
	lane          string
	epoch, offset uint64
}

// observe sees each step of an instance: the message that it took, and the mail that it sent.
func (o *operator) observe(msg any, mail []wire.Mail) {
	if confirmed, ok := msg.(*wire.Committed); ok && confirmed.Number == o.commit.GetNumber() {
		o.checkInputs()
		if f := o.files[o.stage.Name]; f != nil && f.lock == o {
			f.confirmed, _ = strconv.Atoi(string(o.commit.Changes[0].Unit.Checkpoint))
		}
	}
	if grant, ok := msg.(*wire.Grant); ok && o.commit != nil && grant.Units[0].Generation > o.commit.Changes[0].Unit.Generation {
		o.stats["undo"]++
	}
	for _, m := range mail {
		switch body := m.Body.(type) {
		case *wire.Commit:
			o.commit, o.repeats = body, body == o.commit
			o.stats["commit with a parcel"] += min(len(body.ParcelKeepers), 1)
			for _, k := range body.Changes[0].Keys {
				o.stats["patch"] += min(len(k.Patch), 1)
			}
		case *wire.Load:
			o.stats[body.Part.String()]++
		case lane.Batch:
			if o.stage.Kind == plan.Source && o.stage.Subscribes() == nil && body.Header.Tentative == 0 {
				o.checkOffsets(body)
			}
		}
	}
}

// checkInputs requires that a commit which is confirmed has taken nothing from a commit that was withheld.
func (o *operator) checkInputs() {
	for name, at := range o.commit.Changes[0].Unit.Inputs {
		if w := o.withheld[name]; w.by != nil && !w.by.dismissed && w.by.life == w.life && at.Offset > w.from {
			o.fail("%w: %s is at %d of %s, which has only %d", errUnfounded, o.stage.Name, at.Offset, name, w.from)
		}
	}
}

// checkOffsets requires that an offset stands for the same record each time that it is sent.
func (o *operator) checkOffsets(b lane.Batch) {
	for n, r := range b.Records {
		if n > 0 && b.Records[n-1].Offset == r.Offset {
			continue
		}
		at := place{b.Header.Lane, b.Header.Epoch, r.Offset}
		if first, sent := o.sent[at]; sent && !o.destroyedAny() && !bytes.Equal(first, r.Data) {
			o.fail("%w: %v was %s, and is now %s", errOffsetReused, at, first, r.Data)
		}
		o.sent[at] = r.Data
	}
}

// checkDurable requires that a sink goes on from the last commit that it was told is confirmed, or a later one.
func (o *operator) checkDurable(f *file, lines int) {
	if lines == 0 { // updates remove one sink, and add it again
		f.confirmed = 0
	}
	if lines < f.confirmed && !o.destroyedAny() {
		o.fail("%w: %s had %d lines, and goes on from %d", errForgotten, o.stage.Name, f.confirmed, lines)
	}
}

// destroyedAny reports whether keepers are gone for good. `recover` may then go back to an earlier commit.
func (w *world) destroyedAny() bool { return w.stats["destroy"] > 0 }
