package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// readAll reads a path under the folder, as a topology from another machine does.
func (f *folder) readAll(t *testing.T, written string, checkpoint []byte) (chunks []work.Chunk, err error) {
	spec := &topology.Connector{Path: f.path(written), Written: written, Format: f.spec.Format}
	at, err := Locate(spec, false, []string{f.dir})
	if err != nil {
		return nil, err
	}
	s, err := newSource(spec, at, reading{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for _, err = s.Open(checkpoint); err == nil; {
		var chunk work.Chunk
		if chunk, err = s.Read(t.Context(), 1); err == nil {
			chunks = append(chunks, chunk)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return chunks, err
}

func TestPatterns(t *testing.T) {
	f := follow(t, "", "lines")
	f.dir = f.path("[shared]")
	for _, name := range []string{"b.log", "a.log", ".a.log", "a1.txt", "a[1].txt", "[x]/c.log", "x/d.log", "x/y/e.log", "folder.log/f"} {
		f.append(name, name)
	}
	for _, name := range strings.Fields("a.log.1 a.log.10.gz a.log.2 b.log-20261224 b.log-20261225.gz a1.txt.1 a1.txt.2") {
		f.append(name, name)
	}
	check(t, os.Symlink("a.log", f.path("link.log")))
	check(t, os.Symlink("nothing", f.path("dangling.log")))
	check(t, os.Symlink("..", f.path("x/y/loop")))
	for written, want := range map[string]string{
		"*.log":       "a.log b.log",
		"./{b,a}.log": "a.log b.log",
		"?.log*":      "a.log.10.gz a.log.2 a.log.1 a.log b.log-20261224 b.log-20261225.gz b.log",
		"a1.*":        "a1.txt a1.txt.1 a1.txt.2",
		"a[0-9].txt":  "a1.txt",
		"a[1].txt":    "a[1].txt",
		"[x]/*.log":   "[x]/c.log",
		"*/?.log":     "[x]/c.log x/d.log",
		"x/**/*.log":  "x/d.log x/y/e.log",
	} {
		chunks, err := f.readAll(t, written, nil)
		if got := strings.ReplaceAll(strings.Join(flatten(chunks), " "), `"`, ""); got != want || err != nil {
			t.Errorf("%s gives %s, want %s: %v", written, got, want, err)
		}
		for _, chunk := range chunks {
			if r := chunk.Records[0]; r.Meta != fmt.Sprintf(`{"path":%s}`, r.Data) {
				t.Errorf("%s has the meta %s", r.Data, r.Meta)
			}
		}
	}

	private := create(t, "private.log", "secret")
	check(t, os.Symlink(private, f.path("x/out.log")))
	check(t, os.Symlink("../..", f.path("x/up")))
	for written, want := range map[string]string{
		"*.csv": "no file matches", "a[.log": "no file matches", "../*/a.log": "outside the folders",
		"x/*.log": "out.log: path escapes", "x/*/*.log": "must lie under", "x/up/*/a.log": "must lie under",
	} {
		_, err := f.readAll(t, written, nil)
		wantError(t, err, want)
	}
}

func TestPatternResumesOnTheFilesThatItBeganWith(t *testing.T) {
	f := follow(t, "", "csv")
	for name, text := range map[string]string{"a.csv": "n\n1\n2\n", "b.csv": "", "c.csv.gz": pack("m;n\n3;4\n") + pack("5;6\n"), "d.csv": "n\nx\n"} {
		f.append(name, text)
		f.age(name, time.Hour)
	}
	chunks, err := f.readAll(t, "*", nil)
	check(t, err)
	want := []string{`{"n":1}`, `{"n":2}`, `{"m":3,"n":4}`, `{"m":5,"n":6}`, `{"n":"x"}`}
	if last := chunks[len(chunks)-1]; !slices.Equal(flatten(chunks), want) || last.Done != last.Total {
		t.Fatalf("read %q, and %d bytes of %d", flatten(chunks), last.Done, last.Total)
	}
	f.append("c2.csv", "n\nlate\n")
	for i, chunk := range chunks {
		if i == 2 {
			f.remove("a.csv")
		}
		if rest, err := f.readAll(t, "*", chunk.Checkpoint); err != nil || !slices.Equal(flatten(rest), want[i+1:]) {
			t.Errorf("after %s: %q, %v", want[i], flatten(rest), err)
		}
	}
	f.append("d.csv", "y\n")
	_, err = f.readAll(t, "*", chunks[2].Checkpoint)
	wantError(t, err, "have changed")
}

func TestDamagedGzipIsNamed(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&text, i)
	}
	good, garbled := pack(text.String()), pack("bad\n"+text.String())
	for packed, want := range map[string]string{
		good[:5]:                "cut short",
		good[:len(good)/2]:      "cut short",
		good[:len(good)-1]:      "cut short",
		good + "something else": "damaged (gzip: invalid header)",
		garbled:                 "f.jsonl:1: invalid JSON",
		garbled[:len(garbled)-8] + good[len(good)-8:]: "damaged (gzip: invalid checksum)",
	} {
		_, err := readFrom(t, create(t, "f.jsonl", packed), nil, false, 1<<20)
		wantError(t, err, want)
	}
}

func TestStoredSourceCheckpointsOpen(t *testing.T) {
	f := follow(t, "", "jsonl")
	f.append("a[1].jsonl", "1\n2\n")
	check(t, os.Chtimes(f.path("a[1].jsonl"), time.Time{}, time.Unix(1, 0)))
	const plain = `{"version":1,"format":"jsonl","file":{"size":4,"modified":1000000000,"head":1776384097,"tail":1776384097},"position":{"offset":2,"lines":1,"records":1}`
	for written, checkpoint := range map[string]string{
		"a[1].jsonl": plain + `}`,
		"*.jsonl":    plain + `,"series":{"name":"YVsxXS5qc29ubA==","newest":1000000000,"rest":3445056424,"done":0,"total":4}}`,
	} {
		if chunks, err := f.readAll(t, written, []byte(checkpoint)); err != nil || !slices.Equal(flatten(chunks), []string{"2"}) {
			t.Errorf("%s: %q, %v", written, flatten(chunks), err)
		}
	}
}
