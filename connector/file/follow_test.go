package file

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A folder is where a test writes, and reads with a follower that it steps by hand.
type folder struct {
	tester
	dir  string
	spec topology.Connector
	skip bool

	follower   *follower
	checkpoint []byte
	records    []string // as they were committed with it
	metas      []string
	logs       []string
	unread     []work.Unread
	trouble    error
}

func follow(t *testing.T, written, format string) *folder {
	f := &folder{tester: t, dir: t.TempDir(), spec: topology.Connector{Written: written, Format: format, Follow: true}}
	t.Cleanup(f.stop)
	return f
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) append(name, text string) {
	check(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	check(f, err)
	_, err = file.WriteString(text)
	check(f, cmp.Or(err, file.Close()))
}

func (f *folder) text(name string) string {
	text, err := os.ReadFile(f.path(name))
	check(f, err)
	return string(text)
}

func (f *folder) rename(from, to string) { check(f, os.Rename(f.path(from), f.path(to))) }
func (f *folder) remove(name string)     { check(f, os.Remove(f.path(name))) }
func (f *folder) truncate(name string)   { check(f, os.Truncate(f.path(name), 0)) }

func (f *folder) age(name string, by time.Duration) {
	check(f, os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-by)))
}

func pack(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func (f *folder) stop() {
	if f.follower != nil {
		check(f, f.follower.Close())
	}
	f.follower = nil
}

// step scans if the round is over, and reads one chunk. It starts the follower if need be.
func (f *folder) step(limit int) error {
	if f.follower == nil {
		health := connector.NewHealth(func(_ string, err error) { f.trouble = err }, nil)
		f.follower = newFollower(&f.spec, Location{f.dir, f.spec.Written}, reading{skipErrors: f.skip}, health).(*follower)
		var err error
		if f.checkpoint, err = f.follower.Open(f.checkpoint); err != nil {
			return err
		}
	}
	if len(f.follower.due) == 0 {
		if err := f.follower.scan(); err != nil {
			return err
		}
	}
	chunk, err := f.follower.next(limit)
	if chunk.Checkpoint != nil {
		f.checkpoint = chunk.Checkpoint
	}
	for _, r := range chunk.Records {
		f.records, f.metas = append(f.records, r.Port+strings.Trim(string(r.Data), `"`)), append(f.metas, r.Meta)
	}
	f.unread = append(f.unread, chunk.Unread...)
	for _, log := range chunk.Logs {
		f.logs = append(f.logs, log.Text)
	}
	return err
}

func (f *folder) rounds(n int) {
	f.Helper()
	for range n {
		for check(f, f.step(100)); len(f.follower.due) > 0; {
			check(f, f.step(100))
		}
	}
}

// gives checks the records that have come since it was last called.
func (f *folder) gives(want string) {
	f.Helper()
	f.rounds(4)
	if got := strings.Join(f.records, " "); got != want {
		f.Fatalf("got %q, want %q", got, want)
	}
	f.records = nil
}

func (f *folder) warns(part string) {
	f.Helper()
	if len(f.logs) != min(len(part), 1) || !strings.Contains(strings.Join(f.logs, ""), part) {
		f.Fatalf("warnings %q, want %q", f.logs, part)
	}
	f.logs = nil
}

// A server writes numbered lines to a.log, and is rotated in steps, as logrotate does it.
type server struct {
	*folder
	csv, appends bool
	padding      string

	file    *os.File
	rest    string // of a line that is half written
	lines   []string
	rotated []string // the suffixes of a.log.1, a.log.2 and so on
	todo    []func()
}

func (s *server) reopen() {
	s.finishLine()
	if s.file != nil {
		check(s, s.file.Close())
	}
	var err error
	s.file, err = os.OpenFile(s.path("a.log"), os.O_WRONLY|os.O_CREATE|map[bool]int{true: os.O_APPEND}[s.appends], 0o600)
	check(s, err)
	s.head()
}

func (s *server) head() {
	if s.csv {
		s.write("n\n")
	}
}

func (s *server) write(text string) {
	_, err := s.file.WriteString(text)
	check(s, err)
}

func (s *server) finishLine() {
	if s.rest != "" {
		s.write(s.rest)
	}
	s.rest = ""
}

func (s *server) log(half bool) {
	s.finishLine()
	line := fmt.Sprint("x", len(s.lines), s.padding)
	s.lines, s.rest = append(s.lines, line), line[1:]+"\n"
	if s.write(line[:1]); !half {
		s.finishLine()
	}
}

func (s *server) plan(copies, packs bool) {
	name := func(i int) string { return fmt.Sprint("a.log.", i+1) }
	for i, suffix := range slices.Backward(s.rotated) {
		s.todo = append(s.todo, func() { s.rename(name(i)+suffix, name(i+1)+suffix) })
	}
	s.rotated = slices.Insert(s.rotated, 0, "")
	if copies {
		var text string
		s.todo = append(s.todo,
			func() { text = s.text("a.log"); s.append(name(0), text[:len(text)/2]) },
			func() { // what is written between these two is lost to everybody
				s.finishLine()
				s.append(name(0), s.text("a.log")[len(text)/2:])
				s.truncate("a.log")
				s.head()
			})
	} else {
		s.todo = append(s.todo, func() { s.rename("a.log", name(0)) }, s.reopen)
	}
	if packs {
		var packed string
		s.rotated[0] = ".gz"
		s.todo = append(s.todo,
			func() { packed = pack(s.text(name(0))); s.append(name(0)+".gz", packed[:len(packed)/2]) },
			func() { s.append(name(0)+".gz", packed[len(packed)/2:]) },
			func() { s.remove(name(0)) })
	}
}

func TestEachLineIsReadOnceWhateverHappensWhen(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		s := &server{
			folder: &folder{tester: t, dir: dir},
			csv:    rapid.Bool().Draw(t, "csv"), appends: rapid.Bool().Draw(t, "appends"),
			padding: strings.Repeat("-", rapid.SampledFrom([]int{0, 700}).Draw(t, "padding")),
		}
		s.spec.Written = rapid.SampledFrom([]string{"a.log", "*.log", "a.log*"}).Draw(t, "path")
		s.spec.Format = map[bool]string{false: "lines", true: "csv"}[s.csv]
		defer s.stop()
		s.reopen()
		defer func() { s.file.Close() }()
		s.rounds(1)

		rotate := func() {
			s.todo[0]()
			s.todo = s.todo[1:]
		}
		for _, action := range rapid.SliceOfN(rapid.IntRange(0, 9), 30, 120).Draw(t, "actions") {
			switch {
			case action < 3:
				s.log(action == 0)
			case action < 6:
				check(t, s.step(action-2))
			case action == 6:
				s.stop()
			case len(s.todo) == 0:
				s.plan(rapid.Bool().Draw(t, "copies"), rapid.Bool().Draw(t, "packs"))
			default:
				rotate()
			}
		}
		for s.finishLine(); len(s.todo) > 0; {
			rotate()
		}
		s.rounds(5)

		for i, r := range s.records {
			s.records[i] = strings.TrimSuffix(strings.TrimPrefix(r, `{"n":"`), `"}`)
		}
		slices.Sort(s.records)
		if slices.Sort(s.lines); !slices.Equal(s.records, s.lines) {
			t.Fatalf("read  %.4q\nwrote %.4q", s.records, s.lines)
		}
	})
}

