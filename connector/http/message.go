package http

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A message makes the headers and the body of a webhook's request, or of a reply.
type message struct {
	headers map[string]template.Template
	encoder *connector.Encoder // nil if there is no body
}

func newMessage(spec *connector.Settings) message {
	m := message{headers: map[string]template.Template{}}
	if mayHaveBody(spec.Method) {
		m.headers["Content-Type"] = template.Parse(impliedType(spec))
		m.encoder = new(connector.NewEncoder(spec, escaperFor(statedType(spec))))
	}
	for name, value := range spec.Headers {
		m.headers[http.CanonicalHeaderKey(name)] = spec.Template(value)
	}
	return m
}

// of returns those of one record. Its error is Rejected.
func (m message) of(item connector.Item) (headers map[string]string, body []byte, err error) {
	headers = make(map[string]string, len(m.headers))
	for name, value := range m.headers {
		if headers[name], err = value.Fill(item.Record, template.Header); err != nil {
			return nil, nil, connector.Rejected(fmt.Errorf("the header %s cannot be made: %w", name, err))
		}
	}
	if m.encoder != nil {
		body, err = m.encoder.Encode(item.Record)
	}
	return headers, body, err
}

func mayHaveBody(method string) bool { return method != http.MethodGet && method != http.MethodDelete }

// checkBody finds a `body` that does not go with its format.
func checkBody(s *connector.Settings, complain connector.Complain) {
	switch text := len(s.Body) > 0 && s.Body[0] == '"'; {
	case text && s.Format == topology.FormatForm:
		complain("body", "a form is made of a structure; write it like {name: \"{field}\"}")
	case !text && s.Body != nil && s.Format == topology.FormatJSON && statedType(s) == formType:
		complain("body", "the body would be JSON, and its Content-Type says that it is a form; write `format: form` in place of the header")
	}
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
