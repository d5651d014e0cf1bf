package topology

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A value is a node of the file that should become a setting. Its methods
// report a node of the wrong kind, and then return a zero.
type value struct {
	*yaml.Node
	report *report
	key    string         // what messages call it
	path   string         // below its operator
	lines  map[string]int // of its operator, by path
}

// A setters maps each key that a mapping may have to what stores its value.
type setters map[string]func(value)

// pairs yields the keys and values in the content of a mapping.
func pairs(content []*yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(content); i += 2 {
			if !yield(content[i], content[i+1]) {
				return
			}
		}
	}
}

// items returns the nodes of a list. Anything else stands for a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func (v value) child(n *yaml.Node, key, step string, line int) value {
	path := strings.TrimPrefix(v.path+"."+step, ".")
	v.lines[path] = line
	return value{n, v.report, key, path, v.lines}
}

// isText counts dates as text, since JSON has none. It leaves out numbers too
// large for the YAML library, which calls them text.
func (v value) isText() bool {
	tag := v.ShortTag()
	if v.isFilled() {
		return tag == tagString
	}
	return v.Kind == yaml.ScalarNode && (tag == tagString || tag == "!!timestamp") &&
		(v.Style != 0 || !record.IsNumber([]byte(v.Value)))
}

// isFilled reports whether the value comes from a var. A number then serves as text too, since
// `--set` has no quotes to tell them apart by.
func (v value) isFilled() bool { return v.report.fillings[v.Node] != nil }

func (v value) mismatch(want string) {
	found := quote(v.Value)
	switch {
	case v.Kind == yaml.MappingNode:
		found = "a mapping"
	case v.Kind == yaml.SequenceNode:
		found = "a list"
	case v.ShortTag() == tagNull || v.Value == "":
		found = "empty"
	case !v.isText():
		found = record.Excerpt([]byte(v.Value))
	}
	v.report.add(v.Line, "%s is %s; it must be %s", v.key, found, want)
}

// entries yields the keys and values of a mapping.
func (v value) entries() iter.Seq2[*yaml.Node, value] {
	return func(yield func(*yaml.Node, value) bool) {
		if v.Kind != yaml.MappingNode {
			v.mismatch("a mapping, with `key: value` on indented lines or in braces")
			return
		}
		for key, n := range pairs(v.Content) {
			if !yield(key, v.child(n, quote(key.Value), key.Value, key.Line)) {
				return
			}
		}
	}
}

// homes says where the keys belong that are most often put at the wrong level.
var homes = map[string]string{
	"from":     "on an operator, beside `script:` or `sink:`",
	"script":   "on an operator, under `operators:`",
	"on_error": "on an operator, beside `source:` or `script:`",
	"place":    "on an operator, beside `source:`, `script:` or `sink:`",
	"view":     "on an operator, beside `source:`, `script:` or `sink:`",
	"query":    "on an operator, under `operators:`",
	"lateness": "inside `time:`",
	"idle":     "inside `time:`",
	"each":     "inside `place:`",
	"kind":     "inside `source:`",
	"rate":     "inside `source:`",
	"types":    "inside `source:`",
	"append":   "inside `sink:`",
	"type":     "inside `source:` or `sink:`",
	"path":     "inside `source:` or `sink:`",
	"format":   "inside `source:` or `sink:`",
}

func (v value) mapping(set setters) {
	for key, child := range v.entries() {
		if store := set[key.Value]; store != nil {
			store(child)
		} else if home := homes[key.Value]; home != "" {
			v.report.add(key.Line, "unknown key %s in %s; it belongs %s", child.key, v.key, home)
		} else {
			v.report.add(key.Line, "unknown key %s in %s; %s", child.key, v.key, suggest.Remedy(key.Value, slices.Sorted(maps.Keys(set))))
		}
	}
}

func (v value) text() string {
	switch {
	case (v.isText() || v.isFilled()) && v.Value != "":
		return v.Value
	case v.Kind == yaml.ScalarNode && v.ShortTag() != tagNull && v.Value != "":
		v.mismatch("text, so put it in quotes")
	default:
		v.mismatch("text")
	}
	return ""
}

func (v value) texts() (texts []string) {
	for i, n := range items(v.Node) {
		texts = append(texts, v.child(n, v.key, strconv.Itoa(i), n.Line).text())
	}
	return texts
}

func (v value) oneOf(choices ...string) string {
	text := v.text()
	if text != "" && !slices.Contains(choices, text) {
		v.report.add(v.Line, "%s cannot be %s; %s", v.key, quote(text), suggest.Remedy(text, choices))
	}
	return text
}

func (v value) boolean() bool {
	if v.ShortTag() != tagBool {
		v.mismatch("true or false")
	}
	return strings.EqualFold(v.Value, "true")
}

