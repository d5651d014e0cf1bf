package lookup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	maxAnswer    = 1 << 20
	defaultRetry = time.Second
)

type client struct {
	http   http.Client
	remote topology.Remote
	slots  *semaphore.Weighted
	retry  time.Duration
	health *connector.Health
}

func newClient(op *topology.Operator, remote topology.Remote, health *connector.Health) (*client, error) {
	transport, err := connector.Transport(remote.TLS, remote.Timeout)
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = op.Lookup.Concurrency, op.Lookup.Concurrency
	return &client{
		http:   http.Client{Transport: transport, Timeout: remote.Timeout, CheckRedirect: web.StaysHome},
		remote: remote, slots: semaphore.NewWeighted(int64(op.Lookup.Concurrency)),
		retry: cmp.Or(op.Retry, &topology.Retry{For: defaultRetry}).For, health: health,
	}, err
}

// get tries until this request has failed for as long as `retry:` allows, or all
// have. So in an outage the records that are skipped do not each wait that long.
func (c *client) get(ctx context.Context, url string) ([]byte, error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.slots.Release(1)
	for began := time.Now(); ; {
		body, err := c.try(ctx, url)
		if err == nil || connector.IsRejected(err) {
			c.health.OK("")
			return body, err
		}
		outage := max(c.health.Trouble(err), time.Since(began))
		if outage >= c.retry || connector.Pause(ctx, outage) != nil {
			return nil, err
		}
	}
}

// try names only the host in its errors, since the rest of a URL may be a secret.
func (c *client) try(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, connector.Rejected(errors.New("its URL is malformed"))
	}
	request.Header.Set("Accept", "application/json")
	web.Sign(request, &c.remote, c.remote.Headers)
	host := request.URL.Host
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))

	status := response.StatusCode
	switch refusal := fmt.Errorf("%s answers %d %s", host, status, http.StatusText(status)); {
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return nil, refusal
	case status/100 == 3:
		return nil, connector.Rejected(fmt.Errorf("%w, and a lookup follows only %d redirects, on the same server", refusal, web.MaxRedirects))
	case status/100 != 2:
		return nil, connector.Rejected(refusal)
	case err != nil:
		return nil, fmt.Errorf("the answer from %s breaks off: %w", host, err)
	case len(body) > maxAnswer:
		return nil, connector.Rejected(fmt.Errorf("the answer from %s is larger than the limit of %d MB", host, maxAnswer>>20))
	case len(bytes.TrimSpace(body)) == 0:
		return []byte("null"), nil
	}
	records, err := connector.Decode(topology.FormatJSON, body, "")
	if err != nil {
		return nil, connector.Rejected(fmt.Errorf("the answer from %s cannot be read: %w", host, err))
	}
	return records[0].Data, nil
}
