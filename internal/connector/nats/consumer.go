package nats

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	window = 8192 // messages that may await our acknowledgement
	suffix = 8    // random characters in a consumer's name

	// madeBy is a consumer's description, which later releases will read too.
	madeBy = "wlsp2p: instance %d of incarnation %s"
)

// replaceConsumer makes a consumer for this link alone. An old one would send
// what it had under way only after a delay, and out of order.
func (s *source) replaceConsumer(l *link, stream jetstream.Stream) (jetstream.Consumer, error) {
	prefix := strings.ReplaceAll(s.ClientID(), ".", "~") + "~"
	config := jetstream.ConsumerConfig{
		Durable: prefix + rand.Text()[:suffix], Description: fmt.Sprintf(madeBy, s.Instance, s.Incarnation),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Hour, MaxAckPending: window,
	}
	if subjects := s.Spec.Topics; len(subjects) == 1 { // servers before 2.10 know only this form
		config.FilterSubject = subjects[0]
	} else {
		config.FilterSubjects = subjects
	}
	old, err := s.earlierConsumers(l, stream, prefix)
	if err != nil {
		return nil, err
	}
	deleteOld := func() (err error) {
		for _, name := range old {
			err = errors.Join(err, stream.DeleteConsumer(l.alive, name))
		}
		return err
	}

	// Where acknowledging deletes, the consumer must hold on to all that is not
	// yet committed. A work queue admits one consumer at a time, and a stream
	// with interest retention drops its messages when it has none.
	switch stream.CachedInfo().Config.Retention {
	case jetstream.LimitsPolicy:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, s.at.Sequence+1
	case jetstream.InterestPolicy:
		consumer, err := stream.CreateOrUpdateConsumer(l.alive, config)
		if err != nil {
			return nil, err
		}
		return consumer, deleteOld()
	}
	if err := deleteOld(); err != nil {
		return nil, err
	}
	return stream.CreateOrUpdateConsumer(l.alive, config)
}

// earlierConsumers names those that this source has made. It fails if one is a
// later instance's: then this one has been replaced, and has not heard of it.
func (s *source) earlierConsumers(l *link, stream jetstream.Stream, prefix string) (names []string, err error) {
	consumers := stream.ListConsumers(l.alive)
	for c := range consumers.Info() {
		if !strings.HasPrefix(c.Name, prefix) || len(c.Name) != len(prefix)+suffix {
			continue
		}
		var instance uint64
		var incarnation string
		_, _ = fmt.Sscanf(c.Config.Description, madeBy, &instance, &incarnation) // one that does not say is no later
		if incarnation == s.Incarnation && instance > s.Instance {
			err = fmt.Errorf("a later instance of the source has made %s; if none is running, as after a restore from a backup, delete that consumer", c.Name)
		}
		names = append(names, c.Name)
	}
	return names, errors.Join(err, consumers.Err())
}
