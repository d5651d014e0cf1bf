package connector

import (
	"regexp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A TopicRule is the syntax of a broker's topics in one role.
type TopicRule struct {
	Key      string // `topic` or `subject`
	Syntax   *regexp.Regexp
	Advice   string // follows "TOPIC is not "
	Reserved string // the characters that a {field} may not bring into a sink's topic
}

// CheckFilters finds the topics of a source that a broker would only hang up on.
func (rule TopicRule) CheckFilters(s *Settings, complain Complain) {
	for _, topic := range s.Topics {
		if topic == "" || !rule.Syntax.MatchString(topology.WithoutReferences(topic)) {
			complain(rule.Key, "%s is not %s", Quote(topic), rule.Advice)
		}
	}
}

// CheckTemplate checks the topic of a sink, which may have {field}s, or give way to `topic_from`.
func (rule TopicRule) CheckTemplate(s *Settings, complain Complain) {
	for _, topic := range s.Topics {
		switch plain := template.Parse(topology.WithoutReferences(topic)).With("x"); {
		case !rule.Syntax.MatchString(plain):
			complain(rule.Key, "%s is not %s", Quote(topic), rule.Advice)
		case strings.ContainsAny(plain, "{}"):
			complain("", "%s %v", Quote(topic), template.ErrStrayBrace)
		}
	}
	switch from := s.Option(topology.KeyTopicFrom.Name); {
	case from == "" && len(s.Topics) == 0:
		complain("", "the %s sink has no `%s:`; add one, or `topic_from:` with the field that holds it", s.Type, rule.Key)
	case from != "" && len(s.Topics) > 0:
		complain(rule.Key, "`%s:` and `topic_from:` both say where to publish; remove one", rule.Key)
	}
	if len(s.Topics) > 1 {
		complain("", "a sink publishes to one topic or subject; make a sink for each")
	}
}

// SinkSchema is the Schema of a sink that CheckTemplate checks.
func (rule TopicRule) SinkSchema() string {
	return `{"oneOf": [{"required": ["` + rule.Key + `"]}, {"required": ["topic_from"]}]}`
}

// Quote returns the start of a setting in quotes, for a message.
func Quote(text string) string { return `"` + record.Excerpt([]byte(text)) + `"` }

// Takeover is the Competes of a source whose session has a name that the user chose.
const Takeover = "it states a `client_id`, and takes over from any other reader that has it"
