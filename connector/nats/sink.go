package nats

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// tooLargeForStream is JetStream's code for a message over max_msg_size.
const tooLargeForStream = 10054

type sink struct {
	server
	subject  connector.Topic
	encoder  connector.Encoder
	pipeline connector.Pipeline

	link     *link
	denials  chan error // of the link: the server may not have us publish to a subject
	heard    error      // the last of them that was read
	subjects []string   // that the stream takes
}

// NewSink returns a sink that publishes a message for each record. Its id is the
// Nats-Msg-Id, by which a stream drops repeats.
func NewSink(env connector.Env) (connector.Sender, error) {
	s, err := newServer(env)
	return &sink{server: s, subject: subjectRule.Topic(env.Spec), encoder: connector.NewEncoder(env.Spec, template.Text)}, err
}

func (s *sink) Connect(ctx context.Context) (err error) {
	_ = s.Close() // which cannot fail
	if s.link, err = s.connect(ctx); err != nil {
		return err
	}
	l, denials := s.link, make(chan error, connector.MaxItems)
	defer l.obey(ctx)()
	if s.Spec.Stream != "" {
		if err := s.readSubjects(); err != nil {
			return l.explain(err)
		}
	}
	s.denials, s.heard = denials, nil
	l.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if deniedSubject(err) == "" || len(denials) == cap(denials) {
			l.end(err)
			return
		}
		denials <- err
	})
	return nil
}

func (s *sink) readSubjects() error {
	stream, err := s.stream(s.link)
	if err == nil {
		s.subjects = stream.CachedInfo().Config.Subjects
	}
	return err
}

func (s *sink) Send(ctx context.Context, items []connector.Item) (int, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("the server has not answered in %v", s.timeout))
	defer cancel()
	defer s.link.obey(ctx)()
	n, err := s.pipeline.Send(items, s.send)
	return n, s.link.explain(err)
}

// send publishes items up to one that cannot be, and returns a verdict on each. Plain
// NATS confirms a message by answering a ping behind it.
func (s *sink) send(items []connector.Item) (verdicts []error) {
	var sent []published
	var unsent error
	for _, item := range items {
		p, err := s.publish(item)
		if unsent = err; err != nil {
			break
		}
		sent = append(sent, p)
	}
	denied, err := s.flush()
	if err != nil {
		return []error{err}
	}
	patience, cancel := context.WithTimeout(s.link.alive, s.timeout/2)
	defer cancel()
	for _, p := range sent {
		switch {
		case denied[p.subject]:
			verdicts = append(verdicts, s.blameSubject(fmt.Errorf("the server does not permit this user to publish to %s", p.subject)))
		case p.answer == nil:
			verdicts = append(verdicts, nil)
		default:
			verdicts = append(verdicts, s.await(patience, p))
		}
	}
	if s.link.js.PublishAsyncPending() > 0 { // which the client would wait for without end
		s.link.js.CleanupPublisher()
	}
	if unsent != nil {
		verdicts = append(verdicts, unsent)
	}
	return verdicts
}

// published is a message that is on its way.
type published struct {
	subject string
	answer  jetstream.PubAckFuture // nil without a stream
}

func (s *sink) publish(item connector.Item) (p published, err error) {
	if p.subject, err = s.subject.Of(item.Record); err != nil {
		return p, err
	}
	m := &nats.Msg{Subject: p.subject, Header: nats.Header{jetstream.MsgIDHeader: {item.ID}}}
	if m.Data, err = s.encoder.Encode(item.Record); err != nil {
		return p, err
	}
	if s.Spec.Stream == "" {
		err = s.link.PublishMsg(m)
	} else {
		p.answer, err = s.link.js.PublishMsgAsync(m, jetstream.WithExpectStream(s.Spec.Stream), jetstream.WithRetryAttempts(0))
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		err = connector.Rejected(fmt.Errorf("a record of %d bytes does not fit in the server's max_payload of %d", len(m.Data), s.link.MaxPayload()))
	}
	return p, err
}

// flush waits until the server has seen all that was published, and returns the subjects
// that it has denied. The client passes those on late, but knows the last at once.
func (s *sink) flush() (denied map[string]bool, err error) {
	if err := s.link.FlushTimeout(s.timeout); err != nil {
		return nil, err
	}
	denied = map[string]bool{}
	for last := s.link.LastError(); !errors.Is(s.heard, last); denied[deniedSubject(s.heard)] = true {
		select {
		case s.heard = <-s.denials:
		case <-s.link.alive.Done():
			return nil, context.Cause(s.link.alive)
		}
	}
	return denied, nil
}

// deniedSubject returns the subject that an error forbids us to publish to, if it does.
func deniedSubject(err error) string {
	_, quoted, _ := strings.Cut(err.Error(), "Permissions Violation for Publish to ")
	subject, _ := strconv.Unquote(quoted)
	return subject
}

// await returns the stream's verdict on a message. None comes for a subject that is
// not the stream's if another client listens to it, so that gets only some patience.
func (s *sink) await(patience context.Context, p published) (err error) {
	if s.takes(p.subject) {
		patience = s.link.alive
	}
	select {
	case <-p.answer.Ok():
		return nil
	case err = <-p.answer.Err():
	case <-patience.Done():
		if err = context.Cause(patience); len(p.answer.Ok()) > 0 {
			return nil
		}
	}
	if !s.takes(p.subject) && s.readSubjects() == nil && !s.takes(p.subject) { // they may have changed
		return s.blameSubject(fmt.Errorf("%s is not among the subjects of the stream %s", p.subject, s.Spec.Stream))
	}
	if err = fmt.Errorf("the stream %s does not take a message on %s: %w", s.Spec.Stream, p.subject, err); hasCode(err, tooLargeForStream) {
		return connector.Rejected(err)
	}
	return err
}

// blameSubject makes a refusal the record's fault, unless every record has that subject.
func (s *sink) blameSubject(err error) error {
	if s.subject.Varies() {
		return connector.Rejected(err)
	}
	return err
}

// takes reports whether a subject is one of the stream's.
func (s *sink) takes(subject string) bool { return matchesAny(s.subjects, subject) }

func (s *sink) Close() error {
	if s.link != nil {
		s.link.close()
		s.link = nil
	}
	return nil
}
