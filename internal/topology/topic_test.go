package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTopicsAreChecked(t *testing.T) {
	const (
		source = "name: t\noperators:\n  a: {source: {type: %[1]s, url: \"%[1]s://h\", %s: %q}}\n  b: {from: a, sink: {type: stdout}}\n"
		sink   = "name: t\noperators:\n  a: {source: {type: stdin}}\n  b: {from: a, sink: {type: %[1]s, url: \"%[1]s://h\", %s: %q}}\n"
	)
	for _, c := range []struct{ text, kind, key, good, bad string }{
		{source, "mqtt", "topic", "a # +/+ /a/# $share/g/a/+ ${SITE}/#", "a/#/b a+ a/b#"},
		{sink, "mqtt", "topic", "a /a/{b.c}/x{d} ${SITE}/a", "a/+ # a/{b a/{}"},
		{source, "nats", "subject", "a > *.a.> ${SITE}.*", "a..b a. a.>.b a*"},
		{sink, "nats", "subject", "a a.{b.c}", "a.* > .a a.b}"},
	} {
		for _, topic := range strings.Fields(c.good + " " + c.bad) {
			path := filepath.Join(t.TempDir(), "t.yaml")
			if err := os.WriteFile(path, fmt.Appendf(nil, c.text, c.kind, c.key, topic), 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := Load(path, Builtin)
			if good := strings.Contains(" "+c.good+" ", " "+topic+" "); good != (err == nil) {
				t.Errorf("the %s %s gives %v", c.key, topic, err)
			}
		}
	}
}
