package file

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestStartAtTheEnd(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"a.log", "old\nhal", "f\n", `"half"`},
		{"a.log", "", "new\n", `"new"`},
		{"a.log", "\xff\xfea\x00\n\x00", "b\x00\n\x00", `"b"`},
		{"a.jsonl", "1\nnot JSON\n", "2\n", "2"},
		{"a.csv", "n;s\n1;a\n2;b\n", "3;c\n", `{"n":3,"s":"c"}`},
		{"a.csv", "n\n", "1\n", `{"n":1}`},
	} {
		p := onDisk(t)
		p.put(c.name, c.before)
		env := p.env(topology.RoleSource, "*"+filepath.Ext(c.name), "follow: true, start: end")
		_, checkpoint, err := readAfter(env, nil, 0)
		ct.Must(t, err)
		f, err := os.OpenFile(filepath.Join(p.dir, "out", c.name), os.O_APPEND|os.O_WRONLY, 0)
		ct.Must(t, err)
		_, err = f.WriteString(c.after)
		ct.Must(t, err)
		ct.Must(t, f.Close())
		got, _, err := readAfter(env, checkpoint, 1) // so a restart does not go to the end again
		ct.Must(t, err)
		same(t, got, c.want)
	}
}

func TestStartAtATime(t *testing.T) {
	p := onDisk(t)
	p.put("a.jsonl", `{"t":"2026-03-01T06:59:59Z"}`+"\n"+`{"t":"2026-03-01T07:00:00Z"}`+"\n")
	p.put("b.jsonl", `{"t":"2020-01-01"}`+"\n{}\n")
	ct.Must(t, os.Chtimes(filepath.Join(p.dir, "out", "a.jsonl"), time.Time{}, time.Date(2026, 3, 1, 6, 59, 0, 0, time.UTC)))
	ct.Must(t, os.Chtimes(filepath.Join(p.dir, "out", "b.jsonl"), time.Time{}, time.Date(2026, 3, 1, 7, 0, 0, 0, time.UTC)))
	for _, follow := range []string{"false", "true"} {
		env := p.env(topology.RoleSource, "*.jsonl", "start: 2026-03-01 08:00, follow: "+follow)
		got, _, err := readAfter(env, nil, 2)
		ct.Must(t, err)
		same(t, got, `{"t":"2020-01-01"}`, "{}")

		env.Host.Time = &eventtime.Setting{Field: "t"}
		got, _, err = readAfter(env, nil, 2)
		ct.Must(t, err)
		same(t, got, `{"t":"2026-03-01T07:00:00Z"}`, "{}")
	}
}

func TestMultiline(t *testing.T) {
	p := onDisk(t)
	p.put("a.log", " stray\r\n1 a\r\n\tat x\r\n\r\n\tat y \r\n\r\n2 b\r\n3 c\r\n\tat z\r\n")
	want := []string{`" stray"`, `"1 a\n\tat x\n\n\tat y"`, `"2 b"`, `"3 c\n\tat z"`}
	for _, follow := range []string{"false", "true"} { // when it is followed, the last record ends with the silence after it
		env := p.env(topology.RoleSource, "a.log", `multiline: {start: '^\d{1} '}, follow: `+follow)
		var checkpoint []byte
		for _, record := range want {
			got, next, err := readAfter(env, checkpoint, 1)
			ct.Must(t, err)
			same(t, got, record)
			checkpoint = next
		}
	}
}
