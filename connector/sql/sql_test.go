package sql

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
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
	if got := strings.ReplaceAll(fmt.Sprint(rows), "."+strings.Repeat("0", 30), ""); err != nil || got != want {
		w.t.Errorf("%s gives %s and %v, want %s", query, got, err, want)
	}
}

// cut returns the name of the column for a field.
func (w *writer) cut(field string) string {
	l, err := w.db.describe(ct.Context(w.t), w.table)
	ct.Must(w.t, err)
	return l.cut(field)
}

func into(spec topology.Connector, table string, upsert ...string) topology.Connector {
	spec.Table, spec.Upsert = table, upsert
	return spec
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	spec := topology.Connector{Path: filepath.Join(t.TempDir(), "new folder", "a?b#%41.db")}
	testDialect(t, spec)
	testSource(t, spec)

	w := claim(t, into(spec, "typed"), 1)
	w.expect("PRAGMA journal_mode", "[[wal]]")
	w.expect("CREATE TABLE typed (n INTEGER)", "[]")
	w.refuses(connector.IsRejected, "would round", `{"n":123456789012345678901234567890}`)
	claim(t, into(spec, "cased"), 1).refuses(connector.IsRejected, `"t" and "T" would both go`, `{"t":1,"T":2}`)
	old := claim(t, into(spec, "old", "k"), 1)
	old.expect(`CREATE TABLE "old" ("k" TEXT, "n", PRIMARY KEY ("k"))`, "[]") // as the first release made it
	old.write(`{"k":"a","new":1}`)
	old.write(`{"k":"a","newer":2}`)
	old.expect("SELECT new, newer FROM old", "[[1 2]]")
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
	testPostgreSQLTypes(t, spec)
	testSource(t, spec)
	testLateCommits(t, spec)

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

func testPostgreSQLTypes(t *testing.T, spec topology.Connector) {
	zurich, err := timestamp.Zone("Europe/Zurich")
	ct.Must(t, err)
	w := claim(t, into(spec, "typed"), 1)
	ct.Must(t, w.db.close())
	w.db, err = newPostgres(&spec, zurich)
	ct.Must(t, err)
	w.expect("SET TimeZone = 'Asia/Tokyo'", "[]")
	w.expect("CREATE DOMAIN moment AS timestamp", "[]")
	for _, c := range []struct{ typ, value, want string }{
		{"timestamptz", `1760000000`, "2025-10-09 17:53:20+09"},
		{"timestamptz", `1760000000.25`, "2025-10-09 17:53:20.25+09"},
		{"timestamptz", `1760000000123456789`, "2025-10-09 17:53:20.123456+09"},
		{"timestamptz", `"2026-07-01 08:00:00.00012"`, "2026-07-01 15:00:00.00012+09"},
		{"timestamp", `"2026-07-01T08:00:00-02:00"`, "2026-07-01 12:00:00"},
		{"timestamp", `"2026-07-01T08:00:00"`, "2026-07-01 08:00:00"},
		{"moment", `1760000000000`, "2025-10-09 10:53:20"},
		{"date", `"2026-06-30T22:00:00.000Z"`, "2026-07-01"},
		{"date", `20260315`, "2026-03-15"},
		{"integer", `20.0`, "20"},
		{"bigint", `9.007199254740993e15`, "9007199254740993"},
		{"smallint", `true`, "1"},
		{"text[]", `["a","b\"\\,",null,"NULL",1]`, `{a,"b\"\\,",NULL,"NULL",1}`},
		{"integer[]", `[[1.0,2],[3,4]]`, "{{1,2},{3,4}}"},
		{"timestamp[]", `[0]`, `{"1970-01-01 01:00:00"}`},
		{"jsonb[]", `[[1],"a"]`, `{[1],"\"a\""}`},
		{"text[]", `[]`, "{}"},
		{"jsonb", `"\u0000\\u0000\ud83d\ude00"`, "\"\uFFFD\\\\u0000😀\""},
		{"integer", `20.5`, ""},
		{"timestamp", `"01/02/2026"`, ""},
	} {
		w.expect("CREATE TABLE typed (v "+c.typ+")", "[]")
		if data := `{"v":` + c.value + `}`; c.want == "" {
			w.refuses(connector.IsRejected, c.value, data)
		} else {
			w.write(data)
			w.expect("SELECT v FROM typed", "[["+c.want+"]]")
		}
		w.expect("DROP TABLE typed", "[]")
	}

	w = claim(t, into(spec, "shaped"), 1)
	long := strings.Repeat("x", maxName)
	w.write(`{"at":"2026-07-01T08:00:00.000Z","local":"2026-07-01T08:00:00","some":"2026-07-01T08:00Z","t":1,"T":2,"later":null}`, `{"some":"no"}`)
	w.write(`{"later":"2026-07-01 08:00+02","` + long + `1":1}`)
	w.expect(`SELECT pg_typeof(at), pg_typeof(local), pg_typeof("some"), pg_typeof(later), t, "T" FROM shaped WHERE t = 1`,
		"[[timestamp with time zone text text timestamp with time zone 1 2]]")
	w.refuses(connector.IsRejected, "would both go", `{"`+long+`2":1}`)
	w.refuses(connector.IsRejected, `named "xmin"`, `{"xmin":1}`)

	w = claim(t, into(spec, "numbered", "k"), 1)
	w.expect("CREATE TABLE numbered (id int GENERATED ALWAYS AS IDENTITY UNIQUE, k text UNIQUE, v int)", "[]")
	w.write(`{"k":"a","v":1}`, `{"k":"a","v":2}`, `{"k":"b","v":3}`)
	claim(t, into(spec, "numbered", "id"), 2).write(`{"id":2,"v":4}`, `{"id":9,"k":"c","v":5}`)
	w.expect("SELECT * FROM numbered ORDER BY id", "[[1 a 2] [2 b 4] [9 c 5]]")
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
		n, member := "n", "doc ->> 'a'"
		if _, ok := w.db.(*mysql); ok {
			n, member = "trim(TRAILING '.' FROM trim(TRAILING '0' FROM n))", "json_extract(doc, '$.a')"
		}
		w.expect(`SELECT s, `+n+`, CASE WHEN ok THEN 'yes' WHEN NOT ok THEN 'no' ELSE '-' END, coalesce(`+member+`, '-'), coalesce(later, '-') FROM made`,
			`[[00501 9007199254740993 yes [1] -] [ 20.5 no - -] [é'" 123456789012345678901234567890 - - x]]`)
		w.write(`{"EXTRA":2}`)
		w.expect("SELECT sum(extra) FROM made", "[[3]]")
	})

	t.Run("a table that the sink made gains columns, and their first values give them types", func(t *testing.T) {
		long := strings.Repeat("é", 40) + `'\`
		claim(t, into(spec, "grown", "id"), 1).write(`{"id":1,"n":null}`)
		w := claim(t, into(spec, "grown", "id"), 2)
		w.write(`{"id":2,"n":9,"s":"a\u0000b","doc":{"k":"\u0000\ud800\\u0000\ud83d\ude00"}}`, fmt.Sprintf(`{"id":3,"n":10,%q:1}`, long))
		w.write(fmt.Sprintf(`{"id":4,%q:2}`, long))
		w.expect(`SELECT max(n), max(s), sum(`+quote(w.cut(long))+`), count(doc) FROM grown`, "[[10 a\uFFFDb 3 1]]")
		w.refuses(connector.IsRejected, "no column can be named", `{"id":5,"":1}`)
		if w.detail != "" {
			t.Errorf("the status says %q", w.detail)
		}
	})

	t.Run("its owner's table gains none", func(t *testing.T) {
		w := claim(t, into(spec, "owned"), 1)
		w.expect(`CREATE TABLE "owned" ("a" integer)`, "[]")
		w.write(`{"A":20.0,"extra":1}`)
		w.refuses(connector.IsRejected, `"a" and "A" would both go to the column "a"`, `{"a":1,"A":2}`)
		if w.expect("SELECT * FROM owned", "[[20]]"); !strings.HasSuffix(w.detail, "column: extra") {
			t.Errorf("the status says %q", w.detail)
		}
	})

	t.Run("an upsert of some fields needs the others only for a new row", func(t *testing.T) {
		w := claim(t, into(spec, "strict", "k"), 1)
		w.expect("CREATE TABLE strict (k varchar(9) PRIMARY KEY, name text NOT NULL, v integer, CHECK (v IS NOT NULL))", "[]")
		w.write(`{"k":"a","name":"x","v":1}`, `{"k":"a","v":2}`, `{"k":"a"}`, `{"k":"a","name":"y"}`)
		w.refuses(connector.IsRejected, "name", `{"k":"b","v":1}`)
		w.expect("SELECT * FROM strict", "[[a y 2]]")
	})

	t.Run("text stays text", func(t *testing.T) {
		w := claim(t, into(spec, `odd "name`), 1)
		const name, value = `a" text); DROP TABLE once; -- $1 ?`, `'); DROP TABLE once; --`
		w.write(fmt.Sprintf(`{%q:%q}`, name, value))
		w.write(fmt.Sprintf(`{%q:"b","b\") VALUES (1); --":1}`, name))
		w.expect(`SELECT `+quote(name)+` FROM "odd ""name"`, "[["+value+"] [b]]")
		w.expect("SELECT count(*) FROM once", "[[3]]")
	})

	t.Run("upsert", func(t *testing.T) {
		w := claim(t, into(spec, "latest", "site", "id"), 1)
		w.write(`{"id":1,"site":"a","v":1,"w":1}`, `{"id":1,"site":"b","v":2,"w":2}`, `{"site":"a","id":1,"v":3}`, `{"id":1,"site":"b"}`)
		w.refuses(connector.IsRejected, `no value for "site"`, `{"id":1,"site":null}`)
		w.expect("SELECT site, v, w FROM latest ORDER BY site", "[[a 3 1] [b 2 2]]")
		claim(t, into(spec, "latest", "v"), 2).refuses(connector.IsFatal, "unique index", `{"v":1}`)
		claim(t, into(spec, "owned", "x"), 3).refuses(connector.IsFatal, `no column "x"`, `{"x":1}`)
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
