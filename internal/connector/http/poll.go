package http

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/connector"
)

const defaultEvery = time.Minute

// NewSource returns a source that is posted to, or if it has a URL, polls that.
func NewSource(env connector.Env) (connector.Receiver, error) {
	if env.Spec.Listen != "" {
		return newIngest(env)
	}
	c, err := newClient(env.Spec)
	return &poller{env, c}, err
}

type poller struct {
	env    connector.Env
	client *client
}

func (p *poller) Receive(ctx context.Context, intake *connector.Intake) error {
	defer p.client.CloseIdleConnections()
	ticker := time.NewTicker(cmp.Or(p.env.Spec.Every, defaultEvery))
	defer ticker.Stop()
	for {
		if err := p.poll(ctx, intake); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *poller) poll(ctx context.Context, intake *connector.Intake) error {
	body, err := p.client.do(ctx, http.MethodGet, http.Header{"Accept": {"application/json, */*"}}, nil, readLimit)
	if err != nil {
		return err
	}
	p.env.Health.OK("")
	records, err := connector.Reread(p.env.Spec, body, "")
	if err != nil {
		return intake.Put(ctx, p.env.Unreadable(fmt.Errorf("an answer from %s cannot be read: %w", p.client.url.Host, err), body))
	}
	return intake.Put(ctx, connector.Message{Records: records})
}
