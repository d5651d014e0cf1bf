package mqtt

import "strings"

// mayBring reports whether a subscription to a filter could bring messages on a topic.
// Brokers have prefixes of their own, such as EMQX's $queue/ and $queue/NAME/, which
// are no part of the topics that they bring.
func mayBring(filter, topic string) bool {
	if !strings.HasPrefix(filter, "$") {
		return matches(filter, topic)
	}
	prefix, unprefixed, _ := strings.Cut(filter, "/")
	_, unnamed, named := strings.Cut(unprefixed, "/")
	switch prefix {
	case "$SYS":
		return matches(filter, topic)
	case "$share":
		return matches(unnamed, topic)
	}
	return !named || matches(filter, topic) || matches(unprefixed, topic) || matches(unnamed, topic)
}

func matches(filter, topic string) bool {
	for {
		want, filters, moreWanted := strings.Cut(filter, "/")
		level, levels, more := strings.Cut(topic, "/")
		switch {
		case want == "#":
			return true
		case want != "+" && want != level:
			return false
		case !more || !moreWanted:
			return more == moreWanted || filters == "#"
		}
		filter, topic = filters, levels
	}
}
