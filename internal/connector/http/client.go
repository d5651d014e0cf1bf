// Package http has three connectors: a source that is posted to, a source that
// polls, and a sink that posts to a webhook. A record is only ever a body.
package http

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	defaultTimeout = 30 * time.Second
	maxRetryAfter  = 10 * time.Minute
	maxRedirects   = 5

	readLimit = record.MaxSize + 1 // which lets a body show that it is too large
)

// A client sends requests to one URL. Its errors name only the host: the rest
// of a URL is often a secret, and an answer may repeat it.
type client struct {
	http.Client
	spec      *topology.Connector
	url       *url.URL
	notBefore time.Time // by the server's last Retry-After
}

func newClient(spec *topology.Connector) (*client, error) {
	u, err := connector.ParseURL(spec.URL, "http", "https")
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = connector.TLS(spec.TLS); err != nil {
		return nil, err
	}
	return &client{spec: spec, url: u, Client: http.Client{
		Transport: transport, Timeout: cmp.Or(spec.Timeout, defaultTimeout), CheckRedirect: staysHome,
	}}, nil
}

// staysHome follows no redirect that would show our headers to another server,
// or turn a POST into a GET without its body.
func staysHome(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// A refusal is an answer that is no success.
type refusal struct {
	host   string
	status int
}

func (r refusal) Error() string {
	text := fmt.Sprintf("%s answers %d %s", r.host, r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		text += "; put the address that it leads to in `url:`"
	}
	return text
}

// do returns up to limit bytes of a successful answer.
func (c *client) do(ctx context.Context, method string, header http.Header, body []byte, limit int64) ([]byte, error) {
	select {
	case <-time.After(time.Until(c.notBefore)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(c.spec.Method, method), c.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, connector.Fatal(err)
	}
	request.Header = header
	header.Set("User-Agent", "wlsp2p")
	if c.spec.Token != "" {
		header.Set("Authorization", "Bearer "+c.spec.Token)
	} else if c.spec.Username != "" {
		request.SetBasicAuth(c.spec.Username, c.spec.Password)
	}
	for name, value := range c.spec.Headers {
		header.Set(name, value)
	}
	request.Host = cmp.Or(header.Get("Host"), request.Host)

	response, err := c.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", c.url.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		c.notBefore = time.Now().Add(min(retryAfter(response.Header.Get("Retry-After")), maxRetryAfter))
		return nil, refusal{c.url.Host, response.StatusCode}
	}
	if body, err = io.ReadAll(io.LimitReader(response.Body, limit)); err != nil {
		return nil, fmt.Errorf("the answer from %s breaks off: %w", c.url.Host, err)
	}
	return body, nil
}

func retryAfter(value string) time.Duration {
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	seconds, _ := strconv.ParseUint(value, 10, 31) // 0 if there is none
	return time.Duration(seconds) * time.Second
}
