package topology

import (
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
)

// The keys of network connectors, and their checks.

const maxBatch = 1000

// A usage is what one kind of network connector may be told. Its lists are
// words with spaces between them.
type usage struct{ needs, takes, schemes string }

const (
	httpSchemes = "http https"
	httpClient  = " username password token headers tls timeout"
	mqttSchemes = "mqtt mqtts tcp ssl tls ws wss"
	natsSchemes = "nats tls ws wss"
)

// The kinds that are not named by their type and role.
const (
	kindIngest = "http source that listens"
	kindLookup = "lookup"
)

var usages = map[string]usage{
	"mqtt source": {"url topic", "qos client_id username password tls format", mqttSchemes},
	"mqtt sink":   {"url topic", "qos retain client_id username password tls timeout format", mqttSchemes},
	"nats source": {"url", "subject stream client_id username password token tls format", natsSchemes},
	"nats sink":   {"url subject", "stream username password token tls timeout format", natsSchemes},
	kindIngest:    {"listen", "path token tls timeout format", ""},
	"http source": {"url", "every format" + httpClient, httpSchemes},
	"http sink":   {"url", "method batch accept" + httpClient, httpSchemes},
	"sql sink":    {"url table", "upsert columns username password tls timeout", "postgres postgresql sqlite"},
	kindLookup:    {"url", httpClient, httpSchemes},
}

var payloadFormats = []string{FormatJSON, FormatJSONL, FormatLines}

// remoteKeys returns the keys that a kind has in its usage.
func remoteKeys(kind string, c *Connector, file string) setters {
	topics := func(v value) { c.Topics = v.texts() }
	all := setters{
		"url":      func(v value) { c.URL = v.text() },
		"username": func(v value) { c.Username = v.text() },
		"password": func(v value) { c.Password = v.secret() },
		"token":    func(v value) { c.Token = v.secret() },
		"tls":      func(v value) { v.mapping(tlsKeys(&c.TLS, file)) },
		"timeout":  func(v value) { c.Timeout = v.duration() },
		"format":   func(v value) { c.Format = v.oneOf(payloadFormats...) },
		"headers": func(v value) {
			c.Headers = map[string]string{}
			for name, text := range v.entries() {
				c.Headers[name.Value] = text.secret()
			}
		},

		"topic":     topics,
		"subject":   topics,
		"client_id": func(v value) { c.ClientID = v.text() },
		"retain":    func(v value) { c.Retain = v.boolean() },
		"stream":    func(v value) { c.Stream = v.text() },
		"qos": func(v value) {
			c.QoS = int(v.number("0 or 1", func(n float64) bool { return n == 0 || n == 1 }))
		},

		"listen": func(v value) { c.Listen = v.text() },
		"path":   func(v value) { c.Route = v.text() },
		"every":  func(v value) { c.Every = v.duration() },
		"method": func(v value) { c.Method = v.oneOf("POST", "PUT", "PATCH") },
		"batch":  func(v value) { c.Batch = v.count(maxBatch) },
		"accept": func(v value) { c.Accept = v.statuses() },

		"table":   func(v value) { c.Table = v.text() },
		"upsert":  func(v value) { c.Upsert = v.names() },
		"columns": func(v value) { c.Columns = v.names() },
	}
	own := strings.Fields(usages[kind].needs + " " + usages[kind].takes)
	maps.DeleteFunc(all, func(key string, _ func(value)) bool { return !slices.Contains(own, key) })
	return all
}

