package ledger

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MaxLate is how many bytes of the latest late records a ledger keeps. They are only
// there to be looked at, so older ones give way and nothing waits.
const MaxLate = 64 << 20

func lateKey(serial uint64) []byte { return binary.BigEndian.AppendUint64([]byte(lateTag), serial) }

func (l *Ledger) lateTotals() *wire.LateTotals {
	totals := &wire.LateTotals{}
	_ = proto.Unmarshal(l.store.Get([]byte(lateTotalsTag)), totals) // at worst it starts anew
	return totals
}

func (l *Ledger) keepLate(records []*wire.Reject) {
	totals := l.lateTotals()
	for _, r := range records {
		totals.Last++
		value := wire.Encode(&wire.KeptReject{Serial: totals.Last, Reject: r, Count: 1})
		l.store.Set(lateKey(totals.Last), value)
		totals.Bytes += int64(len(value))
	}
	for totals.Bytes > MaxLate && totals.First < totals.Last {
		totals.First++
		totals.Bytes -= int64(len(l.store.Get(lateKey(totals.First))))
		l.store.Delete(lateKey(totals.First))
	}
	l.store.Set([]byte(lateTotalsTag), wire.Encode(totals))
}

// ReadLate returns about size bytes of the late records that follow a serial.
func (l *Ledger) ReadLate(after uint64, size int) (*wire.RejectsPage, error) {
	totals := l.lateTotals()
	entries, err := l.entries(lateTag, lateKey(max(after, totals.First)+1), size)
	if err != nil {
		return nil, fmt.Errorf("the stored late records of %s: %w", l.Head().Name, err)
	}
	return &wire.RejectsPage{Entries: entries, LastSerial: totals.Last}, nil
}
