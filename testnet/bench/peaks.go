package main

import (
	"os"
	"time"
)

// peaks holds the most memory that processes have had, in MB by name.
type peaks map[string]float64

// during calls f, and meanwhile notes the peaks of this process's children and
// of their workers. names gives a child its name, by one of its arguments.
func (p peaks) during(f func() error, names map[string]string) error {
	done := make(chan error)
	go func() { done <- f() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(200 * time.Millisecond):
		}
		for _, child := range proc(os.Getpid()).children() {
			for _, arg := range child.arguments() {
				if name, ok := names[arg]; ok {
					p.noteFamily(name, child)
				}
			}
		}
	}
}

func (p peaks) noteFamily(name string, parent proc) {
	p[name] = max(p[name], parent.peak())
	for _, worker := range parent.children() {
		p[name+"'s worker"] = max(p[name+"'s worker"], worker.peak())
	}
}
