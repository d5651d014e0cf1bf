package topology

import (
	"regexp"
	"strings"
)

// The topics of MQTT and the subjects of NATS, as a source and as a sink may have them.
var (
	mqttFilter  = regexp.MustCompile(`^((\+|[^/+#]*)/)*(\+|#|[^/+#]*)$`)
	mqttTopic   = regexp.MustCompile(`^[^+#]+$`)
	natsFilter  = regexp.MustCompile(`^((\*|[^.*>\s]+)\.)*(\*|>|[^.*>\s]+)$`)
	natsSubject = regexp.MustCompile(`^[^.*>\s]+(\.[^.*>\s]+)*$`)
)

// checkTopics finds what a broker would only hang up on.
func (c *Connector) checkTopics(r *report, op *Operator, role string) {
	for _, topic := range c.Topics {
		plain := reference.ReplaceAllString(topic, "x")
		if role == "sink" {
			plain = placeholder.ReplaceAllString(plain, "x")
		}
		switch isMQTT := c.Type == TypeMQTT; {
		case isMQTT && role == "source" && (topic == "" || !mqttFilter.MatchString(plain)):
			r.at(op, role+".topic", "%s is not a topic to subscribe to; + and # each stand for a whole level, and # comes last", quote(topic))
		case isMQTT && role == "sink" && !mqttTopic.MatchString(plain):
			r.at(op, role+".topic", "%s is not a topic to publish to; write {field} in place of + or #", quote(topic))
		case !isMQTT && role == "source" && !natsFilter.MatchString(plain):
			r.at(op, role+".subject", "%s is not a subject to subscribe to; write words with dots between, where * stands for one and a last > for the rest", quote(topic))
		case !isMQTT && role == "sink" && !natsSubject.MatchString(plain):
			r.at(op, role+".subject", "%s is not a subject to publish to; write words with dots between, and {field} in place of * or >", quote(topic))
		case role == "sink" && (strings.ContainsAny(plain, "{}") || strings.Contains(topic, "{}")):
			r.at(op, role, "%s has a brace that names no field; write {name}, or {a.b} for a nested one", quote(topic))
		}
	}
}
