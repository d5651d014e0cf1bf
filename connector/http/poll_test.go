package http

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func deflated(text string, wrapped bool) string {
	var buffer bytes.Buffer
	var w io.WriteCloser = zlib.NewWriter(&buffer)
	if !wrapped {
		w, _ = flate.NewWriter(&buffer, flate.DefaultCompression)
	}
	_, _ = io.WriteString(w, text)
	w.Close()
	return buffer.String()
}

func TestCodings(t *testing.T) {
	t.Parallel()
	source, url := listen(t, topology.Remote{}, false)
	for _, c := range [][2]string{
		{"deflate", deflated("1", true)}, {"Deflate", deflated("1", false)}, {"x-gzip", zipped("1")},
		{"identity", "1"}, {"deflate, gzip", zipped(deflated("1", true))},
	} {
		answer := request(t, true, "POST", url, c[1], "Content-Encoding", c[0])
		source.Expect("1")
		source.Commit()
		expect(t, answer, "200")
	}
	expect(t, request(t, false, "POST", url, "1", "Content-Encoding", "br"), "415")
	expect(t, request(t, false, "POST", url, zipped(zipped(zipped("1"))), "Content-Encoding", "gzip,gzip,gzip"), "415")
	expect(t, request(t, false, "POST", url, "1", "Content-Encoding", "deflate"), "400")
}

func TestARequestThatIsRefusedIsNotKept(t *testing.T) {
	t.Parallel()
	source, url := listen(t, topology.Remote{}, true)
	answer := request(t, false, "POST", url, "oops")
	source.Expect("!")
	if expect(t, answer, "400"); source.Unread[0].Payload != nil {
		t.Errorf("it keeps %q", source.Unread[0].Payload)
	}
}

func TestAPollReadsAllPages(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		switch r.URL.RequestURI() {
		case "/list":
			w.Header().Set("Link", `</list?page=9>; title="a, b; rel=next"; rel=last, <?page=2,3>; rel="prefetch NEXT"`)
			fmt.Fprint(w, "[1,2]")
		case "/list?page=2,3":
			w.Header()["Link"] = []string{"</list>; rel=prev", "<http://" + r.Host + "/last>;rel=next"}
			fmt.Fprint(w, "<html>")
		case "/last":
			w.Header().Set("Link", "</last>; rel=next")
			w.Header().Set("Content-Encoding", "deflate")
			fmt.Fprint(w, deflated("3", true))
		case "/abroad":
			w.Header().Set("Link", "<https://"+r.Host+"/list>; rel=next")
			fmt.Fprint(w, "4")
		}
	}))
	t.Cleanup(server.Close)
	url := strings.Replace(server.URL, "://", "://me:sesame@", 1)
	source := open(t, topology.Remote{URL: url + "/list", Every: time.Millisecond}, true)
	source.Expect("1", "2", "!", "3", "1", "2")
	if kept, shown := source.Unread[0].Payload, source.Records[2].Data; string(kept) != "<html>" || bytes.Contains(shown, kept) {
		t.Errorf("it keeps %q, and shows %s", kept, shown)
	}
	source = open(t, topology.Remote{URL: url + "/abroad", Every: time.Millisecond}, true)
	source.Expect("4", "4")
	source.Await("notice: a next page is on https://")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAFailingPollKeepsItsPace(t *testing.T) {
	for _, every := range []time.Duration{10 * time.Millisecond, 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			env := ct.Env(topology.Remote{URL: "http://127.0.0.1", Every: every})
			env.Retry = &topology.Retry{For: 3 * every}
			polls := 0
			ct.Open(t, func(env connector.Env) (connector.Receiver, error) {
				source, err := newPoller(env)
				source.(*poller).client.HTTP.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
					polls++
					return &http.Response{StatusCode: http.StatusBadGateway, Body: http.NoBody, Request: r}, nil
				})
				return source, err
			}, env, nil).Fails("gave up")
			if polls != 4 {
				t.Errorf("every %v it polls %d times in %v", every, polls, env.Retry.For)
			}
		})
	}
}
