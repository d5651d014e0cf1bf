package main

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A mapping is a range of addresses.
type mapping struct{ from, to uintptr }

// unmapProgram gives up the pages of the program that the process has read so far. Starting
// reads most of them, once, and work needs under half. Those come back from the page cache.
func unmapProgram() {
	for _, m := range programMappings() {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.from, m.to-m.from, unix.MADV_DONTNEED) // failing that, they stay
	}
}

var programMappings = sync.OnceValue(func() []mapping {
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	return unchangedMappings(string(smaps), program)
})

// unchangedMappings finds the read-only mappings of a file in /proc/PID/smaps. It leaves out those
// that a loader or a debugger has written to, since the file could not give those pages back.
func unchangedMappings(smaps, file string) (found []mapping) {
	var m mapping
	var readOnly bool
	for line := range strings.Lines(smaps) {
		var rights string
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(line, "%x-%x %s", &m.from, &m.to, &rights)
			readOnly = err == nil && !strings.Contains(rights, "w") && strings.HasSuffix(line, " "+file+"\n") && file != ""
		case readOnly && fields[0] == "Anonymous:" && fields[1] == "0":
			found = append(found, m)
		}
	}
	return found
}
