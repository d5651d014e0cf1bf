//go:build linux

package gauge

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestSysfsBattery(t *testing.T) {
	root := t.TempDir()
	if percent, _ := sysfsBattery(root); percent != nil {
		t.Errorf("found a battery at %v%%", *percent)
	}
	for path, content := range map[string]string{
		"AC/type":   "Mains",
		"BAT0/type": "Battery", "BAT0/capacity": "40", "BAT0/status": "Discharging",
		"BAT1/type": "Battery", "BAT1/capacity": "60", "BAT1/status": "Full",
		"mouse/type": "Battery", "mouse/capacity": "5", "mouse/scope": "Device",
	} {
		write(t, filepath.Join(root, path), content+"\n")
	}
	if percent, charging := sysfsBattery(root); percent == nil || *percent != 50 || charging {
		t.Errorf("got %v, charging %t", percent, charging)
	}
}

func TestFamilyIncludesChildren(t *testing.T) {
	var f family
	f.cpuSinceLast()
	child := exec.Command("cat")
	stdin, _ := child.StdinPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	f.cpuSinceLast()
	for pid, want := range map[int]bool{os.Getpid(): true, child.Process.Pid: true, os.Getppid(): false} {
		if got := f.known[int32(pid)].ours; got != want {
			t.Errorf("process %d: ours is %t", pid, got)
		}
	}
	stdin.Close()
	if err := child.Wait(); err != nil {
		t.Error(err)
	}
}
