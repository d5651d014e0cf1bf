package connector

import (
	"regexp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A TopicRule is the syntax of a broker's topics in one role.
type TopicRule struct {
	Key    string // `topic` or `subject`
	Syntax *regexp.Regexp
	Advice string // follows "TOPIC is not "
}

// CheckFilters finds the topics of a source that a broker would only hang up on.
func (rule TopicRule) CheckFilters(s *Settings, complain Complain) {
	for _, topic := range s.Topics {
		if topic == "" || !rule.Syntax.MatchString(topology.WithoutReferences(topic)) {
			complain(rule.Key, "%s is not %s", Quote(topic), rule.Advice)
		}
	}
}

var anyBraces = regexp.MustCompile(`\$?\{[^{}]*\}`)

// CheckTemplate checks the topic of a sink, which may have {field}s.
func (rule TopicRule) CheckTemplate(s *Settings, complain Complain) {
	for _, topic := range s.Topics {
		switch plain := anyBraces.ReplaceAllString(topology.WithoutReferences(topic), "x"); {
		case !rule.Syntax.MatchString(plain):
			complain(rule.Key, "%s is not %s", Quote(topic), rule.Advice)
		case strings.ContainsAny(plain, "{}") || strings.Contains(topic, "{}"):
			complain("", "%s has a brace that names no field; write {name}, or {a.b} for a nested one", Quote(topic))
		}
	}
	if len(s.Topics) > 1 {
		complain("", "a sink publishes to one topic or subject; make a sink for each")
	}
}

// Quote returns the start of a setting in quotes, for a message.
func Quote(text string) string { return `"` + record.Excerpt([]byte(text)) + `"` }

// Takeover is the Competes of a source whose session has a name that the user chose.
const Takeover = "it states a `client_id`, and takes over from any other reader that has it"
