package sql

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	ct "github.com/wlsp2p/wlsp2p/internal/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A writer is a sink that has claimed its table. Its methods end the test if they fail.
type writer struct {
	*sink
	t        *testing.T
	fence    connector.Fence
	progress string // that it found
	detail   string // of its health
}

func claim(t *testing.T, spec topology.Connector, generation int64) *writer {
	t.Helper()
	w := &writer{t: t, fence: connector.Fence{Name: spec.Table, Generation: generation}}
	at, err := file.Locate(&spec, true, nil)
	ct.Must(t, err)
	made, err := NewSink(connector.Env{Spec: &spec, Health: connector.NewHealth(func(detail string, _ error) { w.detail = detail }, nil)}, at)
	ct.Must(t, err)
	w.sink = made.(*sink)
	t.Cleanup(func() { _ = w.Close() })
	w.progress, err = w.Claim(ct.Context(t), w.fence)
	ct.Must(t, err)
	return w
}

func (w *writer) commit(records ...string) error {
	return w.Commit(ct.Context(w.t), w.fence, ct.Items(records...), fmt.Sprint("after ", records[len(records)-1]))
}

func (w *writer) write(records ...string) {
	w.t.Helper()
	ct.Must(w.t, w.commit(records...))
}

func (w *writer) refuses(is func(error) bool, words string, records ...string) {
	w.t.Helper()
	if err := w.commit(records...); !is(err) || !strings.Contains(err.Error(), words) {
		w.t.Errorf("%s gives %v, want another kind of error, or the words %q", records, err, words)
	}
}

func (w *writer) expect(query, want string) {
	w.t.Helper()
	ct.Must(w.t, w.db.open(ct.Context(w.t)))
	rows, err := w.db.query(ct.Context(w.t), query)
	if got := fmt.Sprint(rows); err != nil || got != want {
		w.t.Errorf("%s gives %s and %v, want %s", query, got, err, want)
	}
}

func into(spec topology.Connector, table string, upsert ...string) topology.Connector {
	spec.Table, spec.Upsert = table, upsert
	return spec
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	spec := topology.Connector{Path: filepath.Join(t.TempDir(), "new folder", "a?b#%41.db")}
	testDialect(t, spec)

	w := claim(t, into(spec, "typed"), 1)
	w.expect("PRAGMA journal_mode", "[[wal]]")
	w.expect("CREATE TABLE typed (n INTEGER)", "[]")
	w.refuses(connector.IsRejected, "would round", `{"n":123456789012345678901234567890}`)
	if found, _ := filepath.Glob(filepath.Join(filepath.Dir(spec.Path), "*.db")); len(found) != 1 || found[0] != spec.Path {
		t.Errorf("the database is %q", found)
	}
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server, err := testserver.PostgreSQL(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Stop)
	spec := topology.Connector{Remote: topology.Remote{URL: server.URL(testserver.Password) + "/postgres"}}
	testDialect(t, spec)

	w := claim(t, into(spec, "unused"), 1)
	w.expect("CREATE SCHEMA lab", "[]")
	w.expect("CREATE TABLE lab.typed (id int GENERATED ALWAYS AS IDENTITY, at timestamptz, doc jsonb, n int)", "[]")
	w = claim(t, into(spec, "lab.typed"), 1)
	w.write(`{"id":7,"at":1700000000500,"doc":"text"}`, `{"at":"2023-11-14T23:13:20+01:00","doc":[1]}`)
	w.expect("SELECT id, extract(epoch FROM at)::float, doc FROM lab.typed", `[[1 1700000000.5 "text"] [2 1700000000 [1]]]`)
	w.refuses(connector.IsRejected, "integer", `{"n":1}`, `{"n":"many"}`)

	transient := func(err error) bool { return err != nil && !connector.IsRejected(err) && !connector.IsFatal(err) }
	parted := claim(t, into(spec, "parted"), 1)
	parted.expect("CREATE SEQUENCE ids MAXVALUE 3", "[]")
	parted.expect("CREATE TABLE parted (id int DEFAULT nextval('ids'), n int) PARTITION BY RANGE (n)", "[]")
	parted.refuses(connector.IsRejected, "no partition", `{"n":null}`)
	parted.refuses(transient, "no partition", `{"n":1}`)
	parted.expect("CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10)", "[]")
	parted.write(`{"n":1}`)
	parted.refuses(transient, "maximum value", `{"n":2}`)
	parted.expect("ALTER SEQUENCE ids NO MAXVALUE", "[]")
	parted.write(`{"n":2}`)

	certificate, cert, key := ct.Certificate(t, server.Addr)
	for name, value := range map[string]string{"ssl": "on", "ssl_cert_file": cert, "ssl_key_file": key, "ssl_ca_file": cert} {
		w.expect(fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value), "[]")
	}
	server.Stop()
	w.refuses(transient, "", `{"n":1}`)
	w.refuses(transient, "connection refused", `{"n":1}`)
	ct.Must(t, server.Start(ct.Context(t)))
	w.write(`{"n":2}`)
	w.expect("SELECT n FROM lab.typed WHERE n IS NOT NULL", "[[2]]")

	down, err := testserver.FreeAddr()
	ct.Must(t, err)
	spec.TLS, spec.URL = certificate, strings.Replace(spec.URL, "@", "@"+down+",", 1) // the server is the second host
	claim(t, into(spec, "unused"), 2).expect("SELECT ssl, client_dn IS NOT NULL FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "[[t t]]")
}

