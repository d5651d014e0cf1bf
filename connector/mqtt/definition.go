package mqtt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the MQTT source and sink.
func Definitions() []connector.Definition {
	topics := func(s *connector.Settings) any { return &s.Topics }
	url := topology.KeyURL("`mqtt://` or `ws://`, and with TLS `mqtts://` or `wss://`. `tcp://`, `ssl://` and `tls://` work too",
		"mqtt", "mqtts", "tcp", "ssl", "tls", "ws", "wss")
	shared := []connector.Key{{
		Name: "qos", Type: connector.Integer, Max: 1, Want: "0 or 1", Default: "1", Field: func(s *connector.Settings) any { return &s.QoS },
		Doc: "1 or 0. Messages published at QoS 2 arrive at 1",
	}, {
		Name: "client_id", Field: func(s *connector.Settings) any { return &s.ClientID },
		Doc: "A source's default is `wlsp2p.TOPOLOGY.OPERATOR`. Set it if two meshes run a topology of one name against one broker",
	}, topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyFormat}

	return []connector.Definition{{
		Type: "mqtt", Doc: "Subscribes to an MQTT broker.",
		Keys: append([]connector.Key{url, {
			Name: "topic", Type: topology.Texts, Required: true, Field: topics,
			Doc: "One or a list, with `+`, `#`, `$share/GROUP/`, and a broker's own prefixes, such as EMQX's `$queue/`",
		}}, shared...),
		Check: filterRule.CheckFilters, Abilities: sourceAbilities, NewReceiver: NewSource,
	}, {
		Type: "mqtt", Doc: "Publishes to an MQTT broker.",
		Keys: append([]connector.Key{url, {
			Name: "topic", Type: topology.Texts, Template: true, Implied: "Or `topic_from`", Field: topics, Schema: `{"maxItems": 1}`,
			Doc: "Where to publish; `{field}` is taken from the record",
		}, {
			Name: "retain", Type: connector.Boolean, Field: func(s *connector.Settings) any { return &s.Retain },
			Doc: "Has the broker keep the last message of each topic",
		}, {
			Name: keyRetainFrom, Parse: topology.StoreField(keyRetainFrom), Doc: "The field that says whether to, such as `META('retained')`. Without it, `retain` holds",
		}, {
			Name: keyPropertiesFrom, Parse: topology.StoreField(keyPropertiesFrom),
			Doc: "The field that holds the message's [properties](#what-a-message-brings), such as `META('properties')`. A record may lack it",
		}, topology.KeyTopicFrom, topology.KeyPayload, topology.KeyBody, topology.KeyTimeout}, shared...),
		Check: topicRule.CheckTemplate, Schema: topicRule.SinkSchema(), NewSender: NewSink,
	}}
}

const (
	keyRetainFrom     = "retain_from"
	keyPropertiesFrom = "properties_from"
)

var (
	filterRule = connector.TopicRule{
		Key: "topic", Syntax: regexp.MustCompile(`^((\+|[^/+#]*)/)*(\+|#|[^/+#]*)$`),
		Advice: "a topic to subscribe to; + and # each stand for a whole level, and # comes last",
	}
	topicRule = connector.TopicRule{
		Key: "topic", Syntax: regexp.MustCompile(`^[^+#]+$`), Reserved: "/+#$",
		Advice: "a topic to publish to, which has no + or #; {field} stands for one level",
	}

	// sharingPrefixes are MQTT's, and EMQX's own.
	sharingPrefixes = []string{"$share", "$queue", "$exclusive"}
)

func sourceAbilities(s *connector.Settings) connector.Abilities {
	for _, topic := range s.Topics {
		if prefix, _, _ := strings.Cut(topic, "/"); slices.Contains(sharingPrefixes, prefix) {
			return connector.Abilities{Session: true, Competes: "it subscribes to " + topic + ", whose messages each go to only one reader"}
		}
	}
	if s.ClientID != "" {
		return connector.Abilities{Session: true, Competes: connector.Takeover}
	}
	return connector.Abilities{Session: true}
}
