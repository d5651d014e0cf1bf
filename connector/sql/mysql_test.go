package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestMariaDB(t *testing.T) {
	t.Parallel()
	certificate, cert, key := ct.Certificate(t, "127.0.0.1:1")
	server, err := testserver.MariaDB(ct.Context(t), t.TempDir(), "--ssl-cert="+cert, "--ssl-key="+key, "--default-time-zone=+09:00")
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	spec := topology.Connector{Remote: topology.Remote{URL: server.URL(testserver.Password) + "/test"}}
	testDialect(t, spec)
	testSource(t, spec)
	testLateCommits(t, spec)

	t.Run("a new column commits no progress", func(t *testing.T) {
		w := claim(t, into(spec, "ddl"), 1)
		w.write(`{"n":1}`)
		w.refuses(connector.IsRejected, "", `{"n":2,"new":1}`, `{"n":"many"}`)
		if got := claim(t, into(spec, "ddl"), 2).progress; got != `after {"n":1}` {
			t.Errorf("the progress is %q", got)
		}
	})

	t.Run("an upsert updates no row by another key", func(t *testing.T) {
		w := claim(t, into(spec, "users", "id"), 1)
		w.expect("CREATE TABLE users (id int PRIMARY KEY, mail varchar(9) UNIQUE)", "[]")
		w.write(`{"id":1,"mail":"a"}`, `{"id":1,"mail":"b"}`)
		w.refuses(connector.IsRejected, "Duplicate", `{"id":2,"mail":"b"}`)
		w.expect("SELECT * FROM users", "[[1 b]]")
	})

	t.Run("a table without transactions is refused", func(t *testing.T) {
		w := claim(t, into(spec, "plain"), 1)
		w.expect("CREATE TABLE plain (n int) ENGINE = MyISAM", "[]")
		w.refuses(connector.IsFatal, "InnoDB", `{"n":1}`)
	})

	t.Run("values go in and come out", func(t *testing.T) {
		w := claim(t, into(spec, "typed"), 1)
		for _, c := range []struct{ typ, in, out string }{
			{"timestamp(3) NULL", `"2026-07-01T08:00:00.5+02:00"`, `"2026-07-01T06:00:00.500Z"`},
			{"datetime", `1760000000`, `"2025-10-09T08:53:20"`},
			{"date", `"2026-06-30"`, `"2026-06-30"`},
			{"bigint unsigned", `18446744073709551615`, `18446744073709551615`},
			{"decimal(9,3)", `-0.50`, `-0.5`},
			{"decimal(9,3) zerofill", `100`, `100`},
			{"float", `0.1`, `0.1`},
			{"bit(4)", `10`, `10`},
			{"blob", `"a"`, `"YQ=="`},
			{"enum('a')", `"a"`, `"a"`},
			{"int", `2e1`, `20`},
			{"int", `20.5`, ""},
			{"tinyint", `300`, ""},
			{"varchar(1)", `"ab"`, ""},
			{"enum('a')", `"b"`, ""},
		} {
			w.expect("CREATE OR REPLACE TABLE typed (v "+c.typ+")", "[]")
			if data := `{"v":` + c.in + `}`; c.out == "" {
				w.refuses(connector.IsRejected, "", data)
			} else {
				w.write(data)
				newPolled(t, spec, "query", "SELECT * FROM typed").expect(`{"v":` + c.out + `}`)
			}
		}
	})

	t.Run("a batch of wide rows needs more than one statement", func(t *testing.T) {
		var fields []string
		for i := range 70 {
			fields = append(fields, fmt.Sprintf(`"f%d":true`, i))
		}
		w, row := claim(t, into(spec, "wide"), 1), "{"+strings.Join(fields, ",")+"}\n"
		w.write(strings.Fields(strings.Repeat(row, connector.MaxItems))...)
		w.expect("SELECT count(*) FROM wide", "[[1000]]")
	})

	w := claim(t, into(spec, "restarted"), 1)
	w.write(`{"n":1}`)
	w.expect("SELECT variable_value <> '' FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'", "[[1]]")
	server.Kill()
	w.refuses(func(err error) bool { return err != nil && !connector.IsRejected(err) && !connector.IsFatal(err) }, "", `{"n":2}`)
	ct.Must(t, server.Start(ct.Context(t)))
	w.write(`{"n":3}`)
	w.expect("SELECT n FROM restarted", "[[1] [3]]")

	spec.TLS = certificate // of another address
	db, err := newDatabase(connector.Env{Spec: &spec}, file.Location{}, true)
	ct.Must(t, err)
	if err := db.open(ct.Context(t)); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("a wrong certificate gives %v", err)
	}
}
