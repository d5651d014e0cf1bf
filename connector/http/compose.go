package http

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A call is the request that a webhook sends for some records.
type call struct {
	url     string
	headers map[string]string
	body    []byte
	items   []connector.Item
}

// A composer makes a webhook's requests from its templates.
type composer struct {
	spec *topology.Connector
	url  template.Template
	message
}

var errHostHeader = errors.New("a record may not choose the host; take the {field} out of the header Host")

func newComposer(spec *topology.Connector) (c composer, err error) {
	c = composer{spec: spec, message: newMessage(spec)}
	if c.headers["Host"].Varies() {
		return c, errHostHeader
	}
	c.url, err = connector.ParseURLTemplate(&spec.Remote)
	return c, err
}

// compose returns the request for the first item, and for those behind it that can share it.
// Its error is about the first, and is Rejected.
func (c composer) compose(items []connector.Item) (call, error) {
	r, err := c.single(items[0])
	if err != nil {
		return r, err
	}
	values := [][]byte{r.body}
	for _, item := range items[1:] {
		next, err := c.single(item)
		if err != nil || next.url != r.url || !maps.Equal(next.headers, r.headers) {
			break
		}
		values = append(values, next.body)
	}
	switch r.items = items[:len(values)]; {
	case c.spec.Format == topology.FormatJSONL || c.spec.Format == topology.FormatLines:
		r.body = bytes.Join(append(values, nil), []byte("\n"))
	case c.spec.Batch > 0:
		r.body = fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(",")))
	}
	return r, nil
}

func (c composer) single(item connector.Item) (r call, err error) {
	if r.url, err = c.url.Fill(item.Record, template.URL); err != nil {
		return r, connector.Rejected(fmt.Errorf("the URL cannot be made: %w", err))
	}
	r.headers, r.body, err = c.of(item)
	return r, err
}

// pathVaries reports whether a record chooses a part of the URL's path.
func (c composer) pathVaries() bool { return c.url.Varies() && !strings.Contains(c.url.Texts[0], "?") }
