package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	mqttMessages = 200_000
	mqttRounds   = 5
	mqttShare    = 0.9 // of the bare subscriber's rate

	mqttGreeting = `"ready"`
)

// A subscriber runs until its context ends. Its progress is the bytes of the
// messages that it has, with one more for each.
type subscriber struct {
	run      func(ctx context.Context, broker *testserver.Server) error
	progress func() int64
	cpu      func() float64 // the seconds that it has run, or 0 if it shares this process
}

// An intake is what one round has measured.
type intake struct {
	rate        float64 // messages a second
	own, broker float64 // µs of CPU for each message
}

// mqttRate compares how fast `wlsp2p run` takes QoS 1 messages from Mosquitto to a
// file with how fast a client that only counts them does.
func mqttRate(ctx context.Context, binary, dir string) error {
	items, want := make([]connector.Item, mqttMessages), bytes.NewBufferString(mqttGreeting+"\n")
	for n := range items {
		data := fmt.Appendf(nil, `{"sensor":"s%03d","n":%d,"time":%d,"value":%d.5,"unit":"celsius"}`, n%1000, n, 1_700_000_000_000+int64(n), n%40)
		items[n] = connector.Item{Record: record.Record{Data: data}, ID: fmt.Sprintf("%032x", n)}
		fmt.Fprintf(want, "%s\n", data)
	}
	fmt.Printf("%d QoS 1 messages of %d bytes, published as fast as Mosquitto confirms them. Median of %d.\n\n",
		mqttMessages, want.Len()/mqttMessages-1, mqttRounds)

	var bare, ours []intake
	for round := range mqttRounds {
		output := filepath.Join(dir, fmt.Sprint(round, ".jsonl"))
		b, errBare := messagesASecond(ctx, dir, bareSubscriber(), items)
		o, errOurs := messagesASecond(ctx, dir, ourSubscriber(binary, output), items)
		got, errOutput := os.ReadFile(output)
		if err := errors.Join(errBare, errOurs, errOutput); err != nil {
			return err
		} else if !bytes.Equal(got, want.Bytes()) {
			return errors.New("the file does not hold each message once and in order")
		}
		bare, ours = append(bare, b), append(ours, o)
	}
	median := func(rounds []intake) intake {
		slices.SortFunc(rounds, func(a, b intake) int { return cmp.Compare(a.rate, b.rate) })
		return rounds[len(rounds)/2]
	}
	b, o := median(bare), median(ours)
	fmt.Printf("%-24s  %15s  %10s  %6s  %6s\n", "", "bare subscriber", "wlsp2p run", "ratio", "target")
	fmt.Printf("%-24s  %15.0f  %10.0f  %5.2f×  %5.2f×\n", "messages a second", b.rate, o.rate, o.rate/b.rate, mqttShare)
	fmt.Printf("%-24s  %15s  %10.1f\n", "its CPU µs a message", "", o.own)
	fmt.Printf("%-24s  %15.1f  %10.1f\n", "the broker's", b.broker, o.broker)
	if o.rate < mqttShare*b.rate {
		return errors.New("mqtt misses its target")
	}
	fmt.Println("\nThe file holds each message once and in order, and the rate meets its target.")
	return nil
}

// messagesASecond times from the first publish until the subscriber has the last.
func messagesASecond(ctx context.Context, dir string, s subscriber, items []connector.Item) (intake, error) {
	broker, err := testserver.Mosquitto(ctx, dir)
	if err != nil {
		return intake{}, err
	}
	defer broker.Kill()
	ctx, stop := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		stop(s.run(ctx, broker))
	}()
	defer func() {
		stop(nil)
		<-ended
	}()

	var published int64
	deliver := func(retain bool, items []connector.Item) error {
		for _, item := range items {
			published += int64(len(item.Data) + 1)
		}
		if err := publish(ctx, broker, retain, items); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return mesh.Await(ctx, func() error {
			if got := s.progress(); got < published {
				return fmt.Errorf("the subscriber has %d of %d bytes", got, published)
			}
			return nil
		})
	}
	// A retained message comes whenever the subscription is made, and so shows that it is.
	if err := deliver(true, []connector.Item{{Record: record.Record{Data: []byte(mqttGreeting)}}}); err != nil {
		return intake{}, err
	}
	mosquitto := proc(broker.Pid())
	began, own, brokers := time.Now(), s.cpu(), mosquitto.cpu()
	err = deliver(false, items)
	n := float64(len(items))
	return intake{n / time.Since(began).Seconds(), (s.cpu() - own) * 1e6 / n, (mosquitto.cpu() - brokers) * 1e6 / n}, err
}

