package lane

// A guest's instance may send anything. It can spoil the records that it was
// trusted with, but what it sends must not break the peer that takes it, or a
// peer that it is passed on to.

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	maxMeta = 64 << 10 // bytes; the longest path fits, however it is escaped

	maxBusy     = 24 * time.Hour
	maxBytesOut = 1 << 32 // a whole result of the smallest records accounts for less
)

// Unpack returns the batch that arrived as m, which it takes over.
func Unpack(m *wire.Batch) (Batch, error) {
	records, err := m.Records.Unpack()
	if err != nil {
		return Batch{}, err
	}
	if n := len(records); m.Floor > m.From || m.From >= m.To || n > 0 && (records[0].Offset < m.From || records[n-1].Offset >= m.To) {
		return Batch{}, errors.New("a batch's records lie outside its range")
	}
	largest := max(m.Epoch, m.To, m.Revision)
	if t := m.Watermark.GetTime(); largest > wire.MaxNumber || t > wire.MaxNumber || t < -wire.MaxNumber || len(m.Via) > plan.MaxHops {
		return Batch{}, errors.New("a batch's numbers are out of range")
	}
	if err := checkRecords(records, m.Records); err != nil {
		return Batch{}, fmt.Errorf("a batch holds a bad record: %w", err)
	}
	m.Records = nil
	return Batch{m, records}, nil
}

// checkRecords holds records to what record.Record promises.
func checkRecords(records []record.Record, packed *wire.Records) error {
	size, isMeta := 0, make([]bool, len(packed.GetTexts()))
	var scanner record.Scanner
	for i := range records {
		r := &records[i]
		if err := scanner.Validate(r.Data); err != nil {
			return err
		}
		if r.Time > wire.MaxNumber || r.Time < -wire.MaxNumber {
			return errors.New("its time is out of range")
		}
		if n := packed.Metas[i]; r.Meta != "" && !isMeta[n] {
			if len(r.Meta) > maxMeta || !strings.HasPrefix(r.Meta, "{") || record.Validate([]byte(r.Meta)) != nil {
				return errors.New("its meta is not a small JSON object")
			}
			isMeta[n] = true
		}
		size += len(r.Data)
	}
	switch data := packed.GetData(); {
	case bytes.IndexByte(data, '\n') >= 0:
		return errors.New("it has more than one line")
	case size < len(data): // they would be held, and count towards no limit
		return errors.New("bytes follow the last")
	}
	return nil
}

// plausible reports whether a clone could have sent r, and so whether sums of
// its figures stay in range.
func plausible(r *wire.Receipt, origin *Origin) bool {
	return r.From < r.To && r.To <= origin.next && 0 <= r.BusyNs && r.BusyNs <= int64(maxBusy) && r.BytesOut <= maxBytesOut
}
