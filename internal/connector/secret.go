package connector

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Secrets takes a connector's secrets out of texts. The zero one has none.
type Secrets struct{ replacer *strings.Replacer }

// Redact returns text with ${NAME} for each variable's value, and *** for any other secret.
func (s Secrets) Redact(text string) string {
	if s.replacer == nil {
		return text
	}
	return s.replacer.Replace(text)
}

var hasUser = regexp.MustCompile(`^[a-z]+://[^/?#]*@`)

// Resolve returns a copy of spec with its references filled in, and the secrets in
// that. It also lists the variables that getenv has no value for.
//
// A value that stands in a URL's user, password or query is escaped. Anywhere else
// in a URL it may be a part with a structure of its own, or the whole.
func Resolve(spec topology.Remote, getenv func(string) string) (_ topology.Remote, _ Secrets, lacks []string) {
	hidden := hiding{}
	for _, name := range spec.Variables() {
		if getenv(name) == "" {
			lacks = append(lacks, name)
		}
		hidden.add(getenv(name), "${"+name+"}")
		if u, err := url.Parse(getenv(name)); err == nil && u.Host != "" { // which a library may print in pieces
			hidden.add(strings.Trim(u.Path, "/"), "***")
			hidden.add(strings.Trim(u.EscapedPath(), "/"), "***")
			hidden.add(u.RawQuery, "***")
		}
	}
	spec = spec.Edit(func(key, text string) string {
		return topology.Substitute(text, func(name, before string) string {
			if key == "url" && (hasUser.MatchString(text) && !strings.Contains(before, "@") || strings.Contains(before, "?")) {
				return Escape(getenv(name))
			}
			return getenv(name)
		})
	})
	hidden.addLogin(spec.Username, spec.Password)
	hidden.add(spec.Token, "***")
	hidden.addURL(spec.URL)
	for name, value := range spec.Headers {
		if strings.EqualFold(name, "Authorization") {
			hidden.add(value, "***")
		}
	}
	return spec, hidden.secrets(), lacks
}

// Escape returns text as it may stand in any part of a URL, and means only itself there.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// hiding maps each spelling of a secret to what is shown for it.
type hiding map[string]string

func (h hiding) add(secret, shown string) {
	quoted := strconv.Quote(secret)
	for _, spelling := range []string{
		secret, strings.TrimSpace(secret), quoted[1 : len(quoted)-1],
		Escape(secret), url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(), (&url.URL{Path: secret}).EscapedPath(),
	} {
		if spelling != "" {
			h[spelling] = cmp.Or(h[spelling], shown)
		}
	}
}

func (h hiding) addLogin(user, password string) {
	if password != "" {
		h.add(password, "***")
		h.add(base64.StdEncoding.EncodeToString([]byte(user+":"+password)), "***")
	}
}

var (
	urlLogin    = regexp.MustCompile(`^[a-z]+://(?:([^:/?#@]*):)?([^/?#]*)@`)
	urlPassword = regexp.MustCompile(`(?i)[?&][a-z_-]*(?:password|token|key|secret)=([^&#]+)`)
)

// addURL does not parse the URL, since one that is malformed is the likeliest to be
// printed. A user without a password is a token.
func (h hiding) addURL(text string) {
	for _, match := range append(urlPassword.FindAllStringSubmatch(text, -1), urlLogin.FindAllStringSubmatch(text, 1)...) {
		written := match[len(match)-1]
		meant, _ := url.PathUnescape(written) // empty if it is malformed
		h.add(written, "***")
		h.addLogin(match[1], meant)
	}
}

// secrets puts the longest first, since one may be the start of another.
func (h hiding) secrets() Secrets {
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(h), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, secret, h[secret])
	}
	return Secrets{strings.NewReplacer(pairs...)}
}
