package testnet_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// restartToFail starts home, and returns the error that ends it, at once or later.
func (s *scene) restartToFail() error {
	if err := mesh.Restart(s.ctx, s.home); err != nil {
		return err
	}
	return s.home.Wait(s.ctx)
}

// invert flips some bits early in a file. Doing it again puts them back.
func (s *scene) invert(path string) {
	s.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	for i := 20; i < 28; i++ {
		data[i] ^= 0xff
	}
	s.must(os.WriteFile(path, data, 0o600))
}

func TestADamagedStoreIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	for name, pattern := range map[string]string{"table": "*.sst", "log": "*.log", "manifest": "MANIFEST-*"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.deploy()
			s.home.Kill()
			s.restart(s.home) // which turns the log into a table
			s.flows()
			s.home.Kill()

			files, err := filepath.Glob(filepath.Join(s.home.Dir, "ledgers", "*", pattern))
			if err != nil || len(files) == 0 {
				t.Fatalf("the store has no %s: %v", pattern, err)
			}
			for _, file := range files {
				s.invert(file)
			}
			s.failsWith(s.restartToFail(), "damaged", "left as it is", s.home.Dir)

			// Nothing was destroyed if undoing the damage is all that it takes.
			for _, file := range files {
				s.invert(file)
			}
			s.restart(s.home)
			s.finishExactly()
		})
	}
}
