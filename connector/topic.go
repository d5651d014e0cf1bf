package connector

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// maxTopic is well within the 4 KB that nats-server allows a protocol line.
const maxTopic = 1024

// A Topic says where a sink publishes each record.
type Topic struct {
	rule     TopicRule
	template template.Template
	escape   template.Escaper
}

// Topic returns that of a sink that has passed CheckTemplate. A {field} stays within its
// level, and `topic_from` may name any topic but a broker's own.
func (rule TopicRule) Topic(s *Settings) Topic {
	if from := s.Option(topology.KeyTopicFrom.Name); from != "" {
		return Topic{rule, template.Template{Texts: []string{"", ""}, Fields: []template.Field{template.ParseField(from)}}, wholeTopic}
	}
	return Topic{rule, s.Template(s.Topics[0]), template.Level(rule.Reserved)}
}

func wholeTopic(_ string, value template.Value) (string, error) {
	topic, err := value.Scalar()
	switch {
	case strings.HasPrefix(topic, "$"):
		return "", errors.New("starts with $, as only a broker's own topics do")
	case HasControl(topic):
		return "", errors.New("has a control character")
	}
	return topic, err
}

// HasControl reports whether text has a character on which a broker may hang up.
func HasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Noncharacter_Code_Point) })
}

// Varies reports whether the topic depends on the record.
func (t Topic) Varies() bool { return t.template.Varies() }

// Of returns a record's topic. Its error is Rejected.
func (t Topic) Of(r record.Record) (string, error) {
	topic, err := t.template.Fill(r, t.escape)
	switch {
	case err != nil:
	case len(topic) > maxTopic:
		err = fmt.Errorf("it would have %d bytes, and the limit is %d", len(topic), maxTopic)
	case t.Varies() && !t.rule.Syntax.MatchString(topic):
		err = fmt.Errorf("%s is not %s", Quote(topic), t.rule.Advice)
	default:
		return topic, nil
	}
	return "", Rejected(fmt.Errorf("the %s cannot be made: %w", t.rule.Key, err))
}
