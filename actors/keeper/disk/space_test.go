package disk

import (
	"os"
	"path/filepath"
	"testing"
)

// A larger reserve would count as room to spare, and the store would not know when it is full.
func TestAReserveFromALargerDiskIsCutToSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), reserveName)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 2*maxReserve); err != nil {
		t.Fatal(err)
	}
	s, err := newSpace(filepath.Dir(path), func(bool) {})
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Size() != s.size || s.reserved != s.size {
		t.Errorf("%d bytes count as reserved, want %d; the file is %+v (%v)", s.reserved, s.size, info, err)
	}
}
