package http

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
)

const (
	defaultEvery = time.Minute
	maxPages     = 10_000 // of one poll
)

// newPoller returns a source that polls a URL.
func newPoller(env connector.Env) (connector.Receiver, error) {
	c, err := web.NewClient(env.Spec, env.Spec.URL)
	return &poller{env: env, client: c}, err
}

type poller struct {
	env     connector.Env
	client  *web.Client
	failing bool   // the last poll has failed
	told    string // the last notice, which each poll would repeat
}

// Receive keeps to its pace through an outage, which a server's quota may have caused.
func (p *poller) Receive(ctx context.Context, queue *connector.Queue) error {
	defer p.client.Close()
	ticker := time.NewTicker(cmp.Or(p.env.Spec.Every, defaultEvery))
	defer ticker.Stop()
	for {
		err := p.poll(ctx, queue)
		if ctx.Err() != nil || connector.IsFatal(err) {
			return err
		} else if p.failing = err != nil; p.failing {
			if _, err := p.env.Endure(err); err != nil {
				return err
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// poll reads the first page, and all that follow it. An outage ends only with the last.
func (p *poller) poll(ctx context.Context, queue *connector.Queue) error {
	seen := map[[sha256.Size]byte]bool{}
	for page := p.client.URL; page != nil; {
		seen[digest(page)] = true
		m, next, err := p.fetch(ctx, page)
		if err != nil {
			return err
		}
		if page = p.follow(next, seen); page == nil || !p.failing {
			p.env.Health.OK("")
		}
		if err := queue.Put(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func digest(page *url.URL) [sha256.Size]byte { return sha256.Sum256([]byte(page.String())) }

// follow returns the next page if it is to be read, and else nil.
func (p *poller) follow(next *url.URL, seen map[[sha256.Size]byte]bool) *url.URL {
	var notice string
	switch {
	case next == nil || seen[digest(next)]:
		return nil
	case !web.SameServer(next, p.client.URL):
		notice = fmt.Sprintf("a next page is on %s://%s, and is not read, since the source sends its headers to no other server", next.Scheme, next.Host)
	case len(seen) == maxPages:
		notice = fmt.Sprintf("a poll has more than the limit of %d pages, and the rest are not read; ask for larger ones", maxPages)
	default:
		return next
	}
	if notice != p.told {
		p.told = notice
		p.env.Health.Notice("%s", notice)
	}
	return nil
}

// fetch returns a page's records, and the address of the next if it names one.
func (p *poller) fetch(ctx context.Context, page *url.URL) (m connector.Message, next *url.URL, err error) {
	host := p.client.URL.Host
	headers := map[string]string{"Accept": "application/json, */*"}
	for name, value := range p.env.Spec.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	response, err := p.client.Do(ctx, http.MethodGet, page.String(), headers, nil)
	if err != nil {
		return m, nil, err
	}
	defer response.Body.Close()
	body, err := readAnswer(response)
	if err != nil {
		return m, nil, fmt.Errorf("the answer from %s cannot be had whole: %w", host, err)
	}
	if link := nextLink(response.Header); link != "" {
		if next, err = response.Request.URL.Parse(link); err != nil { // which would repeat the address
			return m, nil, fmt.Errorf("%s names a next page whose address is malformed", host)
		}
		next.User = p.client.URL.User
	}
	if m.Records, err = connector.Reread(p.env.Spec, body, ""); err != nil {
		m = p.env.Unreadable(fmt.Errorf("an answer from %s cannot be read: %w", host, err), body)
	}
	return m, next, nil
}

func readAnswer(response *http.Response) ([]byte, error) {
	if response.ContentLength == 0 {
		return nil, nil
	}
	body, err := unpack(response.Header, response.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(body, readLimit))
}
