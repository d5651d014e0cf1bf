package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MaxRejects is the size in bytes at which a topology's rejects are full.
const MaxRejects = 256 << 20

// Rejects sums up the rejects. It is another pointer after every change.
func (l *Ledger) Rejects() *wire.RejectTotals { return l.rejects }

// HasRoom reports whether a leader may propose a commit. One with rejects waits while
// those are full, and its instance holds its sources back meanwhile.
func (l *Ledger) HasRoom(c *wire.Commit) bool {
	if l.rejects.Bytes < MaxRejects || !slices.ContainsFunc(c.Rejects, isRefused) {
		return true
	}
	return len(c.Changes) > 0 && c.Number <= l.units[c.Changes[0].Unit.GetName()].GetCommits() // a repeat is only confirmed
}

func isRefused(r *wire.Reject) bool { return r.LateFor == nil }

func rejectKey(serial uint64) []byte { return binary.BigEndian.AppendUint64([]byte(rejectTag), serial) }

// digits is what tells two causes apart that differ only in a line's number.
var digits = regexp.MustCompile(`[0-9]+`)

// alikeKey is the same for the rejects that make one entry.
func alikeKey(r *wire.Reject, layout []byte) []byte {
	same := &wire.Reject{Stage: r.Stage, Input: r.Input, Cause: digits.ReplaceAllString(r.Cause, "0"), Data: r.Data, Meta: r.Meta, Unread: r.Unread}
	if len(r.Data) == 0 { // then the cause names the key, and is all there is
		same.Cause = r.Cause
	}
	sum := sha256.Sum256(wire.Encode(&wire.KeptReject{Reject: same, Layout: layout}))
	return append([]byte(alikeTag), sum[:]...)
}

