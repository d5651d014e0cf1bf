package mail

// What makes a tab's message well formed. Ledgers, sinks and the JSON scanners behind
// them assume all of this of the records that they are given.

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A message's weight is roughly the bytes that it takes once decoded. Two bytes on
// the wire can stand for a whole struct, so its length alone says little.
const (
	maxWeight     = 256 << 20
	messageWeight = 160
	valueWeight   = 24 // with its share of the record.Record that it may become
)

const (
	maxText  = 16 << 10 // bytes of a log line or a failure; the rest is cut off
	maxLabel = 256      // bytes of a name within one
	maxLines = 1024     // in one Logs
)

// weigh returns the weight of an encoded message, without allocating. None of the
// types that tabs send holds itself, so this recurses only a few levels.
func weigh(data []byte, of protoreflect.MessageDescriptor) (weight int, err error) {
	for weight = messageWeight; len(data) > 0; {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return 0, protowire.ParseError(size)
		}
		field := of.Fields().ByNumber(number)
		var content []byte
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			content, _ = protowire.ConsumeBytes(data[tag:])
		}
		switch {
		case field != nil && field.Message() != nil:
			inner, err := weigh(content, field.Message())
			if err != nil {
				return 0, err
			}
			weight += inner
		case field != nil && field.IsPacked():
			weight += valueWeight * max(1, countVarints(content))
		default:
			weight += valueWeight + size
		}
		if data = data[size:]; weight > maxWeight {
			return 0, fmt.Errorf("it would take more than %d MB of memory", maxWeight>>20)
		}
	}
	return weight, nil
}

func countVarints(packed []byte) (n int) {
	for _, b := range packed {
		if b < 0x80 {
			n++
		}
	}
	return n
}

// decode fills m, and reports what is wrong with it. It shortens texts that are only
// there to be read.
func decode(data []byte, m proto.Message) error {
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, m); err != nil {
		return err
	}
	switch m := m.(type) {
	case *wire.Batch:
		return checkBatch(m)
	case *wire.Sample:
		return checkRecords(m.Records, wire.MaxNumber)
	case *wire.Commit:
		for _, change := range m.Changes {
			if err := checkChange(change); err != nil {
				return err
			}
		}
	case *wire.Report:
		m.Waiting, m.Failure = cut(m.Waiting, maxText), cut(m.Failure, maxText)
	case *wire.Logs:
		m.Lines = m.Lines[:min(len(m.Lines), maxLines)]
		for _, l := range m.Lines {
			l.Text = cut(l.Text, maxText)
			l.Operator, l.Peer, l.Level = cut(l.Operator, maxLabel), cut(l.Peer, maxLabel), cut(l.Level, maxLabel)
		}
	}
	return nil
}

func checkChange(c *wire.Change) error {
	if c.Unit == nil || c.Unit.Floor > c.Unit.Next || c.Unit.Next > wire.MaxNumber {
		return errors.New("a change needs a unit whose floor and end are in order and in range")
	}
	for _, k := range c.Keys {
		if err := record.Validate([]byte(k.Key)); err != nil {
			return fmt.Errorf("a key: %w", err)
		}
		if len(k.State) == 0 {
			continue
		}
		if err := record.Validate(k.State); err != nil {
			return fmt.Errorf("a key's state: %w", err)
		}
	}
	return checkRecords(c.Outputs, c.Unit.Next)
}

// checkRecords holds records to the rules of a batch that ends before the given offset.
func checkRecords(records *wire.Records, end uint64) error {
	if proto.Size(records) == 0 {
		return nil
	}
	return checkBatch(&wire.Batch{To: end, Records: records})
}

func checkBatch(m *wire.Batch) error {
	packed := m.Records
	batch, err := lane.Unpack(m)
	m.Records = packed // which Unpack takes out
	// One text on the wire can serve every record, and is copied for each later on.
	texts := 0
	for _, r := range batch.Records {
		texts += len(r.Meta) + len(r.Port)
	}
	if texts > maxWeight {
		return errors.New("the records' metas and ports are too long")
	}
	return err
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
