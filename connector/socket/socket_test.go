package socket

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func envOf(remote topology.Remote, format string) connector.Env {
	env := ct.Env(remote)
	env.Spec.Format, env.SkipErrors = format, true
	return env
}

// listen returns a source, and its host and port.
func listen(t *testing.T, scheme, format string, change ...func(*connector.Settings)) (source *ct.Source, address string) {
	env := envOf(topology.Remote{Listen: scheme + "://127.0.0.1:0"}, format)
	for _, change := range change {
		change(env.Spec)
	}
	source = ct.Open(t, newSource, env, nil)
	_, address, _ = strings.Cut(source.Await("listening on"), "://")
	return source, address
}

func send(t *testing.T, network, address, text string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), network, address)
	ct.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	ct.Must(t, err)
	return conn
}

// fieldsOf reads the next record, and returns some of its fields.
func fieldsOf(t *testing.T, source *ct.Source, names ...string) string {
	records, err := source.Next()
	ct.Must(t, err)
	var values []string
	for _, name := range names {
		values = append(values, string(record.Lookup([]byte(records[0]), name)))
	}
	return strings.Join(values, " ")
}

func TestLogger(t *testing.T) {
	for _, c := range [][2]string{{"udp", "--udp"}, {"tcp", "--tcp"}, {"tcp", "--tcp --octet-count"}} {
		source, address := listen(t, c[0], formatSyslog)
		host, port, _ := net.SplitHostPort(address)
		for _, standard := range []string{"--rfc3164", "--rfc5424"} {
			logger := testserver.Command(strings.Fields(fmt.Sprintf("logger -n %s -P %s -t shop --id=7 -p local3.err %s %s", host, port, c[1], standard))...)
			logger.Stdin = strings.NewReader("12 <b> é: one\ntwo\n")
			ct.Must(t, logger.Run())
			for _, message := range []string{"12 <b> é: one", "two"} {
				if got := fieldsOf(t, source, "app", "pid", "facility", "severity", "message"); got != `"shop" "7" 19 3 "`+message+`"` {
					t.Errorf("%s %s gives %s", c[1], standard, got)
				}
			}
		}
		if meta := source.Records[0].Meta; meta != `{"sender":"127.0.0.1"}` {
			t.Errorf("the meta is %s", meta)
		}
	}
}

// What the sink sends, rsyslog reads and passes on to a source, in each of its ways.
func TestThroughRsyslog(t *testing.T) {
	ways := map[string]string{
		`protocol="udp"`: "udp", `protocol="tcp"`: "tcp",
		`protocol="tcp" TCP_Framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format"`: "tcp",
		`protocol="tcp" template="RSYSLOG_ForwardFormat"`:                                      "tcp",
	}
	sources, rules := map[string]*ct.Source{}, []string{}
	for way, scheme := range ways {
		source, address := listen(t, scheme, formatSyslog)
		host, port, _ := net.SplitHostPort(address)
		sources[way], rules = source, append(rules, fmt.Sprintf(`action(type="omfwd" target=%q port=%q %s)`, host, port, way))
	}
	relay, err := testserver.Rsyslog(ct.Context(t), t.TempDir(), rules...)
	ct.Must(t, err)
	defer relay.Kill()
	ct.Write(t, newSink, envOf(topology.Remote{URL: "tcp://" + relay.Addr}, formatSyslog), `{"host":"box","app":"shop","pid":7,"severity":2,"message":"a\n<0>b"}`)
	for way, source := range sources {
		if got := fieldsOf(t, source, "host", "app", "pid", "level", "message"); got != `"box" "shop" "7" "crit" "a#012<0>b"` {
			t.Errorf("%s gives %s", way, got)
		}
	}
}

func TestAStreamGoesOnPastWhatCannotBeRead(t *testing.T) {
	source, address := listen(t, "tcp", topology.FormatJSONL)
	go func() {
		_ = send(t, "tcp", address, "1\r\n\nnot JSON\n"+strings.Repeat("9", 3*maxMessage)+"\n2").Close()
	}()
	source.Expect("1", "!", "!", "2")
	if string(source.Unread[0].Payload) != "not JSON" || !source.Unread[1].Cut {
		t.Errorf("it keeps %.50q", source.Unread[0].Payload)
	}
}

func TestEachConnectionJoinsItsOwnLines(t *testing.T) {
	source, address := listen(t, "tcp", topology.FormatLines, func(s *connector.Settings) { s.Multiline = `^\d` })
	first := send(t, "tcp", address, "0\n1 a\n\tat x\r\n")
	source.Expect(`"0"`)
	ct.Must(t, send(t, "tcp", address, "2 b\n\n\tat z").Close())
	source.Expect(`"2 b\n\n\tat z"`)
	source.Expect(`"1 a\n\tat x"`) // after a silence
	ct.Must(t, first.Close())
}

