package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/connector/format"
)

func TestSinkGoesOnInANewFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stageWith(t, "out.csv", "")
		s.restart()
		s.put(`{"a":1,"b":2}`)
		s.rename("out.csv", "out.csv.1")
		s.put(`{"b":3}`)
		s.has("out.csv=a,b;,3; out.csv.1=a,b;1,2;")
		s.noticed("out.csv was renamed or removed; the sink goes on in a new file")
		wantMode(t, s.path("out.csv"), 0o600)

		s.remove("out.csv.1")
		s.truncate("out.csv")
		s.put(`{"a":4}`)
		s.has("out.csv=a,b;4,;")
		s.noticed("was truncated")

		s.crash()
		s.remove("out.csv")
		s.restart()
		s.put(`{"a":5}`)
		s.has("out.csv=a,b;5,;")
		s.noticed("while the sink was not running")
	})
}

func TestSinkCutsNoFileButItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stageWith(t, "out.jsonl", "1\n2\n") // an earlier run's, which began alike
		s.config.SetAside = true
		s.restart()
		s.commit()
		s.crash()
		s.append("out.jsonl", "mine\n") // although the sink has written nothing to tell its file by
		s.restart()
		s.put("1")
		s.crash()
		s.remove("out.jsonl")
		s.append("out.jsonl", "yours\n")
		s.append("out-all.jsonl", "1\nand more\n")
		s.restart()
		s.put("2")
		s.has("out-all.jsonl=1;and more; out.1.jsonl=1;2; out.2.jsonl=mine; out.3.jsonl=yours; out.jsonl=2;")
	})
}

// A raced file has something happen to it just before its next write.
type raced struct {
	storage
	before func()
}

func (r *raced) WriteAt(p []byte, offset int64) (int, error) {
	if r.before != nil {
		r.before()
	}
	r.before = nil
	return r.storage.WriteAt(p, offset)
}

func TestCopyGetsWhatCameBeforeTheTruncation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stageWith(t, "out.json", "")
		s.restart()
		s.put("1")
		s.append("out.json.1", s.text("out.json"))
		s.put("2")
		s.sink.file = &raced{s.sink.file, func() { s.truncate("out.json") }}
		s.put("3")
		s.has("out.json=[;3;]; out.json.1=[;1,;2;];")

		s.append("out.json.2", s.text("out.json"))
		s.put("4")
		s.truncate("out.json")
		check(t, s.sink.Close())
		s.has("out.json= out.json.1=[;1,;2;]; out.json.2=[;3,;4;];")
	})
}

func TestBacklogIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backlog
		for range 40 {
			b.add(make([]byte, backlogSize/8))
		}
		if len(b.text) < backlogSize || len(b.text) > 3*backlogSize {
			t.Errorf("it holds %d bytes", len(b.text))
		}
		for range 2 {
			time.Sleep(2 * backlogTime)
			b.add([]byte("1"))
		}
		if len(b.text) != checksumWindow+2 {
			t.Errorf("of a slow stream it holds %d bytes", len(b.text))
		}
	})
}

// recordsIn returns the records of a file, which must be whole.
func (s *stage) recordsIn(name string) (records []string) {
	raw := s.text(name)
	if raw == "" { // as a rotator created it
		return nil
	}
	text, _, err := format.Text(strings.NewReader(raw), "")
	check(s, err)
	for r := format.NewReader(s.config.Spec, text, format.Position{}, false); ; {
		chunk, err := r.Read(1)
		if errors.Is(err, io.EOF) {
			return records
		}
		check(s, err)
		records = append(records, string(chunk.Records[0].Data))
	}
}

func TestRotationAndCrashesLoseAndDoubleNothing(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			dir, err := os.MkdirTemp(root, "")
			check(t, err)
			name := rapid.SampledFrom([]string{"out.jsonl", "out.json", "out.csv", "out.csv.gz", "out.json.gz"}).Draw(t, "name")
			s := newStage(t, dir, name)
			s.config.Spec.Append = !strings.HasSuffix(name, ".gz") && rapid.Bool().Draw(t, "append")
			defer s.crash()

			var written, committed int
			var files []string
			settled := false // the sink may be written to
			commit := func() { s.commit(); committed, settled = written, true }
			write := func() {
				if !settled {
					commit()
				}
				if settled = s.try(fmt.Sprintf(`{"n":%d}`, written)); settled {
					written++
				}
			}
			rotated := func() string {
				files = append(files, fmt.Sprint(name, ".", len(files)+1))
				return files[len(files)-1]
			}
			s.restart()
			for _, step := range rapid.SliceOfN(rapid.SampledFrom(strings.Fields("write write write write commit crash rename create copy")), 0, 20).Draw(t, "steps") {
				_, err := os.Stat(s.path(name))
				switch {
				case step == "write":
					write()
				case step == "commit":
					commit()
				case step == "crash":
					s.restart()
					written, settled = committed, false
				case err != nil:
				case step == "copy":
					s.append(rotated(), s.text(name))
					s.truncate(name)
				default:
					if s.rename(name, rotated()); step == "create" {
						s.append(name, "")
					}
				}
			}
			for last := written; written == last; {
				write()
			}

			var got, want []string
			for _, file := range append(files, name) {
				got = append(got, s.recordsIn(file)...)
			}
			for n := range written {
				want = append(want, fmt.Sprintf(`{"n":%d}`, n))
			}
			if entries, _ := os.ReadDir(dir); !slices.Equal(got, want) || len(entries) != len(files)+1 {
				t.Fatalf("the files %v hold %v, want %v", entries, got, want)
			}
		})
	})
}
