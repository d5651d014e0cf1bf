package influx

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func at(address string, options ...string) connector.Env {
	env := ct.Env(topology.Remote{URL: address, Options: map[string]string{"bucket": "db", "tags": "room"}})
	for pair := range slices.Chunk(options, 2) {
		env.Spec.Options[pair[0]] = pair[1]
	}
	return env
}

func TestInfluxDB(t *testing.T) {
	server, err := testserver.InfluxDB(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	address := "http://" + server.Addr
	query := func(q string) string {
		rows, err := server.InfluxQL(t.Context(), "db", q)
		ct.Must(t, err)
		return rows
	}
	send := func(env connector.Env, items []connector.Item) []int {
		sink, err := NewSink(env)
		ct.Must(t, err)
		defer sink.Close()
		return ct.Send(t, sink, items)
	}

	sink, err := NewSink(at(address, "measurement", "m"))
	ct.Must(t, err)
	if _, err := sink.Send(t.Context(), ct.Items("1")); err == nil || connector.IsRejected(err) || !strings.Contains(err.Error(), "database not found") {
		t.Errorf("without a database it gives %v", err)
	}
	query("CREATE DATABASE db")

	t.Run("values and refusals", func(t *testing.T) {
		env := at(address, "measurement", "{kind}", "tags", "kind\nroom")
		env.EventTime = true
		items := ct.Items(
			`{"kind":"a","room":"x","t":20,"on":true,"at":{"x":[1]},"time":5,"none":null}`, `{"kind":"a","t":"warm"}`, `{"kind":"a","t":2.05e1,"id":9007199254740993}`,
			`{"kind":"#a","t":1}`, `{"kind":"a","room":"x\na t=1","t":1}`, `{"kind":"a"}`, `{"kind":"a","t":1e999}`, `{"kind":"a","room":"","t":-1}`)
		for i := range items {
			items[i].Time = int64(i)
		}
		if got := send(env, items); !slices.Equal(got, []int{1, 3, 4, 5, 6}) {
			t.Errorf("it refuses %v", got)
		}
		const want = `[[0,"x",20,true,"[1]",null],[2000000,null,20.5,null,null,9007199254740993],[7000000,null,-1,null,null,null]]`
		if got := query(`SELECT room, t, "on", "at.x", id FROM a`); got != want {
			t.Errorf("it has %s", got)
		}
	})

	t.Run("a burst is kept, and a repeat changes nothing", func(t *testing.T) {
		for range 2 {
			ct.Write(t, NewSink, at(address, "measurement", "burst"), ct.Numbers(0, 2500)...)
		}
		if got := query("SELECT count(value) FROM burst"); got != "[[0,2500]]" {
			t.Errorf("it has %s", got)
		}
	})

	t.Run("text stays text", func(t *testing.T) {
		odd, n := rapid.StringOfN(rapid.RuneFrom([]rune("a\\\"', =#\né")), 1, 5, -1), 0
		rapid.Check(t, func(rt *rapid.T) {
			n++
			measurement, room, name, text := fmt.Sprint("m", n, odd.Draw(rt, "measurement")), odd.Draw(rt, "room"), odd.Draw(rt, "name"), odd.Draw(rt, "text")
			data, _ := json.Marshal(map[string]string{"m": measurement, "room": room, name: text})
			if send(at(address, "measurement", "{m}", "tags", "room\nm"), ct.Items(string(data))) != nil {
				if !strings.ContainsAny(measurement+room+name, "\\\n") {
					rt.Fatalf("it refuses %s", data)
				}
				return
			}
			quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
			var rows [][]any
			_ = json.Unmarshal([]byte(query(fmt.Sprintf(`SELECT room, "%s" FROM "%s"`, quote(name), quote(measurement)))), &rows)
			if len(rows) != 1 || rows[0][1] != room || rows[0][2] != text {
				rt.Fatalf("%s gives %q", data, rows)
			}
		})
	})

	server.Kill()
	if n, err := sink.Send(t.Context(), ct.Items("1")); n != 0 || err == nil || connector.IsRejected(err) {
		t.Errorf("a dead server gives %d and %v", n, err)
	}
}

// Debian has no server of version 2, so this one checks what its API's reference asks for.
func TestVersion2(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		target, _ := url.QueryUnescape(r.RequestURI)
		if got = append(got, fmt.Sprint(target, " ", r.Header.Get("Authorization"), " ", string(body))); strings.Contains(string(body), "old") {
			http.Error(w, `{"code":"unprocessable entity","message":"beyond retention policy"}`, http.StatusUnprocessableEntity)
		}
	}))
	env := at(server.URL+"/base/", "measurement", "m", "org", "a b", "fields", "t")
	env.Spec.Token, env.EventTime = "sesame", true
	w := ct.Write(t, NewSink, env, `{"room":"a","t":1,"x":2}`, `{"room":"old","t":1}`)
	server.Close()
	if len(got) != 3 || got[1] != "/base/api/v2/write?bucket=db&org=a b Token sesame m,room=a t=1 0\n" || len(w.Refused) != 1 || !strings.HasSuffix(w.Refused[0].Cause, "retention policy") {
		t.Errorf("it sends %q, and refuses %v", got, w.Refused)
	}
}
