package disk

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// deviceOf returns the number of the device that holds a file, as MAJOR:MINOR, or nothing.
func deviceOf(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))
}
