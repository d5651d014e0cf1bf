package opcua

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/sha1" //nolint:gosec // servers show this thumbprint
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"github.com/wlsp2p/wlsp2p/connector"
)

// policies are those that the source signs and encrypts by, from the weakest. The first two are
// deprecated, but all that older controllers have.
var policies = []string{
	ua.SecurityPolicyURIBasic128Rsa15, ua.SecurityPolicyURIBasic256,
	ua.SecurityPolicyURIAes128Sha256RsaOaep, ua.SecurityPolicyURIBasic256Sha256, ua.SecurityPolicyURIAes256Sha256RsaPss,
}

var modes = map[string]ua.MessageSecurityMode{
	"none": ua.MessageSecurityModeNone, "sign": ua.MessageSecurityModeSign, "encrypt": ua.MessageSecurityModeSignAndEncrypt,
}

func modeOf(s *connector.Settings) ua.MessageSecurityMode {
	if s.TLS.Cert != "" {
		return modes[cmp.Or(s.Option("security"), "encrypt")]
	}
	return modes[cmp.Or(s.Option("security"), "none")]
}

// A dialer makes sessions with one server.
type dialer struct {
	spec    *connector.Settings
	url     string
	tls     *tls.Config // only for its certificates
	timeout time.Duration
	options []opcua.Option
}

func newDialer(env connector.Env, longestAnswer time.Duration) (d dialer, err error) {
	d = dialer{spec: env.Spec, timeout: cmp.Or(env.Spec.Timeout, 30*time.Second)}
	if d.url, err = endpointURL(env.Spec.URL); err != nil {
		return d, err
	}
	if d.tls, err = connector.TLS(env.Spec.TLS); err != nil {
		return d, err
	}
	d.options = []opcua.Option{
		opcua.ApplicationName("wlsp2p"), opcua.ApplicationURI("urn:wlsp2p"), opcua.SessionName(env.ClientID()), opcua.AutoReconnect(false),
		opcua.RequestTimeout(longestAnswer + d.timeout), opcua.SessionTimeout(longestAnswer + lifetime), // a controller has only a few sessions
	}
	for _, own := range d.tls.Certificates {
		key, ok := own.PrivateKey.(*rsa.PrivateKey)
		if !ok || len(own.Leaf.URIs) == 0 {
			return d, errors.New("OPC UA needs a certificate with an RSA key, and a URI among its alternative names")
		}
		d.options = append(d.options, opcua.Certificate(own.Certificate[0]), opcua.PrivateKey(key))
	}
	return d, nil
}

// dial uses its own URL, since a server often names itself in a way that only it can resolve.
func (d dialer) dial(ctx context.Context) (client *opcua.Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	endpoints, err := opcua.GetEndpoints(ctx, d.url)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server: %w", err)
	}
	token, login := ua.UserTokenTypeAnonymous, opcua.AuthAnonymous()
	if d.spec.Username != "" {
		token, login = ua.UserTokenTypeUserName, opcua.AuthUsername(d.spec.Username, d.spec.Password)
	}
	endpoint, err := choose(endpoints, modeOf(d.spec), token)
	if err == nil {
		err = d.trust(endpoint)
	}
	if err != nil {
		return nil, err
	}
	if client, err = opcua.NewClient(d.url, append(slices.Clip(d.options), login, opcua.SecurityFromEndpoint(endpoint, token))...); err != nil {
		return nil, err
	}
	defer func() { // the library goes on without a session if the server's signature is wrong, and takes any key for RSA
		if recover() != nil {
			hangUp(client)
			client, err = nil, errors.New("the server has not proved that its certificate is its own")
		}
	}()
	if err := client.Connect(ctx); err != nil {
		return nil, fmt.Errorf("the server gives no session, for which it must accept the login and trust any `tls.cert`: %w", err)
	}
	return client, nil
}

func hangUp(client *opcua.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = client.Close(ctx) // the session expires in any case
}

// choose returns the endpoint with the strongest policy, of those that have the mode and take the token.
func choose(endpoints []*ua.EndpointDescription, mode ua.MessageSecurityMode, token ua.UserTokenType) (best *ua.EndpointDescription, _ error) {
	strength := func(e *ua.EndpointDescription) int { return slices.Index(policies, e.SecurityPolicyURI) }
	var offered []string
	hasMode := false
	for _, e := range endpoints {
		for name, m := range modes {
			if m == e.SecurityMode && !slices.Contains(offered, name) {
				offered = append(offered, name)
			}
		}
		if e.SecurityMode != mode || mode != ua.MessageSecurityModeNone && strength(e) < 0 {
			continue
		}
		hasMode = true
		if slices.ContainsFunc(e.UserIdentityTokens, func(t *ua.UserTokenPolicy) bool { return t.TokenType == token }) && (best == nil || strength(e) > strength(best)) {
			best = e
		}
	}
	switch {
	case !hasMode:
		return nil, fmt.Errorf("the server's modes of `security:` are %s; any but none needs `tls: {cert, key}`", strings.Join(offered, ", "))
	case best == nil && token == ua.UserTokenTypeAnonymous:
		return nil, errors.New("the server demands a login; add `username:` and `password:`")
	case best == nil:
		return nil, errors.New("the server takes no user names; remove `username:`")
	}
	return best, nil
}

// trust checks the server's certificate, which the library does not. Without security it serves only to encrypt a password.
func (d dialer) trust(e *ua.EndpointDescription) error {
	want := strings.NewReplacer(":", "", " ", "").Replace(strings.ToUpper(d.spec.Option("thumbprint")))
	if e.SecurityMode == ua.MessageSecurityModeNone && want == "" && d.tls.RootCAs == nil {
		return nil
	}
	chain, err := x509.ParseCertificates(e.ServerCertificate)
	if err != nil || len(chain) == 0 {
		return errors.New("the server has no certificate that can be read")
	}
	thumbprint := fmt.Sprintf("%X", sha1.Sum(chain[0].Raw)) //nolint:gosec // see the import
	if want == thumbprint || want == fmt.Sprintf("%X", sha256.Sum256(chain[0].Raw)) || want == "" && d.issued(chain) {
		return nil
	}
	return fmt.Errorf("the server's certificate is not trusted; if its thumbprint is meant to be %s, give that as `thumbprint:`", thumbprint)
}

// issued reports whether `tls.ca` has the first certificate of a chain, or its issuer.
func (d dialer) issued(chain []*x509.Certificate) bool {
	for block, rest := pem.Decode([]byte(d.spec.TLS.CA)); block != nil; block, rest = pem.Decode(rest) {
		if bytes.Equal(block.Bytes, chain[0].Raw) { // even if a controller's clock has made it expire
			return true
		}
	}
	options := x509.VerifyOptions{Roots: d.tls.RootCAs, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if u, err := url.Parse(d.url); err == nil {
		options.DNSName = u.Hostname()
	}
	_, err := chain[0].Verify(options)
	return err == nil && options.Roots != nil
}
