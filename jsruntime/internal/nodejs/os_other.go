//go:build !linux

package nodejs

import "os/exec"

func tie(*exec.Cmd) {}

// CapMemory does nothing here, where only the heap is capped.
func CapMemory(int, int64) error { return nil }
