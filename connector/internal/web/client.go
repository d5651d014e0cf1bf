// Package web is the HTTP client that connectors share.
package web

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
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	// DefaultTimeout holds unless `timeout` says otherwise.
	DefaultTimeout = 30 * time.Second
	maxRetryAfter  = 10 * time.Minute
	// MaxRedirects is how many a request follows.
	MaxRedirects = 5
)

// A Client sends requests to one server. Its errors name only the host: the rest
// of a URL is often a secret, and an answer may repeat it.
type Client struct {
	HTTP      http.Client
	spec      *topology.Connector
	URL       *url.URL
	notBefore time.Time // by the server's last Retry-After
}

// NewClient returns a client of the server at an address.
func NewClient(spec *topology.Connector, address string) (*Client, error) {
	u, err := connector.ParseURL(address, "http", "https")
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(spec.Timeout, DefaultTimeout)
	transport, err := connector.Transport(spec.TLS, timeout)
	return &Client{spec: spec, URL: u, HTTP: http.Client{Transport: transport, Timeout: timeout, CheckRedirect: StaysHome}}, err
}

// StaysHome follows no redirect that would show our headers to another server,
// or turn a POST into a GET without its body.
func StaysHome(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > MaxRedirects || next.Method != first.Method || !SameServer(next.URL, first.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// SameServer reports whether two URLs have one scheme, host and port.
func SameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// A Refusal is an answer that is no success.
type Refusal struct {
	host     string
	Status   int
	Body     []byte // its start, which may repeat a secret
	location string // of a redirect
}

func (r Refusal) Error() string {
	text := fmt.Sprintf("%s answers %d %s", r.host, r.Status, http.StatusText(r.Status))
	if r.Status/100 == 3 {
		text += fmt.Sprintf(", with the Location %s; if it has moved, put that in `url:`", r.location)
	}
	return text
}

// location returns where an answer leads, without what it may repeat of our own URL.
func (c *Client) location(response *http.Response) string {
	to, err := response.Location()
	if err != nil {
		return "missing"
	}
	own, levels := strings.Split(c.URL.EscapedPath(), "/"), strings.Split(to.EscapedPath(), "/")
	for i, level := range levels {
		if level != "" && slices.Contains(own, level) {
			levels[i] = "***"
		}
	}
	const most = 200
	shown := to.Scheme + "://" + to.Host + strings.Join(levels, "/")
	return shown[:min(len(shown), most)]
}

// Do returns a successful answer, whose body must be closed.
func (c *Client) Do(ctx context.Context, method string, to string, headers map[string]string, body []byte) (*http.Response, error) {
	select {
	case <-time.After(time.Until(c.notBefore)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(c.spec.Method, method), to, bytes.NewReader(body))
	if err != nil {
		return nil, connector.Rejected(errors.New("the request's URL is malformed"))
	}
	Sign(request, &c.spec.Remote, headers)
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", c.URL.Host, errors.Unwrap(err))
	}
	if response.StatusCode/100 != 2 {
		start, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status says enough
		discard(response)
		c.notBefore = time.Now().Add(min(retryAfter(response.Header.Get("Retry-After")), maxRetryAfter))
		return nil, Refusal{c.URL.Host, response.StatusCode, start, c.location(response)}
	}
	return response, nil
}

// Send is Do for a request whose answer has nothing to say but that it succeeded.
func (c *Client) Send(ctx context.Context, method, to string, headers map[string]string, body []byte) error {
	response, err := c.Do(ctx, method, to, headers, body)
	if err == nil {
		discard(response)
	}
	return err
}

// Sign gives a request the credentials in some settings, and then headers.
func Sign(request *http.Request, spec *topology.Remote, headers map[string]string) {
	request.Header.Set("User-Agent", "wlsp2p")
	if spec.Token != "" {
		request.Header.Set("Authorization", "Bearer "+spec.Token)
	} else if spec.Username != "" {
		request.SetBasicAuth(spec.Username, spec.Password)
	}
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
}

// Close drops the client's connections. It may still be used.
func (c *Client) Close() error {
	c.HTTP.CloseIdleConnections()
	return nil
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
