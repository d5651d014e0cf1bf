package transport

import (
	"strings"
	"testing"
)

var typed = map[string]string{
	"192.0.2.7:4001":         "192.0.2.7:4001",
	" Home.Example.org:80\n": "home.example.org:80",
	"pi":                     "pi:7000",
	"[2001:DB8::7]:1":        "[2001:db8::7]:1",
	"2001:db8::7":            "[2001:db8::7]:7000",
	"[2001:db8::7]":          "[2001:db8::7]:7000",
	"::ffff:192.0.2.7":       "192.0.2.7:7000",
	"":                       "neither",
	":4001":                  "neither",
	"192.0.2.256:1":          "neither",
	"a b:1":                  "neither",
	"tcp://pi:1":             "neither",
	"pi:0":                   "not a port",
	"pi:65536":               "not a port",
	"https://pi":             "not a port",
	"0.0.0.0:1":              "no other machine",
	"[fe80::1%eth0]:1":       "no other machine",
}

func TestParseAddr(t *testing.T) {
	for text, want := range typed {
		if addr, err := ParseAddr(text, 7000); err == nil && Text(addr) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want %q", text, Text(addr), err, want)
		}
	}
}

func FuzzParseAddr(f *testing.F) {
	for text := range typed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if addr, err := ParseAddr(text, 7000); err == nil {
			if again, err := ParseAddr(Text(addr), 1); err != nil || string(again) != string(addr) {
				t.Errorf("%q gives %q, and that gives %q, %v", text, Text(addr), Text(again), err)
			}
		}
	})
}
