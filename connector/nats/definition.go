package nats

import (
	"regexp"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the NATS source and sink.
func Definitions() []connector.Definition {
	subjects := func(s *connector.Settings) any { return &s.Topics }
	url := topology.KeyURL("`nats://`, `tls://`, `ws://` or `wss://`. Commas separate the servers of a cluster", "nats", "tls", "ws", "wss")
	shared := []connector.Key{
		{
			Name: "stream", Field: func(s *connector.Settings) any { return &s.Stream },
			Doc: "Uses JetStream. The connector waits until this stream exists",
		},
		topology.KeyToken.Described("In place of `username` and `password`"),
		topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyFormat,
	}
	shared = append(shared, credentialKeys...)
	return []connector.Definition{{
		Type: "nats", Doc: "Subscribes to NATS.", Schema: `{"anyOf": [{"required": ["subject"]}, {"required": ["stream"]}]}`,
		Keys: append([]connector.Key{url, {
			Name: "subject", Type: topology.Texts, Field: subjects,
			Doc: "One or a list, with `*` and `>`; from a stream, a list needs nats-server 2.10. Scripts see `ctx.meta.topic`",
		}, {
			Name: "client_id", Field: func(s *connector.Settings) any { return &s.ClientID },
			Doc: "Names its consumer of the stream",
		}}, shared...),
		Check: checkSource, Abilities: sourceAbilities, NewReceiver: NewSource,
	}, {
		Type: "nats", Doc: "Publishes to NATS.",
		Keys: append([]connector.Key{url, {
			Name: "subject", Type: topology.Texts, Template: true, Implied: "Or `topic_from`", Field: subjects, Schema: `{"maxItems": 1}`,
			Doc: "Where to publish; `{field}` is taken from the record",
		}, topology.KeyTopicFrom, topology.KeyPayload, topology.KeyBody, topology.KeyTimeout}, shared...),
		Check: checkSink, Schema: subjectRule.SinkSchema(), NewSender: NewSink,
	}}
}

var (
	filterRule = connector.TopicRule{
		Key: "subject", Syntax: regexp.MustCompile(`^((\*|[^.*>\s]+)\.)*(\*|>|[^.*>\s]+)$`),
		Advice: "a subject to subscribe to; write words with dots between, where * stands for one and a last > for the rest",
	}
	subjectRule = connector.TopicRule{
		Key: "subject", Syntax: regexp.MustCompile(`^[^.*>\s]+(\.[^.*>\s]+)*$`), Reserved: ".*> $",
		Advice: "a subject to publish to; write words with dots between, and {field} in place of * or >",
	}
)

func checkSink(s *connector.Settings, complain connector.Complain) {
	checkCredentials(s, complain)
	subjectRule.CheckTemplate(s, complain)
}

func checkSource(s *connector.Settings, complain connector.Complain) {
	checkCredentials(s, complain)
	filterRule.CheckFilters(s, complain)
	if len(s.Topics) == 0 && s.Stream == "" {
		complain("", "the nats source has neither `subject:` nor `stream:`; add one, or both")
	}
}

func sourceAbilities(s *connector.Settings) connector.Abilities {
	a := connector.Abilities{Session: s.Stream != ""}
	if a.Session && s.ClientID != "" {
		a.Competes = connector.Takeover
	}
	return a
}
