package kafka

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const batchBytes = 512 << 10

// A batch is the records that will be queued together, with one checkpoint.
type batch struct {
	queue   *connector.Queue
	format  *format
	records []record.Record
	bytes   int
	moved   bool   // the checkpoint has changed without a record
	stored  []byte // the last checkpoint that was queued

	meta   []byte
	warned bool // of a meta that is too long
}

// take moves a partition's position past a message, unless it fails.
func (s *source) take(ctx context.Context, p *partition, m *kgo.Record) error {
	var (
		records []record.Record
		err     error
	)
	if !m.Attrs.IsControl() {
		records, err = s.format.decode(ctx, m.Value, s.metaOf(m))
	}
	if err != nil {
		if !connector.IsRejected(err) {
			return err
		} else if err := s.flush(ctx); err != nil {
			return err
		}
		skipped := s.Unreadable(fmt.Errorf("the message at offset %d of %v cannot be read: %s", m.Offset, p, err.Error()), m.Value)
		for i := range skipped.Records {
			skipped.Records[i].Meta = string(s.meta)
		}
		*p.position = position{m.Offset + 1, m.LeaderEpoch}
		skipped.Checkpoint = s.encode()
		return s.queue.Put(ctx, skipped)
	}
	*p.position = position{m.Offset + 1, m.LeaderEpoch}
	s.records, s.bytes = append(s.records, records...), s.bytes+record.Size(records)+len(records)*len(s.meta)
	if s.bytes >= batchBytes {
		return s.flush(ctx)
	}
	return nil
}

func (s *source) flush(ctx context.Context) error {
	if len(s.records) == 0 && !s.moved {
		return nil
	}
	m := connector.Message{Records: s.records, Checkpoint: s.encode()}
	if s.records, s.bytes, s.moved = make([]record.Record, 0, len(s.records)), 0, false; len(m.Records) == 0 && bytes.Equal(m.Checkpoint, s.stored) {
		return nil
	}
	s.stored = m.Checkpoint
	return s.queue.Put(ctx, m)
}

func (s *source) metaOf(m *kgo.Record) string {
	meta := append(append(append(s.meta[:0], `{"topic":"`...), m.Topic...), `","partition":`...) // a topic needs no escapes
	meta = append(strconv.AppendInt(meta, int64(m.Partition), 10), `,"offset":`...)
	meta = append(strconv.AppendInt(meta, m.Offset, 10), `,"timestamp":`...)
	meta = append(strconv.AppendInt(meta, m.Timestamp.UnixMilli(), 10), `,"key":`...)
	meta = s.appendFitting(meta, m.Key)
	for i, h := range m.Headers {
		if len(meta)+len(h.Key) > connector.MaxMeta {
			s.warnOfMeta()
			break
		}
		if i == 0 {
			meta = append(meta, `,"headers":{`...)
		} else {
			meta[len(meta)-1] = ','
		}
		meta = append(s.appendFitting(append(record.AppendQuoted(meta, []byte(h.Key)), ':'), h.Value), '}')
	}
	s.meta = append(meta, '}') //nolint:gocritic // meta began as s.meta
	return string(s.meta)
}

// appendFitting appends a key or a header's value: as text, or if it is none, as {"base64": …}.
func (s *source) appendFitting(meta, value []byte) []byte {
	switch {
	case len(meta)+len(value) > connector.MaxMeta:
		s.warnOfMeta()
		fallthrough
	case value == nil:
		return append(meta, "null"...)
	case utf8.Valid(value):
		return record.AppendQuoted(meta, value)
	}
	return append(base64.StdEncoding.AppendEncode(append(meta, `{"base64":"`...), value), `"}`...)
}

func (s *source) warnOfMeta() {
	if !s.warned {
		s.warned = true
		s.Health.Notice("a message's key and headers exceed the limit of %d bytes; its meta lacks those that do not fit", connector.MaxMeta)
	}
}
