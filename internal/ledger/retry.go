package ledger

// A retry moves a reject into a lane that leads to the stage which refused it, in one
// entry. From there it is a record like any other, so it is handled exactly once, and
// if it is refused again it comes back as a new reject.

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MaxRetry bounds the bytes that one TakeRejects puts into lanes, beside its first record.
const MaxRetry = 4 << 20

func (l *Ledger) takesRetries() bool {
	head := l.Head()
	return head.State == wire.State_STATE_RUNNING && head.Update == nil && head.Halt == nil
}

// retrying counts the offsets, up to each lane's last retry, that are not yet delivered.
func (l *Ledger) retrying() (n uint64) {
	for name, to := range l.rejects.RetriedTo {
		if from, ok := l.place.Lane(name); ok {
			n += to - min(to, l.delivered(from.Origin, name))
		}
	}
	return n
}

// orphansRetries finds a retry in the lanes of s that would have no way to its stage under next.
func (l *Ledger) orphansRetries(s *plan.Stage, next *plan.Graph) (why string) {
	for _, name := range s.Units() {
		if l.rejects.RetriedTo[name] == 0 || !carries(s, next) {
			continue
		}
		l.eachUndelivered(s, name, func(r record.Record) {
			if stage, input, ok := lane.RetryTarget(r); ok && next.Stage(s.Name).HopTo(stage, input) < 0 {
				why = fmt.Sprintf("rejects are on their way back to %s, and the update changes that way; deploy it once they are through", operatorOf(stage))
			}
		})
	}
	return why
}

// layout returns a hash of the part of a query that made r's record, if that is a row
// which only the next part can read.
func (l *Ledger) layout(r *wire.Reject) []byte {
	input := l.place.Stage(r.Input)
	if input == nil || input.Step() == nil || input.Name == r.Stage || operatorOf(input.Name) != operatorOf(r.Stage) || input.Op.Of == "" {
		return nil
	}
	text, _ := json.Marshal(input.Step()) // which is how it is deployed
	sum := sha256.Sum256(text)
	return sum[:]
}

// retryLane returns the lane and port by which an entry's rejects are retried, or else why there is none.
func (l *Ledger) retryLane(entry *wire.KeptReject) (unit, port, obstacle string) {
	r := entry.Reject
	stage := l.place.Stage(r.GetStage())
	switch {
	case r.GetUnread().GetCut():
		return "", "", "only its start was kept"
	case r.GetUnread() == nil && len(r.GetData()) == 0:
		return "", "", "it has no record"
	case stage == nil:
		return "", "", "the present version lacks what refused it"
	case !bytes.Equal(entry.Layout, l.layout(r)):
		return "", "", "it is a row from the middle of a query that has changed"
	}
	for _, origin := range l.place.Stages {
		leads := origin == stage && stage.Kind == plan.Source && r.Unread != nil
		if port = ""; r.Unread == nil {
			leads, port = origin.HopTo(r.Stage, r.Input) >= 0, lane.RetryPort(r.Stage, r.Input)
		}
		if !leads || !stores(origin) {
			continue
		}
		for partition, name := range origin.Units() {
			if !l.units[name].Ended && !l.place.Vacant(plan.Lane{Origin: origin, Partition: partition}) {
				return name, port, ""
			}
		}
	}
	return "", "", "its input is a finite file, or has ended; correct the cause, and start over"
}

func (l *Ledger) takeRejects(t *wire.TakeRejects) {
	retry := t.Deploy != ""
	if l.Head().Restoring || retry && (!l.takesRetries() || t.Deploy != l.place.Deploy.Id) {
		return
	}
	totals, added, room := proto.CloneOf(l.rejects), map[string][]record.Record{}, MaxRetry
	for _, take := range t.Takes {
		entry := l.rejectAt(take.Serial)
		if entry == nil || take.UpTo <= entry.Taken || take.UpTo > entry.Count {
			continue
		}
		n := take.UpTo - entry.Taken
		if retry {
			unit, port, obstacle := l.retryLane(entry)
			r := entry.Reject
			records, err := take.Records.Unpack()
			if r.Unread == nil {
				records = []record.Record{{Data: r.Data, Time: r.Time, Meta: r.Meta, Port: port}}
			}
			if obstacle != "" || err != nil || room <= 0 {
				continue
			}
			size := max(record.Size(records), 1)
			n = min(n, uint64(max(room/size, 1)))
			if room -= int(n) * size; len(records) > 0 {
				added[unit] = append(added[unit], slices.Repeat(records, int(n))...)
			}
		}
		l.forget(totals, entry, n)
	}
	for _, unit := range slices.Sorted(maps.Keys(added)) {
		if totals.RetriedTo == nil {
			totals.RetriedTo = map[string]uint64{}
		}
		totals.RetriedTo[unit] = l.extend(unit, added[unit])
	}
	l.putTotals(totals)
}

// extend appends records to a lane, and returns the offset that follows them. The
// lane's holder is dismissed, and its successor loads them with its other outputs.
func (l *Ledger) extend(name string, records []record.Record) uint64 {
	from, _ := l.place.Lane(name)
	if holder := l.place.Holder(from); holder != nil {
		l.edit(func(h *wire.Head) {
			h.Plan.Instances = slices.DeleteFunc(h.Plan.Instances, func(in *wire.Instance) bool { return in.Id == holder.Id })
		})
	}
	l.catchUp(from.Origin, name)
	u, watermark := raised(l.units[name]), l.watermark(from.Origin, name)
	for i := range records {
		r := &records[i]
		if r.Offset, u.Next = u.Next, u.Next+1; r.Time < watermark { // or it would open a window that has closed
			r.FallBehind(watermark)
		}
	}
	l.store.Set(outputsKey(name, u.Next), wire.Encode(wire.Pack(records)))
	delete(l.outputs, name)
	l.putUnit(u)
	return u.Next
}

// watermark returns the latest watermark that a lane may have carried.
func (l *Ledger) watermark(origin *plan.Stage, name string) int64 {
	latest := int64(record.Dawn)
	if !origin.Timed {
		return latest
	}
	latest = l.units[name].Clocks[""].Reading().At()
	for _, at := range l.positions(origin, name) {
		latest = max(latest, at.GetWatermark().At())
	}
	return latest
}
