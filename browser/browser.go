// Package browser serves the page that makes a browser tab a peer, and the
// console. Both are written in TypeScript under src, and built into dist, which is embedded.
package browser

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"html"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:generate node src/script/library/generate.mjs
//go:generate node build.mjs

//go:embed dist
var dist embed.FS

// policy lets the page load only its own files. Scripts' sandboxes inherit it,
// and then tighten it: the hash is of their first line, and eval and blob: are
// theirs too. Any daemon of the mesh may be dialled, and WebTransport counts as https.
const policy = "default-src 'none'; script-src 'self' 'unsafe-eval' 'sha256-yH4mp3fDS5emWMGoJw+LbOSes1DY4DRJ4BtGzSlI5Ys='; " +
	"worker-src blob:; connect-src 'self' blob: ws: wss: https:; style-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// The system's own table is not used, since on Windows it may call scripts plain text.
var contentTypes = map[string]string{
	".css":  "text/css; charset=utf-8",
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",

	".woff2": "font/woff2",
}

// A Site is what the page is told about the daemon that serves it.
type Site struct {
	Version string

	// HTTPS is where the same page is a secure one: an origin, or ":PORT" for that
	// port of whichever host the visitor used. It is empty if there is no such place.
	HTTPS      string
	SelfSigned bool // browsers will warn of the certificate there
}

func (s Site) tags() []byte {
	const tag = `<meta name="wlsp2p-%s" content="%s">`
	return fmt.Appendf(nil, tag+tag+tag,
		"version", html.EscapeString(s.Version), "https", html.EscapeString(s.HTTPS), "self-signed", strconv.FormatBool(s.SelfSigned))
}

// Handler serves the page to anyone. It holds no secret: an invite is in the
// fragment of a link, which browsers do not send.
func Handler(site Site) http.Handler { return serve("dist", policy, site) }

// serve serves the files of a folder, and not those of the folders in it.
func serve(folder, policy string, site Site) http.Handler {
	files := map[string]func() file{}
	entries, _ := dist.ReadDir(folder) // what is embedded can be read
	for _, entry := range entries {
		if !entry.IsDir() {
			files[entry.Name()] = sync.OnceValue(func() file { return prepare(folder, entry.Name(), site) })
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "no-referrer")
		load, found := files[cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")]
		switch {
		case !found:
			http.NotFound(w, r)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			h.Set("Allow", "GET, HEAD")
			http.Error(w, "the page can only be read", http.StatusMethodNotAllowed)
		default:
			load().serve(w, r)
		}
	})
}

type file struct {
	contentType, hash string
	plain, gzipped    []byte
}

func prepare(folder, name string, site Site) file {
	data, _ := dist.ReadFile(path.Join(folder, name))
	if name == "index.html" {
		data = bytes.Replace(data, []byte("<!-- site -->"), site.tags(), 1)
	}
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	_, _ = w.Write(data) // to memory
	w.Close()
	sum := sha256.Sum256(data)
	return file{contentTypes[path.Ext(name)], fmt.Sprintf("%x", sum[:12]), data, gzipped.Bytes()}
}

func (f file) serve(w http.ResponseWriter, r *http.Request) {
	h, data, tag := w.Header(), f.plain, f.hash
	if acceptsGzip(r) {
		data, tag = f.gzipped, tag+"-gzip"
		h.Set("Content-Encoding", "gzip")
	}
	h.Set("Content-Type", f.contentType)
	h.Set("ETag", strconv.Quote(tag))
	h.Set("Vary", "Accept-Encoding")
	h.Set("Cache-Control", "no-cache") // so that a reload after an upgrade gets the new page
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func acceptsGzip(r *http.Request) bool {
	for choice := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if coding, weight, weighted := strings.Cut(strings.ReplaceAll(choice, " ", ""), ";q="); coding == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
