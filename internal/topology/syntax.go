package topology

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Limits on a topology file. The last two count an alias each time it is used.
const (
	maxFileSize = 1 << 20
	maxNesting  = 64
	maxValues   = 200_000
	maxExpanded = 4 << 20 // bytes of scalars
)

// The YAML tags of the values that JSON also has.
const (
	tagString = "!!str"
	tagFloat  = "!!float"
	tagBool   = "!!bool"
	tagNull   = "!!null"
)

// readTree returns the file's values as a tree with no aliases, merges or
// repeated keys, in which every key is a scalar. It is void if r has failed.
func readTree(r *report, data []byte, isJSON bool) *yaml.Node {
	data, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		r.add(1, "%v; save the file as UTF-8", err)
		return nil
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	lines := strings.Split(text, "\n")
	r.lines = lines
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) {
			r.add(i+1, "this line is not UTF-8 text, or holds a control character; save the file as plain UTF-8")
			return nil
		}
	}
	if strings.HasPrefix(text, "```") {
		r.add(1, "this is the fence of a Markdown code block; remove it, and the one at the end")
		return nil
	}
	var root *yaml.Node
	if isJSON && strings.TrimSpace(text) != "" {
		root = readJSON(r, []byte(text))
	} else {
		root = readYAML(r, text, lines)
	}
	if r.failed() {
		return nil
	}
	return (&expander{report: r}).expand(root, 0)
}

func isControl(r rune) bool { return r != '\t' && unicode.IsControl(r) }

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func readYAML(r *report, text string, lines []string) *yaml.Node {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root == nil {
				r.add(1, "the file is empty; %s", cmp.Or(r.ifEmpty, "describe the topology under `operators:`"))
			}
			return root
		case err != nil:
			explainYAML(r, err, lines)
			return nil
		case document.Content[0].ShortTag() == tagNull:
		case root != nil:
			r.add(document.Line, "a second YAML document starts here; keep one topology in a file")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

// bareValue matches a pattern, a URL or a ${NAME} that YAML reads as an alias or a collection.
var bareValue = regexp.MustCompile(`\bpath: +\*[^\w\s]|\{.*\b(path|url): +[^\s"',]*[\[{]|\{.*\w: +[\w/.:]*(\$|/|\.)\{`)

// explainYAML reports a syntax error. The library's line is often that of the
// enclosing block, so the search for a better one starts there.
func explainYAML(r *report, err error, lines []string) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	line, problem := max(line, 1), match[2]
	if i := slices.IndexFunc(lines[min(line-1, len(lines)):], bareValue.MatchString); i >= 0 && i < 2 {
		r.add(line+i, "YAML takes a leading *, and brackets or braces, for its own syntax; put the value that has them in quotes")
		return
	}
	if rest, ok := strings.CutPrefix(problem, "unknown anchor '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		for line < len(lines) && !strings.Contains(lines[line-1], "*"+name) {
			line++
		}
		r.add(line, "*%s refers to no anchor; define &%[1]s above it, or put the text in quotes", name)
		return
	}
	for i := max(line-2, 0); i < min(line+2, len(lines)); i++ {
		if strings.Contains(lines[i], ":\u00a0") || strings.HasPrefix(strings.TrimLeft(lines[i], " "), "\u00a0") {
			r.add(i+1, "this line has a no-break space, as text copied from a web page does; replace it with a plain one")
			return
		}
		if rest := strings.TrimLeft(lines[i], " "); strings.HasPrefix(rest, "\t") {
			r.add(i+1, "this line is indented with a tab, which YAML forbids; indent with spaces")
			return
		}
	}
	r.add(line, "invalid YAML on or after this line: %s; check the indentation, brackets and quotes", problem)
}

