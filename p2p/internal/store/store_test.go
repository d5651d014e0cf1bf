package store

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestDamageIsNoticed(t *testing.T) {
	dir := t.TempDir()
	want := &wire.Membership{Seed: make([]byte, 32), Name: "a", Port: 4001}
	if err := save(dir, want); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(dir); err != nil || !proto.Equal(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	if info, _ := os.Stat(Path(dir)); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %s", info.Mode())
	}
	good, _ := os.ReadFile(Path(dir))
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 4
		for _, bad := range [][]byte{good[:i], flipped} {
			if err := os.WriteFile(Path(dir), bad, 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := Load(dir); err == nil {
				t.Errorf("loaded %q", bad)
			}
		}
	}
}
