package topology

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// HideInFile returns the text of the file that t was loaded from, with the placeholders
// that Hide would give t. Comments and layout stay. It does not change t.
func (t *Topology) HideInFile(name string, data []byte) ([]byte, error) {
	r := &report{file: name}
	isJSON := strings.EqualFold(filepath.Ext(name), ".json")
	root := readTree(r, data, isJSON)
	if r.failed() {
		return nil, r.err()
	}
	text := strings.Join(r.lines, "\n")
	edits := map[span]string{} // several settings may be aliases of one value
	h := t.newHider()
	for _, op := range t.Operators {
		if op.Remote() == nil {
			continue
		}
		op.Remote().Edit(func(key, written string) string {
			hidden, n := h.hideSetting(op, key, written), settingNode(root, op, key)
			if hidden == written || n != nil && t.newHider().hideSetting(op, key, n.Value) == n.Value { // the file may have been hidden before
				return written
			}
			if at, ok := scalarSpan(text, r.lines, n, written); ok {
				edits[at] = cmp.Or(edits[at], string(record.AppendQuoted(nil, []byte(hidden))))
			} else {
				r.add(max(op.Line, 1), "the secret in `%s:` of %s cannot be taken out of this text; write it on one line, in quotes", key, op.Name)
			}
			return written
		})
	}
	if len(edits) == 0 || r.failed() {
		return data, r.err()
	}
	for _, at := range slices.SortedFunc(maps.Keys(edits), func(a, b span) int { return b.from - a.from }) {
		text = text[:at.from] + edits[at] + text[at.to:]
	}
	return []byte(text), nil
}

// settingNode returns the value that one of op's settings was read from, or nil.
func settingNode(n *yaml.Node, op *Operator, key string) *yaml.Node {
	role := "lookup"
	if op.Source != nil {
		role = "source"
	} else if op.Sink != nil {
		role = "sink"
	}
	for _, step := range append([]string{"operators", op.Name, role}, strings.SplitN(key, ".", 2)...) {
		parent := n
		n = nil
		for key, child := range pairs(parent.Content) {
			if key.Value == step {
				n = child
			}
		}
		if n == nil {
			return nil
		}
	}
	return n
}

var (
	properties   = regexp.MustCompile(`^(?:[&!]\S*(?:\s|#.*)+)*`) // an anchor and a tag, at which a node's position points
	quotedScalar = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	blockHeader  = regexp.MustCompile(`^[|>].*`)
)

// scalarSpan finds where a scalar with that value is written. The YAML library says only where it starts.
func scalarSpan(text string, lines []string, n *yaml.Node, value string) (_ span, ok bool) {
	if n == nil || n.Value != value || n.Line > len(lines) || n.Column > utf8.RuneCountInString(lines[n.Line-1]) {
		return span{}, false
	}
	from := len(string([]rune(lines[n.Line-1])[:n.Column-1]))
	for _, line := range lines[:n.Line-1] {
		from += len(line) + 1
	}
	from += len(properties.FindString(text[from:]))
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quoted := quotedScalar.FindString(text[from:])
		return span{from, from + len(quoted)}, quoted != ""
	}
	// In any other style, the value's words stand as they are.
	rest := text[from+len(blockHeader.FindString(text[from:])):]
	for word := range strings.FieldsSeq(n.Value) {
		if rest, ok = strings.CutPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), word); !ok {
			break
		}
	}
	return span{from, len(text) - len(rest)}, ok
}
