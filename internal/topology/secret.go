package topology

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A setting of a network connector may refer to a variable of the daemon that
// runs it, or to a secret of the mesh, as ${NAME}. A topology holds only the reference.

const (
	variableName = `[A-Za-z_]\w*`
	sealedName   = SealedPrefix + `[\w.-]+`
)

// reference also matches $${, which stands for ${, and a ${ that is malformed.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:(` + variableName + `|` + sealedName + `)\})?`)

// IsVariable reports whether ${name} refers to a variable.
func IsVariable(name string) bool {
	return isReference("${"+name+"}") && !strings.HasPrefix(name, SealedPrefix)
}

func isReference(text string) bool {
	match := reference.FindStringSubmatch(text)
	return match != nil && match[0] == text && match[1] != ""
}

// Substitute replaces each reference in text by what value gives for its name and
// for all that stands before it in the result.
func Substitute(text string, value func(name, before string) string) string {
	var b strings.Builder
	end := 0
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		b.WriteString(text[end:at[0]])
		if end = at[1]; at[2] < 0 {
			b.WriteString("${")
		} else {
			b.WriteString(value(text[at[2]:at[3]], b.String()))
		}
	}
	return b.String() + text[end:]
}

var hasUser = regexp.MustCompile(`^[a-z]+://[^/?#]*@`)

// EscapedInURL reports whether the reference that follows before stands in the user, the password or
// the query of a URL, where its value is escaped. Anywhere else it may be a part with a structure of
// its own, or the whole.
func EscapedInURL(url, before string) bool {
	return hasUser.MatchString(url) && !strings.Contains(before, "@") || strings.Contains(before, "?")
}

// Edit returns a copy of c in which edit has replaced each text that may hold
// references. It is told the key of the text.
func (c Remote) Edit(edit func(key, text string) string) Remote {
	c.URL, c.Listen = edit("url", c.URL), edit("listen", c.Listen)
	c.Username, c.Password, c.Token = edit("username", c.Username), edit("password", c.Password), edit("token", c.Token)
	c.TLS = TLS{edit("tls.ca", c.TLS.CA), edit("tls.cert", c.TLS.Cert), edit("tls.key", c.TLS.Key)}
	c.ClientID, c.Stream, c.Table = edit("client_id", c.ClientID), edit("stream", c.Stream), edit("table", c.Table)
	c.Topics, c.Headers = slices.Clone(c.Topics), maps.Clone(c.Headers)
	for i, topic := range c.Topics {
		c.Topics[i] = edit("topic", topic)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		c.Headers[name] = edit("headers."+name, c.Headers[name])
	}
	if len(c.Body) > 0 {
		c.Body = template.EditStrings(c.Body, func(text string) string { return edit("body", text) })
	}
	c.Options, c.Secrets = maps.Clone(c.Options), maps.Clone(c.Secrets)
	for _, texts := range []map[string]string{c.Options, c.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			texts[name] = edit(name, texts[name])
		}
	}
	return c
}

// WithoutReferences returns text with a letter in place of each ${NAME}, for checks of its syntax.
func WithoutReferences(text string) string {
	return Substitute(text, func(_, _ string) string { return "x" })
}

// Variables lists the names that c refers to, those in placeholders included. It may be nil.
func (c *Remote) Variables() []string {
	if c == nil {
		return nil
	}
	return union(c.references(), nil)
}

// references is Variables with its repeats.
func (c *Remote) references() (names []string) {
	c.Edit(func(_, text string) string {
		names = append(names, referencesIn(text)...)
		return text
	})
	return names
}

func referencesIn(text string) (names []string) {
	Substitute(text, func(name, _ string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// Remote returns the settings of op's network connector or lookup, or nil.
func (op *Operator) Remote() *Remote {
	switch {
	case op.Source.isRemote():
		return &op.Source.Remote
	case op.Sink.isRemote():
		return &op.Sink.Remote
	case op.Lookup != nil:
		return &op.Lookup.Remote
	}
	return nil
}

func (c *Remote) checkReferences(r *report, op *Operator, path string) {
	c.Edit(func(key, text string) string {
		if slices.Contains(reference.FindAllString(text, -1), "${") {
			r.at(op, path+"."+key, "`%s:` has a ${ that names no variable; write ${NAME}, with letters, digits and _, or $${ for those two characters", key)
		}
		return text
	})
}
