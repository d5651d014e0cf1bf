package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const here, elsewhere = "127.0.0.1:1", "192.0.2.1:1"

var guard = Guard{Endpoint{Token: "admin", ReadToken: "read"}, "https://Mesh.test:443"}

func ask(h http.Handler, from, method, url, token string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	r.RemoteAddr = from
	r.Header.Set("Authorization", "Bearer "+token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	h.ServeHTTP(w, r)
	return w
}

// The daemon is nil, so a request that got through would panic.
func TestEveryRouteIsGuarded(t *testing.T) {
	h := Handler(nil, guard)
	for _, r := range routes(nil) {
		method, path, _ := strings.Cut(r.pattern, " ")
		status := func(from, token string) int { return ask(h, from, method, "http://localhost"+path, token).Code }
		if r.id == "health" {
			if got := status(elsewhere, ""); got != http.StatusOK {
				t.Errorf("%s: got %d", r.pattern, got)
			}
			continue
		}
		if got := status(here, ""); got != http.StatusUnauthorized {
			t.Errorf("%s without a token: got %d", r.pattern, got)
		}
		if got := status(elsewhere, "admin"); got != http.StatusForbidden {
			t.Errorf("%s over plain http from another machine: got %d", r.pattern, got)
		}
		if method != http.MethodGet && status(here, "read") != http.StatusForbidden {
			t.Errorf("%s takes the token that only reads", r.pattern)
		}
	}
}

func TestWhoIsLetIn(t *testing.T) {
	const secured, unsecured = "X-Forwarded-Proto: https", "X-Forwarded-Proto: http"
	h := guard.identify(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, accessOf(r)) }))
	for _, c := range []struct {
		name, from, url, token string
		headers                []string
		want                   string // in the answer
	}{
		{"a command", here, "http://127.0.0.1:80", "admin", nil, "admin"},
		{"the address that it listens on", here, "http://0.0.0.0:80", "admin", nil, "admin"},
		{"the console", here, "http://localhost:81", "admin", []string{"Origin: http://localhost:81"}, "admin"},
		{"HTTPS", elsewhere, "https://[2001:db8::1]:81", "admin", nil, "admin"},
		{"Prometheus", elsewhere, "http://192.0.2.2", "read", nil, "read"},
		{"plain http", elsewhere, "http://192.0.2.2", "admin", nil, "plain http"},
		{"plain http that claims otherwise", elsewhere, "http://mesh.test", "admin", []string{secured}, "plain http"},

		{"a proxy with HTTPS", here, "http://mesh.test", "admin", []string{secured, "Origin: https://mesh.test"}, "admin"},
		{"one that rewrites Host", here, "http://127.0.0.1", "admin", []string{secured, "Origin: https://mesh.test"}, "admin"},
		{"a proxy without HTTPS", here, "http://mesh.test", "admin", []string{unsecured}, "plain http"},
		{"one that adds to the caller's claim", here, "http://mesh.test", "admin", []string{secured, unsecured}, "plain http"},
		{"one that does not say", here, "http://mesh.test", "admin", nil, "plain http"},
		{"one that only names the caller", here, "http://127.0.0.1", "admin", []string{"X-Forwarded-For: 192.0.2.1"}, "plain http"},
		{"one that has HTTPS only behind it", elsewhere, "https://mesh.test", "admin", []string{unsecured}, "plain http"},
		{"a plain page behind one", elsewhere, "https://mesh.test", "admin", []string{"Origin: http://mesh.test"}, "plain http"},

		{"a rebound name", here, "http://other.test", "admin", []string{"Origin: http://other.test"}, "not known as"},
		{"a name that begins like ours", here, "http://mesh.test.other.test", "read", nil, "not known as"},
		{"another site", here, "http://127.0.0.1", "admin", []string{"Origin: https://other.test"}, "may not use"},
		{"another port", here, "http://127.0.0.1:81", "admin", []string{"Origin: http://127.0.0.1:82"}, "may not use"},
		{"a sandboxed script", here, "http://127.0.0.1", "read", []string{"Origin: null"}, "may not use"},
	} {
		w := ask(h, c.from, "GET", c.url, c.token, c.headers...)
		if got := w.Body.String(); got != c.want && (c.want == c.token || w.Code != http.StatusForbidden || !strings.Contains(got, c.want)) {
			t.Errorf("%s: got %d %s, want %s", c.name, w.Code, got, c.want)
		}
	}
}

func TestTheConsolesKeyOpensOnlyItsFiles(t *testing.T) {
	files := guard.Files(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) }))
	home := guard.Endpoint.ConsolePath()
	if got := ask(files, elsewhere, "GET", "http://192.0.2.2"+home+"main.js", "").Body.String(); got != "/main.js" {
		t.Errorf("got %s", got)
	}
	for _, path := range []string{"/console/", "/console/main.js", Endpoint{Token: "other"}.ConsolePath()} {
		if got := ask(files, here, "GET", "http://localhost"+path, "").Code; got != http.StatusUnauthorized {
			t.Errorf("%s: got %d", path, got)
		}
	}
	key := strings.Split(home, "/")[2]
	if got := ask(Handler(nil, guard), here, "GET", "http://localhost/api/v1/peers", key).Code; got != http.StatusUnauthorized {
		t.Errorf("as a token: got %d", got)
	}
}
