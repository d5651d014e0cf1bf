package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/wlsp2p/wlsp2p/connector"
)

// noteBytes keeps the metadata of an offset within a broker's default of 4,096.
const noteBytes = 4000

// A transactor writes each record once.
//
// Its progress goes into the same transaction, as the metadata of a consumer group's offset, which needs no
// topic of its own. That offset counts the transactions. A long progress goes on in further groups.
//
// Every instance of a sink has the same transactional id. Taking it ends the transaction of the last producer and
// fences that, so the progress that is read afterwards is final. An old instance that takes it back reads a
// higher generation there, and stops.
type transactor struct {
	*producer
	id       string // of the transactions, and of the first group
	pid      int64
	epoch    int16
	number   int64 // of the last transaction
	progress string
}

func (t *transactor) Claim(ctx context.Context, fence connector.Fence) (string, error) {
	t.id = "wlsp2p." + strings.ReplaceAll(fence.Name, "/", ".")
	// The library lets only a member of a group commit offsets, so we send those requests ourselves, in the form that all brokers take.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	if err := t.connect(kgo.TransactionalID(t.id), kgo.TransactionTimeout(t.dialer.timeout+5*time.Second), kgo.MaxVersions(versions)); err != nil {
		return "", err
	}
	err := t.client.within(ctx, func(ctx context.Context) (err error) {
		if err := t.client.Ping(ctx); err != nil {
			return fmt.Errorf("cannot reach the brokers: %w", err)
		}
		if t.pid, t.epoch, err = t.client.ProducerID(ctx); err != nil {
			return fmt.Errorf("cannot begin transactions as %s, which `transactions: false` would do without: %w", t.id, err)
		}
		return t.load(ctx, fence)
	})
	return t.progress, err
}

func (t *transactor) group(part int) string {
	if part == 0 {
		return t.id
	}
	return fmt.Sprint(t.id, ".", part)
}

// load reads what store has written.
func (t *transactor) load(ctx context.Context, fence connector.Fence) error {
	t.number, t.progress = 0, ""
	for part, parts := 0, 1; part < parts; part++ {
		offsets, err := t.client.admin.FetchOffsets(kadm.RequireStable(ctx), t.group(part))
		if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return fmt.Errorf("cannot read its position from the group %s: %w", t.group(part), err)
		}
		var last kadm.Offset // each topic has its own
		offsets.Each(func(o kadm.OffsetResponse) {
			if o.At > last.At {
				last = o.Offset
			}
		})
		if part == 0 && last.At == 0 {
			return nil
		}
		var generation int64
		head, text, _ := strings.Cut(last.Metadata, ";")
		if _, err := fmt.Sscanf(head, "generation %d parts %d", &generation, &parts); err != nil || part > 0 && last.At != t.number {
			return connector.Fatal(fmt.Errorf("its position in the group %s is damaged; deploy with --fresh", t.group(part)))
		} else if generation > fence.Generation {
			return connector.ErrFenced
		}
		t.number, t.progress = last.At, t.progress+text
	}
	return nil
}

func (t *transactor) Commit(ctx context.Context, fence connector.Fence, items []connector.Item, progress string) error {
	if t.client == nil || t.topics > maxTopics {
		if err := t.reclaim(ctx, fence); err != nil {
			return err
		}
	}
	return t.client.within(ctx, func(ctx context.Context) error {
		messages, err := t.messages(ctx, items)
		if err != nil {
			return err
		}
		if err = t.transact(ctx, messages, fence, progress); err != nil {
			_ = t.client.EndTransaction(ctx, kgo.TryAbort) // so that readers need not wait; else the next claim does it
			return errors.Join(err, t.Close())
		}
		t.number, t.progress = t.number+1, progress
		return nil
	})
}

// reclaim makes a new client where the engine expects no new claim.
func (t *transactor) reclaim(ctx context.Context, fence connector.Fence) error {
	had := t.progress
	progress, err := t.Claim(ctx, fence)
	if err == nil && progress != had {
		err = errors.New("another instance of the sink has written meanwhile")
	}
	return err
}

func (t *transactor) transact(ctx context.Context, messages []*kgo.Record, fence connector.Fence, progress string) error {
	if err := t.client.BeginTransaction(); err != nil {
		return err
	}
	if err := cmp.Or(t.produce(ctx, messages)...); err != nil {
		return err
	}
	parts := slices.Collect(slices.Chunk([]byte(progress), noteBytes))
	for i, part := range parts {
		note := fmt.Sprintf("generation %d parts %d;%s", fence.Generation, len(parts), part)
		if err := t.store(ctx, t.group(i), messages[0].Topic, note); err != nil {
			return fmt.Errorf("cannot store its position in the group %s: %w", t.group(i), err)
		}
	}
	return t.client.EndTransaction(ctx, kgo.TryCommit)
}

// store uses the producer id of the claim, so it fails if the library has got another since.
func (t *transactor) store(ctx context.Context, group, topic, note string) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = t.id, t.pid, t.epoch, group
	added, err := add.RequestWith(ctx, t.client)
	if err != nil {
		return err
	} else if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
		return err
	}
	offset := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	offset.Offset, offset.Metadata = t.number+1, &note
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = t.id, t.pid, t.epoch, group
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
	committed, err := commit.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	for _, topic := range committed.Topics {
		for _, partition := range topic.Partitions {
			return kerr.ErrorForCode(partition.ErrorCode)
		}
	}
	return errors.New("the broker's answer is empty")
}
