package sql

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A polled is a source that polls only when its test says so.
type polled struct {
	t          *testing.T
	spec       topology.Connector
	source     *source
	queue      *connector.Queue
	checkpoint []byte // of the last message that was taken
}

func newPolled(t *testing.T, spec topology.Connector, options ...string) *polled {
	spec.Options = map[string]string{}
	for pair := range slices.Chunk(options, 2) {
		spec.Options[pair[0]] = pair[1]
	}
	p := &polled{t: t, spec: spec}
	p.restart()
	t.Cleanup(p.close)
	return p
}

func (p *polled) close() {
	if p.source != nil {
		_, _ = p.source.db.close(), p.queue.Close()
	}
}

// restart forgets all but the checkpoint.
func (p *polled) restart() {
	p.close()
	env := connector.Env{Spec: &p.spec, Host: connector.Host{Deployer: true}}
	made, err := receiverFor(env)
	ct.Must(p.t, err)
	p.source = made.(*source)
	p.queue = connector.NewQueue(p.t.Context(), env, connector.ReceiverFunc(func(ctx context.Context, _ *connector.Queue) error {
		<-ctx.Done()
		return nil
	}))
	p.queue.Open(p.checkpoint, 0)
}

// poll returns the messages of one poll, or of as much as gives the most that are wanted.
func (p *polled) poll(most int) (messages [][]record.Record, err error) {
	ctx, cancel := context.WithCancel(ct.Context(p.t))
	defer cancel()
	go func() {
		defer cancel()
		if err = p.source.describe(ctx); err == nil {
			err = p.source.poll(ctx, p.queue)
		}
	}()
	for {
		over := ctx.Err() != nil
		if chunk, failure := p.queue.Read(ctx, 1); failure != nil && over {
			return messages, err
		} else if failure == nil && len(messages) < most {
			messages, p.checkpoint = append(messages, chunk.Records), chunk.Checkpoint
		}
	}
}

func (p *polled) rows(most int) (rows []string) {
	p.t.Helper()
	messages, err := p.poll(most)
	ct.Must(p.t, err)
	for _, r := range slices.Concat(messages...) {
		rows = append(rows, r.Port+string(r.Data))
	}
	return rows
}

const all = 1 << 30

func (p *polled) expect(want ...string) {
	p.t.Helper()
	if got := p.rows(all); !slices.Equal(got, want) {
		p.t.Errorf("a poll gives %.200q, want %q", got, want)
	}
}

// quiet checks that a poll has nothing to commit.
func (p *polled) quiet() {
	p.t.Helper()
	if messages, err := p.poll(all); err != nil || messages != nil {
		p.t.Errorf("a poll gives %d messages and %v", len(messages), err)
	}
}

func (p *polled) fails(words string) {
	p.t.Helper()
	if _, err := p.poll(all); !connector.IsFatal(err) || !strings.Contains(err.Error(), words) {
		p.t.Errorf("a poll gives %v, want a fatal error with %q", err, words)
	}
}

func (w *writer) do(statements ...string) {
	w.t.Helper()
	for _, s := range statements {
		w.expect(s, "[]")
	}
}

