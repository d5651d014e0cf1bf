package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// peaks holds the most memory that processes have had, in MB by name.
type peaks map[string]float64

// during calls f, and meanwhile notes the peaks of this process's children and
// of their workers. names gives a child its name, by one of its arguments.
func (p peaks) during(f func() error, names map[string]string) error {
	done := make(chan error)
	go func() { done <- f() }()
	self := &process.Process{Pid: int32(os.Getpid())}
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(200 * time.Millisecond):
		}
		for _, child := range children(self) {
			for _, arg := range arguments(child) {
				if name, ok := names[arg]; ok {
					p.noteFamily(name, child)
				}
			}
		}
	}
}

func (p peaks) noteFamily(name string, parent *process.Process) {
	p[name] = max(p[name], highWaterMark(parent))
	for _, child := range children(parent) {
		if slices.Contains(arguments(child), "worker") { // else it is still its parent's copy
			p[name+"'s worker"] = max(p[name+"'s worker"], highWaterMark(child))
		}
	}
}

// The functions below return nothing for a process that has just ended.

func children(p *process.Process) []*process.Process {
	found, _ := p.Children()
	return found
}

func arguments(p *process.Process) []string {
	args, _ := p.CmdlineSlice()
	return args
}

func highWaterMark(p *process.Process) (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(line, &kib)
	return kib * 1024 / 1e6
}
