// Package lookup adds to each record the answer to an HTTP request.
//
// Requests overlap, and records keep their order. A record fills in a part of the
// URL's path or query, and can change nothing else about the request.
package lookup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A Lookup runs jobs, several at once if need be.
type Lookup struct {
	op      *topology.Operator
	url     template.Template
	secrets connector.Secrets
	cache   *cache
}

// New returns the lookup of op, given its settings with their references filled in. Its requests end with ctx.
func New(ctx context.Context, op *topology.Operator, remote topology.Remote, secrets connector.Secrets, health *connector.Health) (*Lookup, error) {
	t, err := connector.ParseURLTemplate(&remote)
	if err != nil {
		return nil, err
	}
	c, err := newClient(op, remote, health)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, c.http.CloseIdleConnections)
	get := func(url string) ([]byte, error) { return c.get(ctx, url) }
	return &Lookup{op: op, url: t, secrets: secrets, cache: newCache(op.Lookup.Cache, get)}, nil
}

// Run runs a stateless job.
func (l *Lookup) Run(job work.Job) (result work.Result) {
	size := 0
	for n, a := range l.answers(job.Calls) {
		data := job.Calls[n].Data
		output, err := work.Output{Call: n}, a.err
		if err == nil {
			output.Data, err = with(data, l.op.Lookup.Into, a.body)
		}
		if err != nil {
			what := fmt.Sprintf("operator %s: %s (on record %s)", l.op.Name, l.secrets.Redact(err.Error()), record.Excerpt(data))
			if !l.op.SkipErrors {
				result.Failure = what + "; `on_error: skip` would pass over it"
				break
			}
			output.Data, output.Port = record.Skipped(what, data), record.ErrorsPort
			result.Logs = append(result.Logs, work.Log{Level: "warn", Text: "skipped: " + what})
		}
		if size += len(output.Data); size > work.MaxResult {
			break
		}
		result.Done, result.Outputs = n+1, append(result.Outputs, output)
	}
	return result
}

// answers yields the answer for each call in turn, and asks a few ahead.
func (l *Lookup) answers(calls []work.Call) iter.Seq2[int, *answer] {
	return func(yield func(int, *answer) bool) {
		var ahead []*answer
		for n := range calls {
			for next := n + len(ahead); next < len(calls) && len(ahead) < l.op.Lookup.Concurrency; next++ {
				if url, err := l.url.Fill(calls[next].Record, template.URL); err != nil {
					ahead = append(ahead, &answer{err: fmt.Errorf("the URL cannot be made: %w", err)})
				} else {
					ahead = append(ahead, l.cache.ask(url))
				}
			}
			if ahead[0].coming.Wait(); !yield(n, ahead[0]) {
				return
			}
			ahead = ahead[1:]
		}
	}
}

// with returns an object with one more member, which replaces any of that name.
func with(object []byte, name string, value []byte) ([]byte, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(object), []byte("{")) {
		return nil, errors.New("the record is not an object, so it cannot take the answer")
	}
	out := append(make([]byte, 0, len(object)+len(name)+len(value)+4), '{')
	for key, member := range record.Members(object) {
		if string(record.AppendUnquoted(nil, key)) != name {
			out = append(append(append(append(out, key...), ':'), member...), ',')
		}
	}
	out = append(append(append(record.AppendQuoted(out, []byte(name)), ':'), value...), '}')
	if err := record.Validate(out); err != nil {
		return nil, fmt.Errorf("the record cannot hold the answer: %w", err)
	}
	return out, nil
}
