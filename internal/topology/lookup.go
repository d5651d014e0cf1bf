package topology

import (
	"cmp"
	"time"
)

const (
	defaultConcurrency   = 16
	defaultLookupTimeout = 2 * time.Second
)

var lookupURL = KeyURL("", "http", "https").Templated()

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

func (op *Operator) checkLookup(r *report) {
	l := op.Lookup
	if l.URL == "" {
		r.at(op, "lookup", "the lookup has no `url:`; add one")
	}
	complain := func(key, format string, args ...any) { r.at(op, "lookup."+key, format, args...) }
	lookupURL.checkURL(l.URL, "lookup", complain)
	CheckURLTemplate(&Connector{Remote: l.Remote}, complain)
	l.check(r, op, "lookup")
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