func testSource(t *testing.T, spec topology.Connector) {
	t.Run("without a cursor each poll gives every row", func(t *testing.T) {
		w := claim(t, into(spec, "plainly"), 1)
		p := newPolled(t, spec, "query", "SELECT * FROM plainly ORDER BY n DESC -- last first\n;\n")
		if _, err := p.poll(all); err == nil || connector.IsFatal(err) {
			t.Errorf("a table that is yet to be made gives %v", err)
		}
		w.write(`{"n":1.5,"s":"é\n\"","none":null}`, `{"n":9007199254740993}`)
		for range 2 {
			p.expect(`{"n":9007199254740993,"s":null,"none":null}`, `{"n":1.5,"s":"é\n\"","none":null}`)
		}
		newPolled(t, spec, "query", "SELEC 1").fails("query")
		newPolled(t, spec, "query", "SELECT s FROM plainly", "cursor", "n").fails("not among the query's columns: s")
	})

	t.Run("a serial cursor gives each row once", func(t *testing.T) {
		w := claim(t, into(spec, "serial"), 1)
		w.do("CREATE TABLE serial (id bigint, s text)")
		p := newPolled(t, spec, "query", "SELECT * FROM serial", "cursor", "ID")
		p.quiet()
		w.do("INSERT INTO serial VALUES (9007199254740993, 'c'), (2, 'b'), (NULL, 'never')")
		p.expect(`{"id":2,"s":"b"}`, `{"id":9007199254740993,"s":"c"}`)
		w.do("UPDATE serial SET s = 'changed'")
		p.quiet()
		p.restart()
		w.do("INSERT INTO serial VALUES (1, 'late'), (2, 'tie'), (9007199254740994, 'd')")
		if got := p.rows(all); !slices.Contains(got, `{"id":1,"s":"late"}`) || !slices.Contains(got, `{"id":2,"s":"tie"}`) || got[len(got)-1] != `{"id":9007199254740994,"s":"d"}` {
			t.Errorf("a poll gives %q", got)
		}
		w.do("ALTER TABLE serial ADD more int", "INSERT INTO serial VALUES (9007199254740995, 'e', 1)")
		p.expect(`{"id":9007199254740995,"s":"e","more":1}`)
		p.spec.Options["cursor"] = "more"
		p.restart()
		p.fails("cannot go on")
	})

	t.Run("a cursor of times begins where it is told", func(t *testing.T) {
		w := claim(t, into(spec, "timed"), 1)
		at := func(minute, second, n int) string {
			return fmt.Sprintf(`{"at":"2026-01-01T10:%02d:%02dZ","n":%d}`, minute, second, n)
		}
		numbers := func(p *polled, want string) {
			t.Helper()
			var got []byte
			for _, row := range p.rows(all) {
				got = append(got, record.Lookup([]byte(row), "n")...)
			}
			if string(got) != want {
				t.Errorf("a poll gives the rows %s, want %s", got, want)
			}
		}
		w.write(at(0, 0, 1), at(5, 0, 2), at(9, 0, 3), at(9, 0, 3))
		from := newPolled(t, spec, "query", "SELECT * FROM timed", "cursor", "at", "start", "2026-01-01 10:05", "overlap", "1ns")
		end := newPolled(t, spec, "query", "SELECT * FROM timed", "cursor", "at", "start", "end")
		numbers(from, "233")
		numbers(end, "")
		end.restart()
		w.write(at(9, 0, 3), at(9, 1, 4))
		numbers(from, "34")
		numbers(end, "34")
	})
}

// testLateCommits has a transaction take an id, and commit after others.
func testLateCommits(t *testing.T, spec topology.Connector) {
	slow, quick := claim(t, into(spec, "orders"), 1), claim(t, into(spec, "orders"), 2)
	slow.do("CREATE TABLE orders (id serial, s text)")
	p := newPolled(t, spec, "query", "SELECT * FROM orders", "cursor", "id")
	ct.Must(t, slow.db.begin(t.Context()))
	slow.do("INSERT INTO orders (s) VALUES ('slow')")
	quick.do("INSERT INTO orders (s) VALUES ('quick')")
	p.expect(`{"id":2,"s":"quick"}`)
	ct.Must(t, slow.db.end(t.Context(), "COMMIT"))
	p.restart()
	p.expect(`{"id":1,"s":"slow"}`)
	p.quiet()
}

func inSQLite(t *testing.T) (topology.Connector, *writer) {
	spec := topology.Connector{Path: filepath.Join(t.TempDir(), "a.db")}
	w := claim(t, into(spec, "t"), 1)
	w.do("PRAGMA synchronous = OFF", "CREATE TABLE t (c, n)")
	return spec, w
}

