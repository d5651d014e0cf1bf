package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wlsp2p/wlsp2p/connector"
)

const checkpointVersion = 1

// A checkpoint says where a source stands in each topic that it has ever looked for.
type checkpoint struct {
	Version int               `json:"kafka"`
	Topics  map[string]*topic `json:"topics"`
}

type topic struct {
	ID         string              `json:"id,omitempty"` // differs if it is deleted and made again
	Partitions map[int32]*position `json:"partitions"`
}

// A position is the offset of the next message, and the leader's epoch of the last, or -1.
type position struct {
	Next  int64 `json:"next"`
	Epoch int32 `json:"epoch"`
}

func parseCheckpoint(stored []byte) (c checkpoint, _ error) {
	if len(stored) == 0 {
		return checkpoint{checkpointVersion, map[string]*topic{}}, nil
	} else if json.Unmarshal(stored, &c) != nil || c.Version != checkpointVersion || c.Topics == nil {
		return checkpoint{}, connector.Fatal(connector.ErrForeignCheckpoint)
	}
	return c, nil
}

func (c checkpoint) encode() []byte {
	text, _ := json.Marshal(c) // which has only texts and numbers
	return text
}

// bounds are the offsets of a topic's partitions.
type bounds struct {
	first, end kadm.ListedOffsets
	stable     kadm.ListedOffsets // below which no transaction is open
	start      kadm.ListedOffsets // where `start` says to begin
}

func (s *source) boundsOf(ctx context.Context, c *client, name string, isNew bool) (b bounds, _ error) {
	var errs []error
	keep := func(offsets kadm.ListedOffsets, err error) kadm.ListedOffsets {
		errs = append(errs, err, offsets.Error())
		return offsets
	}
	b.first, b.end = keep(c.admin.ListStartOffsets(ctx, name)), keep(c.admin.ListEndOffsets(ctx, name))
	b.stable = keep(c.admin.ListCommittedOffsets(ctx, name))
	switch b.start = b.first; {
	case isNew && s.start.End:
		b.start = b.stable
	case isNew && !s.start.Time.IsZero():
		b.start = keep(c.admin.ListOffsetsAfterMilli(ctx, s.start.Time.UnixMilli(), name))
	}
	for _, err := range errs {
		if err != nil {
			return b, fmt.Errorf("cannot list the offsets of the topic %s: %w", name, err)
		}
	}
	return b, nil
}

// locate returns the partitions of a topic that this source is to read and does not yet, each with its position.
//
// `start` holds only for what was there when the source first looked. A topic or a partition
// that comes later is read from its beginning.
func (s *source) locate(ctx context.Context, c *client, found kmsg.MetadataResponseTopic, reads func(int32) bool) ([]*partition, error) {
	name, t, id := *found.Topic, s.Topics[*found.Topic], ""
	if found.TopicID != [16]byte{} { // which brokers before 2.8 lack
		id = kadm.TopicID(found.TopicID).String()
	}
	switch err := kerr.ErrorForCode(found.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		if t == nil {
			s.Topics[name], s.moved = &topic{Partitions: map[int32]*position{}}, true
		}
		return nil, fmt.Errorf("the topic %s does not exist", name)
	case err != nil:
		return nil, fmt.Errorf("the topic %s: %w", name, err)
	case t != nil && t.ID != "" && id != "" && t.ID != id:
		s.Health.Notice("the topic %s was deleted and made again; the source goes on from its start", name)
		t.ID, t.Partitions, s.moved = "", map[int32]*position{}, true
		return nil, fmt.Errorf("the topic %s is a new one", name) // and so needs a new client
	}
	var added []*partition
	for _, p := range found.Partitions {
		if s.Spec.Share.Has(int(p.Partition)) && !reads(p.Partition) {
			added = append(added, &partition{topic: name, number: p.Partition})
		}
	}
	if added == nil && t != nil {
		return nil, nil
	}
	b, err := s.boundsOf(ctx, c, name, t == nil)
	if err != nil {
		return nil, err
	}
	if t == nil {
		t = &topic{Partitions: map[int32]*position{}}
	}
	for _, p := range added {
		if err := s.place(p, t, b); err != nil {
			return nil, err
		}
	}
	t.ID, s.Topics[name], s.moved = id, t, true
	return added, nil
}

// place gives a partition its position, which it brings within what the log has.
func (s *source) place(p *partition, t *topic, b bounds) error {
	complete := true
	offset := func(offsets kadm.ListedOffsets) int64 {
		listed, ok := offsets.Lookup(p.topic, p.number)
		complete = complete && ok && listed.Offset >= 0
		return listed.Offset
	}
	first, end, stable, start := offset(b.first), offset(b.end), offset(b.stable), offset(b.start)
	if !complete {
		return fmt.Errorf("%v has no leader yet", p)
	}
	switch p.position = t.Partitions[p.number]; {
	case p.position == nil:
		p.position = &position{start, -1}
		t.Partitions[p.number] = p.position
	case p.Next < first:
		s.Health.Notice("%v has removed the offsets %d to %d before they were read; the source goes on behind them", p, p.Next, first-1)
		*p.position = position{first, -1}
	case p.Next > end:
		s.Health.Notice("%v has lost the offsets %d to %d, which were read; the source goes on at its end", p, end, p.Next-1)
		*p.position = position{end, -1}
	}
	p.fetched, p.end = p.Next, stable
	return nil
}
