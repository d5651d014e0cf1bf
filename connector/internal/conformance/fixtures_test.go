package conformance

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

// A fixture is a way in and a way out: what the sink writes, the source reads. Each is the YAML
// of a connector's settings.
type fixture struct {
	sink, source string
	// read stands in for the source, where there is no such connector.
	read func(dir string) []string
	// own replaces the round trip, for a connector that does not give records back as they were.
	own  func(*bench)
	feed string // the source that the sink reads, if standard input will not do
}

// fixtures has an entry for each form, by its name.
var fixtures = map[string]func(*testing.T) fixture{
	"file source": files, "file sink": files,
	"socket source that listens": port, "socket sink": port, "socket source": talker,
	"stdin source": streams, "stdout sink": streams,
	"mqtt source": broker, "mqtt sink": broker,
	"nats source": jetStream, "nats sink": jetStream,
	"http source that listens": webhook, "http sink": webhook,
	"http source": polled, "reply sink": echo,
	"websocket source": relay, "websocket sink": relay,
	"timer source": ticks, "events source": happenings, "influx sink": series, "prometheus sink": gauge,
	"sql sink": database, "sql source": table,
	"kafka source": kafka, "kafka sink": kafka,
	"modbus source": device, "modbus sink": device, "opcua source": controller,
}

func files(*testing.T) fixture {
	return fixture{sink: "{type: file, path: a.jsonl}", source: "{type: file, path: a.jsonl}"}
}

func streams(*testing.T) fixture { return fixture{sink: "{type: stdout}", source: "{type: stdin}"} }

func serve(t *testing.T, start func(context.Context, string, ...string) (*testserver.Server, error)) (url string) {
	server, err := start(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	return server.URL(testserver.Password)
}

func broker(t *testing.T) fixture {
	both := fmt.Sprintf("{type: mqtt, url: %q, topic: a}", serve(t, testserver.Mosquitto))
	return fixture{sink: both, source: both}
}

func jetStream(t *testing.T) fixture {
	url := serve(t, testserver.NATS)
	conn, err := nats.Connect(url)
	ct.Must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	ct.Must(t, err)
	_, err = js.CreateStream(ct.Context(t), jetstream.StreamConfig{Name: "S", Subjects: []string{"a"}})
	ct.Must(t, err)
	both := fmt.Sprintf("{type: nats, url: %q, subject: a, stream: S}", url)
	return fixture{sink: both, source: both}
}

func webhook(t *testing.T) fixture {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	return fixture{
		sink:   fmt.Sprintf("{type: http, url: %q, token: %s}", "http://"+addr, testserver.Password),
		source: fmt.Sprintf("{type: http, listen: %q, token: %s}", addr, testserver.Password),
	}
}

// polled is a server that answers each GET with the oldest body that was posted to it.
func polled(t *testing.T) fixture {
	bodies := make(chan []byte, len(records))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
			return
		}
		select {
		case body := <-bodies:
			_, _ = w.Write(body)
		default:
		}
	}))
	t.Cleanup(server.Close)
	return fixture{sink: fmt.Sprintf("{type: http, url: %q}", server.URL), source: fmt.Sprintf("{type: http, url: %q, every: 5ms}", server.URL)}
}

func database(t *testing.T) fixture {
	return fixture{sink: `{type: sql, url: "sqlite:a.db", table: t}`, read: func(dir string) []string {
		db, err := sql.Open("sqlite", filepath.Join(dir, "a.db"))
		ct.Must(t, err)
		defer db.Close()
		var rows string
		ct.Must(t, db.QueryRowContext(t.Context(), `SELECT group_concat(json_object('n', n, 's', s), char(10) ORDER BY rowid) FROM t`).Scan(&rows))
		return strings.Split(rows, "\n")
	}}
}
