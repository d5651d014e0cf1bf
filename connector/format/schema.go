package format

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// The JSON Schema of the rules that span several keys, for editors. The checks have the last word.

// A Rule is a JSON Schema.
type Rule = map[string]any

// Is returns the rule that a connector has a format, stated or by its extension.
func Is(format string) Rule {
	return anyOf(
		Rule{"required": []string{"format"}, "properties": Rule{"format": Rule{"const": format}}},
		Rule{"required": []string{"path"}, "properties": Rule{"format": false, "path": pathOf(format)}},
	)
}

// pathOf matches the paths that show one of some formats.
func pathOf(formats ...string) Rule {
	var endings []string
	for _, extension := range slices.Sorted(maps.Keys(formatOfExtension)) {
		if slices.Contains(formats, formatOfExtension[extension]) {
			var anyCase strings.Builder
			for _, c := range extension[1:] {
				anyCase.WriteString("[" + string(c) + strings.ToUpper(string(c)) + "]")
			}
			endings = append(endings, anyCase.String())
		}
	}
	return Rule{"pattern": `\.(` + strings.Join(endings, "|") + `)(\.[gG][zZ]|[.-][0-9]+|[.-]?\*)*$`}
}

func anyOf(rules ...Rule) Rule { return Rule{"anyOf": rules} }

// OnlyIf returns the rule that some keys are given only where one of the conditions holds.
func OnlyIf(keys []string, conditions ...Rule) Rule {
	absent := Rule{}
	for _, key := range keys {
		absent[key] = false
	}
	return anyOf(append(conditions, Rule{"properties": absent})...)
}

// SourceSchema returns the rules of SourceKeys, with a connector's own.
func SourceSchema(own ...Rule) string {
	return SinkSchema(append(own,
		OnlyIf([]string{"types"}, Is(topology.FormatCSV)),
		OnlyIf([]string{"multiline"}, Is(topology.FormatLines)),
		anyOf(Rule{"required": []string{"columns"}}, Rule{"properties": Rule{"header": Rule{"not": Rule{"const": false}}}}),
	)...)
}

// SinkSchema returns the rules of SinkKeys, with a connector's own.
func SinkSchema(own ...Rule) string {
	shown := anyOf(pathOf(slices.Collect(maps.Values(formatOfExtension))...), Rule{"const": "/dev/null"})
	text, _ := json.Marshal(Rule{"allOf": append(own, // which has only maps, lists and texts
		anyOf(Rule{"required": []string{"format"}}, Rule{"properties": Rule{"path": shown}}),
		OnlyIf([]string{"delimiter", "decimal", "header", "columns"}, Is(topology.FormatCSV)),
	)})
	return string(text)
}
