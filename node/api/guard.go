package api

// Who may ask what. A token travels only in a header, which no browser adds by
// itself, so another site has nothing to ride on. The checks of Host and Origin
// are a second wall.

import (
	"context"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Access is what a token allows.
type Access string

// The kinds of access. Admin includes Read.
const (
	Anyone Access = ""
	Read   Access = "read"
	Admin  Access = "admin"
)

// A Guard decides which requests a daemon answers.
type Guard struct {
	Endpoint  Endpoint
	PublicURL string // the one name, beside localhost, by which the daemon is known; or empty
}

type accessKey struct{}

func accessOf(r *http.Request) Access {
	access, _ := r.Context().Value(accessKey{}).(Access)
	return access
}

// identify passes on the requests that have a token, each with its Access.
func (g Guard) identify(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		access, err := g.check(r)
		if err != nil {
			fail(w, err)
			return
		}
		// Strangers are hurried, but these may follow a stream. It fails only if the client has gone.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		next.ServeHTTP(w, r.WithContext(context.WithValue(WithCaller(r.Context(), identifyCaller(r)), accessKey{}, access)))
	})
}

func (g Guard) check(r *http.Request) (Access, error) {
	if err := g.checkSite(r); err != nil {
		return Anyone, err
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	is := func(secret string) bool { return strings.EqualFold(scheme, "Bearer") && same(token, secret) }
	switch {
	case is(g.Endpoint.ReadToken):
		return Read, nil
	case !is(g.Endpoint.Token):
		return Anyone, Errorf(http.StatusUnauthorized, "send `Authorization: Bearer TOKEN`, with a token from %s in the daemon's folder", endpointFile)
	case !confidential(r):
		return Anyone, Errorf(http.StatusForbidden, "the admin token is not accepted over plain http from another machine; "+
			"use `read_token`, or the daemon's --https, or a proxy on its machine that sends `X-Forwarded-Proto: https`")
	}
	return Admin, nil
}

func same(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// checkSite refuses a name that someone else may have pointed at this machine,
// and a request that another site's page has made.
func (g Guard) checkSite(r *http.Request) error {
	host, public := hostname("//"+r.Host), hostname(g.PublicURL)
	if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && (host != public || public == "") {
		return Errorf(http.StatusForbidden, "this daemon is not known as %q; use its IP address, or start it with that name in --public-url", host)
	}
	own := []string{"", "http://" + r.Host, "https://" + r.Host, canonical(g.PublicURL)}
	if origin := r.Header.Get("Origin"); !slices.Contains(own, origin) {
		return Errorf(http.StatusForbidden, "pages from %q may not use this daemon; behind a proxy, start it with that address as --public-url", origin)
	}
	return nil
}

// confidential reports whether nobody on a network could have read the request.
// What it believes of headers only ever narrows what the connection itself shows.
func confidential(r *http.Request) bool {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	if r.TLS == nil && !remote.Addr().IsLoopback() {
		return false
	}
	if origin := r.Header.Get("Origin"); strings.HasPrefix(origin, "http:") && !isThisMachine(hostname(origin)) {
		return false
	}
	return !proxied(r) || slices.Equal(r.Header.Values("X-Forwarded-Proto"), []string{"https"})
}

// proxied reports whether a request shows signs of having been passed on.
func proxied(r *http.Request) bool {
	headers := []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}
	return r.TLS == nil && !isThisMachine(hostname("//"+r.Host)) || slices.ContainsFunc(headers, func(h string) bool { return r.Header.Get(h) != "" })
}

// hostname returns a URL's host without its port, or nothing if it has none.
func hostname(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// canonical spells an origin as browsers do.
func canonical(origin string) string {
	origin = strings.ToLower(origin)
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

// isThisMachine reports whether a host can only mean the caller's own machine.
func isThisMachine(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || ip.IsUnspecified() || host == "localhost"
}

// Files serves the console's files at Endpoint.ConsolePath, and passes on only
// what follows that. A browser loads a page and its scripts without a header of
// ours, so their token is in the path. Paths get into logs, so it opens nothing else.
func (g Guard) Files(files http.Handler) http.Handler {
	home := g.Endpoint.ConsolePath()
	files = http.StripPrefix(strings.TrimSuffix(home, "/"), files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.Path; !same(path[:min(len(path), len(home))], home) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "The console opens by the link that `wlsp2p console` prints on this daemon's machine.", http.StatusUnauthorized)
		} else if err := g.checkSite(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
		} else {
			files.ServeHTTP(w, r)
		}
	})
}
