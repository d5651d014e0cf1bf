package topology

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// The keys that say what a message holds.

// The formats that only messages have.
const (
	FormatText   = "text"   // the whole message is one string
	FormatBinary = "binary" // the same, of its bytes in base64
	FormatForm   = "form"   // application/x-www-form-urlencoded
)

// MessageFormats are the choices of KeyFormat.
var MessageFormats = []string{FormatJSON, FormatJSONL, FormatLines, FormatText, FormatBinary}

// The keys of connectors that carry messages. All but KeyFormat are for sinks.
var (
	KeyFormat = Key{
		Name: "format", Choices: MessageFormats, Common: true, Field: func(c *Connector) any { return &c.Format },
		Doc: "[What a message holds](#messages): `json`, the default, `jsonl`, `lines`, `text` or `binary`",
	}
	KeyPayload = Key{
		Name: "payload", Common: true, Doc: "The one field to send, in place of the record",
		Parse: func(v Value, c *Connector) {
			c.SetOption("payload", v.Field())
			v.imply(c, FormatText)
		},
		Unused: func(c *Connector) string { return when(c.Body != nil, "and `body:` both say what to send; remove one") },
	}
	KeyBody = Key{
		Name: "body", Type: Custom, Template: true, Common: true, Schema: `{"type": ["string", "object", "array"], "minLength": 1}`,
		Doc: "What to send in place of the record: text or a structure, with [`{field}`](#templates) in its strings",
		Parse: func(v Value, c *Connector) {
			if c.Body = v.Template(); v.v.Kind == yaml.ScalarNode {
				v.imply(c, FormatText)
			}
		},
	}
	KeyTopicFrom = Key{
		Name: "topic_from", Common: true, Doc: "The field that holds the whole topic or subject, such as `META('topic')`",
		Parse: StoreField("topic_from"),
	}
)

// StoreField returns the Parse of a key whose value names a field, and is kept among the Options.
func StoreField(key string) func(Value, *Connector) {
	return func(v Value, c *Connector) { c.SetOption(key, v.Field()) }
}

// KeyFields returns a key that lists fields. Remote.Fields reads it.
func KeyFields(name, doc string) Key {
	return Key{Name: name, Doc: doc, Type: Names, Parse: func(v Value, c *Connector) {
		names := v.Names()
		if slices.ContainsFunc(names, func(name string) bool { return name != "" && !template.ParseField(name).Valid() }) {
			v.Mismatch("names of fields without braces, with a.b for a nested one")
		}
		c.SetOption(name, strings.Join(names, "\n"))
	}}
}

// Fields returns those that a key of KeyFields lists.
func (c *Remote) Fields(key string) (fields []template.Field) {
	for line := range strings.Lines(c.Option(key)) {
		fields = append(fields, template.ParseField(strings.TrimSuffix(line, "\n")))
	}
	return fields
}

// Names returns one text or a list of them: at least one, and each once.
func (v Value) Names() []string { return v.v.names() }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// imply sets a sink's format, unless the file has stated one.
func (v Value) imply(c *Connector, format string) {
	if _, stated := v.v.lines[RoleSink+".format"]; !stated {
		c.Format = format
	}
}

// Field returns the name of a field, as template.ParseField takes it.
func (v Value) Field() string {
	if v.IsMapping() || v.Text() != "" && !template.ParseField(v.v.Value).Valid() {
		v.Mismatch("the name of a field without braces, or a.b for a nested one")
		return ""
	}
	return v.v.Value
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// Template returns text or a structure as JSON.
func (v Value) Template() json.RawMessage {
	if n := v.v; n.Kind == yaml.ScalarNode && jsonStart.MatchString(n.text()) && template.Parse(WithoutReferences(n.Value)).Varies() {
		n.report.add(n.Line, "%s is JSON inside a text, where a field's quotes would break it; write it as a structure, such as {text: \"{field}\"}", n.key)
	}
	return v.v.appendJSON(nil)
}
