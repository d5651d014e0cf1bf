package topology

// A var is a ${NAME} that is filled in while the file is read, from `--set` or else from `vars:`.
// Any other name is left for the daemon that runs the connector; see secret.go.

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A variable is an entry of `vars:`, a value of `--set`, or both.
type variable struct {
	text, tag string     // of its value, with the vars before it filled in
	entry     *yaml.Node // its value under `vars:`, or nil
	needs     []*variable
	used      bool
}

// A filler fills vars into the tree of one file.
type filler struct {
	*report
	vars  map[string]*variable
	later []string // the names that `vars:` has yet to define
	bytes int      // that it has filled in
}

// A filling is how a scalar was written before vars were filled into it.
type filling struct {
	written string
	shifts  []shift
}

// A shift is one reference: where it was written, and where its value stands.
type shift struct{ written, filled span }

// fillVars changes the tree in place. It leaves alone a file that has no vars, in which a
// ${NAME} outside connectors is plain text.
func fillVars(r *report, root *yaml.Node, set map[string]string) *filler {
	f, declared := &filler{report: r, vars: map[string]*variable{}}, descend(root, "vars")
	if declared == nil && len(set) == 0 || root.Kind != yaml.MappingNode {
		return f
	}
	r.fillings = map[*yaml.Node]*filling{}
	for name, text := range set {
		f.vars[name] = &variable{text: text, tag: tagOf(text)}
	}
	if declared != nil {
		f.declare(value{Node: declared, report: r, key: `"vars"`, lines: map[string]int{}})
	}
	if r.failed() {
		return f
	}
	f.walk(root, nil)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if v := f.vars[name]; v.entry == nil && !v.used && !r.failed() {
			r.add(0, "--set %s: the topology has no ${%[1]s} outside code; %s", name, suggest.Remedy(name, f.namesIn(root)))
		}
	}
	return f
}

// descend returns the value at a path of keys, or nil.
func descend(n *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return n
	}
	for key, child := range pairs(n.Content) {
		if key.Value == path[0] && n.Kind == yaml.MappingNode {
			return descend(child, path[1:]...)
		}
	}
	return nil
}

// tagOf returns the type of a value from the command line.
func tagOf(text string) string {
	switch {
	case record.IsNumber([]byte(text)):
		return tagFloat
	case text == "true" || text == "false":
		return tagBool
	}
	return tagString
}

// declare reads `vars:`. A value of `--set` takes the type of the one that it replaces.
func (f *filler) declare(vars value) {
	for key := range vars.entries() {
		f.later = append(f.later, key.Value)
	}
	for key, v := range vars.entries() {
		if f.failed() {
			return
		}
		name, tag := key.Value, v.ShortTag()
		if f.later = f.later[1:]; v.isText() {
			tag = tagString
		} else if tag != tagBool {
			tag = tagFloat
		}
		switch set := f.vars[name]; {
		case !IsVariable(name):
			f.add(key.Line, "%s cannot name a var; use letters, digits and _, and start with a letter", quote(name))
		case v.Kind != yaml.ScalarNode || v.ShortTag() == tagNull:
			v.mismatch(`text, a number, true or false; write "" for empty text`)
		case set != nil && tag != tagString && set.tag != tag:
			f.add(key.Line, "--set %s: the value is not of the same kind as %s; to allow any text, put that in quotes", name, v.Value)
		case set != nil:
			set.entry, set.tag = v.Node, tag
		default:
			made := &variable{entry: v.Node}
			n := yaml.Node{Tag: tag, Value: v.Value, Line: v.Line}
			made.needs = f.fill(&n, schemeSyntax.MatchString(n.Value), true)
			made.text, made.tag, f.vars[name] = n.Value, n.Tag, made
		}
	}
}

// walk fills in all that lies at or below a path.
func (f *filler) walk(n *yaml.Node, path []string) {
	inOperator := func(keys ...string) bool {
		return len(path) > 2 && path[0] == "operators" && slices.Contains(keys, path[2])
	}
	switch {
	case f.failed(), inOperator("code"), slices.Equal(path, []string{"vars"}):
	case n.Kind == yaml.ScalarNode:
		inConnector := inOperator(RoleSource, RoleSink, "lookup")
		for _, v := range f.fill(n, inConnector && path[len(path)-1] == "url", inConnector) {
			v.use()
		}
	case n.Kind == yaml.MappingNode:
		for key, child := range pairs(n.Content) {
			f.walk(key, path)
			f.walk(child, append(path, key.Value))
		}
		(&expander{report: f.report}).merge(n.Content) // which reports keys that have become the same
	default:
		for _, child := range n.Content {
			f.walk(child, path)
		}
	}
}

func (v *variable) use() {
	if !v.used {
		v.used = true
		for _, needed := range v.needs {
			needed.use()
		}
	}
}

// fill fills in one scalar, and returns the vars that it names. One that is only a reference takes the
// var's type. If the scalar is open, other references stay for a daemon to fill in.
func (f *filler) fill(n *yaml.Node, isURL, open bool) (needs []*variable) {
	var b strings.Builder
	was, end := &filling{written: n.Value}, 0
	for _, at := range reference.FindAllStringSubmatchIndex(n.Value, -1) {
		b.WriteString(n.Value[end:at[0]])
		end = at[1]
		text, name := n.Value[at[0]:end], n.Value[max(at[2], 0):max(at[3], 0)]
		switch v := f.vars[name]; {
		case v != nil:
			if text, needs = v.text, append(needs, v); isURL && EscapedInURL(n.Value, b.String()) && referencesIn(text) == nil {
				text = template.EscapeURL(text)
			}
		case slices.Contains(f.later, name):
			f.add(n.Line, "${%s} is defined further down; move it above this line", name)
		case !open && text == "$${":
			text = "${"
		}
		if f.bytes += len(text); f.bytes > maxExpanded {
			f.add(n.Line, "with its vars filled in, the file exceeds the limit of %d MiB; move large data into a file that a script imports", maxExpanded>>20)
			return nil
		}
		if !open && name != "" && referencesIn(text) != nil {
			f.add(n.Line, "${%s} has no value here, since only connectors can take one from the environment or from a secret; "+
				"add it to `vars:`, give it with --set, or write $${ for a plain ${", referencesIn(text)[0])
		}
		was.shifts = append(was.shifts, shift{span{at[0], end}, span{b.Len(), b.Len() + len(text)}})
		b.WriteString(text)
	}
	if was.shifts == nil {
		return nil
	}
	n.Tag = tagString
	if len(needs) == 1 && isReference(n.Value) {
		n.Tag = needs[0].tag
	}
	n.Value, f.fillings[n] = b.String()+n.Value[end:], was
	return needs
}

// namesIn lists the names that `--set` could have meant.
func (f *filler) namesIn(root *yaml.Node) (names []string) {
	for _, n := range scalars(root) {
		names = append(names, referencesIn(f.written(n))...)
	}
	return union(names, nil)
}

// written returns a scalar as the file has it.
func (r *report) written(n *yaml.Node) string {
	if was := r.fillings[n]; was != nil {
		return was.written
	}
	return n.Value
}

// origin returns the offset in the written text of one in the filled text. All of a value comes from
// the start of its reference.
func (was *filling) origin(offset int) int {
	for _, s := range slices.Backward(was.shifts) {
		if offset >= s.filled.to {
			return s.written.to + offset - s.filled.to
		} else if offset >= s.filled.from {
			return s.written.from
		}
	}
	return offset
}
