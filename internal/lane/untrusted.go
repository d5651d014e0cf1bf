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

	maxNames = 1024
	maxCause = 4 * record.MaxCause // a tab counts in characters
	maxDate  = 253402300799999     // the end of the year 9999, the last that JSON dates can hold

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
	marker := m.Marker
	largest := max(m.Epoch, m.To, m.Revision, marker.GetFrom(), marker.GetTo(), marker.GetSource(), uint64(marker.GetReadUs()))
	if t := m.Watermark.GetTime(); largest > wire.MaxNumber || t > wire.MaxNumber || t < -wire.MaxNumber || len(m.Via) > plan.MaxHops || len(m.Only) > maxOnly || m.Tentative != 0 {
		return Batch{}, errors.New("a batch's numbers are out of range")
	}
	if err := checkRecords(records, m.Records); err != nil {
		return Batch{}, fmt.Errorf("a batch holds a bad record: %w", err)
	}
	for _, rejects := range [][]*wire.Reject{m.Rejects, m.Retries} {
		at := m.From
		for _, r := range rejects {
			if r.Lane != m.Lane || r.Epoch != m.Epoch || r.Offset < at || r.Offset >= m.To || len(r.Data) == 0 || !SoundReject(r) {
				return Batch{}, errors.New("a batch holds a bad reject")
			}
			at = r.Offset
		}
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
			if !soundMeta(r.Meta) {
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

func soundMeta(meta string) bool {
	return len(meta) <= maxMeta && strings.HasPrefix(meta, "{") && record.Validate([]byte(meta)) == nil
}

// SoundReject reports whether a script's reject could be stored, and retried as a record.
func SoundReject(r *wire.Reject) bool {
	return r.Unread == nil && r.LateFor == nil && len(r.Stage)+len(r.Input)+len(r.Lane) <= maxNames && len(r.Cause) <= maxCause &&
		(len(r.Data) == 0 || record.Validate(r.Data) == nil && !bytes.ContainsRune(r.Data, '\n')) &&
		(r.Meta == "" || soundMeta(r.Meta)) && -wire.MaxNumber <= r.Time && r.Time <= wire.MaxNumber && 0 <= r.RefusedMs && r.RefusedMs <= maxDate
}

// plausible reports whether a clone could have sent r, and so whether sums of
// its figures stay in range.
func plausible(r *wire.Receipt, origin *Origin) bool {
	return r.From < r.To && r.To <= origin.next && 0 <= r.BusyNs && r.BusyNs <= int64(maxBusy) && r.BytesOut <= maxBytesOut
}
