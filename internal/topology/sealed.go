package topology

// A secret that is written out in a topology never travels with it. Hide puts a
// placeholder in its place, such as ${sealed:db.password}, and Reveal undoes that on
// a daemon that has been given the text. A placeholder says where its text stood and
// nothing of what it was, so a description is of no use for guessing it.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// SealedPrefix starts the name in a placeholder. No variable's name can.
const SealedPrefix = "sealed:"

var (
	sealed           = regexp.MustCompile(`\$\$\{|\$\{(` + sealedName + `)\}`)
	notInPlaceholder = regexp.MustCompile(`[^\w.-]`)

	// The second form of a user part has a password that holds one of / ? # unescaped. Such a URL does not work, but is as secret.
	urlUser = regexp.MustCompile(`://([^/?#]*|[^/?#:\[]*:[^\d$/].*?)@`)

	// What may be read in the midst of a secret: a reference, a lookup's {field}, the words that introduce one,
	// and a separator on either side.
	plainInSetting = plain(`\$\{[^{}]*\}`)
	plainInLookup  = plain(`\$?\{[^{}]*\}`)
)

func plain(gap string) *regexp.Regexp {
	return regexp.MustCompile(`\$\$\{|(?:^(?:Bearer|Basic|Token) |(?:^|&)[\w.-]+=|[/:&])?` + gap)
}

// Hide replaces the secrets that are written out in t by placeholders. It returns
// their texts, by the names in those.
func (t *Topology) Hide() map[string]string {
	h := t.newHider()
	for _, op := range t.Operators {
		if remote := op.Remote(); remote != nil {
			*remote = h.hide(op)
		}
	}
	return h.texts
}

// Exposed reports whether a secret is written out in t.
func (t *Topology) Exposed() bool {
	h := t.newHider()
	for _, op := range t.Operators {
		if op.Remote() != nil {
			h.hide(op)
		}
	}
	return len(h.texts) > 0
}

// Placeholders lists the names in the placeholders of c, which may be nil.
func (c *Remote) Placeholders() []string {
	return slices.DeleteFunc(c.Variables(), func(name string) bool { return !strings.HasPrefix(name, SealedPrefix) })
}

// Reveal returns c as it was written, as far as text knows the names in its placeholders.
func (c Remote) Reveal(text func(name string) string) Remote {
	return c.Edit(func(_, setting string) string {
		return sealed.ReplaceAllStringFunc(setting, func(match string) string {
			if name := sealed.FindStringSubmatch(match)[1]; name != "" && text(name) != "" {
				return text(name)
			}
			return match
		})
	})
}

type hider struct {
	texts map[string]string
	taken []string // the names of placeholders
}

func (t *Topology) newHider() *hider {
	h := &hider{texts: map[string]string{}}
	for _, op := range t.Operators {
		h.taken = append(h.taken, op.Remote().Placeholders()...)
	}
	return h
}

// hide returns the settings of op with placeholders.
func (h *hider) hide(op *Operator) Remote {
	return op.Remote().Edit(func(key, text string) string { return h.hideSetting(op, key, text) })
}

func (h *hider) hideSetting(op *Operator, key, text string) string {
	plain := plainInSetting
	if key == "url" && op.Lookup != nil {
		plain = plainInLookup
	}
	return replaceSpans(text, secretSpans(op, key, text), func(secret string) string {
		return replaceSpans(secret, literalSpans(secret, plain), func(literal string) string { return h.placeholder(op.Name+"."+key, literal) })
	})
}

func (h *hider) placeholder(place, text string) string {
	base := SealedPrefix + notInPlaceholder.ReplaceAllString(place, "_")
	name := base
	for n := 2; slices.Contains(h.taken, name); n++ {
		name = base + "." + strconv.Itoa(n)
	}
	h.texts[name], h.taken = text, append(h.taken, name)
	return "${" + name + "}"
}

// A span is the bytes of a text in [from, to).
type span struct{ from, to int }

// replaceSpans replaces the spans that are not empty. They are in order.
func replaceSpans(text string, spans []span, replace func(string) string) string {
	var b strings.Builder
	end := 0
	for _, s := range spans {
		if s.from < s.to {
			b.WriteString(text[end:s.from] + replace(text[s.from:s.to]))
			end = s.to
		}
	}
	return b.String() + text[end:]
}

// secretSpans returns the parts of one of op's settings that are secret.
func secretSpans(op *Operator, key, text string) []span {
	switch {
	case op.Remote().Secrets[key] != "":
		return []span{{0, len(text)}}
	case key == "url" && !strings.HasPrefix(text, "sqlite:"):
		return urlSecrets(text, op.Sink != nil && op.Sink.Abilities.SecretPath)
	case key == "password", key == "token", key == "tls.key", strings.HasPrefix(key, "headers."):
		return []span{{0, len(text)}}
	}
	return nil
}

// urlSecrets returns a URL's user part and its query, and the path of a webhook. It
// cannot parse the URL, which may hold references.
func urlSecrets(url string, webhook bool) (spans []span) {
	host := 0
	if scheme := schemeSyntax.FindStringSubmatch(url); scheme != nil {
		host = len(scheme[1] + "://")
	}
	tail := func(delimiters string) int { // where what follows the host starts with one of these
		return host + strings.IndexAny(url[host:]+"?", delimiters)
	}
	for _, at := range urlUser.FindAllStringSubmatchIndex(url, -1) { // NATS takes several URLs
		if at[0] < tail("?#") && (!webhook || at[0] < tail("/?#")) {
			spans, host = append(spans, span{at[2], at[3]}), at[1]
		}
	}
	query := tail("?#")
	if webhook {
		spans = append(spans, span{tail("/?#") + 1, query})
	}
	return append(spans, span{query + 1, len(url)})
}

// literalSpans returns what lies between the plain parts of a secret.
func literalSpans(secret string, plain *regexp.Regexp) (spans []span) {
	from := 0
	for _, at := range plain.FindAllStringIndex(secret, -1) {
		if secret[at[0]:at[1]] != "$${" {
			spans, from = append(spans, span{from, at[0]}), at[1]
			if from < len(secret) && strings.IndexByte("/:&", secret[from]) >= 0 {
				from++
			}
		}
	}
	return append(spans, span{from, len(secret)})
}
