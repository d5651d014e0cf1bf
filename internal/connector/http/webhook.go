package http

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// commitEvery bounds how long a webhook goes on before its progress is committed.
const commitEvery = 250 * time.Millisecond

// faultsOfTheRecord are the answers that another record would not get. Any other
// can be mended on the server, so the record waits for that.
var faultsOfTheRecord = []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

type webhook struct {
	*client
	singly int // how many records of a refused batch have yet to go on their own
}

// NewSink returns a sink that posts its records in order, one request at a time.
func NewSink(env connector.Env) (connector.Sender, error) {
	c, err := newClient(env.Spec)
	return &webhook{client: c}, err
}

func (w *webhook) Connect(context.Context) error { return nil }

func (w *webhook) Send(ctx context.Context, items []connector.Item) (sent int, err error) {
	for began := time.Now(); sent < len(items) && (sent == 0 || time.Since(began) < commitEvery); {
		batch := items[sent:min(sent+max(w.spec.Batch, 1), len(items))]
		if w.singly > 0 {
			batch = batch[:1]
		}
		switch err := w.post(ctx, batch); {
		case err == nil:
			sent, w.singly = sent+len(batch), w.singly-1
		case !connector.IsRejected(err):
			return sent, err
		case len(batch) > 1:
			w.singly = len(batch)
		default:
			w.singly--
			return sent, err
		}
	}
	return sent, nil
}

func (w *webhook) post(ctx context.Context, batch []connector.Item) error {
	contentType, body := w.encode(batch)
	header := http.Header{"Content-Type": {contentType}, "Idempotency-Key": {key(batch)}}
	_, err := w.do(ctx, http.MethodPost, header, body, 64<<10) // read only to keep the connection
	if r, ok := errors.AsType[refusal](err); ok && slices.Contains(faultsOfTheRecord, r.status) {
		return connector.Rejected(err)
	}
	return err
}

func (w *webhook) encode(batch []connector.Item) (contentType string, body []byte) {
	if format := w.spec.Format; format == topology.FormatJSONL || format == topology.FormatLines {
		for _, item := range batch {
			body = append(append(body, connector.Payload(format, item.Data)...), '\n')
		}
		if format == topology.FormatLines {
			return "text/plain; charset=utf-8", body
		}
		return "application/x-ndjson", body
	}
	if w.spec.Batch == 0 {
		return "application/json", batch[0].Data
	}
	for _, item := range batch {
		body = append(append(body, ','), item.Data...)
	}
	body[0] = '['
	return "application/json", append(body, ']')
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

func (w *webhook) Close() error {
	w.CloseIdleConnections()
	return nil
}