// leadingZero matches what YAML parsers variously read as octal or decimal.
var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]`)

// exactNumber returns the value as a JSON number, with every digit of an integer.
func (v value) exactNumber() (string, bool) {
	if v.Kind != yaml.ScalarNode || v.isText() || leadingZero.MatchString(v.Value) {
		return "", false
	}
	if record.IsNumber([]byte(v.Value)) {
		return v.Value, true
	}
	if integer, ok := new(big.Int).SetString(v.Value, 0); ok {
		return integer.String(), true
	}
	number, err := strconv.ParseFloat(v.Value, 64)
	text := strconv.FormatFloat(number, 'g', -1, 64)
	return text, err == nil && record.IsNumber([]byte(text))
}

func (v value) number(want string, allowed func(float64) bool) float64 {
	text, ok := v.exactNumber()
	number, err := strconv.ParseFloat(text, 64)
	if !ok || err != nil || !allowed(number) {
		v.mismatch(want)
		return 0
	}
	return number
}

// count returns a whole number from 1 to limit.
func (v value) count(limit int) int {
	return int(v.number("a whole number from 1 to "+strconv.Itoa(limit), func(n float64) bool {
		return n == math.Trunc(n) && 1 <= n && n <= float64(limit)
	}))
}

var durationSyntax = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$`)

var days = regexp.MustCompile(`[0-9.]+d`)

// parseDuration reads a time such as 500ms, 1m30s or 2d.
func parseDuration(text string) (d time.Duration, ok bool) {
	d, err := time.ParseDuration(days.ReplaceAllStringFunc(text, func(term string) string {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(term, "d"), 64)
		return strconv.FormatFloat(n*24, 'f', -1, 64) + "h"
	}))
	return d, err == nil && (text == "0" || durationSyntax.MatchString(text))
}

func (v value) duration() time.Duration {
	d, ok := parseDuration(v.Value)
	if !ok || d < time.Millisecond {
		v.mismatch("a time of at least 1ms with its unit, such as 500ms, 10s, 2m or 1d")
	}
	return d
}

// appendJSON keeps the order of keys and the digits of numbers.
func (v value) appendJSON(dst []byte) []byte {
	inner := func(n *yaml.Node, key string) value { return value{Node: n, report: v.report, key: key} }
	comma := func(dst []byte, i int) []byte { return append(dst, ","[:min(i, 1)]...) }
	switch {
	case v.Kind == yaml.MappingNode:
		dst = append(dst, '{')
		for i := 0; i < len(v.Content); i += 2 {
			key := v.Content[i].Value
			dst = append(record.AppendQuoted(comma(dst, i), []byte(key)), ':')
			dst = inner(v.Content[i+1], quote(key)).appendJSON(dst)
		}
		return append(dst, '}')
	case v.Kind == yaml.SequenceNode:
		dst = append(dst, '[')
		for i, n := range v.Content {
			dst = inner(n, v.key).appendJSON(comma(dst, i))
		}
		return append(dst, ']')
	case v.isText():
		return record.AppendQuoted(dst, []byte(v.Value))
	case v.ShortTag() == tagNull:
		return append(dst, "null"...)
	case v.ShortTag() == tagBool:
		return strconv.AppendBool(dst, v.boolean())
	}
	number, ok := v.exactNumber()
	if !ok {
		v.mismatch("in quotes if it is text, or else a finite number with no leading zero")
	}
	return append(dst, number...)
}

// member returns the text of a key in a mapping, and whether it is there.
func (v value) member(name string) (string, bool) {
	for key, n := range pairs(v.Content) {
		if key.Value == name {
			return n.Value, true
		}
	}
	return "", false
}

// only is mapping for the keys of one kind. Those of another are not misplaced, but wrong.
func (v value) only(kind string, set setters) {
	for key, child := range v.entries() {
		switch store := set[key.Value]; {
		case store != nil:
			store(child)
		case key.Value == "on_error" || key.Value == "place" || key.Value == "from":
			v.report.add(key.Line, "unknown key %s in %s; it belongs beside %[2]s", child.key, v.key)
		case key.Value == "lateness" || key.Value == "idle":
			v.report.add(key.Line, "unknown key %s in %s; it belongs %s", child.key, v.key, homes[key.Value])
		default:
			v.report.add(key.Line, "unknown key %s in the %s; %s", child.key, kind, suggest.Remedy(key.Value, slices.Sorted(maps.Keys(set))))
		}
	}
}

// secret is text, and never repeats the value in a message.
func (v value) secret() string {
	if !v.isText() && !v.isFilled() || v.Value == "" {
		v.report.add(v.Line, "%s must be text; write it in quotes, or as \"${NAME}\" to take it from the environment or the mesh's secrets", v.key)
	}
	return v.Value
}

func (v value) names() []string {
	names := v.texts()
	if len(names) == 0 || len(union(names, nil)) < len(names) {
		v.mismatch("at least one name, and each once")
	}
	return names
}
