package connector

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxTopic is well within the 4 KB that nats-server allows a protocol line.
const maxTopic = 1024

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// Varies reports whether a sink's topic depends on the record.
func Varies(pattern string) bool { return placeholder.MatchString(pattern) }

// Topic fills each {field} of a sink's topic in from a record. What is reserved,
// invisible or a percent sign is percent-encoded, so a value stays within its level.
func Topic(pattern, reserved string, data []byte) (topic string, err error) {
	topic = placeholder.ReplaceAllStringFunc(pattern, func(field string) string {
		value := record.Lookup(data, field[1:len(field)-1])
		switch {
		case value == nil || string(value) == `""` || strings.IndexByte("n{[", value[0]) >= 0:
			err = fmt.Errorf("the topic needs text, a number or a boolean for %s, and the record has none", field)
			return ""
		case value[0] == '"':
			value = record.AppendUnquoted(nil, value)
		}
		return escape(string(value), reserved)
	})
	if len(topic) > maxTopic {
		err = fmt.Errorf("the record makes a topic of %d bytes, and the limit is %d", len(topic), maxTopic)
	}
	if err != nil {
		return "", Rejected(err)
	}
	return topic, nil
}

func escape(text, reserved string) string {
	var escaped []byte
	for _, r := range text {
		// Brokers keep the topics that start with $ to themselves.
		if unicode.IsPrint(r) && !strings.ContainsRune(reserved+"%$", r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, b := range []byte(string(r)) {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		}
	}
	return string(escaped)
}
