package topology

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A {field} or a ${NAME} in a key that does not fill it in is a mistake, and is never taken as it stands.

// likelyField leaves out the braces of a pattern such as {a,b}.csv.
var likelyField = regexp.MustCompile(`\{(?:[\pL_][\pL\d_.-]*|\$|(?i:meta)\([^{}]*\))\}`)

// setChecked stores a value that a file gives for k, and checks its braces. No message repeats
// the value, which may be a secret.
func (k Key) setChecked(v value, c *Connector, file string) {
	mistakes, references := len(v.report.mistakes), len(c.references())
	if k.Template {
		if v.checkQuoted(v.Node); len(v.report.mistakes) > mistakes {
			return
		}
	}
	if k.set(v, c, file); len(v.report.mistakes) > mistakes {
		return
	}
	filled := len(c.references()) > references
	for _, n := range scalars(v.Node) {
		plain := WithoutReferences(n.Value)
		switch mistake := template.Check(plain); {
		case !filled && referencesIn(n.Value) != nil && !k.Verbatim:
			v.report.add(n.Line, "`%s:` cannot take ${%s} from the environment or from a secret; write its value", k.Name, referencesIn(n.Value)[0])
		case k.Template && mistake != nil:
			v.report.add(n.Line, "`%s:` %v", k.Name, mistake)
		case !k.Template && !k.Verbatim && k.Type != Secret && likelyField.MatchString(plain):
			v.report.add(n.Line, "`%s:` is the same for every record here, so a {field} in it has no effect; remove it, or write ${NAME} for a variable", k.Name)
		}
	}
}

// checkQuoted reports a {field} outside quotes, which YAML reads as a mapping.
func (v value) checkQuoted(n *yaml.Node) {
	if n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) == 2 && n.Content[1].ShortTag() == tagNull && n.Content[1].Value == "" {
		v.report.add(n.Line, "YAML takes the braces of a {field} in %s for its own; put it in quotes", v.key)
	}
	for _, child := range n.Content {
		v.checkQuoted(child)
	}
}

// scalars returns those at or below n, without the keys of mappings.
func scalars(n *yaml.Node) (found []*yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		return []*yaml.Node{n}
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			found = append(found, scalars(child)...)
		}
	}
	return found
}

// CheckURLTemplate finds the mistakes in a `url` that may have {field}s.
func CheckURLTemplate(c *Connector, complain Complain) {
	t := template.Parse(WithoutReferences(c.URL))
	switch {
	case slices.ContainsFunc(t.Texts, func(text string) bool { return strings.ContainsAny(text, "{}") }):
		complain("url", "`url:` %v", template.ErrStrayBrace)
	case t.Varies() && strings.Contains(t.With(""), "#"):
		complain("url", "`url:` has a #, and what follows that is never sent; write it as %%23")
	case !strings.HasPrefix(c.URL, "${") && !t.FixedHost():
		complain("url", "%v", template.ErrHost)
	}
}