func TestADatagramIsOneMessage(t *testing.T) {
	for format, want := range map[string][]string{"text": {`"1\n2"`}, "binary": {`"MQoy"`}, "jsonl": {"1", "2"}} {
		source, address := listen(t, "udp", format)
		send(t, "udp", address, "1\n2")
		source.Expect(want...)
	}
}

func TestTLSDemandsACertificate(t *testing.T) {
	certificate, _, _ := ct.Certificate(t, "127.0.0.1:0")
	source, address := listen(t, "tls", topology.FormatJSONL, func(s *connector.Settings) { s.TLS = certificate })
	stranger, err := connector.TLS(topology.TLS{CA: certificate.CA})
	ct.Must(t, err)
	conn, err := connect(t.Context(), parsed(t, "tls://"+address), stranger)
	ct.Must(t, err)
	defer conn.Close()
	_, _ = io.WriteString(conn, "1\n") // which TLS 1.3 sends before it hears of the refusal
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("a client without a certificate is not refused")
	}
	ct.Write(t, newSink, envOf(topology.Remote{URL: "tls://" + address, TLS: certificate}, topology.FormatJSONL), "2")
	source.Expect("2")
}

func parsed(t *testing.T, text string) address {
	at, err := parseAddress(text)
	ct.Must(t, err)
	return at
}

func TestASourceDialsAgain(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	ct.Must(t, err)
	defer listener.Close()
	source := ct.Open(t, newSource, envOf(topology.Remote{URL: "tcp://" + listener.Addr().String()}, topology.FormatLines), nil)
	for _, line := range []string{"a", "", "b"} {
		conn, err := listener.Accept()
		ct.Must(t, err)
		_, err = io.WriteString(conn, line+"\n")
		ct.Must(t, err)
		ct.Must(t, conn.Close())
		source.Expect(`"` + line + `"`)
	}
}

func TestASinkNoticesThatItsServerHasGone(t *testing.T) {
	source, address := listen(t, "tcp", topology.FormatJSONL)
	sender, err := newSink(envOf(topology.Remote{URL: "tcp://" + address}, topology.FormatJSONL))
	ct.Must(t, err)
	defer sender.Close()
	ct.Must(t, sender.Connect(t.Context()))
	ct.Send(t, sender, ct.Items("1"))
	source.Expect("1")
	ct.Must(t, source.Close())
	<-sender.(*sink).ended
	if n, err := sender.Send(t.Context(), ct.Items("2")); n != 0 || err == nil {
		t.Errorf("it confirms %d records, with %v", n, err)
	}
}

func TestNoRecordBecomesTwoMessages(t *testing.T) {
	source, address := listen(t, "tcp", topology.FormatLines)
	env := envOf(topology.Remote{URL: "tcp://" + address}, topology.FormatLines)
	if w := ct.Write(t, newSink, env, `"a\nb"`, `"c\n"`); len(w.Refused) != 1 {
		t.Errorf("it refuses %v", w.Refused)
	}
	source.Expect(`"c"`)
	env.Spec.Body = []byte(`"SET {v}\r\n"`)
	if w := ct.Write(t, newSink, env, `{"v":"1\rRESET"}`, `{"v":2}`); len(w.Refused) != 1 {
		t.Errorf("it refuses %v", w.Refused)
	}
	source.Expect(`"SET 2"`)
}

func frames(r io.Reader) (messages []string) {
	scanner, f := bufio.NewScanner(r), &framer{format: formatSyslog}
	scanner.Buffer(nil, 2*maxMessage)
	for scanner.Split(f.split); scanner.Scan(); {
		messages = append(messages, map[bool]string{false: scanner.Text(), true: "too long"}[f.tooLong])
	}
	return messages
}

func TestSyslogMixesItsFramings(t *testing.T) {
	long := fmt.Sprintf("%d <%s", maxMessage+6, strings.Repeat("\n", maxMessage+5))
	got := frames(strings.NewReader("6 <1>a\nb<2>c\r\n12 monkeys\n<3>d\x00" + long + "4 <4>e9 <5>cut"))
	if want := []string{"<1>a\nb", "<2>c", "12 monkeys", "<3>d", "too long", "<4>e", "<5>cut"}; !slices.Equal(got, want) {
		t.Errorf("got %.100q", got)
	}
}

// How a stream arrives does not change its messages.
func FuzzFramer(f *testing.F) {
	f.Add([]byte("6 <1>a\nb<2>c\r\n12 x\n<3>d\x004 <4>e"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if whole, slow := frames(bytes.NewReader(stream)), frames(iotest.OneByteReader(bytes.NewReader(stream))); !slices.Equal(whole, slow) {
			t.Errorf("at once it is %q, and byte by byte %q", whole, slow)
		}
	})
}
