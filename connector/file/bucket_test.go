package file

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// bucketTests share the server of TestArchives.
var bucketTests = map[string]func(*testing.T, place){
	"a long journal leaves the ledger":   spillsPastAZombie,
	"a pattern is read through pages":    readsThroughPages,
	"an object that changes is an error": refusesAChangedObject,
	"mistakes are named":                 namesMistakes,
}

// spillsPastAZombie has an instance that was replaced go on writing other records.
func spillsPastAZombie(t *testing.T, p place) {
	const megabyte = 1 << 20
	r := p.sink("a.parquet", "")
	r.write(numbered(0, 9, megabyte)...)
	r.commit()
	zombie := r.sink
	r.restart()
	r.write(numbered(9, 18, megabyte)...)
	r.write(numbered(18, 20, 0)...)
	_, _, err := zombie.Write(numbered(100, 109, megabyte))
	ct.Must(t, err)
	r.commit()
	held := 0
	for _, state := range r.committed.keys {
		held += len(state)
	}
	if names := p.names(); len(names) != 3 || held > 1000 {
		t.Errorf("the bucket has %q, and the ledger %d bytes", names, held)
	}
	r.restart()
	r.flush()
	holdsEachOnce(t, p.read("*.parquet", ""), 20)
	same(t, p.names(), "a.parquet")
}

func readsThroughPages(t *testing.T, p place) {
	const objects = 1003 // a page has 1,000
	var want []string
	var puts sync.WaitGroup
	for part := range 8 {
		puts.Go(func() {
			for n := part; n < objects; n += 8 {
				if n%500 == 2 {
					p.put(fmt.Sprintf("d/%04d.csv", n), fmt.Sprintf("n\n%d\n-%[1]d\n", n))
				} else {
					p.put(fmt.Sprintf("d/%04d.txt", n), "")
				}
			}
		})
	}
	puts.Wait()
	for _, other := range []string{"d/.hidden.csv", "d/.tmp/a.csv", "e/a b+é.csv"} {
		p.put(other, "n\n0\n")
	}
	for n := 2; n < objects; n += 500 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n), fmt.Sprintf(`{"n":-%d}`, n))
	}
	same(t, p.read("d/*.csv", ""), want...)

	env := p.env(topology.RoleSource, "**/*.csv", "")
	first, checkpoint, err := readAfter(env, nil, 3)
	ct.Must(t, err)
	rest, _, err := readAfter(env, checkpoint, objects)
	ct.Must(t, err)
	same(t, slices.Concat(first, rest), append(want, `{"n":0}`)...)
}

func refusesAChangedObject(t *testing.T, p place) {
	p.put("a.jsonl", "1\n2\n")
	env := p.env(topology.RoleSource, "a.jsonl", "")
	_, checkpoint, err := readAfter(env, nil, 1)
	ct.Must(t, err)
	p.put("a.jsonl", "3\n4\n")
	if got, _, err := readAfter(env, checkpoint, 1); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("got %q and %v", got, err)
	}
}

func namesMistakes(t *testing.T, p place) {
	for want, change := range map[string]func(*connector.Settings){
		"there is no such object": func(*connector.Settings) {},
		"no object matches":       func(s *connector.Settings) { s.Written += "*" },
		"NoSuchBucket":            func(s *connector.Settings) { s.Written = "s3://absent/*.jsonl" },
		"and the keys":            func(s *connector.Settings) { s.Secrets["secret_key"] = "wrong" },
	} {
		env := p.env(topology.RoleSource, "a.jsonl", "")
		env.Scratch = true
		change(env.Spec)
		if _, _, err := readAfter(env, nil, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// It has a server of its own, which takes no writes for some seconds after a restart.
func TestAServerThatIsKilledIsWaitedFor(t *testing.T) {
	t.Parallel()
	p := place{t, t.TempDir(), startS3(t)}
	troubled, back := make(chan struct{}), make(chan error)
	trouble := sync.OnceFunc(func() { close(troubled) })
	r := p.sink("a.jsonl", "", func(env *connector.Env) {
		env.Health = connector.NewHealth(func(_ string, err error) {
			if err != nil {
				trouble()
			}
		}, nil)
	})
	r.write(numbered(0, 3, 0)...)
	p.server.Kill()
	go func() {
		<-troubled
		back <- p.server.Start(r.env.Host.Context)
	}()
	r.flush()
	ct.Must(t, <-back)
	holdsEachOnce(t, p.read("a.jsonl", ""), 3)
}
