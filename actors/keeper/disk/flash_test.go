package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACardIsToldFromADisk(t *testing.T) {
	sys := t.TempDir()
	for number, device := range map[string]string{"179:2": "mmc0/block/mmcblk0/mmcblk0p2", "259:1": "nvme0/nvme0n1/nvme0n1p1"} {
		if err := os.MkdirAll(filepath.Join(sys, device), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(device, filepath.Join(sys, number)); err != nil {
			t.Fatal(err)
		}
	}
	for number, want := range map[string]bool{"179:2": true, "259:1": false, "0:41": false, "": false} {
		if onFlash(sys, number) != want {
			t.Errorf("%q: want %v", number, want)
		}
	}
}