func publish(ctx context.Context, broker *testserver.Server, retain bool, items []connector.Item) error {
	sink, err := mqtt.NewSink(connector.Env{Spec: &topology.Connector{Remote: topology.Remote{
		URL: broker.URL(testserver.Password), Topics: []string{"bench"}, QoS: 1, Retain: retain,
	}}})
	if err != nil {
		return err
	}
	defer sink.Close()
	if err = sink.Connect(ctx); err == nil {
		_, err = sink.Send(ctx, items)
	}
	return err
}

func ourSubscriber(binary, output string) subscriber {
	var pid atomic.Int64
	return subscriber{
		cpu: func() float64 { return proc(pid.Load()).cpu() },
		run: func(ctx context.Context, broker *testserver.Server) error {
			path := strings.TrimSuffix(output, ".jsonl") + ".yaml"
			if err := os.WriteFile(path, fmt.Appendf(nil, `name: mqtt
operators:
  in: {source: {type: mqtt, url: "${MQTT_URL}", topic: bench}}
  out: {from: in, sink: {type: file, path: %q}}
`, output), 0o600); err != nil {
				return err
			}
			cmd := exec.CommandContext(ctx, binary, "run", path)
			cmd.Env = append(os.Environ(), "MQTT_URL="+broker.URL(testserver.Password), "TMPDIR="+filepath.Dir(output))
			var said bytes.Buffer
			cmd.Stdout, cmd.Stderr = &said, &said
			if err := cmd.Start(); err != nil {
				return err
			}
			pid.Store(int64(cmd.Process.Pid))
			return fmt.Errorf("wlsp2p has ended: %w\n%s", cmd.Wait(), &said)
		},
		progress: func() int64 {
			if info, err := os.Stat(output); err == nil {
				return info.Size()
			}
			return 0
		},
	}
}

// bareSubscriber acknowledges each message at once, and keeps nothing.
func bareSubscriber() subscriber {
	var progress atomic.Int64
	count := func(r paho.PublishReceived) (bool, error) {
		progress.Add(int64(len(r.Packet.Payload) + 1))
		return true, nil
	}
	return subscriber{progress: progress.Load, cpu: func() float64 { return 0 }, run: func(ctx context.Context, broker *testserver.Server) error {
		conn, err := net.Dial("tcp", broker.Addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		client := paho.NewClient(paho.ClientConfig{
			Conn: &buffered{Conn: conn, reader: bufio.NewReader(conn)}, OnPublishReceived: []func(paho.PublishReceived) (bool, error){count},
		})
		if _, err := client.Connect(ctx, &paho.Connect{
			ClientID: "bare", Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(4096))},
			Username: testserver.User, UsernameFlag: true, Password: []byte(testserver.Password), PasswordFlag: true,
		}); err != nil {
			return err
		}
		if _, err := client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "bench", QoS: 1}}}); err != nil {
			return err
		}
		<-ctx.Done()
		return nil
	}}
}

// buffered spares the bare subscriber a system call for each part of a packet,
// which would flatter us. Paho writes a packet under the lock.
type buffered struct {
	net.Conn
	reader *bufio.Reader
	mu     sync.Mutex
	packet []byte
}

func (b *buffered) Read(p []byte) (int, error) { return b.reader.Read(p) }
func (b *buffered) Lock()                      { b.mu.Lock() }

func (b *buffered) Write(p []byte) (int, error) {
	b.packet = append(b.packet, p...)
	return len(p), nil
}

func (b *buffered) Unlock() {
	defer b.mu.Unlock()
	_, _ = b.Conn.Write(b.packet) // if that fails, so does the next read
	b.packet = b.packet[:0]
}
