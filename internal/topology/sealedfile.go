package topology

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// HideInFile returns the text of the file that t was loaded from, with its values of `--set`, and with the
// placeholders that Hide would give t. Comments and layout stay. It does not change t.
func (t *Topology) HideInFile(name string, data []byte) ([]byte, error) {
	data, err := SetInFile(name, data, t.set)
	if err != nil {
		return nil, err
	}
	d, err := readDocument(name, data, nil)
	if err != nil {
		return nil, err
	}
	h := t.newHider()
	for _, op := range t.Operators {
		if op.Remote() == nil {
			continue
		}
		op.Remote().Edit(func(key, setting string) string {
			before := &hider{texts: map[string]string{}, taken: slices.Clip(h.taken)}
			hidden, n := h.hideSetting(op, key, setting), settingNode(d.root, op, key)
			if hidden == setting || n != nil && t.newHider().hideSetting(op, key, n.Value) == n.Value { // the file may have been hidden before
				return setting
			}
			if was := d.fillings[n]; was != nil { // its vars stay if none of them is a part of a secret
				kept := before.hideSetting(op, key, was.written)
				filled := &yaml.Node{Value: kept}
				if d.fill(filled, key == "url", true); filled.Value == hidden {
					hidden = kept
				}
			}
			if n == nil || n.Value != setting || !d.replace(n, quoteJSON(hidden)) {
				d.add(max(op.Line, 1), "the secret in `%s:` of %s cannot be taken out of this text; write it on one line, in quotes", key, op.Name)
			}
			return setting
		})
	}
	if d.failed() {
		return data, d.err()
	}
	return d.withoutSpentVars()
}

// withoutSpentVars returns the edited text, less the values of the vars that it does not use. Secrets were
// made of those, or would be but for a --set.
func (d *document) withoutSpentVars() ([]byte, error) {
	after, err := readDocument(d.file, d.edited(), nil)
	if err != nil {
		return nil, err
	}
	for name, v := range after.vars {
		if !v.used && !after.replace(v.entry, `"***"`) {
			after.add(v.entry.Line, "the secret in %s cannot be taken out of this text; write it on one line, in quotes", quote(name))
		}
	}
	return after.edited(), after.err()
}

// settingNode returns the value that one of op's settings was read from, or nil.
func settingNode(root *yaml.Node, op *Operator, key string) *yaml.Node {
	role := "lookup"
	if op.Source != nil {
		role = RoleSource
	} else if op.Sink != nil {
		role = RoleSink
	}
	return descend(root, append([]string{"operators", op.Name, role}, strings.SplitN(key, ".", 2)...)...)
}

var (
	properties   = regexp.MustCompile(`^(?:[&!]\S*(?:\s|#.*)+)*`) // an anchor and a tag, at which a node's position points
	quotedScalar = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	blockHeader  = regexp.MustCompile(`^[|>].*`)
)

// startOf returns where a node is written, or the end of the text if its position is not in that.
func startOf(text string, lines []string, n *yaml.Node) int {
	if n.Line > len(lines) || n.Column > utf8.RuneCountInString(lines[n.Line-1]) {
		return len(text)
	}
	from := len(string([]rune(lines[n.Line-1])[:n.Column-1]))
	for _, line := range lines[:n.Line-1] {
		from += len(line) + 1
	}
	return from + len(properties.FindString(text[from:]))
}

// scalarSpan finds where a scalar with that value is written. The YAML library says only where it starts.
func scalarSpan(text string, lines []string, n *yaml.Node, value string) (_ span, ok bool) {
	from := startOf(text, lines, n)
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quoted := quotedScalar.FindString(text[from:])
		return span{from, from + len(quoted)}, quoted != ""
	}
	// In any other style, the value's words stand as they are.
	rest := text[from+len(blockHeader.FindString(text[from:])):]
	for word := range strings.FieldsSeq(value) {
		if rest, ok = strings.CutPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), word); !ok {
			break
		}
	}
	return span{from, len(text) - len(rest)}, ok
}
