package main

// The flags of a daemon's web server, which join and run share.

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/p2p"
)

type webFlags struct {
	http, https, cert, key, publicURL string
	iceServers                        []string
}

func (w *webFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&w.http, "http", "", "the `IP:PORT` of the browsers' page and the API (default: the --listen address, any free port)")
	f.StringVar(&w.https, "https", "", "serve the same over HTTPS at this `IP:PORT`, which phones' sensors need")
	f.StringVar(&w.cert, "tls-cert", "", "the PEM `file` of the certificate for --https (default: a self-signed one)")
	f.StringVar(&w.key, "tls-key", "", "the PEM `file` of that certificate's key")
	f.StringVar(&w.publicURL, "public-url", "", "the `URL` that browser links begin with (default: this machine's address)")
	f.StringArrayVar(&w.iceServers, "ice-server", nil, "the `URL` of a STUN or TURN server for links between tabs (repeats)")
}

// apply checks the flags, and puts them in c, whose Listen has been set.
func (w webFlags) apply(c *node.Config) (err error) {
	var errURL, errCert error
	c.HTTP, c.HTTPS, c.ICEServers = cmp.Or(w.http, net.JoinHostPort(c.Listen, "0")), w.https, w.iceServers
	c.PublicURL, errURL = publicOrigin(w.publicURL)
	c.Certificate, errCert = w.certificate()
	err = errors.Join(checkAddress("http", w.http, 8080), checkAddress("https", w.https, 8443), errURL, errCert)
	if w.https != "" && w.https == w.http && !strings.HasSuffix(w.https, ":0") {
		err = errors.Join(err, fmt.Errorf("--https %s: --http is there already; give each its own port", w.https))
	}
	for _, server := range w.iceServers {
		err = errors.Join(err, p2p.CheckICEServer(server))
	}
	if err != nil {
		return invalid{err}
	}
	return nil
}

func checkAddress(flag, address string, usualPort int) error {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && address != "" {
		return fmt.Errorf("--%s %s: expected an IP address and a port, such as 0.0.0.0:%d", flag, address, usualPort)
	}
	return nil
}

// publicOrigin returns a --public-url without its final slash.
func publicOrigin(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fmt.Errorf("--public-url %s: expected a URL, such as https://mesh.example.org", text)
	}
	origin := u.Scheme + "://" + u.Host
	if !strings.EqualFold(origin, strings.TrimSuffix(text, "/")) {
		return "", fmt.Errorf("--public-url %s: the page must be at the top of its host; give just %s", text, origin)
	}
	return origin, nil
}

func (w webFlags) certificate() (*tls.Certificate, error) {
	switch {
	case w.cert == "" && w.key == "":
		return nil, nil
	case w.cert == "" || w.key == "":
		return nil, errors.New("--tls-cert and --tls-key go together; give both, or neither for a self-signed certificate")
	case w.https == "":
		return nil, errors.New("--tls-cert is for --https; add that, such as --https 0.0.0.0:8443")
	}
	certificate, err := tls.LoadX509KeyPair(w.cert, w.key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert %s and --tls-key %s: %w", w.cert, w.key, err)
	}
	return &certificate, nil
}