func TestFollowingOneFile(t *testing.T) {
	f := follow(t, "logs/a.log", "lines")
	f.append("logs/a.log.1", "history\n")
	f.age("logs/a.log.1", time.Hour)
	f.gives("")
	wantError(t, f.trouble, "waiting for")

	f.append("logs/a.log", "1\n2")
	f.gives("1")
	check(t, f.trouble)
	f.rounds(2 * patience)
	f.append("logs/a.log", "2\n3")
	f.gives("22")

	// The writer goes on in the renamed file, whose last line then never gets its break.
	f.rename("logs/a.log", "logs/old.txt")
	f.gives("")
	f.append("logs/a.log", "5\n")
	f.append("logs/old.txt", "3\n4")
	f.gives("33 5")
	f.rounds(patience)
	f.gives("4")

	// Three rotations while it is down are read in their order.
	f.stop()
	f.append("logs/a.log", "6\n")
	f.rename("logs/a.log.1", "logs/a.log.4")
	f.append("logs/a.log.3.gz", pack(f.text("logs/a.log")))
	f.remove("logs/a.log")
	f.append("logs/a.log.2.gz", pack("7\n"))
	f.append("logs/a.log.1", "8\n")
	f.append("logs/a.log", "9\n")
	f.gives("6 7 8 9")

	// A file that is removed is read to its end.
	writer, err := os.OpenFile(f.path("logs/a.log"), os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer writer.Close()
	f.remove("logs/a.log")
	f.gives("")
	_, err = writer.WriteString("10\n")
	check(t, err)
	f.append("logs/a.log", "11\n")
	f.gives("10 11")
	f.rounds(patience)
	f.warns("")

	f.truncate("logs/a.log")
	f.append("logs/a.log", "12 is longer\n")
	f.gives("12 is longer")
	f.rounds(patience)
	f.warns("a.log was truncated or removed")
	if metas := slices.Compact(f.metas); !slices.Equal(metas, []string{`{"path":"logs/a.log"}`}) {
		t.Errorf("the records' metas are %q", metas)
	}
}

func TestLinesThatMissedTheCopyDoNotMakeItNew(t *testing.T) {
	for _, written := range []string{"a.log", "a.log*"} {
		f := follow(t, written, "lines")
		f.append("a.log", "1\n2\n")
		f.append("a.log.1", "1\n2\n")
		f.append("a.log", "3\n")
		f.gives("1 2 3")
		f.truncate("a.log")
		f.append("a.log", "4\n")
		f.gives("4")
		f.stop()
		f.append("a.log.2.gz", pack(f.text("a.log.1")))
		f.remove("a.log.1")
		f.append("a.log", "5\n")
		f.gives("5")
	}
}

func TestFollowingAPattern(t *testing.T) {
	f := follow(t, "in/**/*.csv*", "csv")
	f.append("in/b.csv", "n\n2\n")
	f.append("in/a.csv", "n\n1\n")
	f.append("in/.a.csv.swp", "n\n0\n")
	f.gives(`{"n":1} {"n":2}`)

	f.append("in/sub/c.csv", "n\n1\n") // the same text, in another file
	check(t, os.Symlink("b.csv", f.path("in/latest.csv")))
	f.gives(`{"n":1}`)
	if got := f.metas[2]; got != `{"path":"in/sub/c.csv"}` {
		t.Errorf("meta %s", got)
	}

	packed := pack("n\n3\n")
	f.append("in/d.csv.gz", packed[:12])
	f.gives("")
	f.append("in/d.csv.gz", packed[12:])
	f.append("in/e.csv.gz", packed[:12])
	f.gives(`{"n":3}`)
	f.rounds(patience)
	f.warns("e.csv.gz: the gzip data is cut short")

	f.truncate("in/b.csv")
	f.append("in/b.csv", "x\ny\n")
	f.gives(`{"x":"y"}`)
	f.warns("the header of in/b.csv is now `x`")

	check(t, os.Symlink(create(t, "private.csv", "n\n666\n"), f.path("in/out.csv")))
	f.append("in/a.csv", "4\n")
	f.gives(`{"n":4}`)
	wantError(t, f.trouble, "must lie under the --files folder")

	f.append("in/f.csv.gz", packed[:len(packed)-8]+"12345678")
	var err error
	for range 3 {
		err = cmp.Or(err, f.step(100))
	}
	wantError(t, err, "f.csv.gz: the gzip data is damaged")
}

func TestFollowingIsBounded(t *testing.T) {
	const files = 2 * maxOpen
	f := follow(t, "*.log", "lines")
	for pass := range 2 {
		for i := range files {
			f.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i, pass))
		}
		f.rounds(1)
	}
	open := 0
	for _, trail := range f.follower.state.Trails {
		if trail.file != nil {
			open++
		}
	}
	if slices.Sort(f.records); open > maxOpen || len(f.records) != 2*files || len(slices.Compact(f.records)) != 2*files {
		t.Errorf("%d files are open, after the records %q", open, f.records)
	}
	for i := files; i <= maxFollowed; i++ {
		f.append(fmt.Sprint(i, ".log"), "")
	}
	wantError(t, f.step(1), "more than the limit of 1000 files")
}

