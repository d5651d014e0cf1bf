package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// A Client is the Daemon that runs in a folder, or at a URL.
type Client struct {
	dir      string
	caller   string // what it tells one at a URL that its user is called
	endpoint Endpoint
	http     http.Client
}

var _ Daemon = (*Client)(nil)

// NewClient returns a client for the daemon whose folder is dir.
func NewClient(dir string) (*Client, error) {
	endpoint, err := ReadEndpoint(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = notRunning(dir)
	}
	// A transport of its own, so that no proxy in the environment sees the token.
	return &Client{dir: dir, endpoint: endpoint, http: http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}, err
}

// Endpoint returns where the daemon is, and its tokens. ReadToken holds only if Token is the full one.
func (c *Client) Endpoint() Endpoint {
	e := c.endpoint
	e.ReadToken = e.derive("read")
	return e
}

func notRunning(dir string) error {
	return fmt.Errorf("no daemon is running in %s; start one with `wlsp2p join`, or name its folder with --dir", dir)
}

func (c *Client) do(ctx context.Context, method, path string, body any) (*http.Response, error) {
	payload, streamed := body.(upload)
	if !streamed && body != nil {
		var text bytes.Buffer
		payload = upload{&text, jsonType}
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.URL+prefix+path, payload.Reader)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.endpoint.Token)
	if body != nil {
		request.Header.Set("Content-Type", payload.contentType)
	}
	remote := c.caller != ""
	if remote {
		request.Header.Set(callerHeader, url.QueryEscape(c.caller))
	}
	response, err := c.http.Do(request)
	switch op, _ := errors.AsType[*net.OpError](err); {
	case err != nil && remote && ctx.Err() == nil:
		return nil, cmp.Or(c.unreachable(err), c.lost(ctx))
	case op != nil && op.Op == "dial" && !remote:
		return nil, notRunning(c.dir)
	case err != nil:
		return nil, c.lost(ctx)
	case response.StatusCode == http.StatusOK && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return response, nil
	}
	defer response.Body.Close()
	failure := &Error{Status: response.StatusCode}
	if _ = json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(failure); remote { // it may be no JSON
		return nil, c.refusal(response, failure.Message)
	}
	failure.Message = cmp.Or(failure.Message, "the daemon answered "+response.Status)
	return nil, failure
}

// lost is the error for a connection that broke.
func (c *Client) lost(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.caller != "" {
		return fmt.Errorf("the connection to %s broke before the daemon had answered", c.endpoint.URL)
	}
	return fmt.Errorf("the daemon in %s went away before it had answered", c.dir)
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (result T, err error) {
	response, err := c.do(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}

func follow[T any](ctx context.Context, c *Client, path string, emit func(T) error) error {
	return receive(ctx, c, http.MethodGet, path, nil, emit)
}

func receive[T any](ctx context.Context, c *Client, method, path string, body any, emit func(T) error) error {
	response, err := c.do(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for decoder := json.NewDecoder(response.Body); ; {
		var item T
		switch err := decoder.Decode(&item); {
		case errors.Is(err, io.EOF) && response.Trailer.Get(errorTrailer) != "":
			return errors.New(response.Trailer.Get(errorTrailer))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return c.lost(ctx)
		}
		if err := emit(item); err != nil {
			return err
		}
	}
}

func topologyPath(name string) string { return "/topologies/" + url.PathEscape(name) }

func operatorPath(name, operator string) string {
	return topologyPath(name) + "/operators/" + url.PathEscape(operator)
}

// About implements Daemon.
func (c *Client) About(ctx context.Context) (About, error) {
	return call[About](ctx, c, http.MethodGet, "/daemon", nil)
}

// Peers implements Daemon.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) {
	return call[[]Peer](ctx, c, http.MethodGet, "/peers", nil)
}

// Invite implements Daemon.
func (c *Client) Invite(ctx context.Context, r InviteRequest) (string, error) {
	result, err := call[invited](ctx, c, http.MethodPost, "/invites", r)
	return result.Invite, err
}

// Revoke implements Daemon.
func (c *Client) Revoke(ctx context.Context, peer string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/peers/"+url.PathEscape(peer), nil)
	return err
}

// Leave implements Daemon.
func (c *Client) Leave(ctx context.Context, force bool) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, fmt.Sprint("/leave?force=", force), nil)
	return err
}

// Deploy implements Daemon.
func (c *Client) Deploy(ctx context.Context, d Deployment) (Status, error) {
	return call[Status](ctx, c, http.MethodPost, "/topologies", d)
}

// Topologies implements Daemon.
func (c *Client) Topologies(ctx context.Context) ([]Status, error) {
	return call[[]Status](ctx, c, http.MethodGet, "/topologies", nil)
}

// Status implements Daemon.
func (c *Client) Status(ctx context.Context, name string) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, topologyPath(name), nil)
}

// Explain implements Daemon.
func (c *Client) Explain(ctx context.Context, name string) (Explanation, error) {
	return call[Explanation](ctx, c, http.MethodGet, topologyPath(name)+"/explanation", nil)
}

// Stop implements Daemon.
func (c *Client) Stop(ctx context.Context, name string, now bool) (Status, error) {
	return call[Status](ctx, c, http.MethodPost, fmt.Sprint(topologyPath(name), "/stop?now=", now), nil)
}

// Start implements Daemon.
func (c *Client) Start(ctx context.Context, name string) (Status, error) {
	return call[Status](ctx, c, http.MethodPost, topologyPath(name)+"/start", nil)
}

// Remove implements Daemon.
func (c *Client) Remove(ctx context.Context, name string, how Removal) (Status, error) {
	path := fmt.Sprintf("%s?now=%t&force=%t&keep_sessions=%t", topologyPath(name), how.Now, how.Force, how.KeepSessions)
	return call[Status](ctx, c, http.MethodDelete, path, nil)
}

// Recover implements Daemon.
func (c *Client) Recover(ctx context.Context, name string) (Status, error) {
	return call[Status](ctx, c, http.MethodPost, topologyPath(name)+"/recover", nil)
}

// Place implements Daemon.
func (c *Client) Place(ctx context.Context, name, operator string, p Placement) (Status, error) {
	return call[Status](ctx, c, http.MethodPut, operatorPath(name, operator)+"/placement", p)
}

// Tail implements Daemon.
func (c *Client) Tail(ctx context.Context, name, output string, emit func(Sample) error) error {
	return follow(ctx, c, operatorPath(name, output)+"/records", emit)
}

// Logs implements Daemon.
func (c *Client) Logs(ctx context.Context, name string, keepOn bool, emit func(LogLine) error) error {
	return follow(ctx, c, fmt.Sprint(topologyPath(name), "/logs?follow=", keepOn), emit)
}

// Events implements Daemon.
func (c *Client) Events(ctx context.Context, keepOn bool, emit func(Event) error) error {
	return follow(ctx, c, fmt.Sprint("/events?follow=", keepOn), emit)
}

// Query implements Daemon.
func (c *Client) Query(ctx context.Context, d Deployment, emit func(Results) error) error {
	return receive(ctx, c, http.MethodPost, "/queries", d, emit)
}
