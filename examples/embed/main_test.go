package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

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
	if err = errors.Join(err, unread); err != nil {
		t.Fatal(err)
	}
	dir, goLine := t.TempDir(), regexp.MustCompile(`(?m)^go \S+`).Find(ours)
	work := filepath.Join(dir, "go.work")
	if err := errors.Join(
		os.CopyFS(dir, os.DirFS(".")),
		os.WriteFile(filepath.Join(dir, "go.mod"), fmt.Appendf(nil, "module example.com/embed\n%s\n", goLine), 0o600),
		os.WriteFile(work, fmt.Appendf(nil, "%s\nuse .\nuse %q\n", goLine, checkout), 0o600),
	); err != nil {
		t.Fatal(err)
	}

	var stderr strings.Builder
	run := exec.CommandContext(t.Context(), "go", "run", ".", "topology.yaml")
	run.Dir, run.Stderr = dir, &stderr
	run.Env = append(run.Environ(), "GOWORK="+work, "GOFLAGS=", "GOPROXY=off", "CGO_ENABLED=0")
	if got, err := run.Output(); err != nil || string(got) != want {
		t.Errorf("got %v\n%s%s\nwant\n%s", err, got, &stderr, want)
	}
}
