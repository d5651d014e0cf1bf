package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error %v, want one with %q", err, part)
	}
}

func specOf(path string) (*topology.Connector, Location) {
	return &topology.Connector{Type: "file", Path: path, Written: filepath.Base(path), Format: filepath.Ext(path)[1:]}, Location{name: path}
}

func create(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFrom(t tester, path string, checkpoint []byte, skip bool, limit int) (chunks []work.Chunk, err error) {
	spec, at := specOf(path)
	s, err := newSource(spec, at, reading{skipErrors: skip})
	check(t, err)
	defer s.Close()
	if _, err := s.Open(checkpoint); err != nil {
		return nil, err
	}
	for {
		chunk, err := s.Read(context.Background(), limit)
		if errors.Is(err, io.EOF) {
			return chunks, nil
		} else if err != nil {
			return chunks, err
		}
		chunks = append(chunks, chunk)
	}
}

func flatten(chunks []work.Chunk) (records []string) {
	for _, chunk := range chunks {
		for _, r := range chunk.Records {
			records = append(records, r.Port+string(r.Data))
		}
	}
	return records
}

func TestResumingAtAnyCheckpointGivesTheSameRecords(t *testing.T) {
	dir := t.TempDir()
	shapes := map[string]struct {
		start, end string
		pieces     []string
	}{
		"jsonl": {"", "3", []string{"1\n", "{\"é\":[2]}\r\n", "\n", "bad\r", " \"x\" \n"}},
		"json":  {"[", "3]\n", []string{"1,", "{\r\n\"é\": [2]\r\n} ,", "\n", "bad,", `"],\"",`}},
		"csv":   {"\na,b\n", "3,z", []string{"1,x\n", "2,\"é\r\n\"\"\"\r\n", "\n", "bad\r", "a,b\n", "n/a,\n"}},
		"lines": {"", "z", []string{"a\n", "é\r\n", "\n", "\r"}},
	}
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"jsonl", "json", "csv", "lines"}).Draw(t, "format")
		shape := shapes[format]
		// A long run of clean records puts the rest past the CSV sample.
		run := rapid.SampledFrom([]int{0, 0, 0, 998}).Draw(t, "run")
		pieces := rapid.SliceOfN(rapid.SampledFrom(shape.pieces), 0, 20).Draw(t, "pieces")
		text := shape.start + strings.Repeat(shape.pieces[0], run) + strings.Join(pieces, "") + shape.end
		switch rapid.IntRange(0, 3).Draw(t, "encoding") {
		case 2:
			text = "\ufeff" + text
		case 3:
			text, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		}
		path := filepath.Join(dir, "f."+format)
		check(t, os.WriteFile(path, []byte(text), 0o600))

		whole, err := readFrom(t, path, nil, true, 1<<20)
		check(t, err)
		chunks, err := readFrom(t, path, nil, true, rapid.IntRange(1, 5).Draw(t, "limit")+run/20)
		check(t, err)
		cut := rapid.IntRange(1, len(chunks)).Draw(t, "cut")
		rest, err := readFrom(t, path, chunks[cut-1].Checkpoint, true, rapid.IntRange(1, 500).Draw(t, "later limit")+run/20)
		check(t, err)
		if got, want := flatten(append(chunks[:cut], rest...)), flatten(whole); !slices.Equal(got, want) {
			t.Fatalf("resumed %q\nwhole %q", got, want)
		}
	})
}

func TestChunks(t *testing.T) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "\"%0200d\"\n", i)
	}
	chunks, err := readFrom(t, create(t, "f.jsonl", text.String()), nil, false, 1<<20)
	check(t, err)
	if got := strings.Join(flatten(chunks), "\n") + "\n"; got != text.String() {
		t.Error("the records are not the file's lines")
	}
	for _, chunk := range chunks {
		if size, first := record.Size(chunk.Records), chunk.Records[0]; size > 513<<10 || first.Time == 0 || first.Meta != `{"path":"f.jsonl"}` {
			t.Errorf("a chunk of %d bytes starts with %+v", size, first)
		}
	}
	if last := chunks[len(chunks)-1]; last.Done != int64(text.Len()) || last.Total != last.Done {
		t.Errorf("it ends at %d of %d", last.Done, last.Total)
	}
}

func TestCheckpointStaysBeforeABadLine(t *testing.T) {
	path := create(t, "f.jsonl", "1\nbad\n2\n")
	chunks, err := readFrom(t, path, nil, false, 9)
	wantError(t, err, "f.jsonl:2:")
	rest, err := readFrom(t, path, chunks[0].Checkpoint, true, 9)
	check(t, err)
	if got := flatten(rest); len(got) != 2 || !strings.HasPrefix(got[0], record.ErrorsPort) {
		t.Errorf("resumed with %q", got)
	}
}

func TestChangedFileIsAnError(t *testing.T) {
	path := create(t, "f.jsonl", "1\n2\n")
	chunks, err := readFrom(t, path, nil, false, 1)
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte("1\n3\n"), 0o600))
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	_, err = readFrom(t, path, chunks[0].Checkpoint, false, 1)
	wantError(t, err, "has changed")

	spec, at := specOf(path)
	s, err := newSource(spec, at, reading{})
	check(t, err)
	defer s.Close()
	_, err = s.Open(nil)
	check(t, err)
	check(t, os.Truncate(path, 2))
	_, err = s.Read(t.Context(), 1)
	wantError(t, err, "changed while it was being read")
}

func TestForeignCheckpointIsRefused(t *testing.T) {
	path := create(t, "f.jsonl", "1\n")
	for checkpoint, want := range map[string]string{`{"version":2}`: "upgrade wlsp2p", `{}`: "damaged", `x`: "damaged"} {
		_, err := readFrom(t, path, []byte(checkpoint), false, 1)
		wantError(t, err, want)
	}
}

func TestSourceNeedsARegularFile(t *testing.T) {
	spec, at := specOf(filepath.Join(t.TempDir(), "f.csv"))
	if _, err := newSource(spec, at, reading{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	check(t, os.Mkdir(spec.Path, 0o700))
	_, err := newSource(spec, at, reading{})
	wantError(t, err, "not a regular file")
}
