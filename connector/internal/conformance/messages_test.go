package conformance

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// relay is a WebSocket server that passes what is sent to /in on to /out.
func relay(t *testing.T) fixture {
	messages := make(chan string, len(records))
	server := httptest.NewServer(websocket.Server{Handler: func(conn *websocket.Conn) {
		if conn.Request().URL.Path == "/out" {
			for range records {
				_ = websocket.Message.Send(conn, <-messages) // the source would miss it
			}
		}
		for message := ""; websocket.Message.Receive(conn, &message) == nil; {
			messages <- message
		}
	}})
	t.Cleanup(server.Close)
	settings := fmt.Sprintf(`{type: websocket, token: %s, url: "ws://%s`, testserver.Password, server.Listener.Addr())
	return fixture{sink: settings + `/in"}`, source: settings + `/out"}`}
}

// ticks resume from a checkpoint, and so an hourly timer does not tick again.
func ticks(*testing.T) fixture {
	return fixture{source: "{type: timer, every: 1h}", own: func(b *bench) {
		d, env := b.deploy(topology.RoleSource, b.source)
		source := ct.Open(b.t, d.NewReceiver, env, nil)
		if got, err := source.Next(); err != nil || len(got) != 1 || !strings.HasPrefix(got[0], `{"time":"2`) {
			b.t.Errorf("it starts with %q and %v", got, err)
		}
		next := source.Await("next at")
		ct.Must(b.t, source.Close())
		b.expect([]string{ct.Open(b.t, d.NewReceiver, env, source.Commit()).Await("next at")}, []string{next})
	}}
}

func body(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // what is missing shows
	return string(text)
}

// echo answers each request with its own record.
func echo(*testing.T) fixture {
	const listener = `{type: http, listen: "127.0.0.1:0", reply: true}`
	return fixture{feed: listener, sink: "{type: reply}", own: func(b *bench) {
		d, env := b.deploy(topology.RoleSink, b.sink)
		sink, err := d.NewSender(env)
		ct.Must(b.t, err)
		top, err := b.load(topology.RoleSink, b.sink)
		ct.Must(b.t, err)
		d, err = b.registry.For(top.Operator("in"))
		ct.Must(b.t, err)
		env.Spec = top.Operator("in").Source
		source := ct.Open(b.t, d.NewReceiver, env, nil)
		url := strings.TrimPrefix(source.Await("listening"), "ok: listening on ")
		for i, want := range records {
			answer := make(chan string)
			go func() { answer <- body(http.Post(url, "", strings.NewReader(want))) }()
			source.Expect(want)
			items := ct.Items(want)
			items[0].Record = source.Records[i]
			ct.Send(b.t, sink, items)
			b.expect([]string{<-answer}, []string{want})
		}
	}}
}

func series(t *testing.T) fixture {
	server, err := testserver.InfluxDB(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	_, err = server.InfluxQL(t.Context(), "", "CREATE DATABASE db")
	ct.Must(t, err)
	sink := fmt.Sprintf(`{type: influx, url: %q, bucket: db, measurement: m, tags: [n]}`, server.URL(testserver.Password))
	return fixture{sink: sink, own: func(b *bench) {
		b.write()
		b.write() // again, as after a crash
		rows, err := server.InfluxQL(t.Context(), "db", `SELECT count(s) FROM m WHERE n = '1' AND s = 'a' OR n = '2' AND s = 'é "b"' OR n = '9007199254740993' AND s = 'c'`)
		ct.Must(b.t, err)
		b.expect([]string{rows}, []string{"[[0,3]]"})
	}}
}

func gauge(t *testing.T) fixture {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	return fixture{sink: fmt.Sprintf("{type: prometheus, metric: m, value: n, labels: s, listen: %q}", addr), own: func(b *bench) {
		d, env := b.deploy(topology.RoleSink, b.sink)
		sink, err := d.NewSender(env)
		ct.Must(b.t, err)
		defer sink.Close()
		ct.Must(b.t, sink.Connect(t.Context()))
		ct.Send(b.t, sink, ct.Items(records...))
		lines := strings.Split(body(http.Get("http://"+addr+"/metrics")), "\n")
		b.expect(lines[1:], []string{"# TYPE m gauge", `m{s="a"} 1`, `m{s="c"} 9.007199254740992e+15`, `m{s="é \"b\""} 2`, ""})
	}}
}
