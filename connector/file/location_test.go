package file

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestLocate(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"first", "second", "first-private"} {
		check(t, os.Mkdir(in(name), 0o700))
	}
	check(t, os.Symlink("../first-private", in("first/out")))
	check(t, os.Symlink("../first-private/new.csv", in("first/dangling.csv")))
	check(t, os.Symlink("second", in("alias")))
	folders := []string{in("first"), in("alias")}

	for _, c := range []struct{ path, written, want, err string }{
		{path: "first/a.csv", written: in("first/a.csv"), want: "first/a.csv"},
		{path: "second/a.csv", written: "a.csv", want: "alias/a.csv"},
		{path: "elsewhere/sub/a.csv", written: "sub/a.csv", want: "first/sub/a.csv"},
		{path: "first-private/a.csv", written: in("first-private/a.csv"), err: "outside the folders"},
		{path: "first-private/a.csv", written: "../first-private/a.csv", err: "outside the folders"},
		{path: "first/out/a.csv", written: "out/a.csv", err: "leads out"},
		{path: "first/dangling.csv", written: "dangling.csv", err: "leads out"},
	} {
		spec := &topology.Connector{Path: in(c.path), Written: c.written}
		if at, err := Locate(spec, false, folders); c.err != "" {
			wantError(t, err, c.err)
		} else if err != nil || at.String() != in(c.want) {
			t.Errorf("%s is at %s, want %s: %v", c.written, at, c.want, err)
		}
		if at, err := Locate(spec, true, nil); err != nil || at.String() != spec.Path {
			t.Errorf("deployed here, %s is at %s: %v", c.written, at, err)
		}
		_, err := Locate(spec, false, nil)
		wantError(t, err, "--files")
	}
}

func TestLinkMadeAfterLocateDoesNotLeadOut(t *testing.T) {
	shared, private := t.TempDir(), create(t, "f.jsonl", "1\n")
	spec, _ := specOf(filepath.Join(shared, "sub", "f.jsonl"))
	at, err := Locate(spec, false, []string{shared})
	check(t, err)
	s, err := NewSink(t.Context(), SinkConfig{Spec: spec, At: at})
	check(t, err)
	check(t, s.Close())

	check(t, os.RemoveAll(filepath.Join(shared, "sub")))
	check(t, os.Symlink(filepath.Dir(private), filepath.Join(shared, "sub")))
	_, err = newSource(spec, at, reading{})
	wantError(t, err, "cannot read")
	_, err = NewSink(t.Context(), SinkConfig{Spec: spec, At: at})
	wantError(t, err, "cannot write")
}
