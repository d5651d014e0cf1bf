package http

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// What a source that listens makes of a request.

const maxPath = 1024

// credential matches the name of a header or a parameter that may hold one.
var credential = regexp.MustCompile(
	`(?i)cookie|token|secret|passw|credential|signature|session|jwt|hmac|authori[sz]ation|(api|access|auth|subscription|functions)[-_]?key|(^|[-_])(auth|pass|pwd|sig)($|[-_])`)

// metaOf returns the meta of a request's records. id names the request to a reply sink, if one is to answer it.
func (in *ingest) metaOf(r *http.Request, id string) string {
	meta := record.AppendQuoted([]byte(`{"path":`), []byte(r.URL.Path[:min(len(r.URL.Path), maxPath)]))
	meta = record.AppendQuoted(append(meta, `,"method":`...), []byte(r.Method))
	if id != "" {
		meta = fmt.Appendf(meta, `,%q:%q`, requestMember, id)
	}
	headers := map[string][]string{"host": {r.Host}}
	for name, values := range r.Header {
		headers[strings.ToLower(name)] = []string{strings.Join(values, ", ")}
	}
	delete(headers, strings.ToLower(in.signature.header))
	query := in.shown(r.URL.Query(), connector.MaxMeta/2)
	return string(fmt.Appendf(meta, `,"query":%s,"headers":%s}`, query, in.shown(headers, connector.MaxMeta-len(query))))
}

// shown returns values as an object of about so many bytes at most. It leaves out the credentials, and then the longest.
func (in *ingest) shown(values map[string][]string, room int) []byte {
	maps.DeleteFunc(values, func(name string, texts []string) bool {
		return credential.MatchString(name) || in.Spec.Token != "" && slices.Contains(texts, in.Spec.Token)
	})
	object := connector.FormJSON(values)
	if len(object) <= room {
		return object
	}
	sizes := map[string]int{}
	for name, texts := range values {
		sizes[name] = len(connector.FormJSON(map[string][]string{name: texts}))
	}
	for _, name := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[a]-sizes[b], cmp.Compare(a, b)) }) {
		if room -= sizes[name]; room < 0 {
			delete(values, name)
		}
	}
	return connector.FormJSON(values)
}

// decode returns the records of a request. One without a body has its query for a record.
func (in *ingest) decode(r *http.Request, body []byte, meta string) ([]record.Record, error) {
	format := in.Spec.Format
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // a malformed one says nothing
	switch {
	case len(body) == 0 && in.signature.secret == "" && (!mayHaveBody(r.Method) || format == "" && (in.replies || r.URL.RawQuery != "")):
		format, body = topology.FormatForm, []byte(r.URL.RawQuery)
	case mediaType == "multipart/form-data" && (format == "" || format == topology.FormatForm):
		form, err := readParts(multipart.NewReader(bytes.NewReader(body), parameters["boundary"]))
		if err != nil {
			return nil, fmt.Errorf("it is not a form: %w", err)
		}
		format, body = topology.FormatJSON, connector.FormJSON(form)
	case format == "" && mediaType == formType && formStart.Match(body) && !json.Valid(body):
		format = topology.FormatForm
	case format == "" && in.replies && json.Valid(body): // one answer needs one record, even of an array
		format = topology.FormatJSON
	case in.Spec.Multiline != "":
		return connector.Reread(in.Spec, body, meta)
	}
	return connector.Decode(format, body, meta)
}

// formStart tells a form from JSON, which curl sends under the same type.
var formStart = regexp.MustCompile(`^[^\s{\["=\x{FEFF}][^\s{"=]*=`)

const maxParts = 1000

// readParts gives a file as base64 text.
func readParts(parts *multipart.Reader) (url.Values, error) {
	form := url.Values{}
	for range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that breaks off gives an error that wraps it
			return form, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		switch {
		case err != nil:
			return nil, err
		case part.FileName() != "":
			form.Add(part.FormName(), base64.StdEncoding.EncodeToString(content))
		case !utf8.Valid(content):
			return nil, errors.New("a field is not in UTF-8")
		default:
			form.Add(part.FormName(), string(content))
		}
	}
	return nil, fmt.Errorf("it has more than the limit of %d parts", maxParts)
}