func TestOldRotatedFilesLeaveTheCheckpoint(t *testing.T) {
	f := follow(t, "a.log", "lines")
	for day := 1; day <= 30; day++ {
		f.append("a.log", fmt.Sprintln(day))
		f.gives(fmt.Sprint(day))
		f.rename("a.log", fmt.Sprintf("a.log-202601%02d", day))
	}
	f.rounds(patience + 2)
	f.append("a.log", "31\n")
	f.gives("31")
	f.stop()
	f.gives("")
	if n := len(f.follower.state.Trails); n > 20 {
		t.Errorf("%d trails are kept", n)
	}
}

func TestFollowingTextThatIsDecoded(t *testing.T) {
	f := follow(t, "a[1].txt", "lines")
	text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é\r\n😀\r\nend\r\n")
	for i := range len(text) {
		f.append("a[1].txt", text[i:i+1])
		if f.rounds(1); i == len(text)/2 {
			f.stop()
		}
	}
	f.gives("é 😀 end")

	f.stop()
	f.spec.Encoding = "latin1" // over which the byte-order mark wins
	f.append("a[1].txt", "x\x00\n\x00")
	f.gives("x")

	f.stop()
	f.spec.Encoding = "shift_jis"
	wantError(t, f.step(1), "another format or encoding")
}

