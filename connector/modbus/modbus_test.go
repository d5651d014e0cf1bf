package modbus

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

var pollResult = regexp.MustCompile(`(?m)^\[\d+\]:\s+(\S+)`)

func TestADevice(t *testing.T) {
	server, err := testserver.Modbus(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	defer server.Kill()
	env := func(t *testing.T, role, keys string) connector.Env {
		env, err := ct.Load(t, Definitions(), t.TempDir(), role, "{type: modbus, url: modbus://"+server.Addr+", "+keys+"}")
		ct.Must(t, err)
		return env
	}
	// mbpoll is libmodbus's client. It counts from 1, and has the low word first unless -B is given.
	mbpoll := func(t *testing.T, options string, values ...string) (got []string) {
		host, port, _ := net.SplitHostPort(server.Addr)
		out, err := testserver.Command(slices.Concat([]string{"mbpoll", "-1", "-o", "10", "-p", port}, strings.Fields(options), []string{host, "--"}, values)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		for _, match := range pollResult.FindAllStringSubmatch(string(out), -1) {
			got = append(got, match[1])
		}
		return got
	}
	requests := func(during func()) string {
		before := len(server.Log())
		during()
		return strings.Join(strings.Fields(server.Log()[before:]), " ")
	}

	t.Run("reads what mbpoll writes", func(t *testing.T) {
		mbpoll(t, "-r 1", "215", "65535", "5", "16706", "17152")
		mbpoll(t, "-r 11 -t 4:float -B", "0.1")
		mbpoll(t, "-r 13 -t 4:int", "-100000")
		mbpoll(t, "-r 3 -t 0", "1")
		got := requests(func() {
			ct.Open(t, NewSource, env(t, topology.RoleSource, `every: 1h, read: {
				t: {register: 40001, scale: 0.1, offset: -40}, s: {register: 1, type: S16}, on: {address: 2, bit: 2}, text: {register: 0x3, type: string, length: 2},
				f: {register: 400011, type: float}, n: {register: 40013, type: int32, order: CDAB}, pump: 00003, in: 30008, door: 10002}`), nil).
				Expect(`{"t":-18.5,"s":-1,"on":true,"text":"ABC","f":0.1,"n":-100000,"pump":true,"in":7,"door":true}`)
		})
		if want := "1:2+1 2:1+1 3:0+14 4:7+1"; got != want {
			t.Errorf("the requests are %s, want %s", got, want)
		}
	})

	t.Run("reads around an address that the device lacks", func(t *testing.T) {
		s := ct.Open(t, NewSource, env(t, topology.RoleSource, "every: 1ms, read: {a: {register: 99, kind: input}, b: {register: 101, kind: input}}"), nil)
		s.Expect(`{"a":99,"b":101}`, `{"a":99,"b":101}`)
		ct.Must(t, s.Close())
		if n := strings.Count(server.Log(), "4:99+3"); n != 1 {
			t.Errorf("it has asked for both at once %d times", n)
		}
		ct.Open(t, NewSource, env(t, topology.RoleSource, "read: {a: 30100, b: 30101}"), nil).Await("cannot read b (input address 100): illegal data address")
	})

	t.Run("mbpoll reads what it writes", func(t *testing.T) {
		var refused []int
		got := requests(func() {
			for _, r := range ct.Write(t, NewSink, env(t, topology.RoleSink,
				"write: {t: {register: 40021, type: int16, scale: 0.1, max: 90}, f: {register: 40022, type: float32}, valve.open: {register: 7, type: bool}}"),
				`{"t":21.46,"f":0.5,"other":1}`, `{"t":91,"f":1}`, `{"t":-4000}`, `{"t":"warm"}`, `{"t":null}`, `{"valve":{"open":true}}`).Refused {
				refused = append(refused, r.Record)
			}
		})
		if want := "16:20+3 5:7+1"; got != want || !slices.Equal(refused, []int{1, 2, 3, 4}) {
			t.Errorf("the requests are %s, want %s; the records %v are refused", got, want, refused)
		}
		if got := fmt.Sprint(mbpoll(t, "-r 21"), mbpoll(t, "-r 22 -t 4:float -B"), mbpoll(t, "-r 8 -t 0")); got != "[215] [0.5] [1]" {
			t.Errorf("mbpoll reads %s", got)
		}
	})

	t.Run("goes on after the device restarts", func(t *testing.T) {
		s := ct.Open(t, NewSource, env(t, topology.RoleSource, "every: 10ms, read: {a: 30002}"), nil)
		s.Await("ok")
		server.Kill()
		s.Await("cannot read")
		ct.Must(t, server.Start(ct.Context(t)))
		s.Await("ok")
	})
}

func TestWhereAPointIs(t *testing.T) {
	for written, want := range map[string]string{
		"40001":                              "holding address 0",
		"465536":                             "holding address 65535",
		"40000":                              "holding address 40000",
		"0x9C41":                             "holding address 40001",
		"010":                                "holding address 10",
		"{address: 40001}":                   "holding address 40001",
		"{register: 40001, kind: holding}":   "holding address 0",
		"{register: 30775, kind: holding}":   "holding address 30775",
		"{register: 19000, type: float32}":   "add `kind: holding`",
		"{register: 465536, type: uint32}":   "beyond the last address",
		"{register: 1, type: int}":           "no type",
		"{register: 1, bit: 16}":             "has no bit 16",
		"{register: 1, type: string}":        "`length:`",
		"{register: 00001, scale: 2}":        "are for numbers",
		"{register: 1, max: 2}":              "guard what a sink writes",
		"{type: int16}":                      "needs one `register:`",
		"{register: 1, address: 1}":          "needs one `register:`",
		"{register: 1, scale: 1, scael: 10}": `did you mean "scale"`,
	} {
		env, err := ct.Load(t, Definitions(), t.TempDir(), topology.RoleSource, "{type: modbus, url: tcp://h, read: {p: "+written+"}}")
		got := fmt.Sprint(err)
		if err == nil {
			points, err := pointsOf(env, "read")
			ct.Must(t, err)
			got = points[0].String()
		}
		if !strings.Contains(got, want+")") && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%s gives %s, want %s", written, got, want)
		}
	}
	for written, want := range map[string]string{"a: 30001": "only be read", "a: {register: 1, type: int32}, b: 2": "both write", "a: {register: 1, bit: 0}": "alone"} {
		if _, err := ct.Load(t, Definitions(), t.TempDir(), topology.RoleSink, "{type: modbus, url: tcp://h, write: {"+written+"}}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", written, err, want)
		}
	}
}

