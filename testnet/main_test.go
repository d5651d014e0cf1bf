package testnet_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	_ "github.com/wlsp2p/wlsp2p/internal/node" // so that a change to the daemon outdates cached results
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

var (
	binary      string          // wlsp2p, built from this tree
	quiet       workload.Output // what every scene should end with
	noIsolation = mesh.CanIsolate()
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", fmt.Sprint(min(3*runtime.GOMAXPROCS(0), 12))); err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "wlsp2p-e2e-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := prepare(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func prepare(dir string) error {
	binary = filepath.Join(dir, "wlsp2p")
	build := exec.Command("go", "build", "-o", binary, "../cmd/wlsp2p")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building wlsp2p: %w\n%s", err, out)
	}
	topology, err := workload.New(dir, numbers, 0)
	if err == nil {
		quiet, err = topology.RunQuietly(context.Background(), binary)
	}
	return err
}

// needRoot skips a test that needs namespaces where there are none, but never in CI.
func needRoot(t *testing.T) {
	t.Helper()
	switch {
	case noIsolation == nil:
	case os.Getenv("CI") != "true" && (runtime.GOOS != "linux" || os.Geteuid() != 0):
		t.Skip("needs root on Linux")
	default:
		t.Fatal(noIsolation)
	}
}

// The other tests trust the quiet run, so this one works its totals out again.
func TestTheQuietRunIsRight(t *testing.T) {
	var ordered []string
	var count, digest [workload.Keys]int
	for n := range numbers {
		key, sides := n%workload.Keys, 1
		if n%4 == 0 {
			sides = 2
		}
		for part := range n % 3 {
			ordered = append(ordered, fmt.Sprintf(`{"key":%d,"n":%d,"part":%d}`, key, n, part))
		}
		for side := 1; side <= sides; side++ {
			for part := range n % 3 {
				count[key]++
				digest[key] = (digest[key]*31 + n*8 + part*4 + side) % 1000000007
			}
		}
	}
	if err := workload.CompareLines(ordered, quiet.Ordered); err != nil {
		t.Error(err)
	}
	for key := range workload.Keys {
		if total := fmt.Sprintf(`{"key":%d,"count":%d,"digest":%d}`, key, count[key], digest[key]); !slices.Contains(quiet.Keyed, total) {
			t.Errorf("the output lacks %s", total)
		}
	}
}
