// Package http has three connectors: a source that is posted to, a source that
// polls, and a sink that posts to a webhook. No record can choose a request's host.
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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	defaultTimeout = 30 * time.Second
	maxRetryAfter  = 10 * time.Minute
	maxRedirects   = 5

	readLimit = record.MaxSize + 1 // which lets a body show that it is too large
)

// A client sends requests to one server. Its errors name only the host: the rest
// of a URL is often a secret, and an answer may repeat it.
type client struct {
	http.Client
	spec      *topology.Connector
	url       *url.URL
	notBefore time.Time // by the server's last Retry-After
}

func newClient(spec *topology.Connector, address string) (*client, error) {
	u, err := connector.ParseURL(address, "http", "https")
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(spec.Timeout, defaultTimeout)
	transport, err := connector.Transport(spec.TLS, timeout)
	return &client{spec: spec, url: u, Client: http.Client{Transport: transport, Timeout: timeout, CheckRedirect: staysHome}}, err
}

// staysHome follows no redirect that would show our headers to another server,
// or turn a POST into a GET without its body.
func staysHome(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > maxRedirects || next.Method != first.Method || !sameServer(next.URL, first.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// A refusal is an answer that is no success.
type refusal struct {
	host     string
	status   int
	location string // of a redirect
}

func (r refusal) Error() string {
	text := fmt.Sprintf("%s answers %d %s", r.host, r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		text += fmt.Sprintf(", with the Location %s; if it has moved, put that in `url:`", r.location)
	}
	return text
}

// location returns where an answer leads, without what it may repeat of our own URL.
func (c *client) location(response *http.Response) string {
	to, err := response.Location()
	if err != nil {
		return "missing"
	}
	own, levels := strings.Split(c.url.EscapedPath(), "/"), strings.Split(to.EscapedPath(), "/")
	for i, level := range levels {
		if level != "" && slices.Contains(own, level) {
			levels[i] = "***"
		}
	}
	const most = 200
	shown := to.Scheme + "://" + to.Host + strings.Join(levels, "/")
	return shown[:min(len(shown), most)]
}

// do returns a successful answer, whose body must be closed.
func (c *client) do(ctx context.Context, method string, to string, headers map[string]string, body []byte) (*http.Response, error) {
	select {
	case <-time.After(time.Until(c.notBefore)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(c.spec.Method, method), to, bytes.NewReader(body))
	if err != nil {
		return nil, connector.Rejected(errors.New("the request's URL is malformed"))
	}
	header := request.Header
	header.Set("User-Agent", "wlsp2p")
	if c.spec.Token != "" {
		header.Set("Authorization", "Bearer "+c.spec.Token)
	} else if c.spec.Username != "" {
		request.SetBasicAuth(c.spec.Username, c.spec.Password)
	}
	for name, value := range headers {
		header.Set(name, value)
	}
	request.Host = cmp.Or(header.Get("Host"), request.Host)

	response, err := c.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", c.url.Host, errors.Unwrap(err))
	}
	if response.StatusCode/100 != 2 {
		discard(response)
		c.notBefore = time.Now().Add(min(retryAfter(response.Header.Get("Retry-After")), maxRetryAfter))
		return nil, refusal{c.url.Host, response.StatusCode, c.location(response)}
	}
	return response, nil
}

// discard closes an answer's body. It reads a short one, which keeps the connection.
func discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // the status has said all that matters
	_ = response.Body.Close()
}

func retryAfter(value string) time.Duration {
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	seconds, _ := strconv.ParseUint(value, 10, 31) // 0 if there is none
	return time.Duration(seconds) * time.Second
}
