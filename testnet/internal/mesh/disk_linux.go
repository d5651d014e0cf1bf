package mesh

import (
	"fmt"
	"os"
	"syscall"
)

// MountDisk moves the folder of a daemon that is not running to a file system of so many
// bytes, which only that daemon and its commands see. It needs root.
func (d *Daemon) MountDisk(size int) error {
	return d.thread.do(func() error {
		if err := ownMounts(); err != nil {
			return err
		}
		covered, err := os.OpenRoot(d.Dir)
		if err != nil {
			return err
		}
		defer covered.Close()
		if err := syscall.Mount("tmpfs", d.Dir, "tmpfs", 0, fmt.Sprint("mode=0700,size=", size)); err != nil {
			return fmt.Errorf("mounting a tmpfs: %w", err)
		}
		return os.CopyFS(d.Dir, covered.FS())
	})
}
