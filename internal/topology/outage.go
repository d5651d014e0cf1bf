package topology

import (
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
)

// The settings for when something is away: `retry:`, `buffer:` and `place.each`.

const (
	defaultBuffer = 1e9
	minBuffer     = 1e3
	maxBuffer     = 1e12

	// MaxEach is the most peers that may ever have run a source by `place.each`.
	MaxEach = 256
)

// parseRetry and parseBuffer take their key beside a connector, or inside it.
func (op *Operator) parseRetry(v value) {
	if op.Retry != nil {
		v.report.add(v.Line, "%s is given twice; keep one", v.key)
	}
	op.Retry, op.lines["retry"] = &Retry{}, v.Line
	if _, ok := v.member("for"); !ok {
		v.mismatch("like {for: 1h}")
		return
	}
	v.mapping(retryKeys(op.Retry))
}

func retryKeys(r *Retry) setters {
	return setters{"for": func(v value) { r.For = v.durationOrZero() }}
}

func (v value) durationOrZero() time.Duration {
	if d, ok := parseDuration(v.Value); ok && d == 0 {
		return 0
	}
	return v.duration()
}

func (op *Operator) parseBuffer(v value) {
	if op.Buffer != nil {
		v.report.add(v.Line, "%s is given twice; keep one", v.key)
	}
	op.Buffer, op.lines["buffer"] = &Buffer{Max: defaultBuffer}, v.Line
	v.mapping(bufferKeys(op.Buffer))
}

var sizeSyntax = regexp.MustCompile(`^[0-9]+(\.[0-9]+)? ?[kKMGT]i?B$`)

func bufferKeys(b *Buffer) setters {
	return setters{
		"when_full": func(v value) { b.DropOldest = v.oneOf("block", "drop_oldest") == "drop_oldest" },
		"max":       func(v value) { b.Max = v.size() },
	}
}

func (v value) size() int64 {
	size, err := humanize.ParseBytes(v.Value)
	if err != nil || !sizeSyntax.MatchString(v.Value) || size < minBuffer || size > maxBuffer {
		v.mismatch("a size from 1kB to 1TB with its unit, such as 500MB or 1GB")
	}
	return int64(size)
}

func (op *Operator) checkOutages(r *report) {
	if op.Retry != nil && (op.Remote() == nil || op.Retry.For < 0) {
		r.at(op, "retry", "`retry:` is for a lookup, or an mqtt, nats, http or sql connector; remove it")
	}
	switch b := op.Buffer; {
	case b == nil:
	case op.Query != "" || len(op.From) == 0:
		r.at(op, "buffer", "`buffer:` holds what waits for a sink, a script or a lookup; move it to the one that may fall behind")
	case op.Sink == nil && len(op.From) > 1:
		r.at(op, "buffer", "only a sink's buffer takes several inputs; merge them in an operator before this one")
	case b.Max < minBuffer || b.Max > maxBuffer:
		r.at(op, "buffer", "its size is out of range; deploy it again")
	}
	switch {
	case len(op.Place.Each) == 0 && op.has("place.each"):
		r.at(op, "place.each", "`each:` is empty; write a label, such as role=web")
	case len(op.Place.Each) == 0:
	case len(op.From) > 0 || op.Query != "":
		r.at(op, "place.each", "`each:` is for a source; use `allow:` to choose the peers of any other operator")
	case op.Browser != BrowserNever || op.Source.UsesStream():
		r.at(op, "place.each", "`each:` runs a source on daemons, and this one needs a browser or `wlsp2p run`; remove it")
	}
	op.checkPeers(r, "place.each", op.Place.Each)
}
