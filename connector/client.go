package connector

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// ParseURL is url.Parse with an error that does not repeat the URL, which may
// hold a secret.
func ParseURL(text string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || !slices.Contains(schemes, u.Scheme) {
		return nil, fmt.Errorf("`url:` is not a URL with a host, whose scheme is one of %s", strings.Join(schemes, ", "))
	}
	return u, nil
}

// ParseURLTemplate returns the `url` of an HTTP client that may have {field}s. Only now that
// its variables are filled in is it known where its host ends.
func ParseURLTemplate(spec *topology.Remote) (template.Template, error) {
	t := spec.Template(spec.URL)
	if !t.FixedHost() {
		return t, template.ErrHost
	}
	_, err := ParseURL(t.With("x"), "http", "https")
	return t, err
}

// TLS returns a client's configuration. Without a CA it trusts the system's.
func TLS(spec topology.TLS) (*tls.Config, error) {
	config := &tls.Config{}
	if spec.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(spec.CA)) {
			return nil, errors.New("`tls.ca:` holds no certificate in PEM form")
		}
	}
	if spec.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(spec.Cert), []byte(spec.Key))
		if err != nil {
			return nil, fmt.Errorf("`tls.cert:` and `tls.key:` must be a certificate and its key, in PEM form: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Transport returns an HTTP client's. It pings an HTTP/2 connection that has been silent
// for half a request's timeout, since one that is dead would be used for ever.
func Transport(spec topology.TLS, timeout time.Duration) (_ *http.Transport, err error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	silence := min(max(timeout/2, time.Second), 15*time.Second)
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: silence, PingTimeout: silence}
	transport.TLSClientConfig, err = TLS(spec)
	return transport, err
}

// ClientID returns the name by which a broker knows the connector, on whichever
// daemon it runs.
func (e Env) ClientID() string {
	id := e.Spec.ClientID
	if id == "" {
		id = "wlsp2p." + e.Topology + "." + e.Operator
	}
	if e.Temporary() { // the same topology may be deployed
		sum := sha256.Sum256([]byte(e.Incarnation))
		id += fmt.Sprintf(".run-%x", sum[:4])
	}
	if e.Peer != "" {
		id += "." + e.Peer
	}
	return id
}

// ErrForeignCheckpoint is for a stored position that a source cannot resume from.
var ErrForeignCheckpoint = errors.New("its position was stored by another kind of source, or by a newer wlsp2p; upgrade this daemon, or discard that with `deploy --reset` and its name")
