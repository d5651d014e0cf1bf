//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/net/websocket"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/examples"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// startFrom writes a starter into a new folder, and returns that.
func startFrom(t *testing.T, example string) string {
	dir := t.TempDir()
	if said, err := exec.Command("wlsp2p", "init", "--example", example, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return dir
}

func TestEveryExampleIsAStarter(t *testing.T) {
	t.Parallel()
	readmes, err := filepath.Glob("../../examples/*/README.md")
	if ct.Must(t, err); len(readmes) != len(examples.List()) {
		t.Errorf("the folders %q give %v", readmes, examples.List())
	}
	for _, e := range examples.List() {
		files := examples.Detach(e.Name)
		if e.About == "" {
			t.Errorf("the README of %s does not start with what it does", e.Name)
		}
		entries, err := os.ReadDir("../../examples/" + e.Name)
		ct.Must(t, err)
		for _, entry := range entries {
			named := slices.ContainsFunc(slices.Collect(maps.Values(files)), func(text []byte) bool { return bytes.Contains(text, []byte(entry.Name())) })
			if files[entry.Name()] == nil && named && exec.Command("git", "ls-files", "--error-unmatch", filepath.Join("../../examples", e.Name, entry.Name())).Run() == nil {
				t.Errorf("the starter %s lacks %s; add a pattern for it to examples.Files", e.Name, entry.Name())
			}
		}
		for name, text := range files {
			if filepath.Ext(name) == ".yaml" && bytes.Contains(text, []byte("../")) {
				t.Errorf("%s of the starter %s leads out of its folder", name, e.Name)
			}
		}
	}
}

// runExample runs a starter until the test ends, with some variables, and with texts replaced that are
// given as old and new in turn. It returns the file that has its output.
func runExample(t *testing.T, example string, variables []string, changes ...string) (output string) {
	dir := startFrom(t, example)
	file, output := filepath.Join(dir, "topology.yaml"), filepath.Join(dir, "output")
	text, err := os.ReadFile(file)
	ct.Must(t, err)
	ct.Must(t, os.WriteFile(file, []byte(strings.NewReplacer(changes...).Replace(string(text))), 0o600))
	out, err := os.Create(output)
	ct.Must(t, err)
	defer out.Close()
	cmd := exec.Command("wlsp2p", "run", file)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = dir, out, out, slices.Concat(variables, []string{"TMPDIR=" + dir, "GORACE=halt_on_error=1 atexit_sleep_ms=0"})
	ct.Must(t, cmd.Start())
	t.Cleanup(func() {
		if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil || t.Failed() {
			said, _ := os.ReadFile(output)
			t.Errorf("%s ends with %v:\n%s", example, err, said)
		}
	})
	return output
}

// awaitText repeats get until what it gives has some words.
func awaitText(t *testing.T, want string, get func() (string, error)) {
	t.Helper()
	ct.Must(t, await(func() error {
		if got, err := get(); err != nil || !strings.Contains(got, want) {
			return errors.Join(err, fmt.Errorf("got %q, want %q", got, want))
		}
		return nil
	}))
}

// started returns what takes the result of starting a server, and kills that with the test.
func started(t *testing.T) func(*testserver.Server, error) *testserver.Server {
	return func(server *testserver.Server, err error) *testserver.Server {
		ct.Must(t, err)
		t.Cleanup(server.Kill)
		return server
	}
}

func startBroker(t *testing.T) (url string) {
	return started(t)(testserver.Mosquitto(ct.Context(t), t.TempDir())).URL(testserver.Password)
}

// retain publishes a message that a source gets whenever it subscribes.
func retain(t *testing.T, broker, topic, format, record string) {
	env := ct.Env(topology.Remote{URL: broker, Topics: []string{topic}, QoS: 1, Retain: true})
	env.Spec.Format = format
	ct.Write(t, mqtt.NewSink, env, record)
}

func watch(t *testing.T, broker, topic, format string) *ct.Source {
	env := ct.Env(topology.Remote{URL: broker, Topics: []string{topic}, QoS: 1})
	env.Spec.Format = format
	source := ct.Open(t, mqtt.NewSource, env, nil)
	source.Await("subscribed")
	return source
}

func freeAddr(t *testing.T) string {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	return addr
}

func TestExampleDoorLamp(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	lamp := watch(t, broker, "cmnd/lamp/POWER", "text")
	retain(t, broker, "door/front", "text", `"open"`)
	runExample(t, "door-lamp", []string{"MQTT_URL=" + broker})
	lamp.Expect(`"ON"`)
	retain(t, broker, "door/front", "text", `"offline"`)
	retain(t, broker, "door/front", "text", `"closed"`)
	if lamp.Expect(`"OFF"`); strings.Contains(lamp.Records[1].Meta, `"retained":true`) {
		t.Error("the command is retained, as the door's state is")
	}
}

func TestExampleBridge(t *testing.T) {
	t.Parallel()
	near, far := startBroker(t), startBroker(t)
	copies := watch(t, far, "#", "binary")
	retain(t, near, "site/a b/c", "binary", `"/wD+"`)
	original := watch(t, near, "#", "binary")
	original.Expect(`"/wD+"`)
	runExample(t, "bridge", []string{"NEAR_URL=" + near, "FAR_URL=" + far})
	copies.Expect(`"/wD+"`)
	if got := copies.Records[0].Meta; got != original.Records[0].Meta || !strings.Contains(got, `"retained":true,"properties"`) {
		t.Errorf("the copy has %s, and the original %s", got, original.Records[0].Meta)
	}
}

func TestExampleMorningReport(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 1000)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what is missing shows
		posts <- string(body)
	}))
	t.Cleanup(chat.Close)
	now := time.Now().UTC()
	zone := time.FixedZone(fmt.Sprintf("Etc/GMT%+d", now.Hour()-12), (12-now.Hour())*3600) // where it is noon, and so no day ends during the test
	yesterday := now.In(zone).AddDate(0, 0, -1)
	broker := startBroker(t)
	readings := fmt.Sprintf(`{"time":%d,"celsius":-2} {"time":%[1]d,"celsius":11.5} {"time":%d,"celsius":30} {"time":%[2]d,"celsius":31}`, yesterday.Unix(), now.Unix())
	retain(t, broker, "outside", "text", strconv.Quote(strings.ReplaceAll(readings, " ", "\n")))
	runExample(t, "morning-report", []string{"MQTT_URL=" + broker, "CHAT_URL=" + chat.URL},
		"Europe/Zurich", zone.String(), "0 7 * * 1-5", "* * * * * *", "topic: outside", "topic: outside, format: jsonl")
	select {
	case got := <-posts:
		if want := `{"text":"Good morning. On ` + yesterday.Format(time.DateOnly) + ` it was between -2 and 11.5 °C."}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	case <-time.After(patience):
		t.Error("the chat gets nothing")
	}
}

func TestExampleGrafana(t *testing.T) {
	t.Parallel()
	ctx, addr, broker := ct.Context(t), freeAddr(t), startBroker(t)
	prometheus := started(t)(testserver.Prometheus(ctx, t.TempDir(), addr, ""))
	influx := started(t)(testserver.InfluxDB(ctx, t.TempDir()))
	_, err := influx.InfluxQL(ctx, "", "CREATE DATABASE home")
	ct.Must(t, err)
	retain(t, broker, "home/kitchen/climate", "json", `{"celsius":21.5,"humidity":40}`)
	runExample(t, "grafana", []string{"MQTT_URL=" + broker, "INFLUX_URL=http://" + influx.Addr}, "127.0.0.1:9464", addr)
	awaitText(t, `,"kitchen",21.5,40]]`, func() (string, error) {
		return influx.InfluxQL(ctx, "home", "SELECT room, celsius, humidity FROM climate")
	})
	awaitText(t, "[21.5]", func() (string, error) {
		values, err := prometheus.PromQL(ctx, `room_celsius{room="kitchen"}`)
		return fmt.Sprint(values), err
	})
}

func TestExampleTicker(t *testing.T) {
	t.Parallel()
	exchange := httptest.NewServer(websocket.Server{Handler: func(conn *websocket.Conn) {
		var first struct{ Channels []string }
		if websocket.JSON.Receive(conn, &first) != nil || !slices.Equal(first.Channels, []string{"ticker"}) {
			return
		}
		fmt.Fprint(conn, `{"type":"subscriptions"}`)
		for i, price := range []string{"9.5", "100", "8", "20.25", "1", "1"} {
			fmt.Fprintf(conn, `{"type":"ticker","product_id":"BTC-USD","price":%q,"time":%d}`, price, 1_700_000_040+15*i)
		}
		_, _ = io.Copy(io.Discard, conn) // until it hangs up
	}})
	t.Cleanup(exchange.Close)
	output := runExample(t, "ticker", []string{"FEED_URL=ws://" + exchange.Listener.Addr().String()})
	awaitText(t, `"window_start":"2023-11-14T22:14:00.000Z","open":9.5,"high":100,"low":8,"close":20.25}`, func() (string, error) {
		text, err := os.ReadFile(output)
		return string(text), err
	})
}

func TestExampleEndpoint(t *testing.T) {
	t.Parallel()
	addr := freeAddr(t)
	runExample(t, "endpoint", nil, "127.0.0.1:8080", addr)
	for _, c := range []struct{ method, query, body, want string }{
		{"POST", "", `{"celsius": 20}`, `200 {"fahrenheit":68}`},
		{"POST", "", "celsius=-40", `200 {"fahrenheit":-40}`},
		{"GET", "?celsius=21", "", `200 {"fahrenheit":69.8}`},
		{"GET", "?celsius=warm", "", `400 {"error":"celsius must be a number"}`},
	} {
		awaitText(t, c.want, func() (string, error) {
			request, _ := http.NewRequest(c.method, "http://"+addr+"/fahrenheit"+c.query, strings.NewReader(c.body))
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl does
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return "", err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return fmt.Sprintf("%d %s", response.StatusCode, body), err
		})
	}
}

func TestExampleHostedNATS(t *testing.T) {
	t.Parallel()
	server, creds, err := testserver.HostedNATS(ct.Context(t), t.TempDir())
	url := "nats://" + started(t)(server, err).Addr
	conn, err := nats.Connect(url, nats.UserCredentialBytes([]byte(creds)), nats.Timeout(patience))
	ct.Must(t, err)
	defer conn.Close()
	review, err := conn.SubscribeSync("review.*")
	ct.Must(t, err)
	runExample(t, "hosted-nats", []string{"NATS_URL=" + url, "NATS_CREDS=" + creds})
	awaitText(t, `review.ch {"country":"ch","total":1200}`, func() (string, error) { // until the source has subscribed
		ct.Must(t, conn.Publish("orders.new", []byte(`{"country":"ch","total":1200}`)))
		m, err := review.NextMsg(50 * time.Millisecond)
		if err != nil {
			return "", err
		}
		return m.Subject + " " + string(m.Data), nil
	})
}
