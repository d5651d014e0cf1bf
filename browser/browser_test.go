package browser

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func request(site Site, method, path string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	Handler(site).ServeHTTP(w, r)
	return w
}

func TestEveryFileHasATypeAndThePolicy(t *testing.T) {
	entries, err := dist.ReadDir("dist")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		w := request(Site{}, "GET", "/"+entry.Name())
		if w.Code != http.StatusOK || w.Header().Get("Content-Type") == "" {
			t.Errorf("%s: got %d, of type %q", entry.Name(), w.Code, w.Header().Get("Content-Type"))
		}
		for name, want := range map[string]string{
			"Content-Security-Policy": "frame-ancestors 'none'", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
		} {
			if !strings.Contains(w.Header().Get(name), want) {
				t.Errorf("%s: %s lacks %s", entry.Name(), name, want)
			}
		}
	}
}

func TestAVolunteerGetsNoChartLibrary(t *testing.T) {
	needed := regexp.MustCompile(`(?:href|src)="([^"]+)"`).FindAllStringSubmatch(request(Site{}, "GET", "/").Body.String(), -1)
	if len(needed) == 0 {
		t.Fatal("the page names no files")
	}
	for _, match := range needed {
		w := request(Site{}, "GET", "/"+match[1])
		if w.Code != http.StatusOK {
			t.Errorf("%s: got %d", match[1], w.Code)
		}
		if strings.Contains(w.Body.String(), "u-cursor") {
			t.Errorf("%s holds uPlot", match[1])
		}
	}
}

func TestGzipAndETags(t *testing.T) {
	plain, packed := request(Site{}, "GET", "/main.js"), request(Site{}, "GET", "/main.js", "Accept-Encoding", "br, gzip;q=0.5")
	r, err := gzip.NewReader(packed.Body)
	if err != nil {
		t.Fatal(err)
	}
	if unpacked, err := io.ReadAll(r); err != nil || !bytes.Equal(unpacked, plain.Body.Bytes()) {
		t.Errorf("the gzipped file differs from the plain one (%v)", err)
	}
	if got := request(Site{}, "GET", "/main.js", "Accept-Encoding", "gzip; q=0.0").Header().Get("Content-Encoding"); got != "" {
		t.Errorf("a client that refuses gzip got %s", got)
	}
	for tag, want := range map[string]int{plain.Header().Get("ETag"): http.StatusNotModified, packed.Header().Get("ETag"): http.StatusOK} {
		if got := request(Site{}, "GET", "/main.js", "If-None-Match", tag).Code; got != want {
			t.Errorf("with the tag %s: got %d, want %d", tag, got, want)
		}
	}
}

func TestThePageIsToldOfItsSite(t *testing.T) {
	stale := request(Site{}, "GET", "/").Header().Get("ETag")
	page := request(Site{Version: `"><b>`, HTTPS: ":8443"}, "GET", "/", "If-None-Match", stale).Body.String()
	for _, want := range []string{`name="wlsp2p-https" content=":8443"`, `content="&#34;&gt;&lt;b&gt;"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s:\n%s", want, page)
		}
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/dist/main.js", "/../browser.go", "/main.js/"} {
		if got := request(Site{}, "GET", path).Code; got != http.StatusNotFound {
			t.Errorf("%s: got %d", path, got)
		}
	}
	if got := request(Site{}, "POST", "/").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("POST: got %d", got)
	}
}

func TestTheConsoleIsApartFromThePage(t *testing.T) {
	entries, err := dist.ReadDir("dist/console")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		w := httptest.NewRecorder()
		Console().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+entry.Name(), nil))
		policy := w.Header().Get("Content-Security-Policy")
		if w.Code != http.StatusOK || w.Header().Get("Content-Type") == "" || !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: got %d, with %v", entry.Name(), w.Code, w.Header())
		}
		if got := request(Site{}, "GET", "/console/"+entry.Name()).Code; got != http.StatusNotFound {
			t.Errorf("%s: anyone gets %d", entry.Name(), got)
		}
	}
	if strings.Contains(request(Site{}, "GET", "/licenses.txt").Body.String(), "codemirror") {
		t.Error("the page is built with the console's editor")
	}
}
