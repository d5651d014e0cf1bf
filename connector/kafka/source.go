package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wlsp2p/wlsp2p/connector"
)

const (
	// lookEvery is how often a source looks for new partitions, and so finds out whether the brokers are there.
	lookEvery = 5 * time.Second
	// patience is how long the other partitions wait for one that is behind.
	patience = 10 * time.Second

	fetchBytes = 8 << 20 // from one broker at a time
	// fetchWait is also how long a partition that is resumed may wait for the next request.
	fetchWait = 500 * time.Millisecond
)

type source struct {
	connector.Env
	checkpoint // after all that is in the batch or before it
	batch
	dialer    dialer
	start     connector.Start
	lookEvery time.Duration
	room      int  // mergeBytes, but for tests
	stuck     bool // it has reached the brokers, and then failed to read
}

// NewSource returns a source that has not yet connected.
func NewSource(env connector.Env) (_ connector.Receiver, err error) {
	s := &source{Env: env, lookEvery: lookEvery, room: mergeBytes}
	if s.dialer, err = newDialer(env); err != nil {
		return nil, err
	}
	if s.start, err = env.Start(); err != nil {
		return nil, err
	}
	s.format, err = newFormat(env)
	return s, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) (err error) {
	if s.queue == nil { // later the queue may hold more than its checkpoint says
		if s.checkpoint, err = parseCheckpoint(queue.Checkpoint()); err != nil {
			return err
		}
		s.queue = queue
	}
	err = s.consume(ctx)
	return errors.Join(err, s.flush(ctx))
}

// A reading is what a source does with one client.
type reading struct {
	*source
	*client
	partitions []*partition
	named      map[partitionName]*partition
	detail     string // for `status`
}

type partitionName struct {
	topic  string
	number int32
}

func (s *source) consume(ctx context.Context) error {
	c, err := s.dialer.dial(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // or a partition that ends with a transaction would always seem to be behind
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxWait(fetchWait), kgo.MaxDecompressBatchBytes(256<<20),
	)
	if err != nil {
		return err
	}
	defer c.close()
	r := &reading{source: s, client: c, named: map[partitionName]*partition{}}
	for looked, flowed := (time.Time{}), time.Now(); ctx.Err() == nil; {
		if time.Since(looked) >= s.lookEvery {
			if err := c.within(ctx, r.look); err != nil {
				return err
			}
			if err := s.flush(ctx); err != nil { // so that `start: end` is not worked out again, later
				return err
			}
			if looked = time.Now(); !s.stuck {
				s.Health.OK(r.detail)
			}
		}
		waited := slices.ContainsFunc(r.partitions, func(p *partition) bool { return len(p.waiting) > 0 })
		if err := r.fetch(ctx, looked.Add(s.lookEvery)); err != nil {
			s.stuck = true
			return err
		}
		if waited && time.Since(flowed) > patience {
			for _, p := range r.partitions {
				p.end = p.fetched // until its next fetch
			}
		}
		flows, err := r.deliver(ctx)
		if s.stuck = err != nil; s.stuck {
			return err
		}
		if s.Health.OK(r.detail); flows || !waited {
			flowed = time.Now()
		}
	}
	return ctx.Err()
}

// look begins to read the partitions that are new.
func (r *reading) look(ctx context.Context) error {
	request := newMetadataRequest(r.Spec.Topics)
	answer, err := request.RequestWith(ctx, r.Client)
	if err != nil {
		return fmt.Errorf("cannot reach the brokers: %w", err)
	}
	var failure error
	for _, found := range answer.Topics {
		added, err := r.locate(ctx, r.client, found, func(number int32) bool { return r.named[partitionName{*found.Topic, number}] != nil })
		failure = cmp.Or(failure, err) // the others must still get their start
		offsets := map[int32]kgo.Offset{}
		for _, p := range added {
			r.partitions, r.named[partitionName{p.topic, p.number}] = append(r.partitions, p), p
			offsets[p.number] = kgo.NewOffset().At(p.Next).WithEpoch(p.Epoch)
		}
		if added != nil {
			r.UpdateFetchMaxBytes(fetchBytes, int32(min(max(fetchBytes/len(r.partitions), 64<<10), 1<<20)))
			r.AddConsumePartitions(map[string]map[int32]kgo.Offset{*found.Topic: offsets})
		}
	}
	r.detail = "reads " + english.Plural(len(r.partitions), "partition", "")
	return failure
}

func newMetadataRequest(topics []string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

// deliver queues the messages whose turn it is, and reports whether there were any.
func (r *reading) deliver(ctx context.Context) (flows bool, _ error) {
	for p, m := range merge(r.partitions) {
		if err := r.take(ctx, p, m); err != nil {
			return false, err
		}
		flows = true
	}
	return flows, r.flush(ctx)
}

// fetch waits for messages, until a deadline at the latest.
func (r *reading) fetch(ctx context.Context, deadline time.Time) (failure error) {
	for _, p := range r.partitions {
		if full := p.bytes > r.room/len(r.partitions); full && !p.paused {
			p.paused = true
			r.PauseFetchPartitions(map[string][]int32{p.topic: {p.number}})
		} else if !full && p.paused {
			p.paused = false
			r.ResumeFetchPartitions(map[string][]int32{p.topic: {p.number}})
		}
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	r.PollFetches(ctx).EachPartition(func(fetch kgo.FetchTopicPartition) {
		p := r.named[partitionName{fetch.Topic, fetch.Partition}]
		loss, lost := errors.AsType[*kgo.ErrDataLoss](fetch.Err)
		switch {
		case p == nil && ctx.Err() != nil:
		case p == nil:
			failure = cmp.Or(fetch.Err, failure)
		case fetch.Err == nil:
			p.add(fetch.FetchPartition)
		case lost:
			if loss.ResetTo < p.Next {
				r.Health.Notice("%v has lost the offsets %d to %d, which were read; the source goes on with what has replaced them", p, loss.ResetTo, p.Next-1)
			}
			*p.position, r.moved = position{min(loss.ResetTo, p.Next), -1}, true
			fallthrough
		default: // the next client brings the position within the log
			failure = fmt.Errorf("cannot read %v: %w", p, fetch.Err)
		}
	})
	return failure
}
