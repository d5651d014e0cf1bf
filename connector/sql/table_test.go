package sql

import (
	"strings"
	"testing"
)

func TestATableGivesOnlyWhatChanges(t *testing.T) {
	t.Parallel()
	spec, w := inSQLite(t)
	const one, two, whole = `{"c":1,"n":0}`, `{"c":2,"n":0}`, "#wholenull"
	p := newPolled(t, spec, "query", "SELECT * FROM t", "table", "again")
	edition := func() string { return strings.Split(string(p.checkpoint), ",")[0] }
	p.expect(whole)
	w.do("INSERT INTO t VALUES (1, 0), (1, 0)")
	p.expect(one, one, whole)
	p.quiet()
	first := edition()
	p.restart()
	p.quiet()
	w.do("UPDATE t SET c = 2 WHERE rowid = 1")
	if p.expect("#gone"+one, two, whole); edition() != first {
		t.Errorf("a restart with no change makes the edition %s of %s", edition(), first)
	}
	w.do("DELETE FROM t WHERE c = 1")
	p.restart()
	if p.expect(two, whole); edition() == first {
		t.Error("the edition stays, though the source cannot say what has gone")
	}
}
