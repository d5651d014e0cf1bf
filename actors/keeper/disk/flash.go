package disk

import (
	"path/filepath"
	"strings"
)

// OnFlash reports whether a folder is on an SD card or eMMC. It can tell only on Linux, and
// only if the file system lies directly on the card.
func OnFlash(dir string) bool { return onFlash("/sys/dev/block", deviceOf(dir)) }

// onFlash looks a device up by its number. Its entry links to a path such as …/block/mmcblk0/mmcblk0p2.
func onFlash(devices, number string) bool {
	device, err := filepath.EvalSymlinks(filepath.Join(devices, number))
	return err == nil && strings.HasPrefix(filepath.Base(device), "mmcblk")
}
