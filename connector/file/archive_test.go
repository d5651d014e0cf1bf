package file

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

func TestArchives(t *testing.T) {
	t.Parallel()
	server := startS3(t)
	for _, extension := range []string{"jsonl", "json.gz", "csv", "parquet"} {
		onDiskAndS3(t, server, "exactly once as "+extension, func(t *testing.T, p place) { exactlyOnce(t, p, extension) })
	}
	onDiskAndS3(t, server, "a trickle makes one file, on time", rollsOnTime)
	onDiskAndS3(t, server, "keep deletes only its own", keepDeletesOnlyItsOwn)
	onDiskAndS3(t, server, "a job replaces its one file at the end", replacesAtTheEnd)
	for name, test := range bucketTests {
		t.Run(name, func(t *testing.T) { test(t, place{t, t.TempDir(), server}) })
	}
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %.300v, want %.300v", got, want)
	}
}

// numbered returns records of three sites, an hour apart, with some padding.
func numbered(from, to, padding int) (records []record.Record) {
	for n := from; n < to; n++ {
		data := fmt.Appendf(nil, `{"n":%d,"site":"s%d","pad":"x%s"}`, n, n%3, strings.Repeat("x", padding))
		records = append(records, record.Record{Data: data, Time: int64(n) * time.Hour.Milliseconds()})
	}
	return records
}

// holdsEachOnce checks that records are those of numbered, up to a count.
func holdsEachOnce(t *testing.T, records []string, count int) {
	t.Helper()
	var got, want []int
	for _, data := range records {
		var r struct{ N int }
		ct.Must(t, json.Unmarshal([]byte(data), &r))
		got = append(got, r.N)
	}
	for n := range count {
		want = append(want, n)
	}
	slices.Sort(got)
	same(t, got, want...)
}

// exactlyOnce loses whatever is not committed, at random moments: after a write, and after a roll that has published.
func exactlyOnce(t *testing.T, p place, extension string) {
	const total = 200
	random := rand.New(rand.NewPCG(1, uint64(len(extension))))
	r := p.sink("%Y-%m/{site}."+extension, "roll: {size: 1kB}")
	for r.committed.taken < total {
		switch step := random.IntN(10); {
		case step < 4 && r.now.taken < total:
			r.write(numbered(r.now.taken, min(r.now.taken+1+random.IntN(20), total), 40+random.IntN(40))...)
		case step < 5:
			r.commit()
		case step < 8:
			r.roll(random.IntN(6) == 0)
		default:
			r.restart()
		}
	}
	r.flush()
	holdsEachOnce(t, p.read("*/*."+extension, ""), total)
	if names := p.names(); slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "1970-01/s") }) || len(names) < 4 && !strings.HasSuffix(extension, ".gz") {
		t.Errorf("the files are %q", names)
	}
	if p.server == nil {
		rows, err := testserver.DuckDB(p.dir, "SELECT count(*), count(DISTINCT n) FROM 'out/**/*."+extension+"'")
		ct.Must(t, err)
		same(t, rows, "200|200")
	}
}

func rollsOnTime(t *testing.T, p place) {
	r := p.sink("a.parquet", "roll: {every: 200ms}")
	began := time.Now().UnixMilli()
	for n := range 20 {
		r.write(numbered(n, n+1, 0)...)
		r.commit()
	}
	if slices.ContainsFunc(p.names(), func(name string) bool { return p.server != nil || name[0] != '.' }) || r.progress.Held != 20 || r.progress.Due < began+200 {
		t.Errorf("before its time it has %q, holds %d records, and is due after %d ms", p.names(), r.progress.Held, r.progress.Due-began)
	}
	r.idle()
	holdsEachOnce(t, p.read("a_*.parquet", ""), 20)
	if r.roll(false); len(p.names()) != 1 || len(r.progress.Changes)+len(r.now.keys) != 1 {
		t.Errorf("it has %q, keeps %q, and changes %v while idle", p.names(), r.now.keys, r.progress.Changes)
	}
}