func TestEncodingCanBeNamedAfterABadLine(t *testing.T) {
	f := follow(t, "a.log", "lines")
	f.skip = true
	f.append("a.log", "\xfcber\ncaf\xe9\nok\n")
	if f.rounds(2); len(f.unread) != 2 || string(f.unread[1].Payload) != "caf\xe9" || f.records[2] != "ok" {
		t.Fatalf("records %q, unread %v", f.records, f.unread)
	}
	f.stop()
	f.spec.Encoding, f.records = "latin1", nil
	f.append("a.log", "th\xe9\n")
	f.gives("thé")
	f.stop()
	f.append("a.log", "end\n")
	f.gives("end")
}

func TestFollowedQuoteIsNotWaitedForForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, "a.csv", "csv")
		f.skip = true
		f.append("a.csv", "id,size\n1,\"two\nli")
		f.gives("")
		time.Sleep(30 * time.Second) // as a writer that flushes in blocks may
		f.gives("")
		f.append("a.csv", "nes\"\n2,\"5 inch\n3,x\n")
		f.gives(`{"id":1,"size":"two\nlines"}`)
		time.Sleep(5 * time.Second)
		if f.rounds(1); len(f.records) != 2 || f.records[1] != `{"id":3,"size":"x"}` || string(f.unread[0].Payload) != `2,"5 inch` {
			t.Fatalf("with a row behind the quote: %q", f.records)
		}
		f.append("a.csv", "4,\"last\n")
		f.rounds(1)
		time.Sleep(time.Minute)
		if f.rounds(1); len(f.unread) != 2 {
			t.Errorf("with nothing behind it: %q", f.records)
		}
	})
}

func TestFileWithABadHeaderWaitsAndTheOthersGoOn(t *testing.T) {
	f := follow(t, "*.csv", "csv")
	f.skip = true
	f.append("a.csv", "n,n\n1,2\n")
	f.append("b.csv", "a,b\n3,4\n")
	f.gives(`{"a":3,"b":4}`)
	wantError(t, f.trouble, "a.csv:1: columns 1 and 2")
	f.stop()
	f.spec.Columns = []string{"a", "b"}
	f.gives(`{"a":1,"b":2}`)
	check(t, f.trouble)
}

func TestDamagedGzipLeavesARecord(t *testing.T) {
	f := follow(t, "a.log.gz", "lines")
	f.skip = true
	f.append("a.log.gz", pack("1\n")+"this is no gzip member")
	f.rounds(3)
	f.stop()
	if f.rounds(3); len(f.records) != 2 || !strings.Contains(f.records[1], "follows line 1 of") || len(f.unread) != 1 || !f.unread[0].Cut {
		t.Errorf("records %q, unread %v", f.records, f.unread)
	}
}

func TestFollowerWaitsForLines(t *testing.T) {
	f := follow(t, ".a.jsonl", "jsonl")
	s := newFollower(&f.spec, Location{name: f.path(".a.jsonl")}, reading{skipErrors: false}, connector.NewHealth(func(_ string, err error) {
		if err != nil {
			f.append(".a.jsonl", "1\nbad\n")
		}
	}, nil))
	defer s.Close()
	_, err := s.Open(nil)
	check(t, err)
	chunk, err := s.Read(t.Context(), 9)
	if err != nil || len(chunk.Records) != 1 {
		t.Fatalf("read %v: %v", chunk, err)
	}
	_, err = s.Read(t.Context(), 9)
	wantError(t, err, ".a.jsonl:2: invalid JSON")
}

func TestStoredFollowCheckpointOpens(t *testing.T) {
	f := follow(t, "a.log", "lines")
	f.append("a.log", "1\n2\n")
	f.checkpoint = []byte(`{"version":1,"format":"lines","history":0,"trails":[{"path":"a.log","name":"a.log","id":[1,2],"size":2,"modified":1,` +
		`"seal":{"length":2,"head":"MQo=","tail":1733426259},"position":{"offset":2,"lines":1,"records":1},"unread":true}]}`)
	f.gives("2")
}
