package api

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || !strings.Contains(fmt.Sprint(err), words) || strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("got %v, want %q", err, words)
	}
}

// No request is made here.
func TestARemoteURLIsVetted(t *testing.T) {
	pin := Fingerprint(nil)
	for _, c := range []struct {
		Remote
		want string
	}{
		{Remote{" https://d.invalid:1/api/v1/#" + strings.ToUpper(pin) + "\n", "hunter2\r\n", false}, ""},
		{Remote{"http://LOCALHOST:1", "hunter2", false}, ""},
		{Remote{"http://[::1]:1", "hunter2", false}, ""},
		{Remote{"http://d.invalid:1", "hunter2", true}, ""},
		{Remote{"http://d.invalid:1", "hunter2", false}, "the token was not sent"},
		{Remote{"http://localhost.d.invalid", "hunter2", false}, "the token was not sent"},
		{Remote{"d.invalid:1", "hunter2", false}, "must be like https://HOST:PORT"},
		{Remote{"https://me:hunter2@d.invalid", "x", false}, "the token goes in WLSP2P_TOKEN"},
		{Remote{"https://d.invalid/console/KEY/#token=hunter2", "", false}, "the token goes in WLSP2P_TOKEN"},
		{Remote{"https://d.invalid#sha256=ab", "x", false}, "64 hex digits"},
		{Remote{"http://localhost#" + pin, "x", false}, "after an https URL"},
		{Remote{"https://d.invalid", "", false}, "needs a token in WLSP2P_TOKEN"},
		{Remote{"https://d.invalid", "Bearer hunter2", false}, "has a space"},
	} {
		_, err := NewRemoteClient(c.Remote)
		wantError(t, err, c.want)
	}
}

// whoAsks gives its caller as a peer.
type whoAsks struct{ Daemon }

func (whoAsks) Peers(ctx context.Context) ([]Peer, error) {
	return []Peer{{Name: CallerOf(ctx).Name, Self: !CallerOf(ctx).Elsewhere}}, nil
}

func TestTheTokenGoesOnlyToTheDaemon(t *testing.T) {
	var heard atomic.Int32
	api := Handler(whoAsks{}, Guard{Endpoint: Endpoint{Token: "hunter2"}})
	mux := http.NewServeMux()
	mux.Handle("/api/", api)
	mux.Handle("/proxied/", http.StripPrefix("/proxied", api))
	mux.Handle("/moved/", http.RedirectHandler("/api/v1/peers", http.StatusTemporaryRedirect))
	mux.HandleFunc("/page/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	counted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard.Add(1)
		mux.ServeHTTP(w, r)
	})
	secure, plain := httptest.NewUnstartedServer(counted), httptest.NewServer(counted)
	secure.Config.ErrorLog = log.New(t.Output(), "", 0)
	secure.StartTLS()
	defer secure.Close()
	defer plain.Close()
	pin := "#" + Fingerprint(secure.Certificate().Raw)

	for _, c := range []struct {
		url, token, want string
		requests         int32
	}{
		{secure.URL + pin, "hunter2", "", 1},
		{secure.URL + "/proxied/" + pin, "hunter2", "", 1},
		{plain.URL, "hunter2", "", 1},
		{secure.URL, "hunter2", "is not trusted", 0},
		{secure.URL + "#" + Fingerprint(nil), "hunter2", "not the one that the URL names", 0},
		{strings.Replace(plain.URL, "http", "https", 1), "hunter2", "serves plain http", 0},
		{strings.Replace(secure.URL, "https", "http", 1), "hunter2", "begin the URL with https://", 0},
		{plain.URL, "other", "does not know the token", 1},
		{plain.URL + "/moved", "hunter2", "the token is not sent on", 1},
		{plain.URL + "/page", "hunter2", "answered with a web page", 1},
		{plain.URL + "/else", "hunter2", "answered 404 Not Found", 1},
	} {
		heard.Store(0)
		client, err := NewRemoteClient(Remote{URL: c.url, Token: c.token})
		wantError(t, err, "")
		peers, err := client.Peers(t.Context())
		if wantError(t, err, c.want); heard.Load() != c.requests || err == nil && (peers[0].Self || peers[0].Name != callerName()) {
			t.Errorf("%s: %d requests gave %+v", c.url, heard.Load(), peers)
		}
	}
}

func TestACallerIsElsewhereUnlessAllShowsOtherwise(t *testing.T) {
	client, _ := serve(t, whoAsks{})
	if peers, err := client.Peers(t.Context()); err != nil || !peers[0].Self {
		t.Errorf("a client that has found the daemon by its folder gets %+v, %v", peers, err)
	}
	afar, proxy := httptest.NewRequest(http.MethodGet, "https://localhost/", nil), httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
	proxy.RemoteAddr, proxy.Header["X-Forwarded-Proto"] = "127.0.0.1:1", []string{"https"}
	if !identifyCaller(afar).Elsewhere || !identifyCaller(proxy).Elsewhere {
		t.Error("a request from another address, or through a proxy, counts as local")
	}
}