func keepDeletesOnlyItsOwn(t *testing.T, p place) {
	for _, extension := range []string{".jsonl.gz", ".parquet"} {
		p.put("s0/a"+extension, "older")
		r := p.sink("{site}/a"+extension, "keep: 1h, append: true, roll: {every: 1ms}")
		r.write(numbered(0, 3, 0)...)
		r.flush()
		names := p.names()
		changed := names[slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, "s1/") && strings.HasSuffix(name, extension) })]
		p.put(changed, "another's")
		before := len(p.names())

		r.env.Spec.Options[optionKeep] = "1ms"
		r.restart()
		r.idle()
		if names := p.names(); len(names) != before-2 || !slices.Contains(names, changed) || !slices.Contains(names, "s0/a"+extension) {
			t.Errorf("%q are left", names)
		}
		ct.Must(t, r.sink.Close())
	}
	if _, err := os.Stat(filepath.Join(p.dir, "out", "s2")); err == nil {
		t.Error("an empty folder is left")
	}
}

func finite(env *connector.Env) { env.Host.Live = false }

func replacesAtTheEnd(t *testing.T, p place) {
	p.put("a.parquet", "older")
	for job, count := range []int{5, 0} {
		r := p.sink("a.parquet", "", finite, func(env *connector.Env) { env.Incarnation = fmt.Sprint(job) })
		if count > 0 {
			r.write(numbered(0, count, 0)...)
			r.flush()
			same(t, p.read("a.parquet", "format: lines"), `"older"`)
		}
		for range 2 { // the second as after a crash
			ct.Must(t, r.sink.Finish(nil))
			r.restart()
		}
		holdsEachOnce(t, p.read("a.parquet", ""), count)
		same(t, p.names(), "a.parquet")
	}
}

func onDisk(t *testing.T) place { return place{t: t, dir: t.TempDir()} }

func TestPathsFollowEventTimeInTheZone(t *testing.T) {
	p := onDisk(t)
	r := p.sink("%Y-%m-%d/100%%/{a.b}-%H.jsonl", "")
	r.write(record.Record{Data: []byte(`{"a":{"b":1}}`), Time: time.Date(2026, 1, 1, 23, 30, 0, 0, time.UTC).UnixMilli()}, record.Record{Data: []byte(`{"a":{"b":"%d"}}`)})
	r.flush()
	same(t, p.names(), "1970-01-01/100%/%25d-01.jsonl", "2026-01-02/100%/1-00.jsonl")
}

func TestNoFieldLeavesTheFolder(t *testing.T) {
	p, outside := onDisk(t), t.TempDir()
	p.put("taken", "a file")
	ct.Must(t, os.Symlink(outside, filepath.Join(p.dir, "out", "link")))
	r := p.sink("{a}/x.jsonl", "")
	refused := recordsOf(`{}`, `{"a":null}`, `{"a":""}`, `{"a":[1]}`, `{"a":"link"}`, `{"a":"taken"}`, `{"a":"`+strings.Repeat("x", 300)+`"}`)
	taken := recordsOf(`{"a":".."}`, `{"a":"/etc"}`, `{"a":"..\\x\u0000"}`, `{"a":".wlsp2p"}`)
	if got := r.sink.Refusals(slices.Concat(refused, taken)); len(got) != len(refused) || got[len(got)-1].Record != len(refused)-1 {
		t.Errorf("it refuses %v", got)
	}
	if _, _, err := r.sink.Write(refused); err == nil || !strings.Contains(err.Error(), "the field a is missing") {
		t.Errorf("writing them gives %v", err)
	}
	r.write(taken...)
	r.flush()
	same(t, p.names(), "%2E%2E/x.jsonl", "%2E.%5Cx%00/x.jsonl", "%2Ewlsp2p/x.jsonl", "%2Fetc/x.jsonl", "taken")
}