func TestEachRowComesOnceWhateverHappens(t *testing.T) {
	t.Parallel()
	spec, w := inSQLite(t)
	rapid.Check(t, func(r *rapid.T) {
		w.do("DELETE FROM t")
		p := newPolled(t, spec, "query", "SELECT * FROM t", "cursor", "c")
		defer p.close()
		var got, want []string
		for range rapid.IntRange(1, 8).Draw(r, "steps") {
			for range rapid.IntRange(0, 3).Draw(r, "rows") {
				c, n := rapid.IntRange(0, 5).Draw(r, "cursor"), rapid.IntRange(0, 1).Draw(r, "n")
				w.do(fmt.Sprintf("INSERT INTO t VALUES (%d, %d)", c, n))
				want = append(want, fmt.Sprintf(`{"c":%d,"n":%d}`, c, n))
			}
			committed := rapid.SampledFrom([]int{all, 0, 1}).Draw(r, "messages before a crash")
			if got = append(got, p.rows(committed)...); committed != all {
				p.restart()
			}
		}
		got = append(got, p.rows(all)...)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			r.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTiesThatFillMoreThanAPageSurviveACrash(t *testing.T) {
	t.Parallel()
	spec, w := inSQLite(t)
	const rows = 12 // of a megabyte each
	w.do(fmt.Sprintf("WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d) INSERT INTO t SELECT 'same', n FROM s", rows))
	p := newPolled(t, spec, "query", "SELECT *, hex(zeroblob(500000)) AS wide FROM t", "cursor", "c")
	first := p.rows(1)
	p.restart()
	got := slices.Concat(first, p.rows(all))
	if slices.Sort(got); len(first) == rows || len(got) != rows || len(slices.Compact(got)) != rows {
		t.Errorf("got %d rows, %d of them before the crash", len(got), len(first))
	}
}

func TestTheWindowSettles(t *testing.T) {
	t.Parallel()
	spec, w := inSQLite(t)
	p := newPolled(t, spec, "query", "SELECT * FROM t", "cursor", "c", "overlap", "1ns")
	for n := range 50 {
		w.do(fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", n))
		p.expect(fmt.Sprintf(`{"c":%d,"n":0}`, n))
	}
	if len(p.checkpoint) > 300 {
		t.Errorf("the checkpoint is %s", p.checkpoint)
	}
	p.quiet()
	w.do("INSERT INTO t VALUES (49, 1)") // a tie is never out of order
	p.expect(`{"c":49,"n":1}`)
}

func TestTheWindowIsBounded(t *testing.T) {
	w, now := newWindow("c", 0, nil), time.Now()
	for n := range uint64(maxWindow * 5 / 4) {
		w.raise(fmt.Append(nil, n), now, time.Second)
		w.remember(n)
	}
	if w.shrink(); len(w.known) > maxWindow+1 || len(w.known) < maxWindow*3/4 || len(w.encode()) > 3<<20 {
		t.Errorf("it has %d rows in %d bytes", len(w.known), len(w.encode()))
	}
}

func TestASourceOnlyReadsItsOwnFile(t *testing.T) {
	spec, w := inSQLite(t)
	w.do("CREATE TABLE typed (at DATETIME, ok BOOLEAN, doc JSON, raw BLOB)", "INSERT INTO typed VALUES ('2026-01-01 10:00:00', 1, '[1,\n2]', x'00')")
	newPolled(t, spec, "query", "SELECT * FROM typed").expect(`{"at":"2026-01-01 10:00:00","ok":true,"doc":[1,2],"raw":"AA=="}`)
	other := filepath.Join(t.TempDir(), "other.db")
	for _, statement := range []string{"DELETE FROM typed", "VACUUM INTO '" + other + "'"} {
		newPolled(t, spec, "query", "SELECT 1); "+statement+"; SELECT * FROM (SELECT 1").poll(all) //nolint:errcheck // only its effect counts
	}
	if _, err := os.Stat(other); err == nil {
		t.Error("a query has made a file")
	}
	w.expect("SELECT count(*) FROM typed", "[[1]]")
}
