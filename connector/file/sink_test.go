package file

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func newSink(t *testing.T, path string, appends bool) connector.Sink {
	t.Helper()
	spec, at := specOf(path)
	spec.Append = appends
	s, err := NewSink(t.Context(), SinkConfig{Spec: spec, At: at})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func open(t *testing.T, s connector.Sink, checkpoint []byte) []byte {
	t.Helper()
	checkpoint, err := s.Open(checkpoint)
	check(t, err)
	return checkpoint
}

func write(t *testing.T, s connector.Sink, data string) []byte {
	t.Helper()
	checkpoint, _, err := s.Write([]record.Record{{Data: []byte(data)}})
	if errors.Is(err, connector.ErrCommitFirst) {
		checkpoint, _, err = s.Write([]record.Record{{Data: []byte(data)}})
	}
	check(t, err)
	return checkpoint
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("the file holds %q, want %q: %v", got, want, err)
	}
}

func TestSinkCutsBackToItsCheckpoint(t *testing.T) {
	for name, want := range map[string]string{
		"f.jsonl": "{\"a\":1,\"b\":2}\n{\"b\":3}\n",
		"f.json":  "[\n{\"a\":1,\"b\":2},\n{\"b\":3}\n]\n",
		"f.csv":   "a,b\n1,2\n,3\n",
	} {
		path := filepath.Join(t.TempDir(), "new", "folders", name)
		wantWhole := func() {
			if text, _ := os.ReadFile(path); name == "f.json" && !json.Valid(text) {
				t.Errorf("not an array: %q", text)
			}
		}
		s := newSink(t, path, false)
		open(t, s, nil)
		wantWhole()
		committed := write(t, s, `{"a":1,"b":2}`)
		write(t, s, `{"a":"never committed"}`)
		wantWhole()
		check(t, s.Close())

		s = newSink(t, path, false)
		open(t, s, committed)
		wantWhole()
		write(t, s, `{"b":3}`)
		wantText(t, path, want)
	}
}

func TestGzipSinkIsWholeAfterEveryWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.json.gz")
	spec := &topology.Connector{Path: path, Format: "json"}
	start := func(checkpoint []byte) connector.Sink {
		s, err := NewSink(t.Context(), SinkConfig{Spec: spec, At: Location{name: path}})
		check(t, err)
		open(t, s, checkpoint)
		return s
	}
	wantUnpacked := func(want string) {
		t.Helper()
		packed, err := os.ReadFile(path)
		check(t, err)
		r, err := gzip.NewReader(bytes.NewReader(packed))
		check(t, err)
		if got, err := io.ReadAll(r); err != nil || string(got) != want {
			t.Errorf("the file holds %q, want %q: %v", got, want, err)
		}
	}
	s := start(nil)
	wantUnpacked("[\n]\n")
	committed := write(t, s, "1")
	write(t, s, `"never committed"`)
	check(t, s.Close())
	s = start(committed)
	wantUnpacked("[\n1\n]\n")
	write(t, s, "2")
	wantUnpacked("[\n1,\n2\n]\n")
	check(t, s.Close())

	// An older release wrote plain text under such a name.
	check(t, os.Truncate(path, 0))
	s = start([]byte(`{"version":1,"format":"json","length":0,"tail":0,"output":{}}`))
	defer s.Close()
	wantText(t, path, "[\n]\n")
}

func TestAppendKeepsWhatWasThereAcrossARestart(t *testing.T) {
	path := create(t, "f.json", "[1]   \n\n")
	s := newSink(t, path, true)
	open(t, s, nil)
	start, _, err := s.Write([]record.Record{{Data: []byte("2")}})
	if !errors.Is(err, connector.ErrCommitFirst) {
		t.Fatalf("the first write: %v", err)
	}
	write(t, s, "2")
	check(t, s.Close())
	s = newSink(t, path, true)
	open(t, s, start)
	write(t, s, "3")
	wantText(t, path, "[1,\n3\n]\n")
}

func TestSinkLocksItsFile(t *testing.T) {
	path := create(t, "f.jsonl", "")
	spec, at := specOf(path)
	synctest.Test(t, func(t *testing.T) {
		first := newSink(t, path, false)
		if _, err := NewSink(t.Context(), SinkConfig{Spec: spec, At: at}); !errors.Is(err, ErrLocked) {
			t.Errorf("a second sink: %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := NewSink(ctx, SinkConfig{Spec: spec, At: at}); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled sink: %v", err)
		}
		closed := make(chan error, 1)
		time.AfterFunc(lockWait/2, func() { closed <- first.Close() })
		newSink(t, path, false)
		check(t, <-closed)
	})
}

// A smallDisk fills up, and knows whether all that it holds has been synced.
type smallDisk struct {
	storage
	capacity int64
	dirty    bool
}

func (d *smallDisk) WriteAt(p []byte, offset int64) (int, error) {
	d.dirty = true
	n, err := d.storage.WriteAt(p[:min(int64(len(p)), d.capacity-offset)], offset)
	if err == nil && n < len(p) {
		err = &os.PathError{Op: "write", Err: syscall.ENOSPC}
	}
	return n, err
}

func (d *smallDisk) Truncate(size int64) error {
	d.dirty = true
	return d.storage.Truncate(size)
}

func (d *smallDisk) Sync() error {
	d.dirty = false
	return nil
}

func TestSinkSyncsAndWaitsOutAFullDisk(t *testing.T) {
	path := create(t, "f.json", "")
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		disk := &smallDisk{capacity: 12}
		var trouble error
		relieve := func() { disk.capacity = 30 }
		health := connector.NewHealth(func(_ string, err error) {
			if trouble = err; err != nil {
				wantError(t, err, "the disk is full")
				wantText(t, path, map[int64]string{12: "[\n1\n]\n", 30: "[\n1,\n\"too long to fit\"\n]\n"}[disk.capacity])
				relieve()
			}
		}, nil)
		spec, at := specOf(path)
		s, err := NewSink(ctx, SinkConfig{Spec: spec, At: at, Health: health})
		check(t, err)
		defer s.Close()
		disk.storage, s.(*sink).file = s.(*sink).file, disk
		if open(t, s, nil); disk.dirty {
			t.Error("Open did not sync")
		}
		if write(t, s, "1"); disk.dirty {
			t.Error("Write did not sync")
		}
		write(t, s, `"too long to fit"`)
		check(t, trouble)

		relieve = cancel
		if _, _, err := s.Write([]record.Record{{Data: []byte(`"nor does this"`)}}); !errors.Is(err, context.Canceled) {
			t.Errorf("a write that is cancelled: %v", err)
		}
	})
}

func TestStoredSinkCheckpointOpens(t *testing.T) {
	path := create(t, "f.jsonl", "1\nnever committed\n")
	s := newSink(t, path, false)
	open(t, s, []byte(`{"version":1,"format":"jsonl","length":2,"tail":1733426259,"output":{}}`))
	write(t, s, "2")
	wantText(t, path, "1\n2\n")
}

func TestNullDeviceTakesSeveralSinks(t *testing.T) {
	spec := &topology.Connector{Path: os.DevNull, Written: os.DevNull, Format: "jsonl"}
	at, err := Locate(spec, false, nil)
	check(t, err)
	for range 2 {
		s, err := NewSink(t.Context(), SinkConfig{Spec: spec, At: at})
		check(t, err)
		defer s.Close()
		open(t, s, nil)
		write(t, s, "1")
	}
}
