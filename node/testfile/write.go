package testfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Format returns the text of a test file that has the name, the given steps and the expectations of c.
func Format(c Case) string {
	var b strings.Builder
	fmt.Fprintf(&b, "cases:\n  - name: %s\n    given:\n", strconv.Quote(c.Name))
	for _, given := range c.Given {
		var steps []json.RawMessage
		for _, s := range given.Steps {
			text, _ := json.Marshal(s) // whose records are valid
			steps = append(steps, text)
		}
		writeList(&b, given.Operator, steps)
	}
	b.WriteString("    expect:\n")
	for _, e := range c.Expect {
		writeList(&b, e.Output, e.Records)
	}
	return b.String()
}

func writeList(b *strings.Builder, name string, values []json.RawMessage) {
	if fmt.Fprintf(b, "      %s:", word(name)); len(values) == 0 {
		b.WriteString(" []")
	}
	for _, value := range values {
		b.WriteString("\n        - " + flow(value))
	}
	b.WriteString("\n")
}

// flow writes JSON as YAML on one line. JSON itself would not do, since YAML has no surrogate pairs, and refuses some characters unescaped.
func flow(data []byte) string {
	var parts []string
	switch data[0] {
	case '{':
		for name, value := range record.Members(data) {
			parts = append(parts, flow(name)+": "+flow(value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case '[':
		for value := range record.Elements(data) {
			parts = append(parts, flow(value))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case '"':
		return word(strings.ToValidUTF8(string(record.AppendUnquoted(nil, data)), "\uFFFD"))
	}
	return string(data)
}

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	reservedWord = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off)$`)
)

func word(text string) string {
	if plainWord.MatchString(text) && !reservedWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
