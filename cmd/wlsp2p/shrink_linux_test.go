package main

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func smapsEntry(head string, anonymous, swapped int) string {
	return fmt.Sprintf("%s\nRss: 64 kB\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd ex mr mw me\n", head, anonymous, swapped)
}

var sampleSmaps = strings.Join([]string{
	smapsEntry("1000-2000 r-xp 00000000 fe:00 17 /opt/my programs/wlsp2p", 0, 0),
	smapsEntry("2000-3000 r--p 00001000 fe:00 17 /relocated", 4, 0),
	smapsEntry("3000-4000 r--p 00002000 fe:00 17 /relocated, and swapped out", 0, 4),
	smapsEntry("4000-5000 rw-p 00003000 fe:00 17 /not yet written", 0, 0),
	smapsEntry("5000-6000 r--p 00000000 00:00 0 [vvar]", 0, 0),
	smapsEntry("6000-7000 r--s 00000000 fe:00 18 /shared", 0, 0),
	smapsEntry("7000-8000 r--p 00004000 fe:00 17 /wlsp2p (deleted)", 0, 0),
}, "")

func TestOnlyWhatAFileCanRestoreIsUnmapped(t *testing.T) {
	if got, want := cleanMappings(sampleSmaps), []mapping{{0x1000, 0x2000}, {0x7000, 0x8000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	code := reflect.ValueOf(unmapCode).Pointer()
	if !slices.ContainsFunc(cleanMappings(string(smaps)), func(m mapping) bool { return m.start <= code && code < m.end }) {
		t.Errorf("this program's code at %x is not found in\n%s", code, smaps)
	}
	unmapCode() // and the tests go on
}

func FuzzCleanMappings(f *testing.F) {
	f.Add(sampleSmaps)
	f.Fuzz(func(t *testing.T, smaps string) {
		if got := cleanMappings(smaps); len(got) > strings.Count(smaps, "Swap:") {
			t.Errorf("got %x", got)
		}
	})
}