func countedKey(lane string, numbers ...uint64) []byte {
	key := unitPrefix(countedTag, lane)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// keepRejects stores the rejects of a commit whose positions are applied.
//
// A stateless hop commits nothing, so each consumer behind it brings its rejects. The first
// leaves a mark by which the others' are passed over, until all of them are past that offset.
func (l *Ledger) keepRejects(rejects []*wire.Reject) {
	if late := slices.DeleteFunc(slices.Clone(rejects), isRefused); len(late) > 0 {
		if l.keepLate(late); len(late) == len(rejects) {
			return
		}
	}
	totals := proto.CloneOf(l.rejects)
	passed, counted := map[string]*wire.Position{}, map[string]bool{}
	for _, r := range rejects {
		if from, stateless := l.place.Lane(r.Lane); stateless {
			if _, known := passed[r.Lane]; !known {
				passed[r.Lane] = least(l.positions(from.Origin, r.Lane))
			}
			key := countedKey(r.Lane, r.Epoch, r.Offset, uint64(r.Hop), uint64(r.Index))
			if admitsGuests(from.Origin) { // so that one cannot pass another record off as this one
				sum := sha256.Sum256(r.Data)
				key = append(key, sum[:16]...)
			}
			if counted[string(key)] || l.store.Get(key) != nil {
				continue
			}
			if counted[string(key)] = true; passed[r.Lane].Compare(&wire.Position{Epoch: r.Epoch, Offset: r.Offset}) <= 0 {
				l.store.Set(key, []byte{1})
			}
		}
		if isRefused(r) {
			l.keepReject(totals, r)
		}
	}
	for lane, at := range passed {
		for _, key := range keysIn(l.store, countedKey(lane), countedKey(lane, at.GetEpoch(), at.GetOffset()), 0) {
			l.store.Delete(key)
		}
	}
	l.putTotals(totals)
}

// admitsGuests reports whether a tab may run a stage on an origin's routes. Elsewhere a reject
// is known by its place alone, since an impure hop may give each consumer other data for it.
func admitsGuests(origin *plan.Stage) bool {
	return slices.ContainsFunc(origin.Hops, func(h plan.Hop) bool { return h.Stage.Op.Browser != topology.BrowserNever })
}

func (l *Ledger) keepReject(totals *wire.RejectTotals, r *wire.Reject) {
	layout := l.layout(r)
	alike := alikeKey(r, layout)
	var entry *wire.KeptReject
	if serial := l.store.Get(alike); serial != nil {
		entry = l.rejectAt(binary.BigEndian.Uint64(serial))
	}
	if entry == nil {
		totals.LastSerial++
		totals.Bytes += int64(r.Size())
		entry = &wire.KeptReject{Serial: totals.LastSerial, Reject: r, Layout: layout}
		l.store.Set(alike, binary.BigEndian.AppendUint64(nil, entry.Serial))
	}
	entry.Count++
	l.store.Set(rejectKey(entry.Serial), wire.Encode(entry))

	if totals.Counts == nil {
		totals.Counts = map[string]uint64{}
	}
	operator := operatorOf(r.Stage)
	totals.Counts[operator]++
	totals.Ever, totals.Latest = totals.Ever+1, fmt.Sprintf("%s: %s", operator, r.Cause)
}

// forget takes so many of an entry's rejects out of the ledger.
func (l *Ledger) forget(totals *wire.RejectTotals, entry *wire.KeptReject, n uint64) {
	operator := operatorOf(entry.Reject.Stage)
	if totals.Counts[operator] -= n; totals.Counts[operator] == 0 {
		delete(totals.Counts, operator)
	}
	if entry.Taken += n; entry.Taken < entry.Count {
		l.store.Set(rejectKey(entry.Serial), wire.Encode(entry))
		return
	}
	totals.Bytes -= int64(entry.Reject.Size())
	l.store.Delete(rejectKey(entry.Serial))
	l.store.Delete(alikeKey(entry.Reject, entry.Layout))
}

// partOrHelper is what the compiler has added to an operator's name.
var partOrHelper = regexp.MustCompile(`[:#].*`)

// operatorOf returns the operator that a user wrote for a stage, which may be gone by now.
func operatorOf(stage string) string { return cmp.Or(partOrHelper.ReplaceAllString(stage, ""), stage) }

func (l *Ledger) rejectAt(serial uint64) *wire.KeptReject {
	entry := &wire.KeptReject{}
	if proto.Unmarshal(l.store.Get(rejectKey(serial)), entry) != nil || entry.Reject == nil {
		return nil
	}
	return entry
}

func (l *Ledger) putTotals(totals *wire.RejectTotals) {
	l.rejects = totals
	l.store.Set([]byte(totalsTag), wire.Encode(totals))
}

func (l *Ledger) discardRejects() {
	if l.rejects.Ever == 0 && l.lateTotals().Last == 0 {
		return
	}
	for _, tag := range []string{rejectTag, alikeTag, countedTag, lateTag, lateTotalsTag} {
		l.store.DeleteRange(Range([]byte(tag)))
	}
	l.putTotals(&wire.RejectTotals{LastSerial: l.rejects.LastSerial, Ever: l.rejects.Ever})
}

// ReadRejects returns about size bytes of the entries that follow a serial.
func (l *Ledger) ReadRejects(after uint64, size int) (page *wire.RejectsPage, err error) {
	page = &wire.RejectsPage{LastSerial: l.rejects.LastSerial, Retrying: l.retrying(), Full: l.rejects.Bytes >= MaxRejects}
	if l.takesRetries() {
		page.Deploy = l.place.Deploy.Id
	}
	if page.Entries, err = l.entries(rejectTag, rejectKey(after+1), size); err != nil {
		return nil, fmt.Errorf("the stored rejects of %s: %w", l.Head().Name, err)
	}
	for _, entry := range page.Entries {
		_, _, entry.Obstacle = l.retryLane(entry)
	}
	return page, nil
}

// entries reads about size bytes of what is under a tag, from a key on.
func (l *Ledger) entries(tag string, from []byte, size int) (entries []*wire.KeptReject, err error) {
	_, to := Range([]byte(tag))
	l.store.Scan(from, to, func(_, value []byte) bool {
		entry := &wire.KeptReject{}
		err = proto.Unmarshal(value, entry)
		entry.Operator = operatorOf(entry.Reject.GetStage())
		entries, size = append(entries, entry), size-len(value)
		return size > 0 && err == nil
	})
	return entries, err
}
