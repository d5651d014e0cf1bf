package connector

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Message is what came from outside in one piece. It is committed whole.
type Message struct {
	Records    []record.Record
	Checkpoint []byte // replaces the stored one, unless it is nil
	// Ack, if any, is called once the message is committed, in the order of the
	// messages, and perhaps after its connection is lost. It must not block for long.
	Ack func()

	unread  *work.Unread // if its one record is on the errors port
	awaited bool         // its sender waits for the commit
	warning string
	failure error
}

// size counts the meta once, since the records of a message share it.
func (m *Message) size() int {
	size := record.Size(m.Records)
	if len(m.Records) > 0 {
		size += len(m.Records[0].Meta)
	}
	if m.unread != nil {
		size += len(m.unread.Payload)
	}
	return size
}

// MaxMeta is the most bytes that a source puts into a meta beside the topic or the path. No lane or commit counts them.
const MaxMeta = 4 << 10

// Parse decodes a broker's message in the source's format. One that cannot be read
// follows `on_error`: it is set aside and acknowledged, or fails the topology once
// those before it are through.
func (e Env) Parse(topic string, payload []byte, ack func()) Message {
	return e.ParseWith(topic, nil, payload, ack)
}

// ParseWith is Parse for a message of which more is known than its topic. That goes into the
// meta, and is members of a JSON object, each with a comma before it, of at most MaxMeta bytes.
func (e Env) ParseWith(topic string, members, payload []byte, ack func()) Message {
	object := record.AppendQuoted(append(make([]byte, 0, 256), `{"topic":`...), []byte(topic[:min(len(topic), maxTopic)]))
	meta := string(append(append(object, members...), '}'))
	records, err := Reread(e.Spec, payload, meta)
	if len(topic) > maxTopic {
		err = fmt.Errorf("its topic has %d bytes, and the limit is %d", len(topic), maxTopic)
	}
	if err == nil {
		return Message{Records: records, Ack: ack}
	}
	located := fmt.Errorf("a message on %s cannot be read: %w", record.Excerpt([]byte(topic)), err)
	if !e.SkipErrors {
		return Message{failure: fmt.Errorf("%w: %s; %s", located, record.Excerpt(payload), onErrorAdvice)}
	}
	// The cause leaves the topic to the meta, so that equal payloads have equal causes.
	skipped := Skipped(fmt.Errorf("the message cannot be read: %w", err), payload, meta)
	return Message{Records: []record.Record{skipped}, Ack: ack, unread: unread(payload), warning: "skipped: " + located.Error()}
}

const onErrorAdvice = "`on_error: keep` would set it aside, and `on_error: skip` would pass over it"

// Unreadable returns the message for a server's answer that cannot be read, which
// follows `on_error`. The answer is kept but not quoted, since a page of errors may
// repeat the request's secrets.
func (e Env) Unreadable(err error, answer []byte) Message {
	if !e.SkipErrors {
		return Message{failure: fmt.Errorf("%w; %s", err, onErrorAdvice)}
	}
	return Message{Records: []record.Record{Skipped(err, nil, "")}, unread: unread(answer), warning: "skipped: " + err.Error()}
}

// Returned returns the message that only shows a payload on the errors port. Nothing
// is kept of it, since its sender has been told that it cannot be read.
func Returned(err error, payload []byte, meta string) Message {
	return Message{Records: []record.Record{Skipped(err, payload, meta)}, unread: &work.Unread{}}
}

// unread copies a payload. Even an empty one is not nil, which would say to keep nothing.
func unread(payload []byte) *work.Unread {
	kept := payload[:min(len(payload), record.MaxSize)]
	return &work.Unread{Payload: append([]byte{}, kept...), Cut: len(kept) < len(payload)}
}
