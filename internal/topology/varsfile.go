package topology

// The text that is stored with a topology has the values of `--set` written into its `vars:`, so that
// it shows what is in force, and an edit of it keeps them.

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A document is a topology file that is being rewritten. Comments and layout stay.
type document struct {
	*filler
	root  *yaml.Node
	text  string
	edits map[span]string // several values may be aliases of one
}

func readDocument(name string, data []byte, set map[string]string) (*document, error) {
	r := &report{file: name}
	root := readTree(r, data, strings.EqualFold(filepath.Ext(name), ".json"))
	if r.failed() {
		return nil, r.err()
	}
	return &document{fillVars(r, root, set), root, strings.Join(r.lines, "\n"), map[span]string{}}, r.err()
}

// replace puts a JSON value in the place of a scalar, and reports whether it has found that.
func (d *document) replace(n *yaml.Node, json string) bool {
	at, ok := scalarSpan(d.text, d.lines, n, d.written(n))
	if ok && d.edits[at] == "" {
		d.edits[at] = json
	}
	return ok
}

// edited returns the text with its edits.
func (d *document) edited() []byte {
	text := d.text
	for _, at := range slices.SortedFunc(maps.Keys(d.edits), func(a, b span) int { return b.from - a.from }) {
		text = text[:at.from] + d.edits[at] + text[at.to:]
	}
	return []byte(text)
}

func quoteJSON(text string) string { return string(record.AppendQuoted(nil, []byte(text))) }

// SetInFile returns the text of a topology file that means, by itself, what data means with `--set`.
func SetInFile(name string, data []byte, set map[string]string) ([]byte, error) {
	if len(set) == 0 {
		return data, nil
	}
	d, err := readDocument(name, data, set)
	if err != nil || d.root.Kind != yaml.MappingNode { // which is for Load to report
		return data, err
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(set)) {
		v, json := d.vars[name], set[name]
		if v.tag == tagString {
			json = quoteJSON(json)
		}
		if v.entry == nil {
			added = append(added, quoteJSON(name)+": "+json)
		} else {
			d.replace(v.entry, json)
		}
	}
	switch vars := descend(d.root, "vars"); {
	case added == nil:
	case vars != nil:
		d.prepend(vars, added...)
	case d.isFlow(d.root) || strings.Contains(d.text, "\n..."):
		d.prepend(d.root, `"vars": {`+strings.Join(added, ", ")+"}")
	default: // at the end, so that the other lines keep their numbers
		d.text = strings.TrimSuffix(d.text, "\n") + "\n" + strings.Repeat(" ", d.root.Column-1) + "vars: {" + strings.Join(added, ", ") + "}\n"
	}
	edited := d.edited()
	again, err := readDocument(name, edited, nil)
	if err != nil || !maps.EqualFunc(d.vars, again.vars, func(a, b *variable) bool { return a.text == b.text && a.tag == b.tag }) {
		return nil, &Error{File: name, Message: "the values of --set cannot be written into this text, which is stored with the topology; give each a plain entry under `vars:`"}
	}
	return edited, nil
}

func (d *document) isFlow(mapping *yaml.Node) bool {
	return strings.HasPrefix(d.text[startOf(d.text, d.lines, mapping):], "{")
}

// prepend adds entries at the start of a mapping.
func (d *document) prepend(mapping *yaml.Node, entries ...string) {
	at := startOf(d.text, d.lines, mapping)
	separator := "\n" + strings.Repeat(" ", at-strings.LastIndexByte(d.text[:at], '\n')-1)
	if d.isFlow(mapping) {
		at, separator = at+1, ", "
	}
	if len(mapping.Content) > 0 {
		entries = append(entries, "")
	}
	d.edits[span{at, at}] = strings.Join(entries, separator)
}
