package mqtt

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// mock stands in for the brokers that cannot be run here. It answers each packet of one
// client at a time with what a function returns, and CONNECT with success by default.
func mock(t *testing.T, answer func(packets.Packet) []io.WriterTo, topics ...string) connector.Env {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ct.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for p, err := packets.ReadPacket(conn); err == nil && p.Type != packets.DISCONNECT; p, err = packets.ReadPacket(conn) {
				answers := answer(p.Content)
				if p.Type == packets.CONNECT && answers == nil {
					answers = []io.WriterTo{&packets.Connack{Properties: &packets.Properties{}}}
				}
				for _, packet := range answers {
					_, _ = packet.WriteTo(conn) // the next read fails too
				}
			}
			conn.Close()
		}
	}()
	return ct.Env(topology.Remote{URL: "mqtt://" + listener.Addr().String(), Topics: topics, QoS: 1})
}

func granted(s *packets.Subscribe, code byte) *packets.Suback {
	return &packets.Suback{PacketID: s.PacketID, Reasons: slices.Repeat([]byte{code}, len(s.Subscriptions)), Properties: &packets.Properties{}}
}

// EMQX takes a prefix off a filter, and may be set to rewrite it.
func TestMessagesOnTopicsThatTheBrokerChooses(t *testing.T) {
	env := mock(t, func(p packets.Packet) []io.WriterTo {
		s, ok := p.(*packets.Subscribe)
		if !ok {
			return nil
		}
		return []io.WriterTo{
			granted(s, 1),
			&packets.Publish{Topic: "jobs/a", Payload: []byte("1"), Properties: &packets.Properties{}},
			&packets.Publish{Topic: "stale/a/b", Payload: []byte("2"), Properties: &packets.Properties{SubscriptionIdentifier: new(1)}},
			&packets.Publish{Topic: "re/writ/ten", Payload: []byte("3"), Properties: s.Properties},
		}
	}, "$queue/jobs/+")
	subscribe(t, env, nil).Expect("1", "3")
}

// AWS IoT takes eight filters at a time and no subscription identifiers, and ends sessions.
func TestManyFiltersAreSentInParts(t *testing.T) {
	filters := make(chan string, 100)
	env := mock(t, func(p packets.Packet) []io.WriterTo {
		switch p := p.(type) {
		case *packets.Connect:
			return []io.WriterTo{&packets.Connack{Properties: &packets.Properties{SubIDAvailable: new(byte(0)), SessionExpiryInterval: new(uint32(3600))}}}
		case *packets.Subscribe:
			if len(p.Subscriptions) > 8 || p.Properties.SubscriptionIdentifier != nil {
				return []io.WriterTo{granted(p, packets.SubackTopicFilterinvalid)}
			}
			for _, s := range p.Subscriptions {
				filters <- s.Topic
			}
			return []io.WriterTo{granted(p, 1)}
		}
		return nil
	}, ct.Numbers(10, 30)...)
	ct.Open(t, NewSource, env, nil).Await("keeps its session for only 1h")
	var got []string
	for range len(filters) {
		got = append(got, <-filters)
	}
	if slices.Sort(got); !slices.Equal(got, env.Spec.Topics) {
		t.Errorf("it subscribes to %v", got)
	}
}

// RabbitMQ answers 0x83 while a queue is full.
func TestAMessageThatTheBrokerCannotTakeNowIsTriedAgain(t *testing.T) {
	stored, full := make(chan string, 100), 3
	env := mock(t, func(p packets.Packet) []io.WriterTo {
		m, ok := p.(*packets.Publish)
		if !ok {
			return nil
		}
		ack := &packets.Puback{PacketID: m.PacketID, Properties: &packets.Properties{}}
		if string(m.Payload) == "1" && full > 0 {
			ack.ReasonCode, full = packets.PubackImplementationSpecificError, full-1
		} else {
			stored <- string(m.Payload)
		}
		return []io.WriterTo{ack}
	}, "n")
	w := ct.Write(t, NewSink, env, "0", "1", "2")
	var got []string
	for range len(stored) {
		got = append(got, <-stored)
	}
	if w.Refused != nil || strings.Join(got, " ") != "0 2 1 2" {
		t.Errorf("the broker has %v: %+v", got, w)
	}
}

func TestOnlyARunsOwnSessionExpires(t *testing.T) {
	hellos := make(chan string, 10)
	env := mock(t, func(p packets.Packet) []io.WriterTo {
		if c, ok := p.(*packets.Connect); ok {
			hellos <- fmt.Sprint(c.ClientID, " ", *c.Properties.SessionExpiryInterval)
		}
		return nil
	}, "n")
	env.Scratch = true
	for stated, want := range map[string]string{"": "wlsp2p.test.end.run-e3b0c442 60", "mine": "mine 4294967295"} {
		env.Spec.ClientID = stated
		source := ct.Open(t, NewSource, env, nil)
		if got := <-hellos; got != want {
			t.Errorf("it connects as %s, want %s", got, want)
		}
		ct.Must(t, source.Close())
	}
}
