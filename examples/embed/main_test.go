package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/wlsp2p/wlsp2p"

const want = `Too warm: {"room":"kitchen","celsius":27}
Too warm: {"room":"attic","celsius":31}
warm-rooms finished
readings: 4 in, 4 out
warm: 4 in, 2 out
print: 2 in, 2 out
`

// Another module cannot import our internal packages, so this shows that the API needs none.
func TestItBuildsAndRunsInAnotherModule(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	ours, unread := os.ReadFile("../../go.mod")
	sums, unsummed := os.ReadFile("../../go.sum")
	if err = errors.Join(err, unread, unsummed); err != nil {
		t.Fatal(err)
	}
	// It lists all our requirements, so it needs no module that our own build has not fetched. A workspace would.
	_, requirements, _ := strings.Cut(string(ours), "\n")
	dir, theirs := t.TempDir(), fmt.Appendf(nil, "module example.com/embed\n%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, checkout)
	if err := errors.Join(
		os.CopyFS(dir, os.DirFS(".")),
		os.WriteFile(filepath.Join(dir, "go.mod"), theirs, 0o600),
		os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600),
	); err != nil {
		t.Fatal(err)
	}

	var stderr strings.Builder
	run := exec.CommandContext(t.Context(), "go", "run", ".", "topology.yaml")
	run.Dir, run.Stderr = dir, &stderr
	run.Env = append(run.Environ(), "GOWORK=off", "GOFLAGS=", "GOPROXY=off", "CGO_ENABLED=0")
	if got, err := run.Output(); err != nil || string(got) != want {
		t.Errorf("got %v\n%s%s\nwant\n%s", err, got, &stderr, want)
	}
}
