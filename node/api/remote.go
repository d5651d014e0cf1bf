package api

// The client of a daemon on another machine.

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"strings"
	"time"
)

// connectIn bounds connecting, and again the TLS handshake. Answers may take any time.
const connectIn = 10 * time.Second

// Remote says how to reach a daemon that is not found by its folder.
type Remote struct {
	// URL is where it serves, perhaps behind a proxy's path. If it ends in #sha256=HEX, the certificate
	// with that fingerprint is trusted, and no other.
	URL   string
	Token string
	// PlainHTTP lets the token go unencrypted to another machine.
	PlainHTTP bool
}

var (
	pinSyntax   = regexp.MustCompile(`^sha256=([0-9a-f]{64})$`)
	tokenSyntax = regexp.MustCompile(`^[[:graph:]]+$`)
)

// Fingerprint returns what follows the # of a URL that trusts a certificate, which is given in DER.
func Fingerprint(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return "sha256=" + hex.EncodeToString(sum[:])
}

// NewRemoteClient returns a client for a daemon at a URL. It sends nothing yet. No error
// repeats the URL as it was given, which may be a link with a token in it.
func NewRemoteClient(r Remote) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(r.URL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the daemon's URL must be like https://HOST:PORT; `wlsp2p token` on its machine prints it")
	}
	pin, token := strings.ToLower(strings.ReplaceAll(u.Fragment, ":", "")), strings.TrimSpace(r.Token) // OpenSSL writes AB:CD
	base := u.Scheme + "://" + u.Host + strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), prefix)
	switch {
	case u.User != nil || u.RawQuery != "" || strings.Contains(u.Path, "/console/") || pin != "" && !strings.HasPrefix(pin, "sha256"):
		return nil, fmt.Errorf("the daemon's URL is only its address, such as %s://%s; the token goes in WLSP2P_TOKEN", u.Scheme, u.Host)
	case pin != "" && (!pinSyntax.MatchString(pin) || u.Scheme == "http"):
		return nil, errors.New("a certificate's fingerprint is #sha256= and 64 hex digits, after an https URL; `wlsp2p token` on the daemon's machine prints it")
	case token == "":
		return nil, fmt.Errorf("%s needs a token in WLSP2P_TOKEN; `wlsp2p token` on its machine prints one", base)
	case !tokenSyntax.MatchString(token):
		return nil, errors.New("WLSP2P_TOKEN has a space, or a character that no token has; set it to the token alone")
	case u.Scheme == "http" && !isThisMachine(strings.ToLower(u.Hostname())) && !r.PlainHTTP:
		return nil, fmt.Errorf("the token was not sent, since anyone on the way to %s could read it; start that daemon with --https, or use an SSH tunnel. "+
			"--plain-http sends it all the same, which suits only a token that is read-only", base)
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: connectIn}).DialContext, TLSHandshakeTimeout: connectIn}
	if u.Scheme == "https" {
		transport.Proxy = http.ProxyFromEnvironment // which only passes the encrypted bytes on
	}
	if pin != "" {
		transport.TLSClientConfig = pinned(pin)
	}
	// A redirect could lead the token to plain http.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{endpoint: Endpoint{URL: base, Token: token}, caller: callerName(), http: http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

var errOtherCertificate = errors.New("its certificate is not the one that the URL names")

func pinned(pin string) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, // the fingerprint takes the place of a name and an authority
		VerifyConnection: func(c tls.ConnectionState) error {
			if Fingerprint(c.PeerCertificates[0].Raw) != pin {
				return errOtherCertificate
			}
			return nil
		},
	}
}

// callerName is what a topology's history shows of whoever has deployed it.
func callerName() string {
	host, _ := os.Hostname() // it is only a label
	if me, err := user.Current(); err == nil {
		return me.Username + "@" + host
	}
	return "@" + host
}

// unreachable explains why a request to a remote daemon has got no answer, if it was never sent.
func (c *Client) unreachable(err error) error {
	const remedy = "`wlsp2p token` on its machine prints the URL to use"
	address := c.endpoint.URL
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the token was not sent, since the certificate of %s is not trusted: %w; if the daemon has made its own, %s, with its fingerprint", address, untrusted.Err, remedy)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return fmt.Errorf("cannot reach the daemon at %s: %w", address, op)
	}
	switch timeout, _ := errors.AsType[*url.Error](err); {
	case errors.Is(err, errOtherCertificate):
		return fmt.Errorf("the token was not sent to %s, since %w; if the daemon has renewed it, %s", address, errOtherCertificate, remedy)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s serves plain http; use the port of the daemon's --https. %s", address, remedy)
	case timeout != nil && timeout.Timeout():
		return fmt.Errorf("cannot reach the daemon at %s: %w", address, timeout.Err)
	}
	return nil
}

// refusal explains an answer from a remote address that is not a result. said is the daemon's own message, if there is one.
func (c *Client) refusal(response *http.Response, said string) error {
	address, status := c.endpoint.URL, response.StatusCode
	switch to, _ := response.Location(); {
	case status == http.StatusUnauthorized && said != "":
		return Errorf(status, "the daemon at %s does not know the token in WLSP2P_TOKEN; `wlsp2p token` on its machine prints one", address)
	case said != "":
		return Errorf(status, "%s", said)
	case to != nil:
		return Errorf(status, "%s redirects to %s://%s, and the token is not sent on; if that is the daemon, use its URL", address, to.Scheme, to.Host)
	case status == http.StatusBadRequest && strings.HasPrefix(address, "http:"):
		return Errorf(http.StatusBadGateway, "%s answered %s, as a port for https does; begin the URL with https://", address, response.Status)
	case status == http.StatusOK:
		return Errorf(http.StatusBadGateway, "%s answered with a web page, and not as a daemon does; check the URL", address)
	}
	return Errorf(http.StatusBadGateway, "%s answered %s, and not as a daemon does; check the URL, any proxy before it, and that the daemon is as new as this program", address, response.Status)
}
