package topology

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultConcurrency   = 16
	defaultLookupTimeout = 2 * time.Second
)

var lookupURL = KeyURL("", "http", "https")

func parseLookup(v value, op *Operator, file string) *Lookup {
	l, c := &Lookup{Concurrency: defaultConcurrency}, &Connector{}
	v.only("lookup", lookupKeys(op, l, c, file))
	l.Remote = c.Remote
	l.Timeout = cmp.Or(l.Timeout, defaultLookupTimeout)
	return l
}

func lookupKeys(op *Operator, l *Lookup, c *Connector, file string) setters {
	keys := settersOf([]Key{lookupURL, KeyUsername, KeyPassword, KeyToken, KeyHeaders, KeyTLS, KeyTimeout}, c, file)
	keys["into"] = func(v value) { l.Into = v.text() }
	keys["cache"] = func(v value) { l.Cache = v.durationOrZero() }
	keys["concurrency"] = func(v value) { l.Concurrency = v.count(maxWorkers) }
	keys["retry"] = op.parseRetry
	return keys
}

// Gap stands for a field in the text that Template returns. No setting and no
// variable can hold it.
const Gap = "\x00"

var placeholder = regexp.MustCompile(`\$?\{[^{}]*\}`)

// Template returns the URL with a Gap for each {field}, and those fields.
func (l *Lookup) Template() (text string, fields []string) {
	return placeholder.ReplaceAllStringFunc(l.URL, func(match string) string {
		if match[0] == '$' {
			return match
		}
		fields = append(fields, match[1:len(match)-1])
		return Gap
	}), fields
}

// pastHost matches a URL up to a place where its host has surely ended.
var pastHost = regexp.MustCompile(`^[a-z]+://[^/?#\x00]+[/?]`)

// FixedHost reports whether no Gap in a URL can change its host.
func FixedHost(template string) bool {
	return !strings.Contains(template, Gap) || pastHost.MatchString(template)
}

func (op *Operator) checkLookup(r *report) {
	l := op.Lookup
	if l.URL == "" {
		r.at(op, "lookup", "the lookup has no `url:`; add one")
	}
	lookupURL.checkURL(l.URL, "lookup", func(_, format string, args ...any) { r.at(op, "lookup.url", format, args...) })
	l.check(r, op, "lookup")
	text, fields := l.Template()
	switch {
	case strings.Contains(l.URL, Gap), strings.ContainsAny(reference.ReplaceAllString(text, ""), "{}#"),
		slices.ContainsFunc(fields, func(field string) bool { return !isField(field) }):
		r.at(op, "lookup.url", "the URL has a # or a brace that names no field; write {name}, or {a.b} for a nested one")
	case !strings.HasPrefix(text, "${") && !FixedHost(text):
		r.at(op, "lookup.url", "a record may not choose the host; put each {field} after the first / of the path")
	}
	if l.Into == "" {
		r.at(op, "lookup", "the lookup has no `into:`; name the field that gets the answer")
	}
	if l.Concurrency < 1 || l.Concurrency > maxWorkers || l.Timeout <= 0 || l.Cache < 0 {
		r.at(op, "lookup", "a setting is out of range; deploy it again")
	}
	if len(op.From) == 0 {
		r.at(op, "", "the lookup reads nothing; add `from:` with an operator's name")
	}
	if op.has("timeout") {
		r.at(op, "timeout", "`timeout:` belongs inside `lookup:`")
	}
	op.refuse(r, "a lookup", "params", "browser", "key", "partitions", "workers")
}
