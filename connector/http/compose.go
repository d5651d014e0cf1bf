package http

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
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
	spec    *topology.Connector
	url     template.Template
	headers map[string]template.Template
	encoder connector.Encoder
}

var errHostHeader = errors.New("a record may not choose the host; take the {field} out of the header Host")

func newComposer(spec *topology.Connector) (c composer, err error) {
	c = composer{spec: spec, headers: map[string]template.Template{}, encoder: connector.NewEncoder(spec, escaperFor(statedType(spec)))}
	if hasBody(spec) {
		c.headers["Content-Type"] = template.Parse(impliedType(spec))
	}
	for name, value := range spec.Headers {
		c.headers[http.CanonicalHeaderKey(name)] = spec.Template(value)
	}
	if c.headers["Host"].Varies() {
		return c, errHostHeader
	}
	c.url, err = connector.ParseURLTemplate(&spec.Remote)
	return c, err
}

func hasBody(spec *topology.Connector) bool {
	return spec.Method != http.MethodGet && spec.Method != http.MethodDelete
}

const formType = "application/x-www-form-urlencoded"

func impliedType(spec *topology.Connector) string {
	return cmp.Or(map[string]string{
		topology.FormatJSONL: "application/x-ndjson", topology.FormatForm: formType, topology.FormatBinary: "application/octet-stream",
		topology.FormatLines: "text/plain; charset=utf-8", topology.FormatText: "text/plain; charset=utf-8",
	}[spec.Format], "application/json")
}

// statedType returns the Content-Type in `headers`, in lower case and without its parameters.
func statedType(spec *topology.Connector) string {
	for name, value := range spec.Headers {
		if strings.EqualFold(name, "Content-Type") {
			return mediaType(value)
		}
	}
	return ""
}

func mediaType(header string) string {
	name, _, _ := strings.Cut(strings.ToLower(header), ";")
	return strings.TrimSpace(name)
}

// escaperFor returns how a field is written into a text of a media type.
func escaperFor(mediaType string) template.Escaper {
	switch {
	case mediaType == formType:
		return template.Form
	case strings.HasSuffix(mediaType, "xml"), mediaType == "text/html":
		return template.Markup
	case strings.HasSuffix(mediaType, "json"):
		return template.JSONString
	}
	return template.Text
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
	r.headers = make(map[string]string, len(c.headers))
	for name, value := range c.headers {
		if r.headers[name], err = value.Fill(item.Record, template.Header); err != nil {
			return r, connector.Rejected(fmt.Errorf("the header %s cannot be made: %w", name, err))
		}
	}
	if hasBody(c.spec) {
		r.body, err = c.encoder.Encode(item.Record)
	}
	return r, err
}

// pathVaries reports whether a record chooses a part of the URL's path.
func (c composer) pathVaries() bool { return c.url.Varies() && !strings.Contains(c.url.Texts[0], "?") }
