package main

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheProgramsFileCanGiveBackAreUnmapped(t *testing.T) {
	const smaps = `00400000-01f6d000 r-xp 00000000 fe:00 99      /my tools/wlsp2p
Rss:               24308 kB
Anonymous:             0 kB
01f6d000-02000000 r--p 01b6d000 fe:00 99      /my tools/wlsp2p
Anonymous:            12 kB
02000000-03000000 rw-p 03ee2000 fe:00 99      /my tools/wlsp2p
Anonymous:             0 kB
04000000-05000000 r--p 00000000 00:00 0       [vvar]
Anonymous:             0 kB
VmFlags: rd mr pf io de dd
`
	if got := unchangedMappings(smaps, "/my tools/wlsp2p"); !slices.Equal(got, []mapping{{0x400000, 0x1f6d000}}) {
		t.Errorf("got %x", got)
	}
	if len(programMappings()) == 0 {
		t.Error("this program has no such mapping")
	}
}
