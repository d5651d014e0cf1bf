package web_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/node/internal/daemon"
	"github.com/wlsp2p/wlsp2p/node/internal/web"
	"github.com/wlsp2p/wlsp2p/p2p"
)

func TestHTTPSServesWhatHTTPDoes(t *testing.T) {
	given, err := web.SelfSigned(t.TempDir(), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	c := daemon.Config{
		Mesh:    p2p.Config{Dir: dir, Listen: "127.0.0.1"},
		Web:     web.Config{Dir: dir, HTTP: "127.0.0.1:0", HTTPS: "127.0.0.1:0", Certificate: given},
		Runners: runner.Config{Scratch: true},
	}
	n, err := daemon.Start(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	roots := x509.NewCertPool()
	roots.AddCert(given.Leaf)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	for path, want := range map[string]string{"/": "<title>wlsp2p", "/p2p": n.Mesh.Self().Id, "/api/v1/peers": "Authorization"} {
		response, err := client.Get("https://" + n.Web.HTTPSAddress().String() + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(body), want) {
			t.Errorf("%s lacks %s: %s (%v)", path, want, body, err)
		}
	}
}
