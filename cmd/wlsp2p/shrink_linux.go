package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapCode takes the binary's pages out of this process, most of which only its
// start has used. They stay in the system's cache, which maps them again on demand,
// and drops the others first when it needs room.
func unmapCode() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, they just stay
	for _, m := range cleanMappings(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns those that are read-only and the same as their files. Others
// would lose what a loader has relocated, or a debugger's breakpoints.
func cleanMappings(smaps string) (clean []mapping) {
	var m mapping
	var ofFile bool
	for line := range strings.Lines(smaps) {
		switch f := strings.Fields(line); {
		case len(f) >= 5 && !strings.HasSuffix(f[0], ":"): // addresses, permissions, offset, device, inode
			_, err := fmt.Sscanf(f[0], "%x-%x", &m.start, &m.end)
			ofFile = err == nil && f[4] != "0" && (f[1] == "r--p" || f[1] == "r-xp")
		case ofFile && len(f) == 3 && f[0] == "Anonymous:":
			ofFile = f[1] == "0"
		case ofFile && len(f) == 3 && f[0] == "Swap:" && f[1] == "0": // which comes later
			clean = append(clean, m)
		}
	}
	return clean
}
