//go:build amd64 || arm64

package testnet_test

import (
	byteorder "encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	invites "github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// shiftedBinary is wlsp2p with the files of testdata/shiftclock. Only its main package is compiled anew.
var shiftedBinary = sync.OnceValues(func() (string, error) {
	files, _ := filepath.Glob("testdata/shiftclock/*")
	added := map[string]string{}
	for _, file := range files {
		added[filepath.Join("../cmd/wlsp2p", filepath.Base(file))] = file
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": added})
	if err := os.WriteFile(binary+".overlay", overlay, 0o600); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-overlay", binary+".overlay", "-ldflags=-w -checklinkname=0", "-o", binary+"-shifted", "../cmd/wlsp2p")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building wlsp2p with a clock to shift: %w\n%s", err, out)
	}
	return binary + "-shifted", nil
})

// A board is a daemon whose clock can be set.
type board struct {
	*mesh.Daemon
	scene *scene
	clock *os.File
}

// to1970 is the shift that makes it a minute past the epoch.
func to1970() time.Duration { return time.Until(time.Unix(60, 0)) }

// newBoardScene starts a mesh of one, whose clock is right.
func newBoardScene(t *testing.T) *scene {
	ctx := admitDaemons(t, 3)
	shifted, err := shiftedBinary()
	if err != nil {
		t.Fatal(err)
	}
	return startScene(ctx, t, mesh.Config{Binary: shifted}, 1)
}

func (s *scene) newClock(shift time.Duration) (b board, env string) {
	clock, err := os.CreateTemp(s.TempDir(), "clock")
	s.must(err)
	s.Cleanup(func() { _ = clock.Close() })
	b = board{scene: s, clock: clock}
	b.set(shift)
	return b, "WLSP2P_TEST_CLOCK=" + clock.Name()
}

func (s *scene) addBoard(shift time.Duration) board {
	s.Helper()
	b, env := s.newClock(shift)
	s.mesh.Env = []string{env}
	var err error
	b.Daemon, err = s.mesh.Add(s.ctx)
	s.must(err)
	s.must(s.mesh.AwaitLinks(s.ctx))
	return b
}

// set sets its clock, to so far from the true time.
func (b board) set(shift time.Duration) {
	_, err := b.clock.WriteAt(byteorder.NativeEndian.AppendUint64(nil, uint64(shift/time.Second)), 0)
	b.scene.must(err)
}

func (b board) reboot(shift time.Duration) {
	b.scene.Helper()
	b.Kill()
	b.set(shift)
	b.scene.restart(b.Daemon)
}

// shifted returns all that a command prints, on a machine whose clock is shifted.
func (s *scene) shifted(shift time.Duration, dir string, args ...string) string {
	path, _ := shiftedBinary()
	cmd := exec.CommandContext(s.ctx, path, append([]string{"--dir", dir}, args...)...)
	_, env := s.newClock(shift)
	cmd.Env = append(os.Environ(), env)
	out, _ := cmd.CombinedOutput()
	return string(out)
}

// awaitSkew waits until `status` on each daemon has just this to say of clocks.
func (s *scene) awaitSkew(want ...string) {
	s.Helper()
	for _, d := range s.mesh.Running() {
		s.await(func() error {
			said := s.shifted(0, d.Dir, "status")
			if strings.Count(said, "the clock of") != len(want) || slices.ContainsFunc(want, func(w string) bool { return !strings.Contains(said, w) }) {
				return fmt.Errorf("status on %s says %q, and not %q", d.Name, said, want)
			}
			return nil
		})
	}
}

func TestAMemberLinksWhateverItsClockSays(t *testing.T) {
	s := newBoardScene(t)
	b := s.addBoard(to1970())
	s.awaitSkew("years behind the mesh's")
	b.set(0)
	s.awaitSkew()
	b.reboot(-3 * time.Hour)
	s.awaitSkew("the clock of d2 is 3 hours behind the mesh's")

	// It invites by the mesh's time, and one fast clock is not taken for that.
	invite := strings.TrimSpace(s.run(b.Daemon, "invite", "--ttl", "1h"))
	parsed, err := invites.Parse(invite)
	if s.must(err); parsed.Expired(time.Now()) {
		t.Errorf("its invite expires at %v", parsed.Expires)
	}
	b.set(0)
	s.addBoard(0).set(72 * time.Hour)
	s.awaitSkew("the clock of d3 is 3 days ahead of the mesh's")
}

func TestAClockThatIsBehindLetsNoExpiredInviteIn(t *testing.T) {
	s := newBoardScene(t)
	b := s.addBoard(0)
	s.home.Kill()
	s.must(s.mesh.AwaitLinks(s.ctx))
	invite := strings.TrimSpace(s.run(b.Daemon, "invite", "--ttl", "1h")) // which lists only the board
	refuses := func(when string) {
		if said := s.shifted(0, s.TempDir(), "join", "--listen", "127.0.0.1", invite); !strings.Contains(said, "has expired") {
			t.Errorf("%s, a joiner is told %q", when, said)
		}
	}

	later := s.addBoard(3 * time.Hour) // the time that it is from here on
	s.awaitSkew("the clock of d2 is 3 hours behind")
	refuses("while the board is linked")

	later.Kill()
	b.reboot(3 * time.Hour)
	b.reboot(to1970())
	refuses("once it has booted alone")
}
