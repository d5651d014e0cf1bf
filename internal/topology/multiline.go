package topology

import "regexp"

// KeyMultiline is a key of every source that may read lines.
var KeyMultiline = Key{
	Name: "multiline", Type: Custom, Common: true, Verbatim: true,
	Doc:    "`{start: REGEX}` [joins each line](files.md#records-of-several-lines) that does not match to the one before. It is for the format `lines`",
	Schema: `{"type": "object", "required": ["start"], "additionalProperties": false, "properties": {"start": {"$ref": "#/$defs/text"}}}`,
	Parse: func(v Value, c *Connector) {
		if _, given := v.v.member("start"); !given {
			v.Mismatch(`like {start: '^\d{4}-'}, with the expression that matches a record's first line`)
			return
		}
		v.Mapping(map[string]func(Value){"start": func(v Value) {
			c.Multiline = v.Text()
			if _, err := regexp.Compile(c.Multiline); err != nil {
				v.v.report.add(v.v.Line, "%v; write it in Go's syntax, which has no lookahead, and in single quotes", err)
			}
		}})
	},
	Unused: func(c *Connector) string {
		return when(c.Format != FormatLines, "joins lines of text; add `format: lines`, or remove it")
	},
}