// readJSON does not go through the YAML parser, which refuses some JSON, such
// as escaped surrogate pairs.
func readJSON(r *report, data []byte) *yaml.Node {
	newline := []byte("\n")
	if bad, ok := errors.AsType[*record.SyntaxError](record.Validate(data)); ok {
		r.add(1+bytes.Count(data[:bad.Offset], newline), "invalid JSON: %v; JSON allows no comments or trailing commas, and needs double quotes", bad)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	line, counted := 1, int64(0)
	column, measured := 1, 0
	var next func() *yaml.Node
	next = func() *yaml.Node {
		token, _ := decoder.Token() // the data is valid
		line += bytes.Count(data[counted:decoder.InputOffset()], newline)
		passed := data[counted:decoder.InputOffset()]
		counted = decoder.InputOffset()
		start := int(counted) - len(bytes.TrimLeft(passed, " \t\n,:"))
		column, measured = advance(column, data[measured:start]), start
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: tagNull, Line: line, Column: column}
		switch token := token.(type) {
		case string:
			n.Tag, n.Value, n.Style = tagString, token, yaml.DoubleQuotedStyle
		case json.Number:
			n.Tag, n.Value = tagFloat, token.String()
		case bool:
			n.Tag, n.Value = tagBool, strconv.FormatBool(token)
		case json.Delim:
			n.Kind, n.Tag = yaml.SequenceNode, ""
			if token == '{' {
				n.Kind = yaml.MappingNode
			}
			for decoder.More() {
				n.Content = append(n.Content, next())
			}
			_, _ = decoder.Token() // the closing bracket
		}
		return n
	}
	return next()
}

// advance returns the column that follows text, which starts at column.
func advance(column int, text []byte) int {
	if i := bytes.LastIndexByte(text, '\n'); i >= 0 {
		column, text = 1, text[i+1:]
	}
	return column + utf8.RuneCount(text)
}

// An expander copies a tree, replacing aliases and merges by what they stand
// for, within the limits.
type expander struct {
	*report
	values, bytes int
}

func (e *expander) expand(n *yaml.Node, depth int) *yaml.Node {
	e.values++
	e.bytes += len(n.Value)
	switch {
	case e.failed():
		return n
	case depth > maxNesting:
		e.add(n.Line, "values nest deeper than the limit of %d; flatten them, and let no anchor refer to itself", maxNesting)
		return n
	case e.values > maxValues || e.bytes > maxExpanded:
		e.add(n.Line, "with its aliases expanded, the file exceeds the limit of %d values or %d MiB; move large data into a file that a script imports", maxValues, maxExpanded>>20)
		return n
	case n.Kind == yaml.AliasNode:
		return e.expand(n.Alias, depth)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		e.add(n.Line, "the YAML tag %s means nothing here; remove it, or put the text in quotes", n.Tag)
	}
	expanded := *n
	expanded.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		expanded.Content[i] = e.expand(child, depth+1)
	}
	if n.Kind == yaml.MappingNode && !e.failed() {
		expanded.Content = e.merge(expanded.Content)
	}
	return &expanded
}

// merge checks the keys of a mapping, and adds those of its `<<` entries that
// it does not set itself.
func (e *expander) merge(content []*yaml.Node) (merged []*yaml.Node) {
	lines := map[string]int{}
	var bases []*yaml.Node
	for key, value := range pairs(content) {
		switch {
		case key.Kind != yaml.ScalarNode:
			e.add(key.Line, "this key is not plain text; put it in quotes")
		case key.ShortTag() == "!!merge":
			bases = append(bases, items(value)...)
		case lines[key.Value] != 0:
			e.add(key.Line, "the key %s is already on line %d; remove or rename one", quote(key.Value), lines[key.Value])
		default:
			lines[key.Value] = key.Line
			merged = append(merged, key, value)
		}
	}
	for _, base := range bases {
		if base.Kind != yaml.MappingNode {
			e.add(base.Line, "`<<` merges only mappings; give it an alias of one")
			continue
		}
		for key, value := range pairs(base.Content) {
			if lines[key.Value] == 0 {
				lines[key.Value] = key.Line
				merged = append(merged, key, value)
			}
		}
	}
	return merged
}
