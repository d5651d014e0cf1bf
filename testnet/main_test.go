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
	"runtime/debug"
	"slices"
	"testing"

	_ "github.com/wlsp2p/wlsp2p/node" // so that a change to the daemon outdates cached results
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

var (
	raceAll   = flag.Bool("race-daemons", false, "build every test's daemons with the race detector")
	raceChaos = flag.Bool("race-chaos", underRaceDetector(), "build the daemons of TestChaos with the race detector")
)

var (
	binary      string          // wlsp2p, built from this tree
	quiet       workload.Output // what every scene should end with
	noIsolation = mesh.CanIsolate()
)

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "1000"); err != nil { // admit decides how many run
		log.Fatal(err)
	}
	flag.Parse()
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or each command would take a second more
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

func prepare(dir string) (err error) {
	if binary, err = build(dir, *raceAll); err != nil {
		return err
	}
	topology, err := workload.New(dir, numbers, 0)
	if err == nil {
		quiet, err = topology.RunQuietly(context.Background(), binary)
	}
	return err
}

func build(dir string, race bool) (string, error) {
	path := filepath.Join(dir, "wlsp2p")
	cgo, flags := "CGO_ENABLED=0", []string(nil)
	if race { // with the Makefile's tags, to share what it has compiled
		cgo, flags = "CGO_ENABLED=1", []string{"-race", "-tags", "pebblegozstd"}
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-ldflags=-w", "-o", path}, flags, []string{"../cmd/wlsp2p"})...)
	cmd.Env = append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building wlsp2p: %w\n%s", err, out)
	}
	return path, nil
}

func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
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
