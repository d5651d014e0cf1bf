//go:build emulated

// These tests run the ARM builds under qemu-user, beside this machine's. Cross-compiling
// takes minutes, so they are not part of `make test`; `make test-arm` runs them.

package testnet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wlsp2p/wlsp2p/examples"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

var emulators = map[string]string{"arm": "qemu-arm-static", "arm64": "qemu-aarch64-static"}

// emulated returns a script for each architecture that runs its build. That is made as by `make dist`,
// but starts its workers through the emulator, since the kernel could not start them by itself.
var emulated = sync.OnceValues(func() (map[string]string, error) {
	scripts := map[string]string{}
	for arch, emulator := range emulators {
		path := binary + "-" + arch
		cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-w -X github.com/wlsp2p/wlsp2p/node.emulator="+emulator, "-o", path, "../cmd/wlsp2p")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building wlsp2p for %s: %w\n%s", arch, err, out)
		}
		scripts[arch] = path + ".sh"
		if err := os.WriteFile(scripts[arch], fmt.Appendf(nil, "#!/bin/sh\nexec %s '%s' \"$@\"\n", emulator, path), 0o700); err != nil {
			return nil, err
		}
	}
	return scripts, nil
})

func builds(t *testing.T) map[string]string {
	t.Helper()
	scripts, err := emulated()
	if err != nil {
		t.Fatal(err)
	}
	return scripts
}

// agree runs a shell script on each build, in a folder with the examples and testdata/emulated.
// All must print the same lines, in any order, and so many of them.
func agree(t *testing.T, lines int, script string) {
	t.Helper()
	on := func(build string) []string {
		dir := t.TempDir()
		for _, err := range []error{os.CopyFS(dir, examples.Files), os.CopyFS(dir, os.DirFS("testdata/emulated"))} {
			if err != nil {
				t.Fatal(err)
			}
		}
		var said strings.Builder
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "wlsp2p="+build), &said
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", filepath.Base(build), err, &said)
		}
		return slices.Sorted(strings.Lines(string(out)))
	}
	want := on(binary)
	if len(want) != lines {
		t.Fatalf("this machine prints %d lines, and not %d:\n%.2000s", len(want), lines, want)
	}
	for arch, build := range builds(t) {
		got := on(build)
		if len(got) != lines {
			t.Fatalf("%s prints %d lines, and not %d", arch, len(got), lines)
		}
		for i := range want {
			if got[i] != want[i] {
				t.Errorf("%s prints\n%sand this machine\n%s", arch, got[i], want[i])
				break
			}
		}
	}
}

func TestEmulatedStarter(t *testing.T) {
	agree(t, 3, `"$wlsp2p" init starter >&2; "$wlsp2p" run starter/topology.yaml; grep -o '"room":"[a-z]*"' starter/warm.jsonl | sort -u`)
}

func TestEmulatedExample(t *testing.T) {
	agree(t, 173, `"$wlsp2p" run late-flights/topology.yaml; cat late-flights/totals.jsonl`)
}

func TestEmulatedArithmetic(t *testing.T) {
	agree(t, 2000+2000+7, `"$wlsp2p" run arithmetic.yaml`)
}

func TestEmulatedSQLite(t *testing.T) {
	agree(t, 2001, `"$wlsp2p" run sqlite.yaml; sqlite3 out.db 'PRAGMA integrity_check; SELECT * FROM numbers'`)
}

// arm64 rounds x*y + z once, and the others twice. Writing float64(x*y) makes them agree.
func TestEmulatedResultsUseNoFusedArithmetic(t *testing.T) {
	builds(t)
	const makesResults = `^github.com/wlsp2p/wlsp2p/(internal/(query|record|portable)|connector|jsruntime/internal)`
	listing, err := exec.Command("go", "tool", "objdump", "-s", makesResults, binary+"-arm64").Output()
	if err != nil || len(listing) == 0 {
		t.Fatalf("cannot disassemble: %v", err)
	}
	for _, match := range regexp.MustCompile(`(?m)^\s*(\S+:\d+)\s.*\sFN?M(ADD|SUB)[DS]\s`).FindAllSubmatch(listing, -1) {
		if place := string(match[1]); !strings.HasPrefix(place, "wide.go:") { // which asks for one by name
			t.Errorf("%s has a fused multiplication", place)
		}
	}
}

func TestEmulatedMeshFailsOver(t *testing.T) {
	on := builds(t)
	s := newSceneOn(t, mesh.Config{Binary: on["arm"]}, 3)
	arm, arm64 := s.mesh.Daemons[0], s.mesh.Daemons[1]
	become := func(d *mesh.Daemon, build string) {
		d.Kill()
		d.Use(build)
		s.restart(d)
	}
	become(arm64, on["arm64"])
	become(s.home, binary)

	// Each key's state passes through every architecture, and so does each of the stores.
	s.deploy()
	for _, d := range []*mesh.Daemon{arm, arm64} {
		s.migrate("split", d)
		s.migrate("totals", d)
		s.flows()
		d.Kill()
		s.flows()
		s.restart(d)
	}
	arm.Kill()
	arm64.Kill()
	arm.Use(on["arm64"])
	arm64.Use(on["arm"])
	s.restart(arm, arm64)
	s.steer("scale", "totals", "3")
	s.finishExactly()
}