// networkKeys returns all that may stand inside `source:` or `sink:`.
func networkKeys(kind string, op *Operator, c *Connector, file string) setters {
	keys := remoteKeys(kind, c, file)
	keys["type"] = func(value) {}
	keys["retry"] = op.parseRetry
	if strings.HasSuffix(kind, "sink") {
		keys["buffer"] = op.parseBuffer
	} else {
		maps.Copy(keys, streamKeys(op))
		keys["rate"] = sourceKeys(op, c, file)["rate"]
	}
	return keys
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

// parseEnd parses the "source" or "sink" of op, whose keys depend on its type.
func parseEnd(v value, op *Operator, role, file string) *Connector {
	c := &Connector{}
	if c.Type, _ = v.member("type"); !c.Networked() && role == "source" {
		return parseConnector(v, func(c *Connector) setters { return sourceKeys(op, c, file) })
	} else if !c.Networked() {
		return parseConnector(v, func(c *Connector) setters { return sinkKeys(op, c, file) })
	}
	kind := c.Type + " " + role
	if _, listens := v.member("listen"); listens && kind == "http source" {
		kind = kindIngest
	}
	if _, known := usages[kind]; !known {
		return c // check says so
	}
	if c.Type == TypeMQTT {
		c.QoS = 1
	}
	if c.Type != TypeHTTP || role == "sink" { // a body says what it is
		c.Format = FormatJSON
	}
	v.only(kind, networkKeys(kind, op, c, file))
	if path, ok := strings.CutPrefix(c.URL, "sqlite:"); ok && c.Type == TypeSQL {
		c.Written = strings.TrimPrefix(path, "//")
		if c.Path = filepath.Clean(filepath.FromSlash(c.Written)); !filepath.IsAbs(c.Path) {
			c.Path = filepath.Join(filepath.Dir(file), c.Path)
		}
	}
	return c
}

// only is mapping for the keys of one kind. Those of another are not misplaced, but wrong.
func (v value) only(kind string, set setters) {
	for key, child := range v.entries() {
		switch store := set[key.Value]; {
		case store != nil:
			store(child)
		case key.Value == "on_error" || key.Value == "place" || key.Value == "from":
			v.report.add(key.Line, "unknown key %s in %s; it belongs beside %[2]s", child.key, v.key)
		default:
			v.report.add(key.Line, "unknown key %s in the %s; %s", child.key, kind, suggest.Remedy(key.Value, slices.Sorted(maps.Keys(set))))
		}
	}
}

// secret is text, and never repeats the value in a message.
func (v value) secret() string {
	if !v.isText() || v.Value == "" {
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

func (v value) statuses() (statuses []int) {
	for i, n := range items(v.Node) {
		status := v.child(n, v.key, strconv.Itoa(i), n.Line)
		statuses = append(statuses, int(status.number("HTTP statuses from 300 to 499, such as [302]", func(n float64) bool {
			return n >= 300 && n <= 499 && n == math.Trunc(n)
		})))
	}
	return statuses
}

var (
	schemeSyntax = regexp.MustCompile(`^([a-z][a-z0-9]*)://[^/?#\s]`)
	listenSyntax = regexp.MustCompile(`^[^/\s]*:([0-9]{1,5})$`)
	headerSyntax = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

// checkNetworked checks the connector that is the role, "source" or "sink", of op.
func (c *Connector) checkNetworked(r *report, op *Operator, role string) {
	kind := c.Type + " " + role
	if c.Listen != "" && kind == "http source" {
		kind = kindIngest
	}
	if _, known := usages[kind]; !known {
		r.at(op, role+".type", "%s is only a sink; to read a table, export it to a file", c.Type)
		return
	}
	c.Remote.check(r, op, role, kind)
	c.checkTopics(r, op, role)
	switch port := listenSyntax.FindStringSubmatch(c.Listen); {
	case kind == "nats source" && len(c.Topics) == 0 && c.Stream == "":
		r.at(op, role, "the nats source has neither `subject:` nor `stream:`; add one, or both")
	case role == "sink" && len(c.Topics) > 1:
		r.at(op, role, "a sink publishes to one topic or subject; make a sink for each")
	case c.Route != "" && (c.Route[0] != '/' || strings.ContainsAny(c.Route, "?# ")):
		r.at(op, role+".path", "%s is not the path of a URL; write it like /events", quote(c.Route))
	case c.Type == TypeSQL && strings.HasPrefix(c.URL, "sqlite:") && (c.Written == "" || strings.Contains(c.Written, "${")):
		r.at(op, role+".url", "a SQLite database is named by its path alone, such as sqlite:readings.db")
	case c.Listen != "" && !strings.Contains(c.Listen, "${") && (port == nil || !isPort(port[1])):
		r.at(op, role+".listen", "%s is not an address to listen on; write it like 127.0.0.1:8080, or \":8080\" for every interface", quote(c.Listen))
	case c.Rate < 0, c.Format != "" && !slices.Contains(payloadFormats, c.Format):
		r.at(op, role, "its rate or format is out of range; deploy it again")
	}
}

func isPort(digits string) bool {
	_, err := strconv.ParseUint(digits, 10, 16)
	return err == nil
}

// check checks the settings under path. No message repeats a URL, which may hold a password.
func (c *Remote) check(r *report, op *Operator, path, kind string) {
	use := usages[kind]
	given := map[string]bool{"url": c.URL != "", "topic": len(c.Topics) > 0, "subject": len(c.Topics) > 0, "listen": c.Listen != "", "table": c.Table != ""}
	for key := range strings.FieldsSeq(use.needs) {
		if kind == "http source" && !given[key] {
			r.at(op, path, "the http source has neither `listen:`, to be posted to, nor `url:`, to poll; add one")
		} else if !given[key] {
			r.at(op, path, "the %s has no `%s:`; add one", kind, key)
		}
	}
	schemes, scheme := strings.Fields(use.schemes), schemeSyntax.FindStringSubmatch(c.URL)
	deferred := strings.HasPrefix(c.URL, "${") || strings.HasPrefix(c.URL, "sqlite:") && kind == "sql sink"
	if c.URL != "" && !deferred && (scheme == nil || !slices.Contains(schemes, scheme[1])) {
		r.at(op, path+".url", "the %s needs a URL such as %s://host; its scheme may be %s", kind, strings.Split(use.schemes, " ")[0], strings.Join(schemes, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		if !headerSyntax.MatchString(name) || strings.ContainsAny(c.Headers[name], "\r\n\x00") {
			r.at(op, path+".headers."+name, "%s cannot be a header; its name must be one word, and its value one line", quote(name))
		}
	}
	if (c.TLS.Cert == "") != (c.TLS.Key == "") {
		r.at(op, path+".tls", "`cert:` and `key:` go together; add the other")
	}
	if c.Timeout < 0 || c.Every < 0 || c.Batch < 0 || c.Batch > maxBatch || c.QoS < 0 || c.QoS > 1 {
		r.at(op, path, "a setting is out of range; deploy it again")
	}
	c.checkReferences(r, op, path)
}

func tlsKeys(t *TLS, file string) setters {
	return setters{
		"ca":   func(v value) { t.CA = v.certificates(file) },
		"cert": func(v value) { t.Cert = v.certificates(file) },
		"key": func(v value) {
			if t.Key = v.secret(); !isReference(t.Key) && !strings.HasPrefix(t.Key, "-----BEGIN ") {
				v.report.add(v.Line, "a key's file must not travel with the topology; write its PEM text here, or give that to `wlsp2p secret set NAME` and write \"${NAME}\"")
			}
		},
	}
}

var certificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----`)

// certificates returns a reference as it is, or else the certificates in the file
// that v names, without any key that lies beside them.
func (v value) certificates(file string) string {
	if text := v.text(); text == "" || isReference(text) {
		return text
	}
	data, err := readStart(resolve(v, file), maxFileSize)
	found := certificate.FindAllString(string(data), -1)
	if err != nil {
		v.report.add(v.Line, "cannot read %s: %v; paths are relative to this file", quote(v.Value), cause(err))
	} else if found == nil {
		v.report.add(v.Line, "%s holds no certificate; name a PEM file", quote(v.Value))
	}
	pem := strings.Join(found, "\n")
	if v.report.certificates != nil {
		v.report.certificates[resolve(v, file)] = pem
	}
	return pem
}