func TestOpenFilesAreBounded(t *testing.T) {
	r := onDisk(t).sink("{n}.parquet", "", func(env *connector.Env) { env.Scratch = true }) // which does not sync journals
	r.write(numbered(0, archive.MaxOpen+2, 0)...)
	r.roll(false)
	if r.progress.Held < archive.MaxOpen || len(r.notices) != 1 {
		t.Errorf("it holds %d records, and says %q", r.progress.Held, r.notices)
	}
	for r.progress.Held > archive.MaxOpen {
		r.roll(false)
	}
	same(t, r.read("*.parquet", ""), `{"n":0,"site":"s0","pad":"x"}`, `{"n":1,"site":"s1","pad":"x"}`)
}

func TestANewFieldBeginsANewCSVFile(t *testing.T) {
	r := onDisk(t).sink("%Y.csv", "")
	for _, data := range []string{`{"a":1}`, `{"b":2}`, `{"a":3}`} {
		r.write(recordsOf(data)...)
		r.flush()
	}
	same(t, r.read("*.csv", ""), `{"a":1}`, `{"a":null,"b":2}`, `{"a":3,"b":null}`)
}

func TestAFileThatIsTakenAwayIsBegunAnew(t *testing.T) {
	r := onDisk(t).sink("%Y.jsonl", "")
	r.write(recordsOf("1")...)
	r.flush()
	ct.Must(t, os.RemoveAll(filepath.Join(r.dir, "out")))
	r.write(recordsOf("2")...)
	r.flush()
	r.put("1970.jsonl", "3\n")
	r.restart()
	r.write(recordsOf("4")...)
	r.flush()
	if same(t, r.read("*.jsonl", ""), "3", "4"); len(r.notices) != 2 {
		t.Errorf("it says %q", r.notices)
	}
}

func TestAJobThatIsRunAgainSaysSo(t *testing.T) {
	p := onDisk(t)
	p.put("1970.jsonl", "1\n")
	r := p.sink("%Y.jsonl", "", finite)
	r.write(recordsOf("2")...)
	r.flush()
	if same(t, r.read("*.jsonl", ""), "1", "2"); len(r.notices) != 1 || !strings.Contains(r.notices[0], "1970.jsonl is there already") {
		t.Errorf("it says %q", r.notices)
	}
}

func TestAGzippedTrickleShrinks(t *testing.T) {
	r, plain := onDisk(t).sink("%Y.jsonl.gz", ""), 0
	for n := range 100 {
		data := fmt.Sprintf(`{"time":"2026-01-01T10:00:%02d.000Z","host":"router-1","app":"dnsmasq","n":%d}`, n%60, n)
		r.write(recordsOf(data)...)
		plain += len(data)
	}
	r.flush()
	info, err := os.Stat(filepath.Join(r.dir, "out", "1970.jsonl.gz"))
	ct.Must(t, err)
	if holdsEachOnce(t, r.read("*.gz", "format: jsonl"), 100); info.Size() > int64(plain)/2 {
		t.Errorf("%d bytes take %d", plain, info.Size())
	}
}

// A crash may come between any two steps of publishing Parquet.
func TestAConversionThatWasCutOffIsFinished(t *testing.T) {
	for _, journalIsGone := range []bool{false, true} {
		r := onDisk(t).sink("a.parquet", "")
		r.write(numbered(0, 3, 0)...)
		r.roll(true)
		r.commit()
		journal := filepath.Join(r.dir, "out", r.names()[0])
		if journalIsGone {
			ct.Must(t, r.sink.Roll(false))
			ct.Must(t, os.Rename(filepath.Join(r.dir, "out", "a.parquet"), journal+".whole"))
		} else {
			ct.Must(t, os.WriteFile(journal+".whole", []byte(strings.Repeat("PAR1", 1000)), 0o600))
		}
		r.restart()
		holdsEachOnce(t, r.read("*.parquet", ""), 3)
		same(t, r.names(), "a.parquet")
	}
}

func TestAbandoningPublishesOnlyWhatIsLive(t *testing.T) {
	for live, want := range map[bool][]string{true: {"1970.parquet"}, false: nil} {
		r := onDisk(t).sink("%Y.parquet", "", func(env *connector.Env) { env.Host.Live = live })
		r.write(numbered(0, 3, 0)...)
		r.sink.Abandon()
		same(t, r.names(), want...)
	}
}
