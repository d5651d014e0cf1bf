package http

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
)

// commitEvery bounds how long a webhook goes on before its progress is committed.
const commitEvery = 250 * time.Millisecond

// conflictTries is how often a request may be answered with 409 before that is final.
// A server may say so only while it is at work on an earlier try.
const conflictTries = 5

type webhook struct {
	*web.Client
	spec     *connector.Settings
	composer composer

	// The last batch that was refused.
	unsettled int   // how many of its records have yet to get a verdict of their own
	verdict   error // on each of them; nil if they are to be sent again, one by one

	conflicts int // in a row
}

// NewSink returns a sink that posts its records in order, one request at a time.
func NewSink(env connector.Env) (connector.Sender, error) {
	composer, err := newComposer(env.Spec)
	if err != nil {
		return nil, err
	}
	c, err := web.NewClient(env.Spec, composer.url.With("x"))
	return &webhook{Client: c, spec: env.Spec, composer: composer}, err
}

func (w *webhook) Connect(context.Context) error { return nil }

func (w *webhook) Send(ctx context.Context, items []connector.Item) (sent int, err error) {
	for began := time.Now(); sent < len(items) && (sent == 0 || time.Since(began) < commitEvery); {
		batch := items[sent:min(sent+max(w.spec.Batch, 1), len(items))]
		if w.unsettled > 0 && w.verdict != nil {
			w.unsettled--
			return sent, w.verdict
		} else if w.unsettled > 0 {
			batch = batch[:1]
		}
		r, err := w.composer.compose(batch)
		if batch = batch[:1]; err == nil {
			batch, err = r.items, w.post(ctx, r)
		}
		switch {
		case err == nil:
			sent, w.unsettled = sent+len(batch), max(w.unsettled-1, 0)
		case !connector.IsRejected(err):
			return sent, err
		case len(batch) == 1:
			w.unsettled = max(w.unsettled-1, 0)
			return sent, err
		case errors.Is(err, errMayBeTaken):
			w.unsettled, w.verdict = len(batch), err
		default:
			w.unsettled, w.verdict = len(batch), nil
		}
	}
	return sent, nil
}

// errMayBeTaken is why a request that is answered with 301 or 302 is not sent again: a
// server says so both when it has moved, and after it has taken a form.
var errMayBeTaken = errors.New("if that is how it confirms a record, add the status to `accept:`")

func (w *webhook) post(ctx context.Context, r call) error {
	if _, stated := r.headers["Idempotency-Key"]; !stated {
		r.headers["Idempotency-Key"] = key(r.items)
	}
	return w.judge(w.Client.Send(ctx, http.MethodPost, r.url, r.headers, r.body))
}

// judge returns what an answer means for its records. They are refused if another record
// would fare better. Anything else can be mended on the server, so they wait for that.
func (w *webhook) judge(err error) error {
	r, _ := errors.AsType[web.Refusal](err)
	conflicts := w.conflicts + 1
	w.conflicts = 0
	if slices.Contains(w.spec.Accept, r.Status) {
		return nil
	}
	switch r.Status {
	case http.StatusSeeOther:
		return nil
	case http.StatusMovedPermanently, http.StatusFound:
		return connector.Rejected(fmt.Errorf("%w; %w", err, errMayBeTaken))
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
		http.StatusRequestURITooLong, http.StatusRequestHeaderFieldsTooLarge:
		return connector.Rejected(err)
	case http.StatusNotFound, http.StatusGone:
		if w.composer.pathVaries() {
			return connector.Rejected(err)
		}
	case http.StatusConflict:
		if conflicts == conflictTries {
			return connector.Rejected(err)
		}
		w.conflicts = conflicts
	}
	return err
}

// key is the same for the same records. For one, it is that record's id.
func key(batch []connector.Item) string {
	if len(batch) == 1 {
		return batch[0].ID
	}
	hash := sha256.New()
	for _, item := range batch {
		hash.Write([]byte(item.ID))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
