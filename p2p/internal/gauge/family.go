package gauge

import (
	"os"

	"github.com/shirou/gopsutil/v4/process"
)

// Without this, each question about a process also reads the boot time, which we never use.
func init() { process.EnableBootTimeCache(true) }

// A family is this process and its descendants.
type family struct {
	// Every process at the last reading. Asking each for its parent is dear, so
	// only new ones are asked.
	known map[int32]kin
}

type kin struct {
	ours bool
	cpu  float64 // seconds used, if ours
}

// cpuSinceLast returns the CPU seconds that the family has used since the last
// call. It misses the final moments of a process that has ended.
func (f *family) cpuSinceLast() (seconds float64) {
	pids, err := process.Pids()
	if err != nil {
		return 0
	}
	self := int32(os.Getpid())
	current := make(map[int32]kin, len(pids))
	for _, pid := range pids { // ascending, so a parent normally precedes its children
		p := process.Process{Pid: pid}
		k, ok := f.known[pid]
		if !ok {
			parent, _ := p.Ppid()
			k.ours = pid == self || parent == self || current[parent].ours || f.known[parent].ours
		}
		if k.ours {
			if t, err := p.Times(); err == nil {
				seconds += t.User + t.System - k.cpu
				k.cpu = t.User + t.System
			}
		}
		current[pid] = k
	}
	f.known = current
	return seconds
}
