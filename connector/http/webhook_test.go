package http

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestRedirectsAndConflicts(t *testing.T) {
	for name, c := range map[string]struct {
		status, times  int // of the answers to record 1
		remote         topology.Remote
		posts, refused string
	}{
		"303":               {303, 99, topology.Remote{}, "1 2", ""},
		"301":               {301, 99, topology.Remote{}, "1 2", "0"},
		"302":               {302, 99, topology.Remote{Method: "PUT"}, "1 2", "0"},
		"302 to a batch":    {302, 99, topology.Remote{Batch: 2}, "[1,2]", "01"},
		"302 that confirms": {302, 99, topology.Remote{Accept: []int{302}}, "1 2", ""},
		"307":               {307, 1, topology.Remote{}, "1 1 2", ""},
		"409 that passes":   {409, conflictTries - 1, topology.Remote{}, "1 1 1 1 1 2", ""},
		"409 that lasts":    {409, 99, topology.Remote{}, "1 1 1 1 1 2", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var posts []string
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if posts = append(posts, string(body)); strings.Contains(string(body), "1") && len(posts) <= c.times {
					w.Header().Set("Location", "/thanks/sesame?key=sesame")
					w.WriteHeader(c.status)
				}
			}))
			c.remote.URL = server.URL + "/sesame"
			w := ct.Write(t, NewSink, ct.Env(c.remote), "1", "2")
			server.Close()
			var refused string
			for _, r := range w.Refused {
				if refused += fmt.Sprint(r.Record); c.status < 400 && !strings.Contains(r.Cause, server.URL+"/thanks/***;") {
					t.Errorf("the cause is %s", r.Cause)
				}
			}
			if got := strings.Join(posts, " "); got != c.posts || refused != c.refused {
				t.Errorf("it posts %q and refuses %q, want %q and %q", got, refused, c.posts, c.refused)
			}
		})
	}
}

// A muteConn is a connection whose packets are dropped, as by a firewall that has forgotten it.
type muteConn struct {
	net.Conn
	muted *atomic.Bool
}

func (c muteConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// A muteFirst gives its first connection the switch that mutes it.
type muteFirst struct {
	net.Listener
	muted *atomic.Bool
}

func (l *muteFirst) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	conn, l.muted = muteConn{conn, l.muted}, new(atomic.Bool)
	return conn, err
}

func TestADeadHTTP2ConnectionIsDialledAgain(t *testing.T) {
	t.Parallel()
	var muted atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if muted.Store(true); r.ProtoMajor != 2 {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	server.Listener, server.EnableHTTP2 = &muteFirst{server.Listener, &muted}, true
	server.StartTLS()
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	env := ct.Env(topology.Remote{URL: server.URL, TLS: topology.TLS{CA: string(ca)}, Timeout: time.Second})
	if w := ct.Write(t, NewSink, env, "1"); w.Refused != nil {
		t.Errorf("it does not use HTTP/2: %+v", w)
	}
}

func TestTemplates(t *testing.T) {
	const odd, plain = `{"id":"a/b&c","s":"<\"é\">"}`, `{"id":7,"s":"x"}`
	xml := map[string]string{"content-type": "text/xml", "X-Id": "#{id}"}
	for _, c := range []struct {
		format, path string
		remote       topology.Remote
		records      []string
		want         string
		refused      int
	}{
		{"json", "/{id}?s={s}", topology.Remote{Method: "GET"}, []string{odd}, "GET /a%2Fb%26c?s=%3C%22%C3%A9%22%3E   ;", 0},
		{"json", "/", topology.Remote{Body: []byte(`{"text":"{s}!"}`)}, []string{odd}, `POST / application/json  {"text":"<\"é\">!"};`, 0},
		{"form", "/", topology.Remote{Body: []byte(`{"to":"{id}"}`)}, []string{odd}, "POST / " + formType + "  to=a%2Fb%26c;", 0},
		{"text", "/", topology.Remote{Body: []byte(`"<a>{s}</a>"`), Headers: xml}, []string{odd, `{"id":"a\nb","s":1}`}, "POST / text/xml #a/b&c <a>&lt;&#34;é&#34;&gt;</a>;", 1},
		{
			"json", "/{id}", topology.Remote{Batch: 9, Options: map[string]string{"payload": "s"}}, []string{plain, plain, `{"id":".."}`, `{"id":404,"s":1}`, plain},
			`POST /7 application/json  ["x","x"];POST /404 application/json  [1];POST /7 application/json  ["x"];`, 2,
		},
	} {
		var got string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if got += fmt.Sprintf("%s %s %s %s %s;", r.Method, r.RequestURI, r.Header.Get("Content-Type"), r.Header.Get("X-Id"), body); r.URL.Path == "/404" {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
		c.remote.URL = server.URL + c.path
		env := ct.Env(c.remote)
		env.Spec.Format = c.format
		w := ct.Write(t, NewSink, env, c.records...)
		if server.Close(); got != c.want || len(w.Refused) != c.refused {
			t.Errorf("it sends %s and refuses %v, want %s", got, w.Refused, c.want)
		}
	}
}
