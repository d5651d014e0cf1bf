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
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// Resolve returns a copy of spec with its placeholders and references filled in, and the
// secrets in that. It also lists the names that getenv has no value for.
func Resolve(spec topology.Remote, getenv func(string) string) (_ topology.Remote, _ Secrets, lacks []string) {
	hidden := hiding{}
	for _, name := range spec.Variables() {
		value := getenv(name)
		switch u, err := url.Parse(value); {
		case value == "":
			lacks = append(lacks, name)
		case !topology.IsVariable(name):
		case err == nil && u.Host != "": // which a library may print in pieces
			hidden.addTail(u.Path)
			hidden.addTail(u.EscapedPath())
			fallthrough
		default:
			hidden.add(value, "${"+name+"}")
		}
	}
	_, afterHost, _ := strings.Cut(strings.Replace(spec.URL, "://", "", 1), "/")
	for _, name := range spec.Placeholders() {
		if path, _, _ := strings.Cut(afterHost, "?"); strings.Contains(path, "${"+name+"}") { // of a webhook
			hidden.addTail("/" + getenv(name))
		}
	}
	literals := map[string]string{}
	spec = spec.Reveal(getenv).Edit(func(key, text string) string {
		fill := func(quote func(string) string) string {
			return topology.Substitute(text, func(name, before string) string {
				if key == "url" && topology.EscapedInURL(text, before) {
					return template.EscapeURL(getenv(name))
				}
				return quote(getenv(name))
			})
		}
		plain, literal := fill(strings.Clone), fill(template.Literal)
		if literal != plain {
			literals[plain] = literal
		}
		return plain
	})
	if len(literals) > 0 {
		spec.Literals = literals
	}
	hidden.addLogin(spec.Username, spec.Password)
	hidden.add(spec.Token, "***")
	hidden.add(spec.TLS.Key, "***")
	hidden.addURL(spec.URL)
	for _, secret := range spec.Secrets {
		hidden.add(secret, "***")
	}
	for name, value := range spec.Headers {
		hidden.addHeader(name, value)
	}
	return spec, hidden.secrets(), lacks
}

// hiding maps each spelling of a secret to what is shown for it.
type hiding map[string]string

func (h hiding) add(secret, shown string) {
	quoted := strconv.Quote(secret)
	for _, spelling := range []string{
		secret, strings.TrimSpace(secret), quoted[1 : len(quoted)-1],
		template.EscapeURL(secret), url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(), (&url.URL{Path: secret}).EscapedPath(),
	} {
		if spelling != "" {
			h[spelling] = cmp.Or(h[spelling], shown)
		}
	}
}

// addLikely adds a value that is as often a plain setting as a secret, if it could not be a mere word or number.
func (h hiding) addLikely(value string) {
	if !wordlike(value) {
		h.add(value, "***")
	}
}

// addTail adds a URL's path or query, with the character that starts it. That tells a short one from a word.
func (h hiding) addTail(tail string) {
	if len(tail) > 1 {
		h[tail] = tail[:1] + "***"
		for part := range strings.FieldsFuncSeq(tail, func(r rune) bool { return strings.ContainsRune("/?&", r) }) {
			h.addLikely(part[strings.Index(part, "=")+1:])
		}
	}
}

func (h hiding) addLogin(user, password string) {
	if password != "" {
		h.add(password, "***")
		h.add(base64.StdEncoding.EncodeToString([]byte(user+":"+password)), "***")
	}
}

func (h hiding) addHeader(name, value string) {
	switch name = strings.ToLower(name); {
	case name == "content-type", name == "accept":
	case name == "authorization", credential.MatchString(name):
		h.add(value, "***")
		h.add(value[strings.LastIndex(value, " ")+1:], "***") // without its scheme
	default:
		h.addLikely(value)
	}
}

const credentialName = `(?:password|token|key|secret)`

var (
	credential  = regexp.MustCompile(credentialName + `$`)
	urlLogin    = regexp.MustCompile(`^[a-z]+://(?:([^:/?#@]*):)?([^/?#]*)@`)
	urlPassword = regexp.MustCompile(`(?i)[?&][a-z_-]*` + credentialName + `=([^&#]+)`)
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
	if login := urlLogin.FindStringSubmatch(text); login != nil {
		_, user, _ := strings.Cut(login[0], "://")
		h["://"+user] = "://***@"
		h.addLikely(login[1])
	}
	if _, query, ok := strings.Cut(text, "?"); ok {
		h.addTail("?" + query)
	}
}

// secrets puts the longest first, since one may be the start of another.
func (h hiding) secrets() Secrets {
	return Secrets{h, slices.SortedFunc(maps.Keys(h), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })}
}