func TestOrders(t *testing.T) {
	for order, want := range map[string][]uint16{"ABCD": {0x0A0B, 0x0C0D}, "CDAB": {0x0C0D, 0x0A0B}, "BADC": {0x0B0A, 0x0D0C}, "DCBA": {0x0D0C, 0x0B0A}} {
		if got, err := (&point{Kind: holding, Type: "uint32", Order: order}).registers(fmt.Append(nil, 0x0A0B0C0D)); !slices.Equal(got, want) {
			t.Errorf("%s gives %04X and %v", order, got, err)
		}
	}
}

func TestWhatIsReadCanBeWrittenBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := point{Kind: holding, Type: rapid.SampledFrom(types[:8]).Draw(t, "type")[0], Order: rapid.SampledFrom(orders).Draw(t, "order")}
		if p.size() < 4 && p.Type != "float32" { // the others have more digits than a scaled number keeps
			p.Scale, p.Offset = rapid.SampledFrom([]float64{0, 0.1, -0.003, 1000}).Draw(t, "scale"), rapid.SampledFrom([]float64{0, -273.15}).Draw(t, "offset")
		}
		words := rapid.SliceOfN(rapid.Uint16(), p.size(), p.size()).Draw(t, "words")
		value := p.appendValue(nil, words)
		if again, err := p.registers(value); value[0] != '"' && string(value) != "-0" && !slices.Equal(again, words) {
			t.Fatalf("%04X is read as %s, which is written as %04X, with %v", words, value, again, err)
		}
	})
}
