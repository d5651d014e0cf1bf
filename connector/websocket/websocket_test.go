package websocket

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	other "golang.org/x/net/websocket"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// serve runs a server of another library than the connector's. It tells a handler which connection it has, from 1.
func serve(t *testing.T, handle func(n int32, conn *other.Conn)) connector.Env {
	t.Parallel()
	var connections atomic.Int32
	server := httptest.NewServer(other.Server{
		Handler: func(conn *other.Conn) { handle(connections.Add(1), conn) },
		Handshake: func(_ *other.Config, r *http.Request) error {
			if user, password, _ := r.BasicAuth(); user+password != "mesesame" {
				return other.ErrBadRequestMethod
			}
			return nil
		},
	})
	t.Cleanup(server.Close)
	return ct.Env(topology.Remote{URL: "ws://me:sesame@" + server.Listener.Addr().String() + "/feed"})
}

func TestASourceSubscribesOnEachConnection(t *testing.T) {
	env := serve(t, func(n int32, conn *other.Conn) {
		var first string
		if other.Message.Receive(conn, &first) != nil {
			return
		}
		messages := []string{first, "pong", strings.Repeat("1", record.MaxSize+100), "1"}
		if n > 1 {
			messages = messages[:1]
		}
		for _, message := range messages {
			_ = other.Message.Send(conn, message) // the source would miss it
		}
	})
	env.Spec.Body, env.SkipErrors = []byte(`{"op":"subscribe"}`), true
	source := ct.Open(t, NewSource, env, nil)
	source.Expect(`{"op":"subscribe"}`, "!", "!", "1", `{"op":"subscribe"}`)
	source.Await("lost the connection")

	env.Spec = &topology.Connector{Remote: topology.Remote{URL: env.Spec.URL, Username: "you"}}
	ct.Open(t, NewSource, env, nil).Await("answers 403")
}

func TestASinkRepeatsWhatWasNotRead(t *testing.T) {
	got := make(chan string, 1000)
	env := serve(t, func(n int32, conn *other.Conn) {
		for message := []byte(nil); other.Message.Receive(conn, &message) == nil; {
			if got <- string(message); n == 1 {
				return
			}
			_ = other.Message.Send(conn, "an answer, which the sink passes over")
		}
	})
	env.Spec.Format = topology.FormatBinary
	if w := ct.Write(t, NewSink, env, `"/w=="`, `"AA=="`, `7`, `"YQ=="`); len(w.Refused) != 1 || w.Refused[0].Record != 2 {
		t.Errorf("it refuses %v", w.Refused)
	}
	var all string
	for range len(got) {
		all += <-got
	}
	if all != "\xff\xff\x00a" {
		t.Errorf("the server has %q", all)
	}
}

func TestASinkConfirmsNothingToAServerThatDoesNotRead(t *testing.T) {
	env := serve(t, func(int32, *other.Conn) { <-t.Context().Done() })
	sender, err := NewSink(env)
	ct.Must(t, err)
	defer sender.Close()
	ct.Must(t, sender.Connect(ct.Context(t)))
	sender.(*sink).timeout = 50 * time.Millisecond
	if n, err := sender.Send(ct.Context(t), ct.Items("1")); n != 0 || err == nil || !strings.Contains(err.Error(), "confirmed nothing") {
		t.Errorf("got %d and %v", n, err)
	}
}
