package mqtt

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

// only311 stands before Mosquitto, and turns a client of MQTT 5 away with an answer, which may be empty.
func only311(t *testing.T, server *testserver.Server, refusal string) func(topics ...string) connector.Env {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ct.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		reader := bufio.NewReader(client)
		if head, _ := reader.Peek(10); !bytes.Contains(head, []byte("MQTT\x04")) {
			_, _ = io.WriteString(client, refusal)
		} else if broker, err := net.Dial("tcp", server.Addr); err == nil {
			go func() {
				_, _ = io.Copy(broker, reader)
				_ = broker.(*net.TCPConn).CloseWrite()
			}()
			_, _ = io.Copy(client, broker)
			broker.Close()
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return func(topics ...string) connector.Env {
		env := at(server, topics...)
		env.Spec.URL = strings.Replace(env.Spec.URL, server.Addr, listener.Addr().String(), 1)
		return env
	}
}

func TestABrokerOf311(t *testing.T) {
	for name, refusal := range map[string]string{"refuses": "\x20\x02\x00\x01", "refuses in full": "\x20\x03\x00\x84\x00", "hangs up": ""} {
		t.Run(name, func(t *testing.T) {
			server := start(t, "log_type all")
			at := only311(t, server, refusal)
			retained := at("a/kept")
			retained.Spec.Retain = true
			publish(t, retained, "0")
			source := ct.Open(t, NewSource, at("a/+", "b"), nil)
			source.Await("by MQTT 3.1.1")
			publish(t, at("a/n"), ct.Numbers(1, 200)...)
			source.Expect("0", "1", "2")
			if a, b := source.Records[0].Meta, source.Records[1].Meta; a != `{"topic":"a/kept","retained":true}` || b != `{"topic":"a/n","retained":false}` {
				t.Errorf("the metas are %s and %s", a, b)
			}
			checkpoint := source.Commit()
			awaitLog(t, server, "Received PUBACK", 3)
			ct.Must(t, source.Close())

			// What was not committed comes again, and the retained message does not.
			source = ct.Open(t, NewSource, at("a/+", "c"), checkpoint)
			for _, want := range ct.Numbers(3, 200) {
				source.Expect(want)
				source.Commit()
			}
			source.Await("subscribed")
			publish(t, at("b"), "-1")
			publish(t, at("c"), `"`+strings.Repeat("x", 100_000)+`"`)
			source.Expect(`"` + strings.Repeat("x", 100_000) + `"`)
			checkpoint = source.Commit()
			ct.Must(t, source.Close())

			ct.End(t, NewSource, at("c"))
			ct.Open(t, NewSource, at("c"), checkpoint).Await("has lost the session")
			wrong := at("c")
			wrong.Spec.Password = "wrong"
			ct.Open(t, NewSource, wrong, nil).Await("not authorized")
		})
	}
}
