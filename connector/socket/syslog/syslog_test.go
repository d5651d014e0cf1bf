package syslog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

var now = time.Date(2027, 1, 1, 0, 30, 0, 0, time.FixedZone("", 3600))

func TestParse(t *testing.T) {
	for raw, want := range map[string]string{
		"<165>1 2026-10-11T22:14:15.003456+02:00 box app 77 ID4 - \ufeffhi there\n": "2026-10-11T20:14:15.003Z box app 77 20.5 hi there",
		"<14>1 - - - - - -":                                    "2026-12-31T23:30:00.000Z sender   1.6 ",
		"<14>1 - h a - - [open text":                           "2026-12-31T23:30:00.000Z h a  1.6 [open text",
		"<34>Dec 31 23:59:58 box su: it failed":                "2026-12-31T22:59:58.000Z box su  4.2 it failed",
		"<30>Jan  1 00:10:00 dnsmasq[12]: query: a\x00":        "2026-12-31T23:10:00.000Z sender dnsmasq 12 3.6 query: a",
		"<30>Jan 1 00:10:00 gw.lan postfix/smtpd[3]: x":        "2026-12-31T23:10:00.000Z gw.lan postfix/smtpd 3 3.6 x",
		"<30>Jan  1 00:10:00 fe80::1 kernel: [ 1.5] up":        "2026-12-31T23:10:00.000Z fe80::1 kernel  3.6 [ 1.5] up",
		"<30>Jan  1 00:10:00 box CRON: ran":                    "2026-12-31T23:10:00.000Z box CRON  3.6 ran",
		"<30>Jan  1 00:10:00 CRON: ran":                        "2026-12-31T23:10:00.000Z sender CRON  3.6 ran",
		"<13>2026-06-01T10:00:00.5+00:00 box app: x":           "2026-06-01T10:00:00.500Z box app  1.5 x",
		"<189>52: r1: *Mar  1 00:01:02.123 UTC: %SYS-5-X: set": "2027-03-01T00:01:02.123Z r1 %SYS-5-X  23.5 set",
		"<166>Jun 27 2026 12:17:46: %ASA-6-302016: down":       "2026-06-27T11:17:46.000Z sender %ASA-6-302016  20.6 down",
		"<30>system,info admin logged in":                      "2026-12-31T23:30:00.000Z sender   3.6 system,info admin logged in",
		"<999>caf\xe9 Feb 30 10:00:00":                         "2026-12-31T23:30:00.000Z sender   1.5 <999>caf\ufffd Feb 30 10:00:00",
	} {
		var r struct {
			Time, Host, App, PID, Message string
			Facility, Severity            int
		}
		err := json.Unmarshal(Parse([]byte(raw), "sender", now), &r)
		if got := fmt.Sprintf("%s %s %s %s %d.%d %s", r.Time, r.Host, r.App, r.PID, r.Facility, r.Severity, r.Message); got != want || err != nil {
			t.Errorf("%q gives\n%s, want\n%s (%v)", raw, got, want, err)
		}
	}
}

func TestStructuredData(t *testing.T) {
	got := Parse([]byte(`<11>1 - - - - ID [a@1 x="\"\]\\" ip="1" ip="2"][b] text`), "sender", now)
	want := `{"time":"2026-12-31T23:30:00.000Z","host":"sender","app":null,"pid":null,"facility":1,"severity":3,"level":"err","message":"text",` +
		`"msgid":"ID","data":{"a@1":{"x":"\"]\\","ip":["1","2"]},"b":{}}}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestFormat(t *testing.T) {
	for value, want := range map[string]string{
		`"hi"`:    "<14>1 2026-12-31T23:30:00.000Z - - - - - hi",
		`{"a":1}`: `<14>1 2026-12-31T23:30:00.000Z - - - - - {"a":1}`,
		`{"time":"2026-01-01 10:00","host":"a b\n","app":null,"pid":7,"facility":16,"level":"WARN","message":"x"}`: "<132>1 2026-01-01T09:00:00.000Z a_b_ - 7 - - x",
		`{"severity":8}`: "is not 0 to 7", `{"facility":"user"}`: "is not a number", `{"time":"soon"}`: "time cannot be read",
	} {
		if got, err := Format([]byte(value), now); string(got) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s and %v", value, got, err)
		}
	}
}

// Anything is a record, and passing that on changes neither its priority nor its time.
func FuzzParse(f *testing.F) {
	f.Add(`<11>1 2026-10-11T22:14:15Z h a 1 ID [a x="\]"] text`)
	f.Add("<189>52: r1: *Mar  1 00:01:02.123 UTC: %SYS-5-X[1]: set")
	f.Fuzz(func(t *testing.T, raw string) {
		first := Parse([]byte(raw), "sender", now)
		if err := record.Validate(first); err != nil {
			t.Fatalf("%s: %v", first, err)
		}
		sent, err := Format(first, now)
		for _, field := range []string{"time", "facility", "severity"} {
			if got := record.Lookup(Parse(sent, "relay", now), field); err != nil || string(got) != string(record.Lookup(first, field)) {
				t.Fatalf("%s is sent as %q: %v", first, sent, err)
			}
		}
	})
}