func testDialect(t *testing.T, spec topology.Connector) {
	t.Run("the progress goes with the rows, and a later claim fences", func(t *testing.T) {
		old := claim(t, into(spec, "once"), 1)
		old.expect("CREATE TABLE once (n integer CHECK (n < 10))", "[]")
		old.write(`{"n":1}`, `{"n":2}`)
		old.refuses(connector.IsRejected, "", `{"n":3}`, `{"n":13}`, `{"n":4}`)
		w := claim(t, into(spec, "once"), 2)
		if old.progress != "" || w.progress != `after {"n":2}` {
			t.Errorf("the progress was %q, and is %q", old.progress, w.progress)
		}
		fenced := func(err error) bool { return errors.Is(err, connector.ErrFenced) }
		old.refuses(fenced, "", `{"n":5}`)
		if _, err := old.Claim(ct.Context(t), old.fence); !fenced(err) {
			t.Errorf("an old claim gives %v", err)
		}
		w.write(`{"n":6}`)
		w.expect("SELECT n FROM once ORDER BY n", "[[1] [2] [6]]")
	})

	t.Run("a new table keeps every value", func(t *testing.T) {
		w := claim(t, into(spec, "made"), 1)
		w.refuses(connector.IsRejected, "not an object", `[1]`)
		w.write(`{"s":"00501","n":9007199254740993,"ok":true,"doc":{"a": [1]},"later":null}`, `{"s":"","n":20.5,"ok":false}`)
		w.write(`{"s":"é'\"","n":123456789012345678901234567890,"later":"x","extra":1}`)
		w.expect(`SELECT s, n, CASE WHEN ok THEN 'yes' WHEN NOT ok THEN 'no' ELSE '-' END, coalesce(doc ->> 'a', '-'), coalesce(later, '-') FROM made`,
			`[[00501 9007199254740993 yes [1] -] [ 20.5 no - -] [é'" 123456789012345678901234567890 - - x]]`)
		if !strings.HasSuffix(w.detail, "column: extra") {
			t.Errorf("the status says %q", w.detail)
		}
		w.expect("ALTER TABLE made ADD extra integer", "[]")
		w.write(`{"EXTRA":2}`)
		w.expect("SELECT sum(extra) FROM made", "[[2]]")
	})

	t.Run("text stays text", func(t *testing.T) {
		w := claim(t, into(spec, `odd "name`), 1)
		const name, value = `a" text); DROP TABLE once; -- $1 ?`, `'); DROP TABLE once; --`
		w.write(fmt.Sprintf(`{%q:%q,"":1,"a\u0000b":1,"ctid":1,"%070d":1}`, name, value, 0))
		w.write(fmt.Sprintf(`{%q:"b","b\") VALUES (1); --":1}`, name))
		w.expect(`SELECT * FROM "odd ""name"`, "[["+value+"] [b]]")
		w.expect("SELECT count(*) FROM once", "[[3]]")
	})

	t.Run("upsert", func(t *testing.T) {
		w := claim(t, into(spec, "latest", "site", "id"), 1)
		w.write(`{"id":1,"site":"a","v":1,"w":1}`, `{"id":1,"site":"b","v":2,"w":2}`, `{"site":"a","id":1,"v":3}`, `{"id":1,"site":"b"}`)
		w.refuses(connector.IsRejected, `no value for "site"`, `{"id":1,"site":null}`)
		w.expect("SELECT site, v, w FROM latest ORDER BY site", "[[a 3 1] [b 2 2]]")
		claim(t, into(spec, "latest", "v"), 2).refuses(connector.IsFatal, "unique index", `{"v":1}`)
		claim(t, into(spec, "latest", "x"), 3).refuses(connector.IsFatal, `no column "x"`, `{"x":1}`)
	})

	t.Run("columns", func(t *testing.T) {
		spec := into(spec, "chosen")
		spec.Columns = []string{"b", "a"}
		w := claim(t, spec, 1)
		w.write(`{"a":1,"b":2,"c":3}`)
		w.expect("SELECT * FROM chosen", "[[2 1]]")
		if w.detail != "" {
			t.Errorf("the status says %q", w.detail)
		}
	})
}
