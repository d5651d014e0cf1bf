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
